// Each reader either refuses its input with the documented error, or gives a value that survives
// being written and read again.

#include "targets.hpp"

#include <xferkit/results.hpp>
#include <xferkit/xferkit.hpp>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <iostream>
#include <numeric>
#include <optional>
#include <sstream>

#include "plan/decisions/decision_file.hpp"
#include "util/units.hpp"

namespace xferkit::fuzz {
namespace {

void require(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

/// What `read` gives; or nothing, if it throws an error of one of these kinds.
template <class Read>
auto unless_refused(std::initializer_list<errc> codes, Read read)
    -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const error& failure) {
    if (std::find(codes.begin(), codes.end(), failure.code()) == codes.end()) throw;
    require(!failure.cause().empty(), "an error names its cause");
    return std::nullopt;
  }
}

std::optional<plan> plan_in(std::string_view input) {
  return unless_refused({errc::invalid_argument}, [&] { return plan::parse(input); });
}

void sizes(std::string_view input) {
  const auto size =
      unless_refused({errc::invalid_argument}, [&] { return detail::parse_size(input); });
  const auto count =
      unless_refused({errc::invalid_argument}, [&] { return detail::parse_count(input); });
  if (!size) return;
  if (count) require(size == count, "a count is a size in bytes");
  require(detail::parse_size(detail::exact_size(*size)) == *size, "a size's text gives the size");
  require(!detail::readable_size(*size).empty(), "every size can be shown");
}

void plans(std::string_view input) {
  const auto parsed = plan_in(input);
  if (parsed) require(plan::parse(parsed->text()) == *parsed, "a plan's text gives the plan");
}

context small_host_device() {
  context_options options;
  options.cache_dir = "";
  options.budgets = {16 * detail::mib, 16 * detail::mib, 16 * detail::mib, 16 * detail::mib};
  return context(host_device{}, options);
}

/// Any plan that parses is either refused, with the data untouched, or gives the right result.
void runs(std::string_view input) {
  const auto parsed = plan_in(input);
  if (!parsed) return;
  static context device = small_host_device();

  std::vector<unsigned> x(300);
  std::iota(x.begin(), x.end(), 0);
  std::vector<unsigned> y = x;
  const auto add = [](chunk c, const unsigned* from, unsigned* to) {
    for (std::size_t i = 0; i < c.size; ++i) to[i] += from[i];
  };
  const auto work = job("add", x.size(), in(x).split(), inout(y).split())
                        .cpu(add)
                        .contender("own", add)
                        .allow_hybrid();
  const auto ran =
      unless_refused({errc::invalid_argument, errc::unsupported, errc::out_of_memory}, [&] {
        device.run(work, *parsed);
        return true;
      });
  for (const unsigned i : x) require(y[i] == (ran ? 2 * i : i), "a plan runs once, or not at all");
}

std::string text_of(const results& value) {
  std::ostringstream text;
  write_results(text, value);
  return text.str();
}

void result_files(std::string_view input) {
  const auto read = unless_refused({errc::bad_file}, [&] { return read_results(input, "input"); });
  if (!read) return;
  std::ostringstream printed;
  for (const report& found : read->reports) printed << found;
  require(printed.str().find('\x1b') == std::string::npos, "a file cannot drive the terminal");
  const std::string text = text_of(*read);
  require(text_of(read_results(text, "copy")) == text, "results survive a file");
}

void cache_entries(std::string_view input) {
  using detail::json_value;
  const auto file =
      unless_refused({errc::bad_file}, [&] { return json_value::parse(input, "input"); });
  if (!file) return;

  if (const auto read = unless_refused({errc::bad_file}, [&] { return read_decisions(*file); })) {
    const std::string text = decisions_text(*read);
    require(decisions_text(read_decisions(json_value::parse(text, "copy"))) == text,
            "decisions survive a file");
  }
  if (const auto read = unless_refused({errc::bad_file}, [&] { return read_calibration(*file); })) {
    const std::string text = calibration_text(*read);
    require(calibration_text(read_calibration(json_value::parse(text, "copy"))) == text,
            "a calibration survives a file");
  }
}

}  // namespace

const std::map<std::string_view, target>& targets() {
  static const std::map<std::string_view, target> all{{"sizes", sizes},
                                                      {"plans", plans},
                                                      {"runs", runs},
                                                      {"results", result_files},
                                                      {"cache", cache_entries}};
  return all;
}

}  // namespace xferkit::fuzz
