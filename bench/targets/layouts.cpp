// Copies of seeded random layouts, each beside the best that plain CUDA does for it.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>
#include <numeric>
#include <random>

#include "context/copies.hpp"
#include "copy_arena.hpp"
#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "platform/host_limits.hpp"
#include "platform/threads.hpp"
#include "transfer/view.hpp"
#include "util/process.hpp"
#include "util/statistics.hpp"

namespace xferkit::targets {
namespace {

using detail::check_cuda;

/// Arrays that are sliced and permuted on the host, and dense on the device.
struct layout_case {
  std::size_t element_size = 1;
  std::size_t members = 1;
  std::vector<detail::axis> axes;  ///< Of one member on the host, by rising stride.
  std::vector<std::size_t> order;  ///< Of those in the dense array, the slowest first.
  detail::strided_box in_memory;   ///< The same, merged.
  std::size_t member_bytes = 0;
  std::size_t member_span = 0;
  bool permuted = false;
  bool pinned = false;
  bool up = true;
  bool pauses = false;

  [[nodiscard]] std::string text() const {
    std::string said = detail::readable_size(members * member_bytes) + (up ? " up, " : " down, ");
    if (members > 1) said += std::to_string(members) + " arrays, ";
    said += std::to_string(axes.size()) + " axes, stretches of " +
            detail::readable_size(in_memory.run) + (pinned ? ", pinned" : "");
    return said + (permuted ? ", permuted" : "") + (pauses ? ", after a pause" : "");
  }
};

layout_case make_layout(unsigned seed, std::size_t largest) {
  std::mt19937 random(seed);
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  layout_case made;
  const double octaves = std::log2(static_cast<double>(largest) / 4096);
  const double bytes = 4096 * std::exp2(std::uniform_real_distribution(0.0, octaves)(random));
  made.element_size = std::size_t{1} << (random() % 4);
  made.members = one_in(4) ? 2 + random() % 60 : 1;
  made.axes.resize(one_in(4) ? 1 : 1 + random() % 8);
  double left = std::max(bytes / static_cast<double>(made.members * made.element_size), 2.0);
  std::size_t stride = made.element_size * (one_in(12) ? 2 : 1);
  int gaps = static_cast<int>(random() % 3);
  made.in_memory.run = made.member_bytes = made.element_size;
  for (std::size_t i = 0; i < made.axes.size(); ++i) {
    const auto later = static_cast<double>(made.axes.size() - i - 1);
    const double share =
        later == 0 ? 1 : std::uniform_real_distribution(0.0, 2 / (later + 2))(random);
    const auto extent = static_cast<std::size_t>(std::max(std::pow(left, share), 1.0));
    left /= static_cast<double>(extent);
    made.in_memory.extend(made.axes[i] = {extent, stride});
    made.member_bytes *= extent;
    stride *=
        extent + (later != 0 && one_in(2) && gaps-- > 0 ? 1 + random() % (extent / 2 + 1) : 0);
  }
  made.member_span = detail::view(made.in_memory).span(made.member_bytes);
  made.order.resize(made.axes.size());
  std::iota(made.order.rbegin(), made.order.rend(), 0);
  if (one_in(3)) std::shuffle(made.order.begin(), made.order.end(), random);
  std::vector<std::size_t> counting;
  std::copy_if(made.order.rbegin(), made.order.rend(), std::back_inserter(counting),
               [&](std::size_t each) { return made.axes[each].extent > 1; });
  made.permuted = !std::is_sorted(counting.begin(), counting.end());
  made.pinned = one_in(4);
  made.up = one_in(2);
  made.pauses = one_in(3);
  return made;
}

struct plain_way {
  const char* name;
  std::function<void(std::byte*)> copy;
};

class layout_copies {
 public:
  layout_copies(const layout_case& layout, context& owner, copy_arena& arena)
      : layout_(layout), owner_(owner), arena_(arena) {}

  [[nodiscard]] std::byte* next_host() const {
    return arena_.next(layout_.members * (layout_.member_span + gap), layout_.pinned);
  }

  [[nodiscard]] view<std::byte> describe(std::byte* host) const {
    std::vector<view<std::byte>> members;
    for (std::size_t i = 0; i < layout_.members; ++i) {
      detail::view_spec spec = detail::point_at(member(host, i), layout_.element_size);
      for (const std::size_t each : layout_.order) {
        spec.add_dimension(layout_.axes[each].extent,
                           static_cast<std::ptrdiff_t>(layout_.axes[each].stride));
      }
      members.emplace_back(std::move(spec));
    }
    return members.size() == 1 ? members.front() : list(members);
  }

  void by_xferkit(const view<std::byte>& near) const {
    const array_ref far(arena_.device(), near.size());
    layout_.up ? owner_.copy(near, far) : owner_.copy(far, near);
  }

  /// Where the elements would still have to be rearranged on the device, a plain copy there takes
  /// the place of that kernel, which flatters them.
  [[nodiscard]] std::vector<plain_way> by_cuda() const {
    const detail::strided_box& box = layout_.in_memory;
    std::vector<plain_way> ways;
    const auto add = [&](const char* name, bool rearranges, std::function<void(std::byte*)> copy) {
      ways.push_back({name, [this, rearranges, copy = std::move(copy)](std::byte* host) {
                        if (rearranges && !layout_.up) rearrange();
                        copy(host);
                        if (rearranges && layout_.up) rearrange();
                      }});
    };
    if (box.axes.empty() || layout_.up) {
      add("as it lies", layout_.permuted || !box.axes.empty(), [this](std::byte* host) {
        for (std::size_t i = 0; i < layout_.members; ++i)
          move(member(host, i), arena_.device() + i * layout_.member_span, layout_.member_span);
      });
    }
    if (!box.axes.empty() && box.run >= 64 &&
        (box.axes.size() == 1 ||
         (box.axes.size() == 2 && box.axes[1].stride % box.axes[0].stride == 0))) {
      add("pitched", layout_.permuted, [this](std::byte* host) {
        for (std::size_t i = 0; i < layout_.members; ++i) move_pitched(member(host, i), i);
      });
    }
    if (!box.axes.empty() || layout_.members > 1)
      add("packed", layout_.permuted, [this](std::byte* host) { move_packed(host); });
    return ways;
  }

  /// Compares some elements on both sides.
  void verify() const {
    std::byte* const host = next_host();
    const std::size_t bytes = layout_.members * layout_.member_bytes;
    check_cuda(cudaMemcpy(arena_.device(), arena_.next(bytes, false), bytes, cudaMemcpyDefault),
               "cudaMemcpy");
    by_xferkit(describe(host));
    for (std::size_t look = 0; look < 16; ++look) {
      const std::size_t at = (bytes - 1) / 15 * look;
      std::size_t index = at % layout_.member_bytes / layout_.element_size;
      const std::byte* place = member(host, at / layout_.member_bytes) + at % layout_.element_size;
      for (auto each = layout_.order.rbegin(); each != layout_.order.rend(); ++each) {
        place += index % layout_.axes[*each].extent * layout_.axes[*each].stride;
        index /= layout_.axes[*each].extent;
      }
      std::byte there{};
      check_cuda(cudaMemcpy(&there, arena_.device() + at, 1, cudaMemcpyDefault), "cudaMemcpy");
      if (there != *place) throw std::runtime_error("wrong bytes for " + layout_.text());
    }
  }

 private:
  static constexpr std::size_t gap = 64;

  [[nodiscard]] std::byte* member(std::byte* host, std::size_t index) const {
    return host + index * (layout_.member_span + gap);
  }

  void move(std::byte* host, std::byte* device, std::size_t bytes) const {
    check_cuda(cudaMemcpyAsync(layout_.up ? device : host, layout_.up ? host : device, bytes,
                               cudaMemcpyDefault),
               "cudaMemcpyAsync");
  }

  void rearrange() const {
    const std::size_t bytes = layout_.members * layout_.member_bytes;
    check_cuda(cudaMemcpyAsync(arena_.device() + copy_arena::room / 2, arena_.device(), bytes,
                               cudaMemcpyDefault),
               "cudaMemcpyAsync");
  }

  void move_pitched(std::byte* host, std::size_t index) const {
    const detail::strided_box& box = layout_.in_memory;
    const detail::axis rows = box.axes[0];
    const detail::axis slices =
        box.axes.size() == 2 ? box.axes[1] : detail::axis{1, rows.extent * rows.stride};
    cudaMemcpy3DParms call{};
    call.srcPtr = {host, rows.stride, box.run, slices.stride / rows.stride};
    call.dstPtr = {arena_.device() + index * layout_.member_bytes, box.run, box.run, rows.extent};
    if (!layout_.up) std::swap(call.srcPtr, call.dstPtr);
    call.extent = {box.run, rows.extent, slices.extent};
    call.kind = cudaMemcpyDefault;
    check_cuda(cudaMemcpy3DAsync(&call), "cudaMemcpy3DAsync");
  }

  void move_packed(std::byte* host) const {
    const std::size_t bytes = layout_.member_bytes;
    std::byte* const packed = arena_.spare();
    if (!layout_.up) move(packed, arena_.device(), layout_.members * bytes);
    for (std::size_t i = 0; i < layout_.members; ++i) {
      const detail::view data = detail::view(layout_.in_memory).moved_to(member(host, i));
      layout_.up ? data.read(0, bytes, packed + i * bytes)
                 : data.write(0, bytes, packed + i * bytes);
    }
    if (layout_.up) move(packed, arena_.device(), layout_.members * bytes);
  }

  const layout_case& layout_;
  context& owner_;
  copy_arena& arena_;
};

struct layout_outcome {
  double excess;  ///< The time over what is allowed; at most 1 meets the target.
  std::string text;
};

layout_outcome measure_layout(unsigned seed, const setup& chosen, context& owner,
                              double& speed_up) {
  const layout_case layout = make_layout(seed, chosen.large_bytes);
  const layout_copies copies(layout, owner, copy_arena::shared());
  copies.verify();
  // Neither side's description of the layout is timed.
  std::byte* host = nullptr;
  view<std::byte> described = copies.describe(host);
  const action prepare = [&] {
    described = copies.describe(host = copies.next_host());
    if (layout.pauses) harness::let_workers_sleep();
  };
  const auto timed = [&](const std::function<void(std::byte*)>& copy) -> turn {
    return [&, copy] {
      const action run = [&] {
        copy(host);
        check_cuda(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
      };
      return detail::median(harness::sample(run, 1, layout.pauses ? 1 : 100, 1.5e-3, prepare));
    };
  };
  std::vector<turn> ways{timed([&](std::byte* /*host*/) { copies.by_xferkit(described); })};
  for (int learning = 0; learning < 3; ++learning) ways.front()();
  const std::vector<plain_way> rivals = copies.by_cuda();
  for (const plain_way& each : rivals) ways.push_back(timed(each.copy));
  const std::vector<double> seconds = interleave(ways, 3, 0.02);
  const auto winner = std::min_element(seconds.begin() + 1, seconds.end());
  const double best = *winner;
  speed_up = best / seconds[0];
  return {seconds[0] / (1.1 * best + 5e-6),
          "seed " + std::to_string(seed) + ": " + layout.text() + ": " +
              std::to_string(std::lround(seconds[0] * 1e6)) + " us against " +
              std::to_string(std::lround(best * 1e6)) + ", " +
              rivals[static_cast<std::size_t>(winner - seconds.begin() - 1)].name};
}

figures measure_layouts(std::size_t cores, const setup& chosen, scoreboard& board) {
  const std::vector<int> all = detail::allowed_cpus();
  if (cores > all.size()) throw harness::not_applicable("the process has fewer cores");
  static_cast<void>(copy_arena::shared());
  const std::shared_ptr<void> restore(nullptr, [&](void*) { detail::confine_this_thread(all); });
  detail::confine_this_thread({all.begin(), all.begin() + static_cast<std::ptrdiff_t>(cores)});
  context owner = chosen.open();
  std::vector<layout_outcome> outcomes;
  double log_speed_up = 0;
  const detail::stopwatch clock;
  for (unsigned i = 0; i < chosen.layouts; ++i) {
    double speed_up = 1;
    outcomes.push_back(measure_layout(chosen.first_seed + i, chosen, owner, speed_up));
    log_speed_up += std::log(speed_up) / chosen.layouts;
  }
  std::sort(outcomes.begin(), outcomes.end(),
            [](const auto& a, const auto& b) { return a.excess > b.excess; });
  const auto missed = std::count_if(outcomes.begin(), outcomes.end(),
                                    [](const auto& each) { return each.excess > 1; });
  const std::string where = std::to_string(cores) + " cores, ";
  for (std::ptrdiff_t i = 0; i < std::clamp<std::ptrdiff_t>(missed, 1, 40); ++i)
    std::clog << where << outcomes[static_cast<std::size_t>(i)].text << '\n';
  board.add({"random layouts: time / (1.1 x plain CUDA's + 5 us)", claim::bound::at_most, 1, "x"},
            outcomes.front().excess, where + outcomes.front().text);
  return {clock.seconds(),
          {{"layouts", static_cast<double>(chosen.layouts)},
           {"missed", static_cast<double>(missed)},
           {"worst", outcomes.front().excess},
           {"mean_speed_up", std::exp(log_speed_up)}}};
}

}  // namespace

std::vector<experiment> layout_experiments(const setup& chosen) {
  std::vector<experiment> all;
  for (const std::size_t cores : {16, 4, 1}) {
    if (chosen.on_host) break;
    all.push_back(
        {"layouts/cores:" + std::to_string(cores), [=](const setup& given, scoreboard& board) {
           return measure_layouts(cores, given, board);
         }});
  }
  return all;
}

}  // namespace xferkit::targets
