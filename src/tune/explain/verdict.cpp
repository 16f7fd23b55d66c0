#include "tune/explain/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/policies/settings.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// A time above this share of the winner's may be noise.
constexpr double least_gain_share = 0.95;
constexpr double least_scaled_gain_share = 0.9;
/// Two times differ much if one is this many times the other.
constexpr double much_longer = 1.25;

/// The bytes of the buffers that travel, by what the winner does with them.
struct route_bytes {
  double all = 0;
  double staged = 0;  ///< Copied or packed by the library's threads.
  double driver_staged = 0;
  double registered = 0;
  double managed = 0;
  bool maps = false;
  bool packs = false;
};

route_bytes count_routes(const schedule& planned, const job_shape& shape) {
  route_bytes counted;
  for (std::size_t i = 0; i < planned.routes.size(); ++i) {
    const buffer_shape& buffer = shape.buffers[i];
    const route& way = planned.routes[i];
    if (!moves(buffer) || buffer.role == buffer_role::reduce) continue;
    const auto bytes = static_cast<double>(buffer.bytes);
    counted.all += bytes;
    counted.maps = counted.maps || way.view == kernel_view::mapped;
    counted.packs = counted.packs || way.packed;
    if (way.packed || way.host == host_access::staged) {
      counted.staged += bytes;
    } else if (way.host == host_access::registered) {
      counted.registered += bytes;
    } else if (buffer.memory == memory_kind::managed) {
      counted.managed += bytes;
    } else if (buffer.memory == memory_kind::pageable && way.view == kernel_view::copied) {
      counted.driver_staged += bytes;
    }
  }
  return counted;
}

struct limit {
  bottleneck kind;
  std::string text;
  const char* outlook = "";  ///< Holds only if no gain was measured.
};

/// Finds what holds the winner back while the buffers stay where they are.
class limit_finder {
 public:
  limit_finder(const report& found, const schedule& winner, const job_shape& shape,
               const machine_rates& rates, std::size_t cores)
      : found_(found),
        winner_(winner),
        shape_(shape),
        rates_(rates),
        cores_(cores),
        bytes_(count_routes(winner, shape)),
        best_(found.best().median_seconds),
        link_(link_seconds(rates, {found.bytes_in, found.bytes_out})),
        overlaps_(winner.chunk_bytes != 0 || bytes_.maps),
        transfers_(overlaps_ ? link_
                             : link_seconds(rates, {found.bytes_in, 0}) +
                                   link_seconds(rates, {0, found.bytes_out})),
        reachable_(overlaps_ ? std::max(link_, found.kernel_seconds)
                             : transfers_ + found.kernel_seconds) {}

  [[nodiscard]] bool runs_on_cpu() const { return winner_.cpu_threads == winner_.threads; }

  [[nodiscard]] limit find() const {
    const double kernel = found_.kernel_seconds;
    if (runs_on_cpu()) {
      return {bottleneck::kernel, "Offloading does not pay: the CPU alone finishes first."};
    }
    if (!rates_.measured) {
      return {
          bottleneck::unknown,
          "The limit is unknown: the budgets left too little time or memory to measure the link."};
    }
    if (std::max(link_, kernel) < 2 * rates_.round_trip_seconds &&
        best_ < 12 * rates_.round_trip_seconds) {
      return {bottleneck::latency,
              "Bound by launch latency: the job is too small for the link to matter. "
              "Fewer, larger jobs would do more in the same time."};
    }
    if (best_ < much_longer * kernel) {
      return {bottleneck::kernel, "Bound by the kernel: it takes most of the time.",
              " So only a faster kernel can gain much."};
    }
    if (best_ < 0.75 * link_ && (bytes_.packs || bytes_.maps || winner_.cpu_threads != 0)) {
      return below_the_link();
    }
    if (best_ > much_longer * reachable_) {
      if (host_copies()) return host_copy_limit();
      if (is_large_part(bytes_.registered)) {
        return {bottleneck::latency, "Bound by pinning the buffers in place for every run."};
      }
      if (is_large_part(bytes_.managed)) {
        return {bottleneck::link, "Bound by the migration of managed pages."};
      }
    }
    if (best_ > 1.5 * reachable_) {
      return {bottleneck::latency,
              "Bound by latency: starting and ending the transfers and the kernel takes a large "
              "part of the time."};
    }
    if (kernel > transfers_) {
      return {bottleneck::kernel,
              "Bound by the kernel: it takes longer than the transfers." + on_taking_turns()};
    }
    return {bottleneck::link,
            "Bound by the link: to gain more, move fewer bytes." + on_taking_turns()};
  }

 private:
  [[nodiscard]] bool is_large_part(double bytes) const { return 4 * bytes > bytes_.all; }

  /// A small buffer beside a large mapped one counts only if copying it takes long.
  [[nodiscard]] bool host_copies() const {
    const double copied = bytes_.staged + bytes_.driver_staged;
    const double rate = std::min(rates_.copy_all_threads,
                                 static_cast<double>(winner_.threads) * rates_.copy_one_thread);
    return is_large_part(copied) || copied / rate > best_ / 2;
  }

  [[nodiscard]] limit host_copy_limit() const {
    // The driver stages on one thread, however many there are.
    const bool lacks_cores = winner_.threads >= cores_ && bytes_.staged > bytes_.driver_staged;
    return {bottleneck::host_copy,
            fmt::format("Bound by the host's copying: the link waits for data to pass through "
                        "pinned memory.{}",
                        lacks_cores ? " Every core is in use, so more cores would help." : "")};
  }

  [[nodiscard]] limit below_the_link() const {
    const char* how = bytes_.packs  ? "packing shrinks the data on the way"
                      : bytes_.maps ? "only the bytes that the kernel touches travel"
                                    : "the CPU does part of the work";
    const limit bound = host_copies() ? limit{bottleneck::host_copy, "the host's copying"}
                        : is_large_part(bytes_.registered)
                            ? limit{bottleneck::latency, "pinning the buffers in place"}
                            : limit{bottleneck::link, "the link"};
    return {
        bound.kind,
        fmt::format("Faster than the link could move every declared byte, since {}. Bound by {}.",
                    how, bound.text)};
  }

  [[nodiscard]] std::string on_taking_turns() const {
    if (overlaps_ || shape_.why_whole.empty() ||
        reachable_ <= much_longer * found_.two_way_seconds) {
      return {};
    }
    return fmt::format(" Upload, kernel and download take turns, since {}.", shape_.why_whole);
  }

  const report& found_;
  const schedule& winner_;
  const job_shape& shape_;
  const machine_rates& rates_;
  std::size_t cores_;
  route_bytes bytes_;
  double best_;
  double link_;
  bool overlaps_;
  double transfers_;
  double reachable_;  ///< By this schedule, if only the link and the kernel took time.
};

/// A large gain is a measurement of the limit, and overrules what was inferred from the rates.
limit led_by(const relocation& largest, double now, const limit_finder& finder,
             const wording& words) {
  const limit inferred = finder.find();
  const std::string lead = fmt::format("The largest measured gain is {:.2f}x, with {}.",
                                       now / largest.seconds, words(largest.change));
  if (finder.runs_on_cpu()) {
    return {inferred.kind, lead + " Without that, the CPU alone finishes first."};
  }
  if (now < much_longer * largest.seconds) return {inferred.kind, lead + " " + inferred.text};

  const std::string text = fmt::format("{} Where the data lives now costs {:.0f}% of the time.",
                                       lead, std::min(99.0, 100 * (1 - largest.seconds / now)));
  if (inferred.kind == bottleneck::host_copy) return {inferred.kind, text + " " + inferred.text};
  return {inferred.kind == bottleneck::kernel ? bottleneck::link : inferred.kind, text};
}

/// The floor and the winner are measured apart, and neither is changed to fit the other.
std::string why_below_the_floor(const report& found, const schedule& winner,
                                const job_shape& shape) {
  const route_bytes routes = count_routes(winner, shape);
  if (winner.cpu_threads != 0 || !winner.contender.empty())
    return "it does not leave all the work to the GPU function";
  if (found.best().median_seconds < found.kernel_seconds)
    return "the kernel took longer when it was timed alone";
  if (routes.packs || routes.maps) return "it need not move every declared byte";
  return "the link was slower when its rate was measured";
}

std::string advice_for(const relocation& moved, double now, const wording& words) {
  const double saved = now - moved.seconds;
  std::string text = fmt::format(
      "With {}, the job takes {}{} ({}), which saves {} a run: {:.2f}x as fast.",
      words(moved.change), moved.scaled ? "about " : "", readable_seconds(moved.seconds),
      moved.policy, readable_seconds(saved), now / moved.seconds);
  if (moved.once_seconds <= saved) return text;
  return fmt::format("{} It costs {} once, so it pays after {:.0f} runs.", text,
                     readable_seconds(moved.once_seconds), std::ceil(moved.once_seconds / saved));
}

}  // namespace

void explain(report& found, const schedule& winner, const job_shape& shape,
             const machine_rates& rates, std::size_t cores, std::vector<relocation> measured,
             const wording& words) {
  const double now = found.best().median_seconds;
  if (rates.measured) {
    found.floor_seconds = std::max({found.kernel_seconds, link_seconds(rates, {found.bytes_in, 0}),
                                    link_seconds(rates, {0, found.bytes_out})});
    found.two_way_seconds =
        std::max(found.kernel_seconds, link_seconds(rates, {found.bytes_in, found.bytes_out}));
  }
  if (now < 0.99 * found.floor_seconds) {
    found.notes.push_back("The winner beats the floor, since " +
                          why_below_the_floor(found, winner, shape) + ".");
  }

  const auto gains_nothing = [now](const relocation& moved) {
    return moved.seconds <= 0 ||
           moved.seconds > (moved.scaled ? least_scaled_gain_share : least_gain_share) * now;
  };
  measured.erase(std::remove_if(measured.begin(), measured.end(), gains_nothing), measured.end());
  std::sort(measured.begin(), measured.end(),
            [](const relocation& a, const relocation& b) { return a.seconds < b.seconds; });
  for (auto moved = measured.rbegin(); moved != measured.rend(); ++moved) {
    found.advice.insert(found.advice.begin(), advice_for(*moved, now, words));
  }

  const limit_finder finder(found, winner, shape, rates, cores);
  const limit bound =
      measured.empty() ? finder.find() : led_by(measured.front(), now, finder, words);
  found.bottleneck = bound.kind;
  found.verdict = bound.text + bound.outlook;
}

}  // namespace xferkit::detail
