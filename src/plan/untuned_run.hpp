#pragma once

#include <functional>

#include "plan/job_records.hpp"
#include "plan/scratch_probes.hpp"
#include "run/pacer.hpp"

namespace xferkit::detail {

/// Paces one of the first runs of a job that has not been tuned, and leaves in the job's record
/// what its calls have shown: how their time and their scratch memory grow with a chunk.
///
/// Where a job is small, its first run has one chunk, since one call too many of a slow
/// kernel would cost more than overlap can gain.
class untuned_run final : public pacer {
 public:
  untuned_run(engine& machine, job_records& records, const bound_job& job, job_record& known);

  /// If not, the record's lessons are over, and the run needs no pacer.
  [[nodiscard]] bool has_anything_to_learn() const { return timed_ || cramped_ || plain_; }
  [[nodiscard]] bool sizes_by_the_clock() const { return timed_; }
  /// After a run that succeeded: chooses the plan of the next.
  void conclude();

  [[nodiscard]] std::optional<leg> next_leg(std::size_t begin, std::size_t refusals) override;
  [[nodiscard]] bool watches() const override { return watching_; }
  [[nodiscard]] bool goes_on(const call_time& call, std::size_t end) override;

 private:
  [[nodiscard]] bool is_too_small_for_a_ring() const;
  /// The pinned memory that the plan needs.
  [[nodiscard]] std::size_t ring_of(const plan& name) const;
  /// For the pool to keep, if it can be had.
  void take_memory_for(const plan& name);
  [[nodiscard]] leg first_leg();
  /// A leg of one chunk, to see what scratch memory it asks for.
  [[nodiscard]] leg probe(std::size_t chunk_bytes);
  /// The usual plan in larger chunks, or as it is if those do not fit.
  [[nodiscard]] plan grown_to(std::size_t chunk_bytes) const;
  [[nodiscard]] leg leg_of(const plan& name);
  /// Makes the usual plan fit what is known of scratch memory, and says whether that changed it.
  bool follow_scratch();
  [[nodiscard]] std::size_t chunk_of(const plan& name) const;
  [[nodiscard]] journey journey_from(std::size_t begin) const;
  [[nodiscard]] plan best_plan(const journey& ahead) const;

  engine& machine_;
  job_records& records_;
  const bound_job& job_;
  job_record& known_;
  lessons& learned_;
  restrictions limits_;
  job_shape shape_;
  device_info device_;
  scratch_probes probes_{machine_, job_, device_};
  bool timed_ = false;
  bool plain_ = false;    ///< This run leaves the staging to CUDA, and the next one takes a ring.
  bool cramped_ = false;  ///< The usual chunk's scratch memory might not fit.
  bool watching_ = false;
  bool is_probing_ = false;
  std::size_t leg_chunk_ = 0;
};

/// The plan that a job's untuned runs settle on, if the first follows `usual`. `run` makes one of
/// them, on data of its own, and says whether it did. No record learns from it.
[[nodiscard]] plan rehearse_untuned_runs(engine& machine, job_records& records,
                                         const bound_job& job, const plan& usual,
                                         const std::function<bool(pacer&)>& run);

}  // namespace xferkit::detail
