#include "plan/proposals.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "plan/policies/settings.hpp"
#include "util/arithmetic.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

proposer::proposer(const policy_set& policies, job_shape shape, device_info device,
                   machine_rates rates, double kernel_seconds)
    : policies_(policies),
      shape_(std::move(shape)),
      device_(std::move(device)),
      rates_(rates),
      kernel_seconds_(kernel_seconds) {}

schedule proposer::arrange(const plan& chosen) const {
  return policies_.of(chosen).arrange(chosen, shape_, device_);
}

double proposer::predict(const plan& chosen) const {
  try {
    return predict_seconds(rates_, shape_, arrange(chosen), kernel_seconds_);
  } catch (const error&) {
    return std::numeric_limits<double>::infinity();  // It is refused, with the reason, in its turn.
  }
}

std::vector<route> proposer::routes_of(const plan& chosen) const {
  try {
    return arrange(chosen).routes;
  } catch (const error&) {
    return {};
  }
}

bool proposer::uses(const plan& chosen, host_access access) const {
  const std::vector<route> routes = routes_of(chosen);
  return std::any_of(routes.begin(), routes.end(),
                     [=](const route& way) { return way.host == access; });
}

double proposer::predict_worst(const plan& chosen) const {
  constexpr double device_over_link = 64;  // How much faster a GPU's own memory is.
  return predict(chosen) +
         (mapped_buffers(chosen).empty() ? 0 : device_over_link * kernel_seconds_);
}

std::vector<std::size_t> proposer::mapped_buffers(const plan& chosen) const {
  const std::vector<route> routes = routes_of(chosen);
  std::vector<std::size_t> mapped;
  for (std::size_t i = 0; i < std::min(routes.size(), shape_.buffers.size()); ++i) {
    const buffer_shape& buffer = shape_.buffers[i];
    if (routes[i].view == kernel_view::mapped && moves(buffer) && buffer.mappable)
      mapped.push_back(i);
  }
  return mapped;
}

bool proposer::takes_same_routes(const plan& a, const plan& b) const {
  const auto parts = [](const route& way) {
    return std::tie(way.host, way.view, way.packed, way.by_engine);
  };
  const std::vector<route> first = routes_of(a);
  const std::vector<route> second = routes_of(b);
  return std::equal(first.begin(), first.end(), second.begin(), second.end(),
                    [&](const route& x, const route& y) { return parts(x) == parts(y); });
}

std::vector<plan> proposer::by_promise(const std::vector<plan>& plans) const {
  std::multimap<double, plan> ranked;
  for (const plan& each : plans) ranked.emplace(predict(each), each);
  std::vector<plan> ordered;
  ordered.reserve(plans.size());
  for (auto& entry : ranked) ordered.push_back(std::move(entry.second));
  return ordered;
}

std::vector<proposal> proposer::starts(bool prune) const {
  std::vector<plan> plans;
  std::vector<proposal> refused;
  for (const policy_set::member& member : policies_.members()) {
    offer made = member.rules->propose(shape_, device_);
    for (const plan& offered : made.plans) {
      const bool hopeless = prune && uses(offered, host_access::registered) &&
                            predict(offered) > 1.5 * predict(made.plans.front()) &&
                            fits_whole(shape_, device_.budgets.pinned);
      if (!hopeless) plans.push_back(offered);
    }
    if (made.plans.empty() && !made.reason.empty())
      refused.push_back({plan(member.name), made.reason});
  }
  std::vector<proposal> sorted;
  for (const plan& each : by_promise(plans)) sorted.push_back({each, {}});
  sorted.insert(sorted.end(), refused.begin(), refused.end());
  return sorted;
}

std::vector<proposal> proposer::neighbours(const plan& from, bool prune) const {
  constexpr double much_slower = 1.25;
  constexpr double model_error_seconds = 5e-6;
  const double limit = much_slower * predict(from) + model_error_seconds;
  std::vector<proposal> proposals;
  for (plan& near : policies_.of(from).neighbours(from, shape_, device_)) {
    if (!prune || !takes_same_routes(near, from) || predict(near) <= limit)
      proposals.push_back({std::move(near), {}});
  }
  return proposals;
}

std::vector<plan> proposer::defaults() const {
  std::vector<plan> plans;
  for (const char* name : {"pageable", "pinned", "pipelined"}) {
    const offer made = policies_.of(plan(name)).propose(shape_, device_);
    if (!made.plans.empty()) plans.push_back(made.plans.front());
  }
  const plan overlapped = plans.back();
  const bool splittable = shape_.why_whole.empty();
  if (splittable && !fits_device_whole(shape_, device_.budgets.device))
    plans.erase(plans.begin() + 1);  // `pinned` has one chunk.
  plans = by_promise(plans);
  // The model sees a tie where the host's copying looks slow. Overlap then loses only its halos,
  // and gains much if that rate was measured too low, or the kernel is long.
  if (splittable && shape_.split_bytes >= 8 * mib &&
      predict(overlapped) <= 1.2 * predict(plans.front())) {
    const auto found = std::find(plans.begin(), plans.end(), overlapped);
    std::rotate(plans.begin(), found, found + 1);
  }
  const std::size_t usual = default_chunk(shape_, device_);
  const std::size_t small = std::min(usual, std::max(256 * kib, least_economical_chunk(shape_)));
  if (uses(plans.front(), host_access::staged) || arrange(plans.front()).depth > 1) {
    const plan ring = splittable ? plan("pipelined").with_bytes("chunk", small) : plan("pinned");
    plans.insert(plans.begin() + 1, ring.with_bytes("block", 256 * kib).with_number("depth", 3));
  }
  // Uneven items can take far more than their mean, so these go on down to single ones.
  const std::size_t smallest = std::max(shape_.split_bytes >> 20U, shape_.least_chunk_bytes);
  for (std::size_t bytes = usual; splittable && bytes != 0; bytes /= 4) {
    plans.push_back(plan("pageable").with_bytes("chunk", bytes));
    if (bytes <= smallest) break;
  }
  if (splittable && shape_.items <= 1 * mib)
    plans.push_back(plan("pageable").with_bytes("chunk", 1));
  if (uses(plan("pageable"), host_access::staged)) {
    plans.push_back(plan("pageable").with("gather", "strides"));  // It needs no pinned memory.
  }
  if (const auto packed = with_packing(plans.front())) plans.insert(plans.begin(), *packed);
  return plans;
}

// Threads that stage a large input anyway lose next to nothing by packing it, whatever it holds
// in later runs.
std::optional<plan> proposer::with_packing(const plan& staged) const {
  if (staged.policy() == "pageable" || !device_.capabilities.mapping) return std::nullopt;
  std::vector<std::string> positions;
  for (std::size_t i = 0; i < shape_.buffers.size(); ++i) {
    const buffer_shape& buffer = shape_.buffers[i];
    if (buffer.packable && needs_staging(buffer) && buffer.bytes >= least_packed_by_default)
      positions.push_back(std::to_string(i + 1));
  }
  if (positions.empty()) return std::nullopt;
  return with_packed_chunks(staged.with("pack", join(positions, "+")), shape_, device_);
}

double need_of(const schedule& planned, std::size_t bytes_held, std::size_t chunks) {
  return static_cast<double>(planned.threads) * 0x1p44 + static_cast<double>(bytes_held) +
         static_cast<double>(chunks);
}

}  // namespace xferkit::detail
