#include <xferkit/error.hpp>

#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "plan/policies/steps.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

using mapping_choice = std::vector<bool>;

bool can_choose(const buffer_shape& buffer) {
  return moves(buffer) && buffer.mappable;
}

template <class Predicate>
mapping_choice map_where(const job_shape& shape, Predicate matches) {
  mapping_choice mapped;
  for (const buffer_shape& buffer : shape.buffers)
    mapped.push_back(can_choose(buffer) && matches(buffer));
  return mapped;
}

mapping_choice map_outputs(const job_shape& shape) {
  return map_where(shape, [](const buffer_shape& buffer) { return !is_input(buffer); });
}

/// Whether the choice is neither `zero_copy` nor plain copying.
bool is_mixed(const mapping_choice& mapped, const job_shape& shape) {
  bool maps = false;
  bool copies = false;
  for (std::size_t i = 0; i < mapped.size(); ++i) {
    const buffer_shape& buffer = shape.buffers[i];
    maps = maps || mapped[i];
    copies = copies || (!mapped[i] && moves(buffer) && buffer.role != buffer_role::reduce);
  }
  return maps && copies;
}

plan with_routes(const plan& base, const mapping_choice& mapped) {
  std::vector<std::string> words;
  for (const bool map : mapped) words.emplace_back(map ? "map" : "copy");
  return base.with("routes", join(words, "/"));
}

mapping_choice read_routes(const plan& chosen, const job_shape& shape) {
  const auto routes = chosen.setting("routes");
  if (!routes) return map_outputs(shape);
  mapping_choice mapped;
  for (const std::string_view word : split(*routes, '/')) {
    if (word != "map" && word != "copy") {
      throw error(errc::invalid_argument, "a route is map or copy, not " + quote(word));
    }
    mapped.push_back(word == "map");
  }
  if (mapped.size() != shape.buffers.size()) {
    throw error(errc::invalid_argument, "setting 'routes' needs one route for each of the " +
                                            std::to_string(shape.buffers.size()) + " buffers");
  }
  return mapped;
}

/// The mixed plans that differ from `mapped` in one large buffer.
std::vector<plan> flips(const plan& base, const mapping_choice& mapped, const job_shape& shape) {
  std::vector<plan> plans;
  for (const std::size_t position : largest_buffers(shape, 4, can_choose)) {
    mapping_choice flipped = mapped;
    flipped[position].flip();
    if (is_mixed(flipped, shape)) plans.push_back(with_routes(base, flipped));
  }
  return plans;
}

/// A route for each buffer: mapped or copied. The search changes one buffer at a time.
class mixed_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "mixed"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    if (!device.capabilities.mapping) return {{}, "the device cannot map host memory"};
    plan base = with_threads(plan(name()), shape, device);
    if (const std::size_t chunk = usual_chunk(shape, device))
      base = base.with_bytes("chunk", chunk);
    offer made;
    for (const mapping_choice& mapped :
         {map_outputs(shape), map_where(shape, [](const auto& buffer) { return !buffer.split; }),
          map_where(shape, is_input), map_where(shape, can_choose)}) {
      if (is_mixed(mapped, shape)) made.plans.push_back(with_routes(base, mapped));
    }
    if (made.plans.empty()) made.plans = flips(base, mapping_choice(shape.buffers.size()), shape);
    if (made.plans.empty()) made.reason = "it needs one buffer to map and another to copy";
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only(
        {"block", "cache", "chunk", "depth", "gather", "pack", "ramp", "routes", "threads", "via"});
    schedule planned =
        read_schedule(chosen, shape, device, kernel_view::copied, usual_chunk(shape, device));
    const mapping_choice mapped = read_routes(chosen, shape);
    const auto largest = largest_buffers(shape, 1, needs_staging);
    if (!largest.empty() && mapped[largest.front()] && !chosen.setting("cache"))
      planned.cache = staging_cache::keep;
    for (std::size_t i = 0; i < mapped.size(); ++i) {
      if (mapped[i]) planned.routes[i] = route_to(kernel_view::mapped, shape.buffers[i], chosen);
    }
    return planned;
  }

  [[nodiscard]] std::vector<plan> neighbours(const plan& from, const job_shape& shape,
                                             const device_info& device) const override {
    std::vector<plan> near = flips(from, read_routes(from, shape), shape);
    const std::vector<plan> resized = steps(from, shape, device).chunk().taken();
    near.insert(near.end(), resized.begin(), resized.end());
    return near;
  }

 private:
  static std::size_t usual_chunk(const job_shape& shape, const device_info& device) {
    const bool worth_it = shape.why_whole.empty() && shape.split_bytes >= 2 * mib;
    return worth_it ? default_chunk(shape, device, kernel_view::mapped) : 0;
  }
};

}  // namespace

std::shared_ptr<const policy> make_mixed_policy() {
  return std::make_shared<mixed_policy>();
}

}  // namespace xferkit::detail
