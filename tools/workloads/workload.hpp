#pragma once

#include <xferkit/job.hpp>
#include <xferkit/kinds.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "util/arithmetic.hpp"

namespace xferkit {
class context;
}

namespace xferkit::workloads {

/// A view of memory that a workload owns.
template <class T>
class array {
 public:
  array(T* data, std::size_t size) : data_(data), size_(size) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
};

/// What to make a workload from. The context must outlive the workload.
struct request {
  const context& owner;
  std::size_t bytes;  ///< Of the main input; rounded up to whole elements.
  memory_kind memory;
};

/// Seeded random data, a job on it, and a check of the job's results.
class workload {
 public:
  workload(const workload&) = delete;
  workload& operator=(const workload&) = delete;
  virtual ~workload() = default;

  /// The job, which is valid for as long as this object lives.
  [[nodiscard]] virtual any_job job() = 0;
  /// Puts the written arrays into their starting state, which `check` rejects.
  virtual void reset() = 0;
  /// After one run from the starting state: what is wrong with the results, if anything.
  /// It uses neither of the job's functions.
  [[nodiscard]] virtual std::optional<std::string> check() const = 0;

  /// The arrays, in the order of the job's buffers. An `append` target is followed by its count.
  [[nodiscard]] const std::vector<array<std::byte>>& arrays() const { return arrays_; }

 protected:
  explicit workload(const request& wanted) : wanted_(wanted) {}

  /// How many parts of this size make up the main input; at least 1.
  [[nodiscard]] std::size_t parts_of(std::size_t bytes) const {
    return std::max<std::size_t>(1, detail::divide_up(wanted_.bytes, bytes));
  }

  /// Uninitialised memory of the requested kind.
  template <class T>
  [[nodiscard]] array<T> allocate(std::size_t count) {
    return {static_cast<T*>(allocate_bytes(detail::saturating_multiply(count, sizeof(T)))), count};
  }

  /// Calls `work(begin, end)` on parts of [0, count), on as many threads as the context may use.
  void in_parallel(std::size_t count,
                   const std::function<void(std::size_t, std::size_t)>& work) const;

  /// Sets `target[i]` to `value(i)`, on several threads.
  template <class T, class Value>
  void generate(array<T> target, Value value) const {
    in_parallel(target.size(), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) target[i] = value(i);
    });
  }

  /// The sum of `term(i)` over [0, count), modulo 2^64, on several threads.
  template <class Term>
  [[nodiscard]] std::uint64_t add_up(std::size_t count, Term term) const {
    std::atomic<std::uint64_t> total = 0;
    in_parallel(count, [&](std::size_t begin, std::size_t end) {
      std::uint64_t part = 0;
      for (std::size_t i = begin; i < end; ++i) part += term(i);
      total += part;
    });
    return total;
  }

  /// Sets every bit, which makes a float NaN.
  template <class T>
  void poison(array<T> target) const {
    in_parallel(target.size(), [&](std::size_t begin, std::size_t end) {
      std::memset(&target[begin], 0xFF, (end - begin) * sizeof(T));
    });
  }

  /// Describes the first element that is not within `tolerance` of `expected(i)`.
  template <class T, class Expected>
  [[nodiscard]] std::optional<std::string> compare(array<T> results, Expected expected,
                                                   double tolerance = 0) const {
    const auto wrong = find_first(results.size(), [&](std::size_t begin, std::size_t end) {
      for (; begin < end; ++begin) {
        if (!agree(results[begin], expected(begin), tolerance)) break;
      }
      return begin;
    });
    if (!wrong) return std::nullopt;
    return "element " + std::to_string(*wrong) + " is " + std::to_string(results[*wrong]) +
           ", expected " + std::to_string(expected(*wrong));
  }

 private:
  template <class T, class Reference>
  static bool agree(T result, Reference reference, [[maybe_unused]] double tolerance) {
    if constexpr (std::is_integral_v<T>) {
      return result == reference;
    } else {
      return result - reference <= tolerance && reference - result <= tolerance;
    }
  }

  void* allocate_bytes(std::size_t bytes);
  /// `search(begin, end)` gives the first match in that range, or `end`.
  [[nodiscard]] std::optional<std::size_t> find_first(
      std::size_t count, const std::function<std::size_t(std::size_t, std::size_t)>& search) const;

  request wanted_;
  std::vector<std::shared_ptr<std::byte>> storage_;
  std::vector<array<std::byte>> arrays_;
};

/// One entry of the catalogue.
struct recipe {
  const char* name;
  const char* description;
  /// Gives the workload in its starting state. Throws `error` if the memory cannot be had.
  std::unique_ptr<workload> (*make)(const request&);
  /// False if the workload needs a library that this machine lacks; `make` then throws.
  bool (*is_available)(const context&) = [](const context& /*owner*/) { return true; };
};

/// A recipe's `make`, for a workload whose constructor fills the inputs.
template <class Workload>
std::unique_ptr<workload> make(const request& wanted) {
  std::unique_ptr<workload> made = std::make_unique<Workload>(wanted);
  made->reset();
  return made;
}

}  // namespace xferkit::workloads
