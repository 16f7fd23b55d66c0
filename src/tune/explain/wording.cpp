#include <fmt/format.h>

#include <utility>

#include "job/bound_job.hpp"
#include "tune/explain/findings.hpp"

namespace xferkit::detail {
namespace {

/// What a sentence must say differently to the users of each language.
struct vocabulary {
  const char* pin;
  const char* keep;
  const char* keep_part;
  const char* take_steps;
  const char* declare_written;
  const char* allow_rounding;
  const char* widen_halo;
  const char* avoid_waiting;
};

vocabulary vocabulary_of(language spoken) {
  vocabulary words{};
  words.pin = "xferkit::registration";
  words.keep = "context::keep";
  words.keep_part = "context::keep_part";
  words.take_steps = "declare it as one xferkit::state, and run job.steps(n)";
  words.declare_written = "declare that inout";
  words.allow_rounding = "declare a tolerance";
  words.widen_halo = "widen its halo, or do not split that buffer";
  words.avoid_waiting =
      "Take memory from c.scratch, and give Thrust the policy xferkit::thrust_policy(c) from "
      "<xferkit/thrust.cuh>.";
  if (spoken == language::c || spoken == language::fortran) {
    words.pin = "xk_register";
    words.keep = "xk_keep";
    words.keep_part = "xk_keep_part";
    words.take_steps = spoken == language::c
                           ? "declare it as one XK_STATE, and call xk_job_set_steps"
                           : "declare it as one xk_state, and call xk_set_steps";
    words.avoid_waiting =
        spoken == language::c
            ? "Take memory from xk_scratch, and queue all work on chunk->stream without waiting."
            : "Take memory from xk_scratch, and launch on chunk%stream without waiting: in "
              "OpenACC, with async on a queue that acc_set_cuda_stream has tied to it.";
  } else if (spoken == language::python) {
    words.pin = "xferkit.pin";
    words.keep = words.keep_part = "xferkit.keep";
    words.take_steps = "pass it as one xferkit.state, with steps=n";
    words.declare_written = "let the function work on a copy";
    words.allow_rounding = "give rtol or atol";
    words.widen_halo = "see xferkit.halo and xferkit.whole";
    words.avoid_waiting =
        "Avoid what needs a result on the host, such as item() or a boolean mask.";
  }
  return words;
}

const char* sentence_on(topic about) {
  switch (about) {
    case topic::padding:
      return "In {buffers}, {detail} bytes of every element are never written, and were taken for "
             "padding.";
    case topic::writes_to_input:
      return "The function writes to {buffers}. Tuning worked on a copy, but a run will change "
             "the input; {declare_written}.";
    case topic::writes_to_input_without_a_copy:
      return "The function writes to {buffers}. Only plans that give it a copy of the input were "
             "tried.";
    case topic::unchecked_input:
      return "There was no memory for a copy of {buffers}, so the function was trusted not to "
             "write there.";
    case topic::differs_from_itself:
      return "The function differs from itself: in a second run like the first, {detail}. So it "
             "runs in device memory, as one chunk if that fits. If the cause is rounding, "
             "{allow_rounding}.";
    case topic::wrong_in_chunks:
      return "Chunks have given wrong results, so the job always runs in one piece. An item needs "
             "more data than is declared for it: {widen_halo}.";
    case topic::constant_inputs:
      return "The inputs are constant, which proves nothing about chunks. Nothing is remembered: "
             "tune again on real data.";
    case topic::untouched_output:
      return "The memory of {buffers} has never been written, so every time includes its page "
             "faults. If your loop reuses it, write to it once before tuning.";
    case topic::first_items_only:
      return "Only the first {detail} of {items} items were timed and checked; all figures are "
             "for those.";
    case topic::scratch_spills:
      return "Some scratch memory did not fit the device budget, and is pinned host memory, which "
             "kernels reach slowly. A larger budget would help.";
    case topic::reference_in_pieces:
      return "The job cannot run in one piece, so plans were compared with a run in {detail} "
             "pieces.";
    case topic::throttled: return "The GPU stayed throttled, so some samples were taken that way.";
    case topic::cut_short: return "The time budget ran out before the search had settled.";
    case topic::plans_left_out:
      return "The search had no time for every promising plan. A larger budget, or an exhaustive "
             "search, would try them.";
    case topic::advice_left_out:
      return "Some advice on where to keep the buffers was left out for lack of time.";
    case topic::synchronises:
      return "The function synchronises, so overlap is lost: no later chunk is queued meanwhile. "
             "{avoid_waiting}";
    case topic::looks_like_a_step:
      return "If {buffers} are one grid before and after a time step, {take_steps}. The grid then "
             "travels once for many steps, even if it is larger than the card.";
    case topic::outputs_reused: return "its outputs reused from run to run";
    case topic::buffers_pinned: return "its buffers pinned once, around your loop ({pin})";
    case topic::part_kept: return "{detail} of {buffers} kept on the device ({keep_part})";
    case topic::buffer_kept: return "{buffers} kept on the device ({keep})";
  }
  return "";
}

std::string name_buffers(const job_data& job, const std::set<std::size_t>& buffers) {
  constexpr std::size_t most_named = 4;
  const std::size_t named = buffers.size() > most_named ? most_named - 1 : buffers.size();
  std::string text = buffers.size() == 1 ? "buffer " : "buffers ";
  auto position = buffers.begin();
  for (std::size_t i = 0; i < named; ++i) {
    if (i != 0) text += i + 1 == buffers.size() ? " and " : ", ";
    text += buffer_label(job, job.buffers[*position++]);
  }
  return named == buffers.size() ? text
                                 : fmt::format("{} and {} more", text, buffers.size() - named);
}

}  // namespace

void add_finding(std::vector<finding>& known, finding added) {
  for (finding& each : known) {
    if (each.about != added.about || each.detail != added.detail) continue;
    each.buffers.insert(added.buffers.begin(), added.buffers.end());
    return;
  }
  known.push_back(std::move(added));
}

std::string wording::operator()(const finding& found) const {
  const vocabulary words = vocabulary_of(spoken_);
  const std::string buffers = name_buffers(job_, found.buffers);
  return fmt::format(
      fmt::runtime(sentence_on(found.about)), fmt::arg("buffers", buffers),
      fmt::arg("detail", found.detail), fmt::arg("items", job_.items), fmt::arg("pin", words.pin),
      fmt::arg("keep", words.keep), fmt::arg("keep_part", words.keep_part),
      fmt::arg("take_steps", words.take_steps), fmt::arg("declare_written", words.declare_written),
      fmt::arg("allow_rounding", words.allow_rounding), fmt::arg("widen_halo", words.widen_halo),
      fmt::arg("avoid_waiting", words.avoid_waiting));
}

void wording::write(const std::vector<finding>& findings, report& into) const {
  for (const finding& found : findings)
    (found.about < topic::synchronises ? into.notes : into.advice).push_back((*this)(found));
}

}  // namespace xferkit::detail
