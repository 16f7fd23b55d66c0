// A default search times every policy, and spends little on ruinous plans.

#include <atomic>
#include <chrono>
#include <sstream>
#include <thread>

#include "context/context_state.hpp"
#include "support/cases.hpp"

namespace xferkit::test {
namespace {

/// Tells a job's function which plan is being tried.
class plan_watch {
 public:
  [[nodiscard]] tune_options options() {
    tune_options watching;
    watching.progress = [this](std::string_view step) {
      maps_ = contains(std::string(step), "zero_copy") || contains(std::string(step), "map");
    };
    return watching;
  }
  [[nodiscard]] bool maps() const { return maps_; }

 private:
  std::atomic<bool> maps_{false};
};

void pause_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

/// Tells a job's function whether it sees its data in pinned memory.
auto mapping_probe(context& device) {
  return [memory = detail::access::state_of(device).machine.device.memory](const word* data) {
    return memory->probe(data).kind == memory_kind::pinned;
  };
}

TEST_CASE("A scaled time holds for the whole job when its first items cost most") {
  constexpr double heavy_seconds = 0.02;
  constexpr double mapped_seconds = 2;
  context device(host_device{}, isolated());
  transform_case data(256 * kib);
  const std::size_t heavy_items = data.x.size() / 64;
  const auto is_mapped = mapping_probe(device);
  std::atomic<bool> saw_wrong_items{false};
  const auto work = data.work([&](chunk c, const word* x, word* y) {
    const std::size_t heavy = std::min(c.size, heavy_items - std::min(heavy_items, c.begin));
    const double share = static_cast<double>(c.size) / static_cast<double>(c.total);
    const double seconds =
        heavy_seconds * static_cast<double>(heavy) / static_cast<double>(heavy_items);
    pause_for(is_mapped(x) && is_mapped(y) ? 10 * seconds + share * mapped_seconds : seconds);
    if (!std::equal(x, x + c.size, &data.x[c.begin])) saw_wrong_items = true;
    kernels::transform(c, x, y);
  });
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK_FALSE(saw_wrong_items);
  // The first items alone would give 15 s.
  CHECK(showing(found, "zero_copy").median_seconds > mapped_seconds / 2);
  CHECK(showing(found, "zero_copy").median_seconds < 3 * mapped_seconds);
}

TEST_CASE("A ruinous plan is timed on parts of the job, and marked as scaled") {
  constexpr double mapped_seconds = 5;
  context device(host_device{}, isolated());
  transform_case data(256 * kib);
  const auto is_mapped = mapping_probe(device);
  std::atomic<std::size_t> mapped_items{0};
  const auto work = data.work([&](chunk c, const word* x, word* y) {
    const double share = static_cast<double>(c.size) / static_cast<double>(c.total);
    const bool maps = is_mapped(x) && is_mapped(y);
    pause_for(share * (maps ? mapped_seconds : 2e-3));
    if (maps) mapped_items += c.size;
    kernels::transform(c, x, y);
  });
  const report found = device.tune(work);
  CAPTURE(found);

  for (const char* policy : {"pageable", "pinned", "zero_copy", "managed", "pipelined"}) {
    CAPTURE(policy);
    CHECK(showing(found, policy).status == status::ok);
  }
  const candidate mapped = showing(found, "zero_copy");
  CHECK(mapped.scaled_from_items != 0);
  CHECK(mapped.median_seconds > mapped_seconds / 4);
  CHECK(mapped_items < data.x.size());
  CHECK(found.best().scaled_from_items == 0);
  std::ostringstream page;
  page << found;
  CHECK(contains(page.str(), "(scaled)"));
}

TEST_CASE("A job that cannot be cut maps no more than what was ruinous") {
  context device(host_device{}, isolated());
  transform_case data(64 * kib);
  plan_watch watch;
  const auto work = with_function(job("whole", data.x.size(), in(data.x), out(data.y)),
                                  [&](chunk c, const word* x, word* y) {
                                    pause_for(watch.maps() ? 0.5 : 1e-3);
                                    kernels::transform(c, x, y);
                                  });
  const report found = device.tune(work, watch.options());
  CAPTURE(found);
  CHECK(showing(found, "mixed").status == status::ok);
  CHECK(showing(found, "managed").status == status::ok);
  CHECK(showing(found, "zero_copy").status == status::skipped);
  CHECK(contains(showing(found, "zero_copy").reason, "would map no less"));
}

TEST_CASE("Slow migration of a large job that cannot be cut is timed without the function") {
  host_device slow;
  slow.on_call = [](std::string_view call) {
    if (call == "prefetch") pause_for(0.2);
    return host_device::fault::none;
  };
  context device(slow, isolated());
  transform_case data(64 * mib / sizeof(word));
  std::atomic<bool> migrating{false};
  std::atomic<int> calls_on_managed_memory{0};
  tune_options options;
  options.progress = [&](std::string_view step) { migrating = step == "managed"; };
  const auto work = with_function(job("whole", data.x.size(), in(data.x), out(data.y)),
                                  [&](chunk c, const word* x, word* y) {
                                    calls_on_managed_memory += migrating ? 1 : 0;
                                    kernels::transform(c, x, y);
                                  });
  const report found = device.tune(work, options);
  CAPTURE(found);
  const candidate managed = showing(found, "managed");
  CHECK(calls_on_managed_memory == 0);
  CHECK(managed.status == status::unverified);
  CHECK(managed.scaled_from_items == data.x.size() / 16);
  CHECK(managed.median_seconds > 0.2);
  CHECK(found.best().status == status::ok);
  CHECK(data.untouched());
}

TEST_CASE("Mapping can win a split job that has only one chunk") {
  context device(host_device{}, isolated());
  transform_case data(2 * mib);
  plan_watch watch;
  const auto work = data.work([&](chunk c, const word* x, word* y) {
                          if (!watch.maps()) pause_for(0.05);
                          kernels::transform(c, x, y);
                        })
                        .multiple_of(data.x.size());
  const report found = device.tune(work, watch.options());
  CAPTURE(found);
  CHECK(std::any_of(found.candidates.begin(), found.candidates.end(), [](const candidate& each) {
    return each.plan.policy() == "zero_copy" && each.plan.bytes("chunk") == 0U &&
           each.status == status::ok;
  }));
  CHECK(found.best().plan.bytes("chunk").value_or(0) == 0);
}

DEVICE_CASE("Chunks that go wrong only late in a large job are found", "") {
  context& device = source.next();
  transform_case data(64 * mib / sizeof(word));
  const auto work = data.work([](chunk c, const word* x, word* y) {
                          if (c.begin > c.total / 2) --c.size;
                          kernels::transform(c, x, y);
                        })
                        .tag("late");
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status != status::ok);
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("Ordinary memory is tried in place only where the device can reach it") {
  const plan in_place = plan::parse("zero_copy:via=in_place");
  const auto entered = [&](const report& found) {
    return std::any_of(found.candidates.begin(), found.candidates.end(), [&](const auto& entry) {
      return entry.plan == in_place && entry.status == status::ok;
    });
  };
  transform_case data;
  context usual(host_device{}, isolated());
  CHECK_FALSE(entered(usual.tune(data.work())));
  require_error(errc::unsupported, {"only pinned memory"},
                [&] { usual.run(data.work(), in_place); });

  call_log calls;
  host_device coherent = calls.device();
  coherent.capabilities.pageable_access = true;
  context device(coherent, isolated());
  CHECK(entered(device.tune(data.work())));
  CHECK(data.untouched());

  calls.restart();
  device.run(data.work([&](chunk c, const word* x, word* y) {
    if (x == data.x.data() && y == data.y.data()) kernels::transform(c, x, y);
  }),
             in_place);
  CHECK(data.right());
  CHECK(calls.count("copy") == 0);
  CHECK(calls.count("prefetch") == 2);  // Both buffers are brought home.

  context_options little = isolated();
  little.budgets.managed = 4 * kib;
  context limited(coherent, little);
  require_error(errc::out_of_memory, {"managed"}, [&] { limited.run(data.work(), in_place); });
}

TEST_CASE("The plan that stands in after a queued run is the one that is reported") {
  host_device unpinned;
  unpinned.on_call = [](std::string_view call) {
    return call == "allocate_pinned" ? host_device::fault::error : host_device::fault::none;
  };
  context device(unpinned, isolated());
  transform_case data(mib);
  if (device.plan_for(data.work()).policy() == "pageable") SKIP("The default stages nothing");
  device.run_async(data.work(), nullptr);
  device.synchronize();
  CHECK(data.right());
  CHECK(device.plan_for(data.work()).policy() == "pageable");
}

DEVICE_CASE("An untuned run packs a large input of narrow integers", "") {
  context& device = source.next();
  transform_case data(16 * mib / sizeof(word));
  const std::vector<word> wide = data.x;
  for (word& each : data.x) each %= 200;
  const auto work = data.work(kernels::transform).tag("narrow");
  device.run(work);
  CHECK(same(data.y, transformed(data.x)));
  if (device.plan_for(work).policy() == "pageable") SKIP("Nothing is staged with so few threads");
  CHECK(device.plan_for(work).setting("pack") == "1");
  std::copy(wide.begin(), wide.end(), data.x.begin());
  device.run(work);
  CHECK(data.right());
}

}  // namespace
}  // namespace xferkit::test
