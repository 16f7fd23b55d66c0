#include "run/scenario.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>

#include "support/devices.hpp"

namespace xferkit::test {
namespace {

route any_route(dice& random, const buffer_shape& buffer) {
  route way;
  way.host = static_cast<host_access>(random.between(0, 2));
  way.view = static_cast<kernel_view>(random.between(0, 2));
  way.packed = random.one_in(2);
  way.read_mostly = random.one_in(2);
  if (way.view == kernel_view::mapped && !buffer.mappable) way.view = kernel_view::copied;
  if (way.view == kernel_view::mapped && buffer.memory != memory_kind::pinned &&
      way.host == host_access::direct) {
    way.host = host_access::registered;
  }
  if (way.view == kernel_view::managed && buffer.memory != memory_kind::managed) {
    way.host = host_access::staged;
  }
  return way;
}

class shuffled_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "shuffled"; }

  [[nodiscard]] offer propose(const job_shape& /*shape*/,
                              const device_info& /*device*/) const override {
    return {{}, "it runs only on request"};
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    dice random(chosen.number("seed").value_or(0));
    schedule planned;
    for (const buffer_shape& buffer : shape.buffers) {
      planned.routes.push_back(any_route(random, buffer));
    }
    planned.chunk_bytes = chosen.bytes("chunk").value_or(0);
    planned.block_bytes = shape.split_bytes / random.between(1, 9) + 1000;
    planned.depth = random.between(1, 5);
    planned.threads = random.between(1, device.threads);
    planned.ramp = random.one_in(2);
    planned.cache = static_cast<staging_cache>(random.between(0, 2));
    return planned;
  }
};

}  // namespace

std::shared_ptr<const policy> make_shuffled_policy() {
  return std::make_shared<shuffled_policy>();
}

scenario::scenario(context& device, std::uint64_t seed, trial kind)
    : dice(seed), device_(device), kind_(kind) {
  constexpr std::array<std::size_t, 8> most{1, 4, 12, 70, 300, 300, 2000, 9000};
  items_ = between(0, most.at(between(0, most.size() - 1)));
}

void* scenario::place_bytes(const void* before, const void* after, std::size_t bytes,
                            std::size_t element_size, bool on_host) {
  const placement where =
      one_in(3) ? placement::pageable : all_placements.at(between(0, on_host ? 3 : 4));
  const std::size_t offset = one_in(2) ? 0 : between(1, 70) * element_size;
  const auto copy_of = [bytes](const void* data) {
    return bytes == 0 ? std::string() : std::string(static_cast<const char*>(data), bytes);
  };
  resident_ = resident_ || where == placement::device;
  arrays_.push_back({where, std::make_unique<guarded_bytes>(device_, where, bytes, offset),
                     copy_of(before), copy_of(after)});
  arrays_.back().memory->assign(before, bytes);
  return arrays_.back().memory->data();
}

plan scenario::any_plan() {
  std::size_t bytes = 0;
  for (const array& held : arrays_) bytes += held.before.size();
  const std::size_t chunk = items_ <= 12 && one_in(2) ? 1 : bytes / between(1, 9) + 1;
  const auto chunked = [&](const char* name) { return plan(name).with_bytes("chunk", chunk); };
  const auto reached = [&](const plan& base) {
    const plan threaded = base.with_number("threads", between(1, 4));
    return threaded.with("via", one_in(3) ? "registered" : "staged");
  };
  const auto ringed = [&](const char* name) {
    const plan deep = chunked(name).with_number("depth", between(1, 5));
    return reached(deep.with_number("ramp", between(0, 1)));
  };

  std::string routes;
  for (const bool mappable : mappable_) routes += mappable && one_in(2) ? "/map" : "/copy";
  std::vector<plan> plans{plan("pageable"),
                          chunked("pageable"),
                          reached(plan("pinned").with_bytes("block", chunk + 500)),
                          chunked("managed").with_number("advise", between(0, 1)),
                          ringed("pipelined"),
                          ringed("pipelined").with("pack", "1"),
                          ringed("mixed").with("routes", routes.substr(1)),
                          chunked("shuffled").with_number("seed", between(0, 9999)),
                          chunked("shuffled").with_number("seed", between(0, 9999))};
  if (std::find(mappable_.begin(), mappable_.end(), false) == mappable_.end()) {
    plans.push_back(ringed("zero_copy"));
    plans.push_back(reached(plan("zero_copy:chunk=0")));
  }
  if (!resident_) {
    plans.emplace_back("contender");
    plans.emplace_back("hybrid:chunk=0,cpu=all");
  }
  if (!resident_ && !appends_) {
    plans.push_back(chunked("hybrid").with("cpu", "all").with("threads", "4"));
    plans.push_back(chunked("hybrid").with("cpu", "1"));
  }
  return plans.at(between(0, plans.size() - 1));
}

void scenario::require_contents(std::string array::*expected) const {
  for (std::size_t number = 1; number <= arrays_.size(); ++number) {
    const array& held = arrays_[number - 1];
    CAPTURE(number);
    REQUIRE(held.memory->holds((held.*expected).data(), held.before.size()));
  }
}

void scenario::check_tuning(const any_job& work) {
  tune_options options;
  options.plans = {any_plan(), any_plan(), any_plan()};
  for (const candidate& raced : device_.tune(work, options).candidates) {
    CAPTURE(raced.plan, raced.reason);
    CHECK(raced.status != status::wrong);
    CHECK(raced.status != status::failed);
  }
  require_contents(&array::before);
}

void scenario::check_job(const any_job& work, const std::function<void()>& settle) {
  std::vector<placement> memory;
  memory.reserve(arrays_.size());
  for (const array& held : arrays_) memory.push_back(held.where);
  CAPTURE(work.name(), items_, memory);

  // No plan stands for the default, or for the winner after tuning.
  std::vector<plan> plans(1);
  if (kind_ == trial::tuning) {
    check_tuning(work);
  } else {
    plans.insert(plans.begin(), {any_plan(), any_plan(), any_plan()});
  }
  for (const plan& chosen : plans) {
    CAPTURE(chosen);
    if (chosen.policy().empty()) {
      REQUIRE_NOTHROW(device_.run(work));
    } else if (one_in(5)) {
      REQUIRE_NOTHROW(device_.submit(work, chosen).wait());
    } else {
      REQUIRE_NOTHROW(device_.run(work, chosen));
    }
    if (settle) settle();
    require_contents(&array::after);
    for (array& held : arrays_) held.memory->assign(held.before.data(), held.before.size());
  }
  require_no_pending_error(device_);
}

}  // namespace xferkit::test
