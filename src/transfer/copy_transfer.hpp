#pragma once

#include <memory>
#include <mutex>

#include "transfer/decide.hpp"
#include "transfer/request.hpp"
#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// What has been learned about copies of one kind. Queued ones hold it until they end.
struct copy_history {
  explicit copy_history(const chooser& first) : learned(first) {}

  std::mutex mutex;
  chooser learned;
  /// Seconds a byte for which a copy goes on after the driver has returned; negative until known.
  std::atomic<double> unfinished_cost{-1};

  [[nodiscard]] chooser now();
  void record(bool helped, double seconds, std::size_t bytes, bool suspect = true);
};

/// A copy as a transfer of one part.
class copy_transfer final : public transfer {
 public:
  /// The legs are put in memory order.
  copy_transfer(std::vector<copy_leg> legs, const device_description& device, std::size_t threads,
                const profile& host);

  /// What threads would have to copy. Its bytes are 0 if the device can do it all.
  [[nodiscard]] const copy_facts& facts() const { return facts_; }
  /// Whether the device reads nothing but the ring.
  [[nodiscard]] bool is_all_staged_up() const;
  /// The whole copy as one call of the driver's, unless a kernel would do better.
  [[nodiscard]] const engine_copy* as_one_call() const;

  /// How many pieces the lists have that a kernel would gather if nothing is staged.
  [[nodiscard]] std::size_t pieces_for_kernels() const;

  /// Has threads copy what they should, through these rings.
  void stage(const schedule& staging);
  /// Leaves all but copies within the host to the device, and to CUDA what that cannot reach.
  void leave_unstaged();
  [[nodiscard]] std::size_t& pinned_need() { return shape_.need[memory_kind::pinned]; }
  /// For a queued copy: lets the history choose the threads when its turn comes, and times it.
  void learn_into(std::shared_ptr<copy_history> history) { history_ = std::move(history); }

  [[nodiscard]] const transfer_shape& shape() const override { return shape_; }
  bool open_part(std::size_t ticket, std::vector<segment>& uploads) override;
  void list_downloads(std::size_t ticket, std::vector<segment>& downloads) override;
  [[nodiscard]] std::size_t begin_host_steps() override;
  void end_host_steps(double seconds) override;

 private:
  void widen_if_it_pays(copy_leg& leg, std::size_t threads) const;
  [[nodiscard]] bool wants_threads(const copy_leg& leg) const;
  [[nodiscard]] bool wants_kernel(const copy_leg& leg, bool staged) const;
  void list(bool down, std::vector<segment>& segments) const;

  std::vector<copy_leg> legs_;
  const profile& host_;
  bool has_kernels_;
  copy_facts facts_;
  transfer_shape shape_;
  bool is_staged_ = false;
  staging_cache cache_ = staging_cache::keep;
  std::shared_ptr<copy_history> history_;
  bool is_helped_ = true;
};

}  // namespace xferkit::detail
