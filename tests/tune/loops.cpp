// Tuning takes its samples as the user's loop would take them.

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <numeric>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("A step that computes new inputs runs before every sample, and wrongs no plan", "") {
  context& device = source.next();
  transform_case data;
  word steps = 0;
  tune_options options = racing({"pinned", small_pipeline, "zero_copy"});
  options.between_runs = [&] { std::iota(data.x.begin(), data.x.end(), ++steps); };
  const report found = device.tune(data.work(), options);
  CAPTURE(found);

  std::size_t samples = 0;
  for (const candidate& entry : found.candidates) {
    CHECK(entry.status == status::ok);
    samples += entry.samples_seconds.size();
  }
  CHECK(steps >= samples);
  CHECK(data.untouched());
  data.expected = transformed(data.x);
  data.require_works(device);
}

DEVICE_CASE("A false split is found while a step changes the inputs", "") {
  context& device = source.next();
  transform_case data;
  word steps = 0;
  tune_options options = racing({small_pipeline});
  options.between_runs = [&] { std::iota(data.x.begin(), data.x.end(), ++steps); };
  const report found = device.tune(data.work(kernels::reverse).tag("stepped"), options);
  CHECK(showing(found, "pipelined").status == status::wrong);
}

TEST_CASE("The checks see the data that the step makes") {
  context device(host_device{}, isolated());
  transform_case data;
  const std::vector<word> made = data.x;
  data.x.assign(made.size(), 0);
  tune_options options = racing({"zero_copy:via=registered", small_pipeline});
  options.between_runs = [&] { std::copy(made.begin(), made.end(), data.x.begin()); };
  const auto clamping = data.work([](chunk c, const word* x, word* y) {
    kernels::transform(c, x, y);
    std::fill_n(const_cast<word*>(x), c.size, 0);
  });
  const report found = device.tune(clamping, options);
  CAPTURE(found);
  CHECK(mentions(found, "The function writes to"));
  CHECK_FALSE(mentions(found, "constant"));
  CHECK(same(data.x, made));
}

TEST_CASE("What the step throws comes through, and blames no plan") {
  context device(host_device{}, isolated());
  transform_case data;
  tune_options options;
  int steps = 0;
  options.between_runs = [&] {
    if (++steps == 3) throw std::domain_error("no more input");
  };
  CHECK_THROWS_AS(device.tune(data.work(), options), std::domain_error);
  CHECK(steps == 3);
  data.require_works(device);
}

bool is_resident(const void* data) {
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  unsigned char flags = 0;
  ::mincore(reinterpret_cast<void*>(address - address % ::getpagesize()), 1, &flags);
  return (flags & 1) != 0;
}

TEST_CASE("An output that was never written is untouched in every sample") {
  transform_case data(256 * kib);
  const std::size_t count = data.x.size();
  const std::size_t bytes = count * sizeof(word);
  const std::shared_ptr<void> pages(
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      [=](void* mapped) { ::munmap(mapped, bytes); });
  auto* const y = static_cast<word*>(pages.get());
  if (is_resident(y)) SKIP("This system does not tell which pages are resident");

  // A contender sees the output where tuning keeps it.
  std::size_t runs_on_untouched_pages = 0;
  const auto work = with_function(job("new", count, in(data.x).split(), out(y, count).split()),
                                  kernels::transform)
                        .contender("watcher", [&](chunk c, const word*, word* result) {
                          runs_on_untouched_pages += is_resident(result + c.size / 2) ? 0 : 1;
                          std::copy(data.expected.begin(), data.expected.end(), result);
                        });
  context device(host_device{}, isolated());
  const tune_options options = racing({"contender:name=watcher"});
  const report fresh = device.tune(work, options);
  CAPTURE(fresh);
  CHECK(mentions(fresh, "buffer 2 (out) has never been written"));
  CHECK(runs_on_untouched_pages >= showing(fresh, "contender").samples_seconds.size());
  CHECK_FALSE(is_resident(y + count / 2));

  device.run(work);
  CHECK(same(std::vector<word>(y, y + count), data.expected));
  runs_on_untouched_pages = 0;
  CHECK_FALSE(mentions(device.tune(work, options), "never been written"));
  CHECK(runs_on_untouched_pages == 0);
}

}  // namespace
}  // namespace xferkit::test
