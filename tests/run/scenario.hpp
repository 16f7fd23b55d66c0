#pragma once

#include <xferkit/context.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "support/array.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {

/// Random choices that are the same with every standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t between(std::size_t least, std::size_t most) {
    return least + engine_() % (most - least + 1);
  }
  bool one_in(std::size_t cases) { return between(1, cases) == 1; }

 private:
  std::mt19937_64 engine_;
};

/// The policy `shuffled:seed=N,chunk=S`, which gives each buffer any route that is legal for it.
[[nodiscard]] std::shared_ptr<const policy> make_shuffled_policy();

/// One random job: its arrays, in random kinds of memory, and what they must hold after a run.
/// Its context needs the `shuffled` policy.
class scenario : public dice {
 public:
  enum class trial { plans, tuning };

  scenario(context& device, std::uint64_t seed, trial kind);

  /// Often tiny, sometimes 0.
  [[nodiscard]] std::size_t items() const { return items_; }

  template <class T = word>
  [[nodiscard]] std::vector<T> data(std::size_t count) {
    return seeded<T>(count, between(0, 1U << 30U));
  }

  /// An array that holds `before` when each run starts, and must hold `after` when it ends.
  template <class T>
  T* place(const std::vector<T>& before, const std::vector<T>& after, bool on_host = false) {
    return static_cast<T*>(
        place_bytes(before.data(), after.data(), before.size() * sizeof(T), sizeof(T), on_host));
  }

  /// Adds random modifiers to the declaration of the array placed last. Call it in the job's order.
  template <class Parameter>
  buffer<Parameter> vary(buffer<Parameter> declared) {
    const bool stays = arrays_.back().where == placement::managed && one_in(2);
    resident_ = resident_ || stays;
    mappable_.push_back(!one_in(8));
    if (stays) declared = declared.stays_on_device();
    return mappable_.back() ? declared : declared.no_mapping();
  }

  /// The same for `reduce` and `append`, which take no modifiers here.
  template <class Parameter>
  buffer<Parameter> gathered(buffer<Parameter> declared) {
    mappable_.push_back(true);
    appends_ = appends_ || !std::is_pointer_v<Parameter>;
    return declared;
  }

  /// Runs or tunes the job, and checks every array. `settle` follows each run.
  template <class Job, class Function>
  void check(Job work, Function function, const std::function<void()>& settle = nullptr) {
    if (one_in(4)) work.multiple_of(between(2, 40));
    if (!resident_) {
      work.contender("on the host", [function](chunk c, auto... buffers) {
        c.stream = nullptr;
        function(c, buffers...);
      });
    }
    check_job(with_function(work.allow_hybrid(), function), settle);
  }

 private:
  struct array {
    placement where;
    std::unique_ptr<guarded_bytes> memory;
    std::string before;
    std::string after;
  };

  void* place_bytes(const void* before, const void* after, std::size_t bytes,
                    std::size_t element_size, bool on_host);
  [[nodiscard]] plan any_plan();
  void check_job(const any_job& work, const std::function<void()>& settle);
  void check_tuning(const any_job& work);
  void require_contents(std::string array::*expected) const;

  context& device_;
  trial kind_;
  std::size_t items_ = 0;
  std::vector<array> arrays_;
  std::vector<bool> mappable_;
  bool resident_ = false;
  bool appends_ = false;
};

}  // namespace xferkit::test
