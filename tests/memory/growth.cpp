// How a context's memory grows, and what counts against its budgets.

#include <atomic>
#include <functional>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

any_job with_scratch(std::vector<word>& y, std::size_t items,
                     const std::function<std::size_t(chunk)>& bytes) {
  return job("scratch", items, inout(y.data(), items).split()).cpu([bytes](chunk c, word* part) {
    if (const std::size_t wanted = bytes(c)) c.scratch<char>(wanted)[wanted - 1] = 1;
    for (std::size_t i = 0; i < c.size; ++i) ++part[i];
  });
}

TEST_CASE("A job that grows slowly rarely allocates") {
  call_log calls;
  context device(calls.device(), isolated());
  std::vector<word> y(40'000);
  for (std::size_t items = 10'000; items < y.size(); items += 100) {
    device.run(with_scratch(y, items, [](chunk c) { return c.size; }), plan("pinned"));
  }
  // Four times the size, in steps of a half: five blocks each for windows and scratch.
  CHECK(calls.count("allocate_device") <= 10);
  CHECK(calls.count("allocate_pinned") <= 5);
}

TEST_CASE("Finished chunks' scratch memory gives way to larger ones'") {
  context_options options = isolated();
  options.budgets.device = 300 * kib;
  context device(host_device{}, options);
  std::vector<word> y(64 * kib);
  device.run(with_scratch(y, y.size(), [](chunk c) { return 4 * (c.begin + c.size); }),
             plan("pipelined:chunk=4KiB"));
  CHECK(same(y, std::vector<word>(y.size(), 1)));
}

TEST_CASE("A refused request for scratch memory leaves later runs warm") {
  call_log calls;
  context device(calls.device(), isolated());
  std::vector<word> y(50'000);
  require_error(errc::out_of_memory, {},
                [&] { device.run(with_scratch(y, 10, [](chunk) { return 1024 * detail::gib; })); });
  for (int round = 0; round < 5; ++round) {
    calls.restart();
    for (const std::size_t items : {y.size(), y.size() / 50})
      device.run(with_scratch(y, items, [](chunk) { return 0; }));
  }
  CHECK(calls.count("allocate_device") + calls.count("allocate_pinned") == 0);
}

TEST_CASE("Large partial results count against the host budget, and are released") {
  std::vector<word> x(1000);
  std::vector<word> bins(mib / sizeof(word));
  const auto count_into = [&](word* first, std::size_t count) {
    return job("bins", x.size(), in(x).split(), xferkit::reduce(first, count, 0U, std::plus<>()))
        .cpu([](chunk c, const word*, word* partial) { *partial += static_cast<word>(c.size); });
  };
  context device(host_device{}, isolated());
  device.run(count_into(bins.data(), bins.size()));
  CHECK(bins.front() == x.size());
  CHECK(device.held(memory_kind::pageable) >= 3 * mib);
  device.release_memory();
  CHECK(device.held(memory_kind::pageable) == 0);

  context_options options = isolated();
  options.budgets.host = 1;
  context frugal(host_device{}, options);
  require_error(errc::out_of_memory, {"XFERKIT_HOST_LIMIT"},
                [&] { frugal.run(count_into(bins.data(), bins.size())); });
  frugal.run(count_into(bins.data() + 1, 1));
  CHECK(bins[1] == x.size());
}

TEST_CASE("One failed allocation does not demote a job for good") {
  std::atomic<bool> scarce{true};
  host_device settings;
  settings.on_call = [&](std::string_view call) {
    return scarce && call == "allocate_pinned" ? host_device::fault::error
                                               : host_device::fault::none;
  };
  context device(settings, isolated());
  transform_case data(mib);
  const plan best = device.plan_for(data.work());
  data.require_works(device);
  scarce = false;
  CHECK(device.plan_for(data.work()) != best);
  for (int run = 0; run < 3; ++run) data.require_works(device);
  CHECK(device.plan_for(data.work()) == best);
}

}  // namespace
}  // namespace xferkit::test
