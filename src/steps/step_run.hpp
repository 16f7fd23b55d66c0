#pragma once

#include <xferkit/plan.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "memory/spilling_scratch.hpp"
#include "run/engine.hpp"
#include "steps/step_buffers.hpp"
#include "steps/step_choice.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

/// One run of a job with steps, as a transfer. Each of its tickets brings one piece of a
/// wavefront's part. The ticket with the last piece also computes that part, and takes its first
/// piece back; the tickets after it take the others.
/// One thread at a time, with the device current.
class step_run final : public transfer, public std::enable_shared_from_this<step_run> {
 public:
  /// `name` goes into errors.
  step_run(engine& machine, std::shared_ptr<const bound_job> job, step_layout laid, plan name);

  /// It runs on the user's data, and not on a copy: so scratch memory may spill, and errors say if
  /// the state has been written.
  void mark_as_real();
  [[nodiscard]] bool has_spilled() const { return scratch_.has_spilled(); }

  /// Takes the first step on the first chunk alone, in timed calls of two sizes, and then divides
  /// the rest of the run to suit them. Does nothing if the chunk is too short to tell. If scratch
  /// memory spills, the run will end after this step, so that another can leave room for it.
  std::optional<step_costs> open_with_timed_calls(step_limits limits);
  /// Runs all that is left, after the default streams' work, and returns with nothing in flight.
  void execute();
  /// Queues all steps on a stream. No buffer may be pageable without being staged.
  void enqueue(queue stream);

  /// From now on, waits for the work of each call, and keeps its time.
  void time_calls() { times_calls_ = true; }
  [[nodiscard]] const std::vector<timed_call>& timed_calls() const { return timed_calls_; }
  /// How many of the job's steps are done once it has ended.
  [[nodiscard]] std::size_t steps_after() const { return laid_.steps_before + laid_.steps; }
  /// Whether it has got so far that it must not be tried again with another plan.
  [[nodiscard]] bool has_started() const { return has_called_ || written_; }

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

  [[nodiscard]] const transfer_shape& shape() const override { return flow_; }
  bool open_part(std::size_t ticket, std::vector<segment>& uploads) override;
  void compute(std::size_t ticket) override;
  void list_downloads(std::size_t ticket, std::vector<segment>& downloads) override;
  void finish_part(std::size_t ticket) override;
  void note_writing() override { written_ = true; }
  [[nodiscard]] std::exception_ptr late_failure() const override;
  [[nodiscard]] error explain(const error& failure) const override;

  void follow_wavefront();
  [[nodiscard]] std::size_t expected_scratch() const;
  void make_room(std::size_t device_bytes);
  void move_now();
  void list_arrivals(std::size_t part, piece_of_chunk piece);
  [[nodiscard]] bool brings_whole_buffers(std::size_t part) const;
  /// The part that a ticket takes a piece of back, and which piece. Nothing for the first tickets.
  [[nodiscard]] std::optional<std::pair<std::size_t, piece_of_chunk>> leaving_with(
      std::size_t ticket) const;
  [[nodiscard]] partial_range partials_of(std::size_t part) const;
  void launch(const row_stretch& rows, std::optional<std::size_t> partial);

  engine& machine_;
  std::shared_ptr<const bound_job> job_;
  step_layout laid_;
  plan name_;
  step_buffers buffers_;
  lease device_memory_;
  spilling_scratch scratch_{machine_.temporaries, machine_.pool};

  wavefront wave_;
  transfer_shape flow_;
  std::size_t pieces_ = 1;
  head_start head_;
  std::vector<row_stretch> opening_calls_;  ///< Not empty while the first chunk goes ahead.
  std::vector<row_stretch> stretches_;
  call call_{*this};

  bool is_real_ = false;
  bool queued_ = false;
  std::size_t first_step_in_place_ = too_large;  ///< That writes the user's device memory.
  bool times_calls_ = false;
  std::vector<timed_call> timed_calls_;
  std::size_t steps_told_ = laid_.steps_before;
  std::atomic<bool> has_called_{false};
  std::atomic<bool> written_{false};
  /// What the function threw on the host device, once `failed_late_` is set.
  std::exception_ptr late_failure_;
  std::atomic<bool> failed_late_{false};
};

}  // namespace xferkit::detail
