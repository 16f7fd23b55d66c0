#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "transfer/copy_transfer.hpp"
#include "transfer/mover.hpp"

namespace xferkit::detail {

struct copy_outcome {
  copy_way way = copy_way::small;
  double waited_seconds = 0;  ///< For the stream's earlier work, if it was waited for first.
  /// If it was timed: how much longer the driver is expected to work on it.
  std::optional<double> unfinished_seconds = std::nullopt;
  /// For a queued upload that threads read all of: whether they have. Any thread may ask, any time.
  std::function<bool()> has_read_source = nullptr;
};

/// Makes all copies, between memory of any kinds, each as one step of its stream. Thread-safe, and
/// no call waits for another's stream. The device must be current.
class copier {
 public:
  copier(linked_device device, stream_order& order, const memory_budget& budget, mover& moves,
         team& helpers, const profile& host = host_profile())
      : device_(device),
        order_(order),
        budget_(budget),
        mover_(moves),
        helpers_(helpers),
        host_(host) {}

  /// After an exception nothing of it is in flight, and the destination may be partly written.
  copy_outcome copy(copy_request request);

  /// The same for dense memory.
  void copy(void* to, const void* from, std::size_t bytes, queue stream = queue::legacy,
            ordering order = ordering::like_memcpy);
  /// Blocks, but waits for no stream of the application's beyond the legacy one.
  void copy_unordered(void* to, const void* from, std::size_t bytes) {
    copy(to, from, bytes, queue::compute, ordering::blocking);
  }
  /// The same for the same range of two views.
  void copy_unordered(const located_view& to, const located_view& from, std::size_t offset,
                      std::size_t bytes);

 private:
  [[nodiscard]] std::shared_ptr<copy_history> history_of(const copy_facts& facts);
  [[nodiscard]] copy_means means_for(const copy_facts& facts, queue stream);
  [[nodiscard]] std::optional<copy_outcome> try_queueing(
      const std::shared_ptr<copy_transfer>& moved, queue stream);
  [[nodiscard]] copy_outcome copy_blocking(const copy_request& request, copy_transfer& moved,
                                           copy_facts facts);
  [[nodiscard]] bool try_staging(const copy_request& request, copy_transfer& moved,
                                 const copy_decision& decided, const copy_means& means);
  /// False if the driver refuses memory that is only partly pinned.
  [[nodiscard]] bool try_one_call(const engine_copy& whole, queue stream, ordering order);

  linked_device device_;
  stream_order& order_;
  const memory_budget& budget_;
  mover& mover_;
  team& helpers_;
  const profile& host_;

  const stopwatch age_;
  std::atomic<double> age_at_last_copy_{-1};
  std::atomic<std::size_t> bytes_seen_{0};
  std::mutex mutex_;
  /// By size and length of pieces, both roughly, and by all else that bears on the time.
  std::map<std::tuple<std::size_t, std::size_t, unsigned>, std::shared_ptr<copy_history>>
      histories_;
};

}  // namespace xferkit::detail
