// What the advice times, whether or not that turns out to gain.

#include "tune/explain/advice.hpp"

#include "context/context_state.hpp"
#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

using detail::topic;

std::vector<detail::relocation> relocations(context& device, const any_job& work) {
  const report tuned = device.tune(work, racing({"pipelined"}));
  detail::context_lock mine(&detail::access::state_of(device));
  const detail::bound_job& job = mine.bind(work).job();
  const detail::working_copy data(job, job.items, mine->machine);
  const tune_options options;
  const detail::machine_rates rates;
  detail::consensus alone;
  detail::sampler timer(mine->machine, options, alone);
  return detail::adviser(data, tuned, mine->records.chooser().policies(), rates, mine->machine,
                         timer)
      .advise();
}

DEVICE_CASE("Advice times a kept part of an array that does not fit, on the right data", "") {
  context device = open_with(source, 1 * mib);
  for (const std::size_t bytes : {256 * kib, 1280 * kib}) {
    const std::vector<word> x = seeded(bytes / sizeof(word), 1);
    const std::vector<word> original = seeded(x.size(), 2);
    std::vector<word> y = original;
    bool saw_other_data = false;
    const any_job work = with_function(
        job("update", x.size(), in(x).split(), inout(y).split()),
        [&](chunk c, const word* from, word* to) {
          if (c.stream == nullptr && !(std::equal(from, from + c.size, &x[c.begin]) &&
                                       std::equal(to, to + c.size, &original[c.begin])))
            saw_other_data = true;
          kernels::update(c, from, to);
        });
    std::map<topic, int> timed;
    for (const detail::relocation& each : relocations(device, work)) ++timed[each.change.about];
    CHECK(timed[topic::part_kept] == (bytes > 1 * mib ? 2 : 0));
    CHECK(timed[topic::buffer_kept] == (bytes > 1 * mib ? 0 : 2));
    CHECK_FALSE(saw_other_data);
    CHECK(same(y, original));
  }
}

TEST_CASE("A stencil from one grid to another looks like a time step") {
  context device(host_device{}, isolated());
  const auto grids_of = [&](std::size_t halo, std::size_t written) {
    const std::vector<word> x(400);
    std::vector<word> y(100 * written);
    const any_job work = job("step", 100, in(x).split(4).halo(halo), out(y).split(written))
                             .cpu([](chunk, const word*, word*) {});
    detail::context_lock mine(&detail::access::state_of(device));
    const auto found = detail::time_step_in(mine.bind(work).job());
    return found ? found->buffers.size() : 0;
  };
  CHECK(grids_of(1, 4) == 2);
  CHECK(grids_of(0, 4) == 0);
  CHECK(grids_of(1, 1) == 0);
}

}  // namespace
}  // namespace xferkit::test
