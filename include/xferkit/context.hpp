#pragma once

#include <xferkit/detail/range.hpp>
#include <xferkit/device_info.hpp>
#include <xferkit/export.hpp>
#include <xferkit/host_device.hpp>
#include <xferkit/job.hpp>
#include <xferkit/kept.hpp>
#include <xferkit/kept_part.hpp>
#include <xferkit/options.hpp>
#include <xferkit/plan.hpp>
#include <xferkit/policy.hpp>
#include <xferkit/report.hpp>
#include <xferkit/submission.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

namespace xferkit {

/// One device, with the streams, threads, staging memory and decisions that jobs on it share.
///
/// Make one and keep it: its first calls allocate, and later ones do not. Threads may share it.
/// Their copies go on side by side, and their runs take turns. A job's function must not call its
/// own context.
///
/// Any call that uses the device throws `error` with `errc::device_failure` if CUDA reports one, or
/// after `cudaDeviceReset`; and with `errc::unsupported` in a forked child, or on a stream that is
/// being captured. Afterwards none of that call's work is in flight, and the context works again
/// unless CUDA's error is sticky. A job's own exceptions pass through.
class XFERKIT_EXPORT context {
 public:
  /// The current CUDA device. Throws `errc::no_device` if there is none.
  context();
  explicit context(const context_options& options);
  /// Needs no GPU. The library never falls back to this by itself.
  explicit context(const host_device& device, const context_options& options = {});

  context(context&&) noexcept;
  context& operator=(context&&) noexcept;
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  /// Waits for submitted runs and asynchronous calls, and drops their errors.
  ~context();

  /// Runs the job once and blocks until the results are back: by the remembered winner, or else by
  /// a sound default. If that plan cannot get its memory, one that needs less takes its place.
  /// It first waits for the default streams and for `earlier`. The buffers need only live until it
  /// returns. Throws `errc::invalid_argument`, before anything is written, for a bad declaration;
  /// `errc::out_of_memory` if no plan fits; and `errc::overflow` if an `append` target is full.
  void run(const any_job& work, after earlier = {});
  /// The same by this plan alone. Throws `errc::unsupported` if the job or the device rules it out.
  void run(const any_job& work, const plan& chosen, after earlier = {});

  /// Queues the job on a stream of yours, and returns without waiting for it. The function is
  /// called now, on this thread, with the usual `c.stream`. Host memory is read and written only
  /// once the stream's earlier work has ended, and its later work sees the results. A null stream
  /// is the legacy default stream. The job is copied; its buffers must live until the work has
  /// ended.
  ///
  /// The call waits if the budgets are used up, or if the job appends or has offsets or indices.
  /// It throws what goes wrong while it queues; later failures come from `synchronize`.
  void run_async(const any_job& work, stream_t stream);
  /// The same by this plan. What the plan would register or hand to CUDA as pageable is staged.
  void run_async(const any_job& work, const plan& chosen, stream_t stream);

  /// Blocks until every `run_async` and `copy_async` so far has ended, and throws the first failure
  /// in them, once.
  void synchronize();

  /// Like `run`, but returns at once. A thread of the context calls the job's function, and takes
  /// submitted jobs in order. The job is copied; its buffers are not. Other calls that use the
  /// device, and those of `kept` objects, first wait for all submitted runs. The buffers must live
  /// until `submission::wait` returns, which throws what `run` would.
  submission submit(const any_job& work, after earlier = {});
  submission submit(const any_job& work, const plan& chosen, after earlier = {});

  /// Times the job by the plans that are likely to win, checks that their results agree, and
  /// remembers the fastest. It blocks, and writes only to copies: the job's buffers stay as they
  /// were, and need only live until it returns. Throws as `run` does, and `errc::wrong_result` if
  /// the function breaks its declarations under every plan.
  report tune(const any_job& work, const tune_options& options = {});
  /// Tunes unless a decision is stored and still holds; the report then has only that plan.
  /// It waits and throws as `tune` does.
  report tune_once(const any_job& work, const tune_options& options = {});

  /// The plan that `run` would use now. It may wait for the default streams, to look at the inputs.
  /// Throws `errc::invalid_argument` for a bad declaration.
  [[nodiscard]] plan plan_for(const any_job& work);
  /// What online tuning has seen of this job so far; nothing if it has not run that way.
  /// It does not wait for the device. Throws `errc::invalid_argument` for a bad declaration.
  [[nodiscard]] std::optional<report> online_report(const any_job& work);

  /// Writes the decisions that this context has made or followed to one file, for
  /// `context_options::frozen_decisions`. Throws `errc::bad_file` if it cannot be written.
  void export_decisions(const std::string& path);

  /// Copies between memory of any kinds, much faster than `cudaMemcpy` for large pageable memory.
  /// It waits as `cudaMemcpy` does, and is one step of the legacy default stream. On return the
  /// source may be reused, and a destination on the host is complete. Throws
  /// `errc::invalid_argument`, before anything is written, if a pointer is null, the two sides
  /// overlap or differ in length, or a range has gaps.
  template <class T>
  void copy(const T* source, std::size_t count, T* destination) {
    copy_elements(source, count, destination, count, detail::describe_element<T>().size);
  }
  template <class Source, class Destination, class T = detail::borrowed_element<Destination>,
            class = std::enable_if_t<detail::is_range<Source>>>
  void copy(const Source& source, Destination&& destination) {
    static_assert(std::is_same_v<const T, const detail::borrowed_element<const Source&>>,
                  "the source and the destination have different element types");
    static_assert(!detail::differ_in_order<std::decay_t<Source>, std::decay_t<Destination>>,
                  "one matrix is stored by rows and the other by columns: pass both as xk::box");
    copy_elements(detail::range_data(source), std::size(source), detail::range_data(destination),
                  std::size(destination), detail::describe_element<T>().size);
  }
  /// The same with a view or a `region` on either side, or on both.
  template <class Source, class Destination, class T = detail::viewed_element<Destination>,
            class Element = detail::viewed_element<const Source&>,
            class = detail::if_either_is_a_view<Source, Destination>>
  void copy(const Source& source, Destination&& destination) {
    copy_views(detail::as_view(source).spec(), target_of<Element>(detail::as_view(destination)),
               std::nullopt);
  }

  /// Queues a copy between memory of any kinds as one step of a stream. It returns without waiting
  /// unless the pinned budget is used up. Both sides must live, and be left alone by the host,
  /// until the stream has got past the copy. It throws as `copy` does; later failures come from
  /// `synchronize`.
  template <class T>
  void copy_async(const T* source, std::size_t count, T* destination, stream_t stream) {
    queue_copy(source, count, destination, count, detail::describe_element<T>().size, stream);
  }
  template <class Source, class Destination, class T = detail::borrowed_element<Destination>,
            class Element = detail::borrowed_element<Source>>
  void copy_async(Source&& source, Destination&& destination, stream_t stream) {
    static_assert(std::is_same_v<const T, const Element>,
                  "the source and the destination have different element types");
    static_assert(!detail::differ_in_order<std::decay_t<Source>, std::decay_t<Destination>>,
                  "one matrix is stored by rows and the other by columns: pass both as xk::box");
    queue_copy(detail::range_data(source), std::size(source), detail::range_data(destination),
               std::size(destination), detail::describe_element<T>().size, stream);
  }
  /// The same with a view or a `region` on either side, or on both. For `rows`, it first waits for
  /// the stream's earlier work, which may be writing the indices.
  template <class Source, class Destination, class T = detail::viewed_element<Destination>,
            class Element = detail::viewed_element<Source>,
            class = detail::if_either_is_a_view<Source, Destination>>
  void copy_async(Source&& source, Destination&& destination, stream_t stream) {
    copy_views(detail::as_view(source).spec(), target_of<Element>(detail::as_view(destination)),
               stream);
  }

  /// Copies a host array to the device, to stay there between jobs. Blocks, after the default
  /// streams' work. The array must live for as long as it is updated or fetched. Throws
  /// `errc::out_of_memory` if the device budget lacks the room.
  template <class T>
  [[nodiscard]] kept<T> keep(T* host, std::size_t count) {
    return kept<T>(std::make_unique<detail::device_copy>(state_, host, count,
                                                         detail::describe_element<T>().size));
  }
  template <class Range, class T = detail::borrowed_element<Range>>
  [[nodiscard]] kept<T> keep(Range&& host) {
    return keep(detail::range_data(host), std::size(host));
  }

  /// Keeps up to `bytes` of a host array on the device. By default that is as much as the device
  /// budget allows, with room left for the rest to pass through; it may be all, or nothing. Blocks.
  /// Throws `errc::out_of_memory` if `bytes` cannot be had, and `errc::invalid_argument` for device
  /// or managed memory. The array must live for as long as jobs use the result.
  template <class T>
  [[nodiscard]] kept_part<T> keep_part(T* host, std::size_t count,
                                       std::size_t bytes = detail::device_copy::what_fits) {
    return {std::make_unique<detail::device_copy>(state_, host, count,
                                                  detail::describe_element<T>().size, bytes),
            host, count};
  }
  template <class Range, class T = detail::borrowed_element<Range>>
  [[nodiscard]] kept_part<T> keep_part(Range&& host,
                                       std::size_t bytes = detail::device_copy::what_fits) {
    return keep_part(detail::range_data(host), std::size(host), bytes);
  }

  /// Lets a policy of your own compete, and run its plans. The context keeps it. Throws
  /// `errc::invalid_argument` if it is null, or its name is malformed or taken.
  void add_policy(std::shared_ptr<const policy> added);

  [[nodiscard]] const device_info& device() const;
  /// The stream of every chunk, for binding library handles once. Null on the host device.
  [[nodiscard]] stream_t stream() const;

  /// The staging and scratch memory that the context holds now, in bytes of one kind.
  [[nodiscard]] std::size_t held(memory_kind kind) const;
  /// Frees that memory, which waits for all work on the card. The next run allocates what it needs
  /// again.
  void release_memory();

 private:
  friend struct detail::access;

  void copy_elements(const void* source, std::size_t source_count, void* destination,
                     std::size_t destination_count, std::size_t element_size);
  void queue_copy(const void* source, std::size_t source_count, void* destination,
                  std::size_t destination_count, std::size_t element_size, stream_t stream);
  /// Without a stream, it blocks.
  void copy_views(const detail::view_spec& source, const detail::view_spec& destination,
                  std::optional<stream_t> stream);

  template <class Element, class T>
  static const detail::view_spec& target_of(const view<T>& destination) {
    static_assert(!std::is_const_v<T>, "the destination cannot be const");
    static_assert(std::is_same_v<const T, const Element>,
                  "the source and the destination have different element types");
    return destination.spec();
  }

  std::shared_ptr<detail::context_state> state_;
};

}  // namespace xferkit
