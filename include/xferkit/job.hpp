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

  /// Every chunk has from `least` to `most` items, under every plan; only the last one may have
  /// fewer. For kernels that need a batch size.
  job& chunk_items(std::size_t least, std::size_t most = static_cast<std::size_t>(-1)) & {
    data_.least_items = least;
    data_.most_items = most;
    return *this;
  }
  [[nodiscard]] job chunk_items(std::size_t least,
                                std::size_t most = static_cast<std::size_t>(-1)) && {
    return std::move(chunk_items(least, most));
  }

  /// The function describes one time step, and a run takes this many. Each step reads the `state`
  /// and `inout` buffers that the one before wrote; `out` and `reduce` get the last step's results.
  /// Chunks may run ahead of each other, so calls come in the order of their items only within a
  /// step. With 0 steps, a run changes nothing.
  job& steps(std::size_t count) & {
    data_.steps = count;
    return *this;
  }
  [[nodiscard]] job steps(std::size_t count) && { return std::move(steps(count)); }

  /// For a job with `steps`: told now and then how many steps' worth of work has ended. It is
  /// called on the caller's thread by `run`, not by `run_async`, and may throw to stop the run.
  job& progress(std::function<void(std::size_t done, std::size_t steps)> tell) & {
    data_.progress = std::move(tell);
    return *this;
  }
  [[nodiscard]] job progress(std::function<void(std::size_t done, std::size_t steps)> tell) && {
    return std::move(progress(std::move(tell)));
  }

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
                  "const T* for in, T* for out, inout, temporary and reduce, stepping<T> for "
                  "state, or ragged, pitched or appender");
    return std::make_shared<detail::typed_function<Function, Parameters...>>(std::move(function));
  }
};

}  // namespace xferkit
