#pragma once

// What tuning has to say, as values. Only wording.cpp turns them into sentences.

#include <xferkit/detail/job_data.hpp>
#include <xferkit/report.hpp>

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace xferkit::detail {

enum class topic {
  // Notes on the job.
  padding,
  writes_to_input,
  writes_to_input_without_a_copy,
  unchecked_input,
  differs_from_itself,
  wrong_in_chunks,
  constant_inputs,
  untouched_output,
  scratch_spills,
  // Notes on the measurements.
  first_items_only,
  reference_in_pieces,
  throttled,
  cut_short,
  plans_left_out,
  advice_left_out,
  // Advice.
  synchronises,
  looks_like_a_step,
  // Changes that are measured; their words complete "With ...".
  outputs_reused,
  buffers_pinned,
  part_kept,
  buffer_kept,
};

struct finding {
  topic about;
  std::set<std::size_t> buffers = {};  ///< Their positions in the job.
  std::string detail = {};             ///< A figure, or what a comparison found.
};

/// Findings that differ only in their buffers become one, so that a job with fifty has one note.
void add_finding(std::vector<finding>& known, finding added);

/// Words the findings about one job, with the names that its caller's language has for things.
class wording {
 public:
  wording(const job_data& job, language spoken) : job_(job), spoken_(spoken) {}

  [[nodiscard]] std::string operator()(const finding& found) const;
  /// Appends each to the report's notes or to its advice.
  void write(const std::vector<finding>& findings, report& into) const;

 private:
  const job_data& job_;
  language spoken_;
};

}  // namespace xferkit::detail
