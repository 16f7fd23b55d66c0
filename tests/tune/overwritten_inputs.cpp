// Functions that write to a buffer that is declared `in`.

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

void use_input_as_work_space(chunk c, const word* x, word* y) {
  kernels::transform(c, x, y);
  kernels::update(c, y, const_cast<word*>(x));
}

DEVICE_CASE("Tuning leaves an input intact that the function overwrites, and names it", "") {
  transform_case data(300'000);
  for (const placement where : all_placements) {
    for (const bool resident : {false, true}) {
      if (resident && where != placement::managed) continue;
      CAPTURE(where, resident);
      context& device = source.next();
      guarded_array<word> x(device, where, data.x);
      const auto input = in(x).split().named("work space");
      const any_job work = with_function(
          job("legacy", x.size(), resident ? input.stays_on_device() : input, out(data.y).split()),
          use_input_as_work_space);
      const report found = device.tune(work, racing({"zero_copy", "zero_copy:via=registered",
                                                     "managed", "pipelined:chunk=64KiB"}));
      CAPTURE(found);
      CHECK(x.holds(data.x));
      CHECK(mentions(found, "writes to buffer 'work space'"));
      CHECK(showing(found, "pipelined").status == status::ok);
      device.run(work);
      CHECK(data.right());
      if (where != placement::device && !resident) CHECK(x.holds(data.x));
    }
  }
}

TEST_CASE("Host functions that overwrite an input are tried on a copy, and cannot win") {
  context device(host_device{}, isolated());
  transform_case data;
  const std::vector<word> before = data.x;
  const report found =
      device.tune(data.work(kernels::transform).contender("legacy", use_input_as_work_space));
  CHECK(same(data.x, before));
  CHECK(showing(found, "contender").status == status::wrong);
  CHECK(contains(showing(found, "contender").reason, "writes to buffer 1"));

  const report shared =
      device.tune(data.work(use_input_as_work_space).allow_hybrid().tag("shared"));
  CHECK(same(data.x, before));
  CHECK(showing(shared, "hybrid").status != status::ok);
}

TEST_CASE("An overwritten row of a region is found too") {
  context device(host_device{}, isolated());
  const std::vector<word> values = seeded(64 * 50, 1);
  for (const placement where : {placement::pinned, placement::device}) {
    const guarded_array<word> x(device, where, values);
    const report found = device.tune(
        job("rows", 50, in(region(x.data(), 10, 50, 64)).split())
            .cpu([](chunk c, pitched<const word> rows) {
              if (c.begin + c.size == c.total)
                ++const_cast<word*>(rows.row(static_cast<std::ptrdiff_t>(c.size) - 1))[9];
            }));
    CHECK(mentions(found, "writes to buffer 1"));
    CHECK(x.holds(values));
  }
}

}  // namespace
}  // namespace xferkit::test
