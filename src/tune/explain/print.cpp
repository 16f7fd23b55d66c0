#include "tune/explain/print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>
#include <sstream>
#include <utility>

#include "tune/explain/format.hpp"
#include "util/columns.hpp"
#include "util/printable.hpp"
#include "util/statistics.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit {
namespace {

using detail::brief_text;
using detail::fixed_point;
using detail::readable_seconds;

constexpr std::size_t page_columns = 100;

std::string counted(const std::string& count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == "1" ? "" : "s");
}

/// The report's text, in sections with an empty line between them.
class page {
 public:
  void start_section() { gap_due_ = !text_.empty(); }

  void line(std::string_view content) {
    if (std::exchange(gap_due_, false)) text_ += '\n';
    text_.append(content.substr(0, content.find_last_not_of(' ') + 1)).append("\n");
  }

  /// Any text, escaped and wrapped, hanging from `lead`.
  void paragraph(const std::string& lead, std::string_view content) {
    std::istringstream lines(detail::hanging(lead, content, page_columns - lead.size()));
    for (std::string part; std::getline(lines, part);) line(part);
  }

  void labelled(std::string_view label, std::string_view content) {
    if (!content.empty()) paragraph(fmt::format("  {:12}", label), content);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  bool gap_due_ = false;
};

std::string title_of(const report& value) {
  const std::string name = value.job.empty() ? "(unnamed job)" : value.job;
  return value.tag.empty() ? name : fmt::format("{} [{}]", name, value.tag);
}

void print_heading(page& out, const report& value) {
  std::vector<std::string> work;
  if (value.items != 0) work.push_back(counted(std::to_string(value.items), "item"));
  if (value.bytes_in != 0) work.push_back(detail::readable_size(value.bytes_in) + " in");
  if (value.bytes_out != 0) work.push_back(detail::readable_size(value.bytes_out) + " out");
  if (!value.memory.empty()) work.push_back(value.memory + " memory");
  const std::string title = title_of(value);
  out.paragraph("", work.empty() ? title : title + ": " + detail::join(work, ", "));

  std::vector<std::string> setting;
  if (value.backend == "host") {
    setting.emplace_back("on the host device: these are a CPU's timings, not a GPU's");
  } else if (!value.device.empty()) {
    setting.push_back("on " + value.device);
  }
  setting.emplace_back(value.cold_cache ? "cold caches" : "warm caches");
  if (value.objective != objective::time) {
    setting.push_back(fmt::format("ranked by {}", to_string(value.objective)));
  }
  out.paragraph("", detail::join(setting, "; "));
}

/// What gets one row of the ranking: a policy, or a single contender.
std::string entrant_of(const candidate& entry) {
  return entry.plan.policy() == "contender" ? entry.plan.text() : entry.plan.policy();
}

/// Every timed plan if there are few, as when the user names them; else each entrant's best.
std::vector<const candidate*> rows_of(const report& value) {
  constexpr std::ptrdiff_t few = 8;
  const bool shows_all =
      std::count_if(value.candidates.begin(), value.candidates.end(), detail::is_ranked) <= few;
  std::vector<const candidate*> rows;
  std::set<std::string> seen;
  for (const candidate& entry : value.candidates) {
    if (detail::is_ranked(entry) && (shows_all || seen.insert(entrant_of(entry)).second))
      rows.push_back(&entry);
  }
  return rows;
}

/// One figure of the ranking, for each row; empty where it is unknown.
struct figure_column {
  std::string title;
  std::vector<std::string> cells;

  void add(bool known, const std::string& cell) {
    constexpr std::size_t widest = 12;
    cells.push_back(!known ? "" : cell.size() > widest ? "huge" : cell);
  }
};

std::string readable_joules(double joules) {
  return joules < 1 ? fmt::format("{:.2f} mJ", joules * 1e3) : fmt::format("{:.2f} J", joules);
}

/// The figures as right-aligned text: the titles, then a line for each row.
std::vector<std::string> figure_lines(const report& value,
                                      const std::vector<const candidate*>& rows) {
  const double bytes = static_cast<double>(value.bytes_in) + static_cast<double>(value.bytes_out);
  figure_column time{"time", {}};
  figure_column spread{"spread", {}};
  figure_column rate{"GB/s", {}};
  figure_column energy{"energy", {}};
  for (const candidate* row : rows) {
    const bool timed = row->median_seconds > 0;
    const double seconds = timed ? row->median_seconds : 1;
    const double gigabytes = bytes / seconds / 1e9;
    time.add(timed, readable_seconds(seconds));
    spread.add(timed && row->samples_seconds.size() > 1,
               fmt::format("{:.1f}%", 100 * detail::spread(row->samples_seconds) / seconds));
    rate.add(timed && bytes > 0, fixed_point(gigabytes, gigabytes < 1 ? 3 : 1));
    energy.add(row->joules.value_or(0) > 0, readable_joules(row->joules.value_or(0)));
  }

  // The empty first column sets the figures off from the plans.
  std::vector<std::vector<std::string>> table(rows.size() + 1, {""});
  for (const figure_column* column : {&time, &spread, &rate, &energy}) {
    if (column->cells == std::vector<std::string>(rows.size())) continue;
    table.front().push_back(column->title);
    for (std::size_t i = 0; i < rows.size(); ++i) table[i + 1].push_back(column->cells[i]);
  }
  return detail::column_lines(table, std::vector(table.front().size(), detail::align::right));
}

void print_ranking(page& out, const report& value, const std::vector<const candidate*>& rows) {
  if (rows.empty()) return;
  const std::vector<std::string> figures = figure_lines(value, rows);
  std::vector<std::string> names{"   plan"};
  for (const candidate* row : rows) {
    names.push_back(fmt::format("{:<3}{}{}{}", names.size(), brief_text(row->plan),
                                row->status == status::unverified ? " (unverified)" : "",
                                row->scaled_from_items != 0 ? " (scaled)" : ""));
  }
  std::size_t width = 0;
  for (const std::string& name : names) width = std::max(width, name.size());
  width = std::min(width, page_columns - figures.front().size());

  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].size() > width) {
      out.paragraph(names[i].substr(0, 3), names[i].substr(3));
      names[i].clear();
    }
    out.line(fmt::format("{:{}}{}", names[i], width, figures[i]));
  }
}

/// Why plans are unverified or out of the search. Policies that share a reason share an entry.
void print_exclusions(page& out, const report& value, const std::vector<const candidate*>& rows) {
  std::set<std::string> explained;
  for (const candidate& entry : value.candidates) {
    if (entry.status != status::skipped) explained.insert(entrant_of(entry));
  }
  std::vector<std::pair<const candidate*, std::string>> entries;
  const auto share = [&](const candidate& entry) {
    for (auto& [first, names] : entries) {
      if (first->status != entry.status || first->reason != entry.reason) continue;
      names += ", " + entrant_of(entry);
      return;
    }
    entries.emplace_back(&entry, entrant_of(entry));
  };

  for (const candidate* row : rows) {
    if (row->status == status::unverified) share(*row);
  }
  for (const candidate& entry : value.candidates) {
    if (entry.status == status::wrong || entry.status == status::failed) {
      entries.emplace_back(&entry, brief_text(entry.plan));
    } else if (entry.status == status::skipped && explained.insert(entrant_of(entry)).second) {
      share(entry);
    }
  }
  const auto is_scaled = [](const candidate* row) { return row->scaled_from_items != 0; };
  if (std::any_of(rows.begin(), rows.end(), is_scaled))
    out.labelled("scaled", "its time is worked out from parts of the job");
  for (const auto& [entry, names] : entries) {
    out.labelled(to_string(entry->status),
                 entry->reason.empty() ? names : names + ": " + entry->reason);
  }
}

std::string describe_floor(const report& value, double winner) {
  const double floor = value.floor_seconds;
  std::string text = readable_seconds(floor);
  if (winner > 0 && winner < 0.99 * floor) {
    return fmt::format("{}; the winner is {:.2f}x as fast", text, floor / winner);
  }
  if (winner > 0)
    text += fmt::format("; the winner reaches {:.0f}% of that speed", 100 * floor / winner);
  if (value.two_way_seconds > 1.05 * floor) {
    text += fmt::format(". With both directions busy, the link needs about {}",
                        readable_seconds(value.two_way_seconds));
  }
  return text;
}

std::string describe_rival(double seconds, std::string_view how, double winner) {
  std::string text = fmt::format("{} {}", readable_seconds(seconds), how);
  if (winner <= 0) return text;
  return fmt::format("{}; the winner is {:.2f}x as fast", text, seconds / winner);
}

std::string describe_tuning(const report& value) {
  std::string text = readable_seconds(value.tuning_seconds);
  const auto runs = detail::runs_to_pay_back(value);
  if (!runs) return text;
  const char* rival = value.untuned_seconds > 0 ? "an untuned run" : "plain cudaMemcpy";
  if (std::isinf(*runs)) return fmt::format("{}; it saves no time over {}", text, rival);
  return fmt::format("{}; against {}, it pays for itself after {}", text, rival,
                     counted(fixed_point(*runs, 0), "run"));
}

void print_limits(page& out, const report& value) {
  const double winner = detail::has_winner(value) ? value.best().median_seconds : 0;
  if (value.kernel_seconds > 0) {
    out.labelled("kernel", readable_seconds(value.kernel_seconds) + " on resident data");
  }
  if (value.floor_seconds > 0) out.labelled("floor", describe_floor(value, winner));
  if (value.baseline_seconds > 0) {
    const bool scaled =
        std::any_of(value.candidates.begin(), value.candidates.end(), [](const candidate& each) {
          return each.plan.policy() == "pageable" && each.scaled_from_items != 0;
        });
    const char* how = scaled ? "(scaled) by plain cudaMemcpy" : "by plain cudaMemcpy";
    out.labelled("baseline", describe_rival(value.baseline_seconds, how, winner));
  }
  if (value.untuned_seconds > 0) {
    out.labelled("untuned", describe_rival(value.untuned_seconds, "by run without tune", winner));
  }
  if (value.first_call_seconds > 0) {
    out.labelled("first call", readable_seconds(value.first_call_seconds) + " extra, once");
  }
  if (value.tuning_seconds > 0) out.labelled("tuning", describe_tuning(value));
  if (value.throttled_samples != 0) {
    out.labelled("throttled",
                 counted(std::to_string(value.throttled_samples), "sample") + " set aside");
  }
}

std::vector<std::string> summary_row(const report& value) {
  const bool won = detail::has_winner(value);
  const double winner = won ? value.best().median_seconds : 0;
  const auto known = [](double seconds) { return seconds > 0 ? readable_seconds(seconds) : "-"; };
  const bool compared = winner > 0 && value.baseline_seconds > 0;
  const bool wrong =
      std::any_of(value.candidates.begin(), value.candidates.end(),
                  [](const candidate& each) { return each.status == status::wrong; });
  const std::size_t bytes = std::max(value.bytes_in, value.bytes_out);
  return {title_of(value),
          bytes != 0 ? detail::readable_size(bytes) : "-",
          known(value.baseline_seconds),
          known(winner),
          compared ? fmt::format("{:.2f}x", value.baseline_seconds / winner) : "-",
          known(value.floor_seconds),
          fmt::format("{}{}", won ? brief_text(value.best().plan) : "none",
                      wrong ? " (a plan gave wrong results)" : "")};
}

}  // namespace

std::string detail::summary_table(const std::vector<report>& reports) {
  std::vector<std::vector<std::string>> rows{
      {"job", "size", "cudaMemcpy", "tuned", "speed-up", "floor", "best plan"}};
  for (const report& value : reports) rows.push_back(summary_row(value));
  constexpr auto right = align::right;
  constexpr std::ptrdiff_t widest = 32;
  return join(column_lines(rows, {align::left, right, right, right, right, right}, widest), "\n") +
         '\n';
}

std::ostream& operator<<(std::ostream& stream, const report& value) {
  const std::vector<const candidate*> rows = rows_of(value);
  page out;
  print_heading(out, value);
  out.start_section();
  if (!detail::has_winner(value)) out.line("No plan won.");
  print_ranking(out, value, rows);
  out.start_section();
  print_exclusions(out, value, rows);
  out.start_section();
  print_limits(out, value);
  out.start_section();
  out.labelled("verdict", value.verdict);
  for (const std::string& advice : value.advice) out.labelled("advice", advice);
  for (const std::string& note : value.notes) out.labelled("note", note);

  stream.width(0);
  return stream << out.text();
}

}  // namespace xferkit
