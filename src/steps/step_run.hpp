#pragma once

#include <xferkit/plan.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "run/aligned_bytes.hpp"
#include "run/engine.hpp"
#include "steps/step_layout.hpp"

namespace xferkit::detail {

/// One run of a job with steps, as a transfer whose parts are those of a wavefront.
/// One thread at a time, with the device current.
class step_run final : public transfer, public std::enable_shared_from_this<step_run> {
 public:
  /// `job` must live until the run has ended, and `name` goes into errors.
  step_run(engine& machine, std::shared_ptr<const bound_job> job, step_layout laid, plan name);

  /// Runs all steps, after the default streams' work, and returns with nothing in flight.
  void execute();
  /// Queues them on a stream. No buffer may be pageable without being staged.
  void enqueue(queue stream);

  /// Whether it has got so far that it must not be tried again with another plan.
  [[nodiscard]] bool has_started() const { return calls_ended_ != 0 || written_; }
  /// Leaves the job's `progress` untold.
  void keep_quiet() { quiet_ = true; }

 private:
  /// One call of the job's function.
  class call final : public kernel_call {
   public:
    explicit call(step_run& run) : run_(&run) {}

    void invoke() override;
    [[nodiscard]] std::function<void()> detached() override;

    chunk part;
    std::vector<argument> arguments;

   private:
    step_run* run_;
  };

  [[nodiscard]] const transfer_shape& shape() const override { return laid_.flow; }
  bool open_part(std::size_t ticket, std::vector<segment>& uploads) override;
  void compute(std::size_t ticket) override;
  void list_downloads(std::size_t ticket, std::vector<segment>& downloads) override;
  void finish_part(std::size_t ticket) override;
  void note_writing() override { written_ = true; }
  [[nodiscard]] std::exception_ptr late_failure() const override;
  [[nodiscard]] error explain(const error& failure) const override;

  template <class Body>
  void attempt(std::optional<queue> stream, const Body& body);

  [[nodiscard]] std::byte* device_bytes(std::size_t offset) const {
    return memory_[memory_kind::device] + offset;
  }
  /// Where a side of a buffer has the first row of `rows`.
  [[nodiscard]] std::byte* row_at(std::size_t buffer, std::size_t side,
                                  const row_stretch& rows) const;
  /// Where a side of a buffer that is not in a ring has the byte at `offset`.
  [[nodiscard]] std::byte* byte_at(std::size_t buffer, std::size_t side, std::size_t offset) const;
  /// Those of `rows` that a buffer has.
  [[nodiscard]] row_stretch clipped(std::size_t buffer, row_stretch rows) const;
  [[nodiscard]] segment segment_of(std::size_t buffer, std::size_t offset, std::size_t bytes,
                                   std::byte* window) const;
  void add_rows(std::size_t buffer, std::size_t side, const row_stretch& rows,
                std::vector<segment>& segments) const;
  void add_whole(std::size_t buffer, std::size_t side, std::vector<segment>& segments) const;

  /// The number among a `reduce` buffer's partial results of a part's first one that counts.
  [[nodiscard]] std::size_t first_partial(std::size_t ticket) const;
  [[nodiscard]] std::size_t partials_of(std::size_t ticket) const;
  [[nodiscard]] std::byte* device_partial(std::size_t buffer, std::size_t number) const;
  [[nodiscard]] std::byte* host_partial(std::size_t buffer, std::size_t number);
  void combine_partials(std::size_t ticket);

  void copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes);
  void fill_second_sides(std::size_t ticket);
  void wrap_halo(std::size_t buffer, std::size_t side, const row_stretch& rows);
  [[nodiscard]] argument argument_for(std::size_t buffer, const row_stretch& rows,
                                      std::size_t partial);

  engine& machine_;
  std::shared_ptr<const bound_job> job_;
  step_layout laid_;
  plan name_;
  wavefront wave_;
  lease memory_;
  aligned_bytes results_;  ///< Sets of `reduce` results, numbered like the partials on the device.
  call call_{*this};
  std::vector<row_stretch> stretches_;

  bool queued_ = false;
  bool quiet_ = false;
  std::size_t steps_told_ = 0;
  std::atomic<std::size_t> calls_ended_{0};
  std::atomic<bool> written_{false};
  /// What the function threw on the host device, once `failed_late_` is set.
  std::exception_ptr late_failure_;
  std::atomic<bool> failed_late_{false};
};

/// Gives each `reduce` target its identity, as a job without items does.
void deliver_identities(const bound_job& job);

}  // namespace xferkit::detail
