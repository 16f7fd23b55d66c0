// The library's controller, against the stand-in.

#include <xferkit/power.hpp>

#include <catch2/catch_test_macros.hpp>

#include <limits>
#include <stdexcept>

#include "power_run.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

power_options quick_options(const nvml_stand_in& nvml) {
  power_options options;
  options.device = nvml.uuid();
  options.window_seconds = 0.1;
  nvml.change([](stand_in_card& card) { card.step_seconds = 0.002; });
  return options;
}

TEST_CASE("a controller caps while it lives, alone, and restores the limit") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  const auto progress = [&] { return nvml.card().launches; };
  {
    const power_controller controller(progress, quick_options(nvml));
    REQUIRE(eventually([&] { return controller.status().searches > 0; }));
    REQUIRE(eventually([&] { return nvml.card().limit_milliwatts < original_milliwatts; }));
    CHECK(controller.status().active);
    CHECK(controller.status().original_watts == 520);

    const power_controller second(progress, quick_options(nvml));
    CHECK_FALSE(second.status().active);
    CHECK(contains(second.status().reason, "another xferkit"));
  }
  CHECK(nvml.card().limit_milliwatts == original_milliwatts);

  power_controller next(progress, quick_options(nvml));
  CHECK(next.status().active);
  next.stop();
  CHECK_FALSE(next.status().active);
}

TEST_CASE("a progress callback that throws ends the capping") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  const power_controller controller(
      [&] {
        const stand_in_card card = nvml.card();
        if (card.limit_milliwatts < original_milliwatts) throw std::runtime_error("lost count");
        return card.launches;
      },
      quick_options(nvml));
  REQUIRE(eventually([&] { return !controller.status().active; }));
  CHECK(controller.status().reason == "lost count");
  CHECK(nvml.card().limit_milliwatts == original_milliwatts);
}

TEST_CASE("a controller that cannot cap says why") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  const auto reason = [&] {
    const power_status status = power_controller([] { return 0.0; }, quick_options(nvml)).status();
    CHECK_FALSE(status.active);
    return status.reason;
  };
  {
    const variable_override guard("XFERKIT_READ_ONLY", "1");
    CHECK(contains(reason(), "XFERKIT_READ_ONLY"));
    CHECK(nvml.card().set_calls == 0);
  }
  nvml.change([](stand_in_card& card) { card.permits_changes = false; });
  CHECK(contains(reason(), "permission"));
  nvml.change([](stand_in_card& card) { card.has_energy_counter = false; });
  CHECK(contains(reason(), "energy counter"));
}

TEST_CASE("a controller refuses bad options") {
  const nvml_stand_in nvml;
  const auto refused = [&](errc code, std::string_view part, auto edit) {
    power_options options = quick_options(nvml);
    edit(options);
    require_error(code, {part}, [&] { power_controller([] { return 0.0; }, options); });
  };
  constexpr errc invalid = errc::invalid_argument;
  refused(invalid, "objective", [](power_options& o) { o.objective = objective::time; });
  refused(invalid, "k of eds", [](power_options& o) { o.eds_k = 1; });
  refused(invalid, "window", [](power_options& o) { o.window_seconds = 0; });
  refused(invalid, "slowdown",
          [](power_options& o) { o.max_slowdown = std::numeric_limits<double>::quiet_NaN(); });
  refused(invalid, "first", [](power_options& o) { o.device = "first"; });
  refused(errc::no_device, "GPU-0", [](power_options& o) { o.device = "GPU-0"; });
  require_error(invalid, {"callback"}, [&] { power_controller({}, quick_options(nvml)); });
}

}  // namespace
}  // namespace xferkit::test
