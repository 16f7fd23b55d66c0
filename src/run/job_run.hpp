#pragma once

#include <xferkit/plan.hpp>
#include <xferkit/schedule.hpp>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "memory/read_mostly.hpp"
#include "run/chunk_slot.hpp"
#include "run/cpu_share.hpp"
#include "run/memory_need.hpp"
#include "run/pacer.hpp"
#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// How far an attempt got, whether it then threw or not.
struct run_outcome {
  bool started = false;              ///< Work was queued. If not, another plan may still be tried.
  bool allocated = false;            ///< So its time was not a warm run's.
  std::string registration_failure;  ///< Why memory that was to be registered was staged.
};

/// Whether a plan that needs less memory, or less of the device, may do better.
[[nodiscard]] inline bool is_refusal(const error& failure) {
  return failure.code() == errc::out_of_memory || failure.code() == errc::unsupported;
}

/// All that belongs to one run of a job: the checked job, its layout, memory, pins and outcome.
/// It follows any schedule, and owns ordering, errors and clean-up. The engine pools these, so a
/// warm one allocates nothing. One thread at a time, with the device current.
class job_run final : public transfer, public std::enable_shared_from_this<job_run> {
 public:
  explicit job_run(engine& machine);

  /// Checks the job, which must outlive this use of the run.
  void bind(const job_data& job);
  /// The same for a job that the run is to keep alive.
  void bind(std::shared_ptr<const job_data> job);
  /// Takes a job that has been checked.
  void assign(const bound_job& job) { job_ = job; }
  [[nodiscard]] const bound_job& job() const { return job_; }
  /// Once its work has ended: gives up what it has kept alive, and returns the job if that was too.
  [[nodiscard]] std::shared_ptr<const job_data> release_job();

  /// Lets scratch memory spill after the first call, as a run on the user's data must.
  void allow_spilling();
  /// In that one too, where the library has picked the chunks and smaller ones might have had room.
  void spill_from_the_start();
  [[nodiscard]] bool has_spilled() const { return scratch_.has_spilled(); }

  /// Takes the memory that `execute` would need, and gives it back to the pool.
  void warm_up(const schedule& planned);
  /// Acquires, then calls the function once for each chunk, after the default streams' work.
  /// Whatever happens, it returns with nothing in flight and the user's memory registered and
  /// advised as it was. `name` goes into errors.
  void execute(const schedule& planned, const plan& name, run_observer* observer = nullptr);
  /// The same in legs. It starts only if the first can get its memory.
  void execute(pacer& pace);
  /// Queues the run on a stream. If it cannot be queued ahead, waits for the stream and executes
  /// it.
  void enqueue(const schedule& planned, const plan& name, queue stream);

  [[nodiscard]] const run_outcome& outcome() const { return outcome_; }

 private:
  [[nodiscard]] const transfer_shape& shape() const override { return state_.laid.flow; }
  bool open_part(std::size_t ticket, std::vector<segment>& uploads) override;
  void compute(std::size_t ticket) override;
  void list_downloads(std::size_t ticket, std::vector<segment>& downloads) override {
    if (ticket < wanted_parts_) slot(ticket).list_downloads(downloads);
  }
  void finish_part(std::size_t ticket) override;
  void note_writing() override { state_.note_writing(); }
  void entering(direction way, queue on, std::size_t ticket) override;
  void leaving(direction way, queue on) override;
  [[nodiscard]] std::exception_ptr late_failure() const override;
  [[nodiscard]] error explain(const error& failure) const override;

  [[nodiscard]] chunk_slot& slot(std::size_t ticket) { return slots_[ticket % shape().slots]; }
  template <class Attempt>
  void attempt(const plan& name, run_observer* observer, const Attempt& body);
  void acquire(const schedule& planned, const layout_scope& scope = {},
               queue stream = queue::legacy);
  void register_buffers(const schedule& planned);
  [[nodiscard]] bool try_launch_in_place(const schedule& planned);
  void start(const schedule& planned, const layout_scope& scope = {});
  void finish();
  void run_laid_out(const schedule& planned);
  void change_leg(leg& current, std::size_t begin);
  void run_contender(const std::string& name);
  void run_chunks(const schedule& planned);
  void clean_up() noexcept;

  engine& machine_;
  std::shared_ptr<const job_data> kept_job_;
  bound_job job_;
  plan queued_plan_;
  run_state state_;
  spilling_scratch scratch_;
  std::deque<chunk_slot> slots_;
  function_call whole_call_;
  cpu_share cpu_;
  std::vector<std::shared_ptr<const void>> pins_;
  read_mostly_advice advice_;
  run_outcome outcome_;
  pacer* pacer_ = nullptr;
  /// Once a leg has been ended, parts from this ticket on may still go up, and are then dropped.
  std::size_t wanted_parts_ = 0;
};

}  // namespace xferkit::detail
