#pragma once

#include <xferkit/buffer.hpp>
#include <xferkit/chunk.hpp>
#include <xferkit/detail/job_data.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace xferkit {

/// A job without its parameter types: what a class holds, and what a file compiled without nvcc
/// runs. Every `job` converts to it. Copies share the functions.
class any_job {
 public:
  /// An empty job, to be assigned later. Running it throws.
  any_job() = default;

  [[nodiscard]] const std::string& name() const noexcept { return data_.name; }
  [[nodiscard]] std::size_t items() const noexcept { return data_.items; }

 private:
  template <class...>
  friend class job;
  friend struct detail::access;

  detail::job_data data_;
};

/// A count of items, the buffers they live in, and the function that works on a `chunk` of them.
///
/// Functions are called as `f(chunk, parameters...)`, one parameter for each buffer. The job holds
/// its buffers' addresses, so build it again after a swap or a resize: that is cheap.
/// Each method changes the job and returns it; a temporary is returned by value.
template <class... Parameters>
class job : public any_job {
 public:
  job(std::string name, std::size_t items, buffer<Parameters>... buffers) {
    data_.name = std::move(name);
    data_.items = items;
    data_.buffers.reserve(sizeof...(Parameters));
    (data_.buffers.push_back(std::move(buffers.declared_)), ...);
  }

  /// The function that queues one chunk's work on `c.stream`. It is called on the caller's thread,
  /// in chunk order, and one chunk's GPU work ends before the next one's starts.
  template <class Function>
  job& gpu(Function function) & {
    data_.gpu = erase(std::move(function));
    return *this;
  }
  template <class Function>
  [[nodiscard]] job gpu(Function function) && {
    return std::move(gpu(std::move(function)));
  }

  /// The same work for the host. The host device calls it on its own thread, a chunk at a time.
  template <class Function>
  job& cpu(Function function) & {
    data_.cpu = erase(std::move(function));
    return *this;
  }
  template <class Function>
  [[nodiscard]] job cpu(Function function) && {
    return std::move(cpu(std::move(function)));
  }

  /// Lets code that does its own transfers compete, as the plan `contender:name=NAME`.
  /// It gets the whole job with the buffers where they live, and returns when its results are
  /// there.
  /// The name holds letters, digits and `_-.+/`.
  template <class Function>
  job& contender(std::string name, Function function) & {
    data_.contenders.push_back({std::move(name), erase(std::move(function))});
    return *this;
  }
  template <class Function>
  [[nodiscard]] job contender(std::string name, Function function) && {
    return std::move(contender(std::move(name), std::move(function)));
  }

  /// Every chunk begins at a multiple of `items`, so only the last one has another size.
  job& multiple_of(std::size_t items) & {
    data_.multiple_of = items;
    return *this;
  }
  [[nodiscard]] job multiple_of(std::size_t items) && { return std::move(multiple_of(items)); }

  /// Tells apart jobs of one name and shape whose best plans may differ.
  job& tag(std::string text) & {
    data_.tag = std::move(text);
    return *this;
  }
  [[nodiscard]] job tag(std::string text) && { return std::move(tag(std::move(text))); }

  /// Undoes the function's effects outside its buffers. `tune` calls it after every trial.
  job& reset(std::function<void()> undo) & {
    data_.reset = std::move(undo);
    return *this;
  }
  [[nodiscard]] job reset(std::function<void()> undo) && {
    return std::move(reset(std::move(undo)));
  }

  /// The `.cpu` function is thread-safe, and may do part of the work or all of it.
  job& allow_hybrid() & {
    data_.allow_hybrid = true;
    return *this;
  }
  [[nodiscard]] job allow_hybrid() && { return std::move(allow_hybrid()); }

 private:
  template <class Function>
  static std::shared_ptr<detail::chunk_function> erase(Function function) {
    static_assert(std::is_invocable_v<Function&, chunk&, Parameters...>,
                  "the function takes an xferkit::chunk, then one parameter for each buffer: "
                  "const T* for in, T* for out, inout and reduce, or ragged, pitched or appender");
    return std::make_shared<detail::typed_function<Function, Parameters...>>(std::move(function));
  }
};

}  // namespace xferkit
