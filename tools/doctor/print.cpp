#include "doctor/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "doctor/findings.hpp"
#include "platform/fingerprint.hpp"
#include "util/printable.hpp"
#include "util/text.hpp"

namespace xferkit::doctor {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t fact_indent = 24;
constexpr std::size_t finding_indent = 12;

void print_row(std::ostream& stream, std::size_t indent, std::string label,
               const std::string& text) {
  label = "  " + detail::printable(label) + ' ';
  label.resize(std::max(indent, label.size()), ' ');
  stream << detail::hanging(label, text, page_width - indent);
}

void print_environment(std::ostream& stream, const machine_facts& facts) {
  stream << "Machine\n";
  std::vector<std::string> unread;
  for (const auto& [key, value] : facts.environment) {
    if (value == detail::unavailable) {
      unread.push_back(key);
    } else if (key != "backend") {
      print_row(stream, fact_indent, key, value);
    }
  }
  if (!unread.empty()) print_row(stream, fact_indent, "(unavailable)", detail::join(unread, ", "));
}

void print_rates(std::ostream& stream, const machine_facts& facts) {
  if (!facts.upload_rate) return;
  const auto rate = [](machine_facts::amount value) {
    return value ? readable_rate(*value) : detail::unavailable;
  };
  stream << "\nMeasured\n";
  print_row(stream, fact_indent, "pinned memory",
            rate(facts.upload_rate) + " up, " + rate(facts.download_rate) + " down, " +
                rate(facts.duplex_rate) + " each way at once");
  print_row(
      stream, fact_indent, "pageable cudaMemcpy",
      rate(facts.pageable_upload_rate) + " up, " + rate(facts.pageable_download_rate) + " down");
  print_row(stream, fact_indent, "host copy",
            rate(facts.one_thread_copy_rate) + " on one thread, " +
                rate(facts.all_threads_copy_rate) + " on all");
}

std::string counted(std::size_t count, const std::string& noun) {
  return (count == 0 ? "no" : std::to_string(count)) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace

void print(std::ostream& stream, const machine_facts& facts) {
  print_environment(stream, facts);
  print_rates(stream, facts);
  const std::vector<finding> findings = diagnose(facts);
  std::size_t problems = 0;
  for (const finding& each : findings) {
    const bool is_problem = each.severity == severity::problem;
    problems += is_problem ? 1 : 0;
    stream << (is_problem ? "\nProblem: " : "\nNote: ") << each.summary << '\n';
    print_row(stream, finding_indent, "evidence", each.evidence);
    print_row(stream, finding_indent, "remedy", each.remedy);
  }
  stream << "\nFound " << counted(problems, "problem") << " and "
         << counted(findings.size() - problems, "note") << ".\n";
}

void print(std::ostream& stream, const program_check& check) {
  const code_verdict& verdict = check.verdict;
  stream << detail::printable(check.path) << ": " << to_string(verdict.fit) << '\n';
  if (verdict.fit != code_fit::none) {
    print_row(stream, finding_indent, "holds", detail::join(check.images, ", "));
    print_row(stream, finding_indent, "modules",
              fmt::format("{} native, {} through JIT, {} for other GPUs", verdict.native_modules,
                          verdict.jit_modules, verdict.incompatible_modules));
  }
  print_row(stream, finding_indent, "verdict", check.summary);
  if (!check.remedy.empty()) print_row(stream, finding_indent, "remedy", check.remedy);
}

}  // namespace xferkit::doctor
