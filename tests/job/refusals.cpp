// Mistakes are refused with their cause, before anything runs.

#include <cstdlib>
#include <limits>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

constexpr std::size_t largest_size = std::numeric_limits<std::size_t>::max();

/// Requires that `run` and `tune` both refuse the job, without calling its function.
template <class Job>
void require_invalid(context& device, Job declared, std::initializer_list<std::string_view> parts) {
  bool called = false;
  const any_job work = with_function(std::move(declared), [&](auto...) { called = true; });
  const error refusal = require_error(errc::invalid_argument, parts, [&] { device.run(work); });
  CHECK(refusal.details().job == work.name());
  CHECK_FALSE(refusal.details().outputs_partly_written);
  require_error(errc::invalid_argument, parts, [&] { device.tune(work); });
  CHECK_FALSE(called);
}

DEVICE_CASE("A wrong length is refused", "") {
  context& device = source.next();
  transform_case data(1000);
  require_invalid(device, job("short", 1001, in(data.x), out(data.y).split()),
                  {"short", "buffer 2 (out)", "1000", "1001"});
  require_invalid(device, job("long", 333, in(data.x).split(3).named("rows"), out(data.y)),
                  {"buffer 'rows' (in)", "1000", "333"});
  CHECK(data.untouched());
  data.require_works(device);
}

DEVICE_CASE("A written buffer may touch another but not overlap it", "") {
  context& device = source.next();
  auto values = seeded(200, 1);
  const auto before = values;
  word* first = values.data();
  require_invalid(device, job("same", 200, in(values).split(), out(values).split()), {"overlap"});
  require_invalid(device, job("edge", 100, in(first, 100), inout(first + 99, 100)), {"overlap"});
  require_invalid(device, job("inside", 1, out(values), out(first + 50, 1)), {"overlap"});
  require_invalid(device, job("total", 200, in(values), reduce(values[7], 0, std::plus<>())),
                  {"overlap"});
  CHECK(same(values, before));

  const std::vector<word> input(first, first + 100);
  for (const char* text : every_route) {
    CAPTURE(text);
    values = before;
    device.run(with_function(job("halves", 100, in(first, 100).split(), in(first, 100),
                                 out(first + 100, 100).split()),
                             [](chunk c, const word* x, const word* /*again*/, word* y) {
                               kernels::transform(c, x, y);
                             }),
               plan::parse(text));
    CHECK(same(std::vector<word>(first + 100, first + 200), transformed(input)));
  }
}

TEST_CASE("A byte count that overflows is refused") {
  context device(host_device{}, isolated());
  transform_case data(16);
  require_invalid(device, job("bytes", 1, in(data.x.data(), largest_size / 4 + 5)), {"buffer 1"});
  require_invalid(device, job("wraps", 1, in(data.x.data(), largest_size / 4)), {"buffer 1"});
  // The product wraps round to the true length.
  require_invalid(device, job("items", largest_size / 2 + 9, out(data.y).split(2)), {"buffer 1"});
  CHECK(data.untouched());
}

TEST_CASE("Declarations that make no sense are refused") {
  context device(host_device{}, isolated());
  transform_case data(16);
  std::vector<float> floats(16);
  const word* nowhere = nullptr;
  require_invalid(device, job("halo", 16, out(data.y).split().halo(1)), {"halo", "buffer 1"});
  require_invalid(device, job("null", 16, in(nowhere, 16)), {"null", "buffer 1"});
  require_invalid(device, job("j", 16, out(data.y).split()).multiple_of(0), {"multiple_of"});
  require_invalid(device, job("j", 16, out(floats).tolerance(-1)), {"tolerance"});
  CHECK(data.untouched());
}

TEST_CASE("A job without a function for the device is refused") {
  context device(host_device{}, isolated());
  transform_case data(16);
  const auto bare = job("bare", 16, in(data.x), out(data.y));
  CHECK_THROWS_AS(device.run(any_job()), error);
  CHECK_THROWS_AS(device.run(bare), error);
  try {
    device.run(job(bare).gpu(kernels::transform));
    FAIL("the host device ran a GPU function");
  } catch (const error& refusal) {
    CHECK(contains(refusal.what(), ".cpu"));
  }
  CHECK(data.untouched());
}

TEST_CASE("Bad plan text is refused") {
  for (const char* text :
       {"", ":", "pinned:", "pinned:via", "pinned:a=1,a=2", "pin ned", "a:b=="}) {
    CAPTURE(text);
    require_error(errc::invalid_argument, {"bad plan text"}, [&] { return plan::parse(text); });
  }
  const plan typed = plan::parse(" pipelined : depth = 3 , chunk=1.5 MiB ");
  CHECK(plan::parse(typed.text()) == typed);
  CHECK(typed.bytes("chunk") == 1536 * kib);
}

TEST_CASE("An unknown policy or a bad setting is refused") {
  context device(host_device{}, isolated());
  transform_case data;
  const auto require_bad = [&](const char* text, std::initializer_list<std::string_view> parts) {
    CAPTURE(text);
    const error refusal = require_error(errc::invalid_argument, parts,
                                        [&] { device.run(data.work(), plan::parse(text)); });
    CHECK(refusal.details().plan == plan::parse(text).text());
  };
  require_bad("piplined", {"piplined", "pipelined"});
  require_bad("pipelined:chunks=4MiB", {"chunks"});
  require_bad("pipelined:chunk=lots", {"lots", "size"});
  require_bad("pipelined:chunk=-1", {"size"});
  require_bad("pipelined:depth=0", {"depth"});
  require_bad("pipelined:threads=0", {"threads"});
  require_bad("pipelined:ramp=maybe", {"ramp"});
  require_bad("pinned:via=air", {"staged", "registered"});
  require_bad("pinned:block=0", {"block"});
  require_bad("managed:advise=2", {"advise"});
  require_error(errc::invalid_argument, {}, [&] { device.run(data.work(), plan()); });
  CHECK(data.untouched());
}

TEST_CASE("Extreme settings work or are refused") {
  context device(host_device{}, isolated());
  transform_case data;
  for (const char* text :
       {"pipelined:chunk=8000000TiB", "pipelined:chunk=4KiB,depth=18446744073709551615",
        "pipelined:chunk=4KiB,threads=18446744073709551615", "pinned:via=staged,block=1B",
        "pinned:via=staged,block=8000000TiB"}) {
    CAPTURE(text);
    try {
      data.require_works(device, text);
    } catch (const error& refusal) {
      CHECK(refusal.code() == errc::invalid_argument);
      CHECK(data.untouched());
    }
  }
}

TEST_CASE("A missing GPU is an error and never the host device") {
  context_options options = isolated();
  options.device = 9999;
  require_error(errc::no_device, {"GPU"}, [&] { return context(options); });
}

TEST_CASE("A bad environment variable is named") {
  ::setenv("XFERKIT_PINNED_LIMIT", "plenty", 1);
  CHECK_NOTHROW(require_error(errc::invalid_argument, {"XFERKIT_PINNED_LIMIT", "plenty"},
                              [] { return context(host_device{}, isolated()); }));
  ::unsetenv("XFERKIT_PINNED_LIMIT");
}

}  // namespace
}  // namespace xferkit::test
