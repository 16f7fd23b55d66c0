#include "tune/verify/verifier.hpp"

#include <algorithm>
#include <utility>

#include "job/chunking.hpp"
#include "platform/trace_range.hpp"
#include "run/memory_need.hpp"
#include "tune/verify/input_check.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

verifier::verifier(working_copy& data, const std::vector<arranged_plan>& ways, engine& machine,
                   sampler& timer, event_stock& events, std::vector<finding>& findings)
    : data_(data), machine_(machine), timer_(timer), events_(events), findings_(findings) {
  const trace_range traced("whole-buffer runs");
  allocation for_the_probe = stream_probe::reserve(data.job(), machine);
  run_first_that_works(ways);
  if (is_in_pieces())
    findings.push_back({topic::reference_in_pieces, {}, std::to_string(bounds_.size() - 1)});
  reference_.emplace(data, machine);
  if (timer.out_of_time()) return;

  poisoner warm(*machine.device.queues, events, second_poison);
  const double work_seconds = run_whole(std::nullopt, warm);
  if (timer.has_spilled()) findings.push_back({topic::scratch_spills});
  if (timer.out_of_time()) return;

  stream_probe probe(machine, events, second_poison, 4e-3 + 1.25 * work_seconds,
                     std::move(for_the_probe));
  timer.run_watched(data, whole_, second_poison, probe);
  synchronises_ = probe.saw_synchronising();
  if (probe.saw_another_stream()) {
    throw job_error(
        errc::wrong_result, *data.job().source,
        "the function works on a stream of its own, which waits for no upload and holds "
        "back no download; launch on c.stream, and bind library handles to it");
  }
  self_difference_ = reference_->confirm(data, findings);
  if (!self_difference_.empty() && follows_the_poison()) {
    throw job_error(
        errc::wrong_result, *data.job().source,
        "the function's results depend on memory that holds no data: " + self_difference_ +
            ". If it reads an out buffer, declare that inout; if it reads ghosts or "
            "other items, give it a halo that reaches them");
  }
}

// A function that varies by itself would not match the reference just when the poison does.
bool verifier::follows_the_poison() {
  for (const char same : std::string_view("1001101011100010")) {
    run_poisoned(same == '1' ? first_poison : second_poison);
    if (reference_->compare(data_).empty() != (same == '1')) return false;
  }
  return true;
}

double verifier::run_whole(std::optional<std::byte> poison, poisoner& watcher) {
  constexpr double longest_tail_seconds = 1;  // What takes longer is the application's other work.
  whole_seconds_ = timer_.run_watched(data_, whole_, poison, watcher).seconds;
  const double kernel_seconds = watcher.kernel_seconds();
  kernel_seconds_ = std::min(kernel_seconds_, kernel_seconds);
  const stopwatch tail;
  machine_.device.queues->wait_for_all_streams();
  return std::max(kernel_seconds, watcher.call_seconds()) +
         std::min(tail.seconds(), longest_tail_seconds);
}

void verifier::run_first() {
  input_check inputs(data_, whole_.schedule, machine_);
  bounds_ = inputs.bounds();
  poisoner first(*machine_.device.queues, events_, first_poison);
  run_whole(first_poison, first);
  kernel_seconds_ = first_kernel_seconds_ = first.kernel_seconds();

  // An earlier try may have found some, whose shields are then not looked at again.
  const std::vector<std::size_t> found = inputs.overwritten(first.inputs());
  overwritten_.insert(found.begin(), found.end());
  inputs.keep_shields(found);
  note_unchecked(inputs.unchecked());
  for (const std::size_t buffer : found) {
    const bool copied = data_.is_shielded(buffer);
    add_finding(findings_, {copied ? topic::writes_to_input : topic::writes_to_input_without_a_copy,
                            {buffer}});
  }
  if (whole_.schedule.cpu_threads != 0) harmless_functions_.emplace();
}

// They are held against the reference, and have no shields. The plan has just run, so no guess
// about its scratch memory may refuse it.
void verifier::cut_like_later_runs() {
  const layout unshielded = lay_out_within_budgets(data_.job(), whole_.schedule, machine_);
  if (std::exchange(bounds_, unshielded.bounds) != unshielded.bounds) run_poisoned(first_poison);
}

// The copies of kept inputs protect the user's data, so they go last.
bool verifier::make_room_for_scratch() {
  if (timer_.may_spill()) return data_.stop_shielding_on_device();
  timer_.allow_spilling();
  return true;
}

// A function can lack memory that no budget counts, such as a framework's, or pass a launch's
// limits, and says so in its own words. A failure that has another cause comes again in every piece
// size, so it is looked for only down to pieces that no function finds large.
void verifier::run_first_that_works(const std::vector<arranged_plan>& ways) {
  constexpr std::size_t never_too_large = 256 * kib;
  for (std::size_t next = 0;;) {
    whole_ = ways[next++];
    bool over_budget = false;
    const std::string failure = failure_of([&] {
      try {
        run_first();
        cut_like_later_runs();
      } catch (const std::exception& thrown) {
        const auto* const own = dynamic_cast<const error*>(&thrown);
        over_budget = own != nullptr && own->code() == errc::out_of_memory;
        if (over_budget && next == ways.size() && make_room_for_scratch()) next = 0;
        const bool is_last = next == ways.size() ||
                             (!over_budget && ways[next].schedule.chunk_bytes < never_too_large);
        if (is_last) throw fatal_failure{std::current_exception()};
        throw;
      }
    });
    if (failure.empty()) return;
    if (over_budget) {
      // A call that was far too large, or was cut short, says little about smaller ones. Its
      // windows would take their room.
      forget_scratch(data_.job(), machine_.temporaries);
      machine_.release_memory(memory_kind::device);
      continue;
    }
    const std::size_t tried = whole_.schedule.chunk_bytes;
    failing_bytes_ = tried != 0 ? tried : weight_of(data_.job(), 0, data_.job().items);
    failure_ = failure;
  }
}

std::string verifier::name_of(std::size_t buffer) const {
  return "buffer " + buffer_label(*data_.job().source, *data_.job().buffers[buffer].declared);
}

void verifier::note_unchecked(const std::vector<std::size_t>& buffers) {
  for (const std::size_t buffer : buffers)
    add_finding(findings_, {topic::unchecked_input, {buffer}});
}

std::string verifier::why_unsafe(const schedule& planned, const layout& laid) const {
  const bool is_as_large = planned.chunk_bytes == 0 || planned.chunk_bytes >= failing_bytes_;
  if (!failure_.empty() && laid.uses_device && is_as_large)
    return "on a chunk of " + readable_size(failing_bytes_) + ", " + failure_;
  for (const std::size_t buffer : overwritten_) {
    const bool in_place =
        !laid.buffers[buffer].window || data_.job().buffers[buffer].is_partly_kept();
    if (laid.uses_device && in_place && !data_.is_shielded(buffer)) {
      return "the function writes to " + name_of(buffer) + ", and would see it in place";
    }
  }
  return {};
}

void verifier::run_poisoned(std::byte poison) {
  poisoner watcher(*machine_.device.queues, events_, poison);
  timer_.run_watched(data_, whole_, poison, watcher);
}

void verifier::renew_reference() {
  run_poisoned(first_poison);
  reference_.emplace(data_, machine_);
  run_poisoned(second_poison);
  static_cast<void>(reference_->confirm(data_, findings_));
}

verifier::verdict verifier::verify(const arranged_plan& way) {
  verdict found = run_and_compare(way);
  if (found.difference.empty() || !timer_.inputs_may_change()) return found;
  renew_reference();
  return run_and_compare(way);
}

verifier::verdict verifier::run_and_compare(const arranged_plan& way) {
  const schedule& planned = way.schedule;
  const bool on_host = planned.cpu_threads != 0 || !planned.contender.empty();
  std::optional<input_check> inputs;
  if (on_host && harmless_functions_.count(planned.contender) == 0)
    inputs.emplace(data_, planned, machine_);

  poisoner watcher(*machine_.device.queues, events_, second_poison);
  const timed_run ran = timer_.run_watched(data_, way, second_poison, watcher);
  if (is_whole_and_copied(planned))
    kernel_seconds_ = std::min(kernel_seconds_, watcher.kernel_seconds());
  if (inputs) {
    note_unchecked(inputs->unchecked());
    const std::vector<std::size_t> changed = inputs->overwritten({});
    if (!changed.empty())
      return {"it writes to " + name_of(changed.front()) + ", which is declared in", ran.seconds};
    // Beside the device, the CPU may have got no chunk.
    if (!planned.contender.empty() || planned.cpu_threads == planned.threads)
      harmless_functions_.insert(planned.contender);
  }
  return {self_difference_.empty() ? reference_->compare(data_) : std::string(), ran.seconds,
          ran.registration_failure};
}

double verifier::first_call_seconds() const {
  return first_kernel_seconds_ - kernel_seconds_;
}

}  // namespace xferkit::detail
