#include <memory>
#include <ostream>

#include "cli/commands.hpp"
#include "cli/documents.hpp"
#include "cli/values.hpp"
#include "compare/comparison.hpp"

namespace xferkit::cli {
namespace {

/// `10` and `10%` are a tenth. `0.1` could be meant either way, so it needs the sign.
double parse_percentage(std::string_view text) {
  const bool has_sign = !text.empty() && text.back() == '%';
  const double value = parse_positive_number(text.substr(0, text.size() - (has_sign ? 1 : 0)));
  if (value < 1 && !has_sign) {
    throw error(
        errc::invalid_argument,
        detail::quote(text) + " could be a share or a percentage; write it like 10% or 0.5%");
  }
  return value / 100;
}

class result_gate {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    return {
        {"files", "OLD NEW", "The baseline, and the results to judge",
         [this](text path) { paths_.push_back(path); }, option::given::repeatedly},
        {"--threshold", "PERCENT", "The least change in time that counts (default: 7.5%)",
         [this](text percent) { rules_.threshold = parse_percentage(percent); }},
        {"--share-of-floor", "", "Judge each time against its own floor, for unlike machines",
         [this](text) { rules_.share_of_floor = true; }},
        {"--strict", "", "Fail for an unclear job too", [this](text) { rules_.strict = true; }},
        documents_.format_option("--markdown", "the comparison as Markdown"),
        documents_.format_option("--junit", "the comparison as JUnit XML"),
        documents_.format_option("--json", "the comparison as JSON"),
    };
  }

  [[nodiscard]] exit_status run() const {
    if (paths_.size() != 2) {
      throw error(errc::invalid_argument,
                  "compare takes two result files, OLD and NEW; see --help");
    }
    documents_.protect(paths_);
    const results before = read_results(paths_[0]);
    const results after = read_results(paths_[1]);
    if (before.reports.empty()) {
      throw error(errc::bad_file, detail::quote(paths_[0]) + " has no reports to compare with");
    }
    const compare::comparison found = compare::compare_results(before, after, rules_);
    documents_.text() << as_text(found) << std::flush;
    documents_.write("--markdown", [&] { return as_markdown(found); });
    documents_.write("--junit", [&] { return as_junit(found); });
    documents_.write("--json", [&] { return as_json(found); });
    if (!found.obstacle.empty()) throw error(errc::invalid_argument, found.obstacle);
    return found.passed() ? exit_status::fine : exit_status::check_failed;
  }

 private:
  std::vector<std::string> paths_;
  compare::rules rules_;
  documents documents_;
};

}  // namespace

command compare_command() {
  const auto state = std::make_shared<result_gate>();
  return {"compare", "Judge new results against old ones, and list what else differs",
          "Exit status: 1 if a job is slower, gone or wrong; 2 if a file cannot be read, "
          "or if one is from the host device and the other from a GPU.",
          state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
