#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "tune/explain/format.hpp"
#include "util/units.hpp"

namespace xferkit::render {
namespace {

using detail::readable_seconds;

/// A policy keeps its colour from chart to chart. The user's own share the last.
std::string colour_of(const std::string& policy) {
  constexpr std::array<std::string_view, 7> built_in{"pipelined", "zero_copy", "pinned",  "mixed",
                                                     "managed",   "hybrid",    "pageable"};
  return fmt::format("c{}", std::find(built_in.begin(), built_in.end(), policy) - built_in.begin());
}

std::string percent_of(double part, double whole) {
  return fmt::format("{:.3f}%", 100 * std::clamp(part / whole, 0.0, 1.0));
}

std::string span_style(double begin, double end, double whole) {
  return "left:" + percent_of(begin, whole) + ";width:" + percent_of(end - begin, whole);
}

std::string ranking_row(const candidate& entry, double floor, double longest) {
  std::string out = "<div class='plan'>" + xml_text(detail::brief_text(entry.plan));
  if (entry.status == status::unverified) out += " <em>unverified</em>";
  if (entry.scaled_from_items != 0) out += " <em>scaled</em>";
  out += "</div><div class='track'><i class='bar " + colour_of(entry.plan.policy()) + "' style='" +
         span_style(0, entry.median_seconds, longest) + "'></i>";
  const std::vector<double>& samples = entry.samples_seconds;
  if (samples.size() > 1) {
    const auto [least, most] = std::minmax_element(samples.begin(), samples.end());
    out += "<i class='range' style='" + span_style(*least, std::min(*most, longest), longest) +
           "'></i>";
  }
  if (floor > 0) out += "<i class='floor' style='left:" + percent_of(floor, longest) + "'></i>";
  return out + "</div><div class='figure'>" + readable_seconds(entry.median_seconds) +
         "</div><div class='figure quiet'>" + spread_text(entry) + "</div>\n";
}

/// Maps values to pixels logarithmically.
struct log_axis {
  double least = std::numeric_limits<double>::max();
  double most = 0;
  double first_pixel = 0;
  double last_pixel = 0;

  void include(double value) {
    if (value <= 0) return;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  [[nodiscard]] double pixel(double value) const {
    const double span = std::max(std::log(most) - std::log(least), 1e-9);
    return first_pixel + (last_pixel - first_pixel) * (std::log(value) - std::log(least)) / span;
  }
};

std::string attribute(const char* name, double pixels) {
  return fmt::format(" {}='{:.1f}'", name, pixels);
}

class size_plot {
 public:
  explicit size_plot(const size_series& series) : series_(series) {
    for (const report* value : series) {
      const auto bytes = static_cast<double>(job_size(*value));
      x_.include(bytes);
      y_.include(value->floor_seconds);
      if (value->floor_seconds > 0) floor_[bytes] = value->floor_seconds;
      for (const candidate* entry : leaders_of(*value)) {
        y_.include(entry->median_seconds);
        policies_[entry->plan.policy()].emplace(bytes, entry->median_seconds);
      }
    }
    y_.least /= 1.3;
    y_.most = std::min(y_.most * 1.3, std::numeric_limits<double>::max());
  }

  [[nodiscard]] std::string html() const {
    std::string marks = crossover_bands() + time_ticks() + size_ticks() + line(floor_, "limit");
    std::string legend;
    for (const auto& [policy, times] : policies_) {
      marks += line(times, colour_of(policy)) + dots(times, policy);
      legend += "<li><i class='" + colour_of(policy) + "'></i>" + xml_text(policy) + "</li>";
    }
    if (!floor_.empty()) legend += "<li><i class='limit'></i>floor</li>";
    return "<svg class='sizes' viewBox='0 0 520 300' role='img' aria-label='Time against size'>" +
           marks + "</svg>\n<ul class='legend'>" + legend + "</ul>\n";
  }

 private:
  using points = std::map<double, double>;

  [[nodiscard]] double x_of(const report& value) const {
    return x_.pixel(static_cast<double>(job_size(value)));
  }

  [[nodiscard]] std::string crossover_bands() const {
    std::string out;
    for (std::size_t i = 1; i < series_.size(); ++i) {
      if (series_[i - 1]->best().plan.policy() == series_[i]->best().plan.policy()) continue;
      const double left = x_of(*series_[i - 1]) + 1;
      out += "<rect class='crossover'" + attribute("x", left) + attribute("y", y_.last_pixel) +
             attribute("width", std::max(1.0, x_of(*series_[i]) - left - 1)) +
             attribute("height", y_.first_pixel - y_.last_pixel) + "/>";
    }
    return out;
  }

  [[nodiscard]] std::string time_ticks() const {
    const int first = static_cast<int>(std::floor(std::log10(y_.least)));
    const int last = static_cast<int>(std::floor(std::log10(y_.most)));
    const auto steps = last - first > 2 ? std::vector{1.0} : std::vector{1.0, 2.0, 5.0};
    std::string out;
    for (int power = first; power <= last; power += 1 + (last - first) / 10) {
      for (const double step : steps) {
        const double seconds = step * std::pow(10.0, power);
        if (seconds < y_.least || seconds > y_.most) continue;
        const double y = y_.pixel(seconds);
        out += "<line class='grid' x1='60' x2='515'" + attribute("y1", y) + attribute("y2", y) +
               "/><text text-anchor='end' x='54'" + attribute("y", y + 4) + ">" +
               readable_seconds(seconds) + "</text>";
      }
    }
    return out;
  }

  [[nodiscard]] std::string size_ticks() const {
    constexpr double label_width = 52;
    std::string out;
    double free_from = 0;
    for (const report* value : series_) {
      if (x_of(*value) < free_from) continue;
      free_from = x_of(*value) + label_width;
      out += "<text text-anchor='middle' y='292'" + attribute("x", x_of(*value)) + ">" +
             detail::readable_size(job_size(*value)) + "</text>";
    }
    return out;
  }

  [[nodiscard]] std::string line(const points& times, const std::string& style) const {
    std::string out = "<polyline class='" + style + "' points='";
    for (const auto& [bytes, seconds] : times) {
      out += fmt::format("{:.1f},{:.1f} ", x_.pixel(bytes), y_.pixel(seconds));
    }
    return out + "'/>";
  }

  [[nodiscard]] std::string dots(const points& times, const std::string& policy) const {
    std::string out;
    for (const auto& [bytes, seconds] : times) {
      out += "<circle r='3.5' class='" + colour_of(policy) + "'" +
             attribute("cx", x_.pixel(bytes)) + attribute("cy", y_.pixel(seconds)) + "><title>" +
             xml_text(policy) + ": " + readable_seconds(seconds) + "</title></circle>";
    }
    return out;
  }

  const size_series& series_;
  log_axis x_{std::numeric_limits<double>::max(), 0, 80, 490};
  log_axis y_{std::numeric_limits<double>::max(), 0, 274, 8};
  std::map<std::string, points> policies_;
  points floor_;
};

}  // namespace

std::string ranking_chart(const report& value) {
  const std::vector<const candidate*> leaders = leaders_of(value);
  if (leaders.empty()) return "";
  double longest = value.floor_seconds;
  for (const candidate* entry : leaders) longest = std::max(longest, entry->median_seconds);
  for (const double seconds : leaders.front()->samples_seconds)
    longest = std::max(longest, seconds);

  std::string out = "<div class='ranking'>\n";
  for (const candidate* entry : leaders) out += ranking_row(*entry, value.floor_seconds, longest);
  out +=
      "</div>\n<p class='caption'>Each policy's best plan: the median, and a whisker from the "
      "fastest sample to the slowest.";
  if (value.floor_seconds > 0) {
    out += " The dashed line is the floor, " + readable_seconds(value.floor_seconds) +
           ": the kernel's time, or the link's for every declared byte if that is longer.";
  }
  return out + "</p>\n";
}

std::string timeline_chart(const report& value) {
  double length = 0;
  for (const activity& work : value.timeline) length = std::max(length, work.end_seconds);
  if (length <= 0) return "";

  std::string out = "<div class='timeline'>\n";
  for (const auto lane :
       {activity::lane::upload, activity::lane::kernel, activity::lane::download}) {
    const std::string name(detail::lane_name(lane));
    double busy = 0;
    out += "<div>" + name + "</div><div class='lane " + name + "'>";
    for (const activity& work : value.timeline) {
      if (work.on != lane) continue;
      const double seconds = std::max(0.0, work.end_seconds - work.begin_seconds);
      busy += seconds;
      out += fmt::format("<i{} style='{}' title='chunk {}: {}'></i>",
                         work.chunk % 2 == 0 ? "" : " class='odd'",
                         span_style(work.begin_seconds, work.end_seconds, length), work.chunk,
                         readable_seconds(seconds));
    }
    out += fmt::format("</div><div class='figure quiet'>{:.0f}% busy</div>\n",
                       100 * std::min(1.0, busy / length));
  }
  return out + "<div></div><div class='axis'><span>0</span><span>" + readable_seconds(length / 2) +
         "</span><span>" + readable_seconds(length) + "</span></div>\n</div>\n";
}

std::string size_chart(const size_series& series) {
  return size_plot(series).html();
}

}  // namespace xferkit::render
