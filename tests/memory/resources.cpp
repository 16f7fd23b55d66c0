// A context keeps to its budgets and to what the device can do. Limits are met on the host device
// only, where that harms nobody.

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <functional>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

context context_within(const budgets& limits) {
  context_options options = isolated();
  options.budgets = limits;
  return context(host_device{}, options);
}

TEST_CASE("A warm run allocates nothing") {
  transform_case data;
  counter sum = 0;
  const auto work = job("warm", data.x.size(), in(data.x).split(), out(data.y).split(),
                        reduce(sum, 0, std::plus<>()))
                        .cpu([](chunk c, const word* x, word* y, counter* /*partial*/) {
                          word* between = c.scratch<word>(c.size);
                          kernels::transform(c, x, between);
                          kernels::transform(c, between, y);
                        });
  for (const char* text : every_route) {
    CAPTURE(text);
    call_log calls;
    context device(calls.device(), isolated());
    device.run(work, plan::parse(text));
    calls.restart();
    for (int again = 0; again < 3; ++again) device.run(work, plan::parse(text));
    CHECK(calls.count("launch") >= 3);
    for (const char* call :
         {"allocate_device", "allocate_pinned", "allocate_managed", "create_event"}) {
      CAPTURE(call);
      CHECK(calls.count(call) == 0);
    }
  }
}

DEVICE_CASE("A pipeline's pinned memory does not grow with the job", "") {
  context& device = source.next();
  const auto held_for = [&](std::size_t bytes, const char* text) {
    std::vector<char> x(bytes, 'x');
    device.release_memory();
    CHECK(device.held(memory_kind::pinned) == 0);
    CHECK(device.held(memory_kind::device) == 0);
    device.run(with_function(job("big", bytes, inout(x).split()), [](auto...) {}),
               plan::parse(text));
    return device.held(memory_kind::pinned);
  };
  const std::size_t small = held_for(4 * mib, "pipelined:chunk=64KiB,depth=4");
  CHECK(small > 0);
  CHECK(held_for(16 * mib, "pipelined:chunk=64KiB,depth=4") == small);
  CHECK(held_for(source.on_gpu() ? 512 * mib : 144 * mib, "pipelined") <= 128 * mib);
}

TEST_CASE("A plan beyond the pinned budget is refused and the default fits") {
  budgets limits;
  limits.pinned = 256 * kib;
  context device = context_within(limits);
  transform_case data(2 * mib);
  require_error(errc::out_of_memory, {"pinned", "budget"},
                [&] { device.run(data.work(), plan::parse("zero_copy:via=staged,chunk=0")); });
  CHECK(data.untouched());
  data.require_works(device);
  CHECK(device.held(memory_kind::pinned) <= limits.pinned);
}

TEST_CASE("Managed memory is refused beyond its budget") {
  budgets limits;
  limits.managed = mib;
  context device = context_within(limits);
  transform_case data(512 * kib);
  require_error(errc::out_of_memory, {"managed", "budget"},
                [&] { device.run(data.work(), plan::parse("managed:chunk=0")); });
  CHECK(data.untouched());

  const candidate managed =
      showing(device.tune(data.work(), racing({"managed:chunk=0"})), "managed");
  CHECK(managed.status == status::skipped);
  CHECK(contains(managed.reason, "budget"));

  managed_allocator<char> allocator(device);
  char* first = allocator.allocate(600 * kib);
  require_error(errc::out_of_memory, {"managed"}, [&] { return allocator.allocate(600 * kib); });
  allocator.deallocate(first, 600 * kib);
  allocator.deallocate(allocator.allocate(600 * kib), 600 * kib);
}

TEST_CASE("Managed memory stays well below the card's whatever the budget") {
  host_device card;
  card.capacity = 16 * mib;
  context_options options = isolated();
  options.budgets.managed = 1024 * mib;
  const context device(card, options);
  require_error(errc::out_of_memory, {"managed"},
                [&] { return managed_allocator<char>(device).allocate(12 * mib); });
}

TEST_CASE("Only the managed policy takes managed memory") {
  call_log calls;
  context device(calls.device(), isolated());
  transform_case data;
  data.require_works(device);
  for (const char* text : every_route) {
    if (!contains(text, "managed")) data.require_works(device, text);
  }
  device.tune(data.work(), racing({"pinned", "zero_copy", small_pipeline}));
  CHECK(calls.count("allocate_managed") == 0);
  data.require_works(device, "managed");
  CHECK(calls.count("allocate_managed") > 0);
}

TEST_CASE("A job larger than the card streams through it") {
  host_device card;
  card.capacity = 4 * mib;
  context device(card, isolated());
  transform_case data(2 * mib + 3);
  data.require_works(device);
  data.require_works(device, "pageable");
  data.require_works(device, "pipelined");

  data.clear();
  const auto unsplit = job("unsplit", data.x.size(), in(data.x), out(data.y)).cpu(kernels::reverse);
  require_error(errc::out_of_memory, {"device"}, [&] { device.run(unsplit, plan("pageable")); });
  CHECK(data.untouched());
}

TEST_CASE("Scratch beyond the device budget is refused") {
  budgets limits;
  limits.device = 8 * mib;
  context device = context_within(limits);
  transform_case data;
  for (const std::size_t count : {2 * mib, std::size_t{1} << 61U}) {
    const auto greedy = data.work([=](chunk c, auto...) { *c.scratch<double>(count) = 0; });
    CHECK_THROWS_AS(device.run(greedy, plan("pageable")), error);
    data.require_works(device);
  }
}

TEST_CASE("Policies that the device rules out are skipped with the reason") {
  host_device plain;
  plain.capabilities.mapping = false;
  plain.capabilities.managed = false;
  context device(plain, isolated());
  transform_case data;
  require_error(errc::unsupported, {"map"}, [&] { device.run(data.work(), plan("zero_copy")); });
  require_error(errc::unsupported, {"managed"}, [&] { device.run(data.work(), plan("managed")); });
  CHECK(data.untouched());

  const report found = device.tune(data.work());
  CAPTURE(found);
  CHECK(showing(found, "zero_copy").status == status::skipped);
  CHECK(contains(showing(found, "zero_copy").reason, "map"));
  CHECK(showing(found, "managed").status == status::skipped);
  CHECK(contains(showing(found, "managed").reason, "managed"));
}

TEST_CASE("A modest device gets no call that it lacks") {
  call_log calls;
  host_device modest = calls.device();
  modest.capabilities.concurrent_managed = false;
  modest.capabilities.registration = false;
  modest.capabilities.copy_engines = 1;
  context device(modest, isolated());
  transform_case data;
  for (const char* text : every_route) {
    CAPTURE(text);
    if (!contains(text, "registered")) data.require_works(device, text);
  }
  {
    const guarded_array<word> x(device, placement::managed, data.x);
    guarded_array<word> y(device, placement::managed, data.y);
    device.run(transform_job(x, y), plan("managed"));
    CHECK(y.holds(data.expected));
    CHECK(device.tune(transform_job(x, y)).best().status == status::ok);
  }
  CHECK(calls.count("prefetch") == 0);
  CHECK(calls.count("register") == 0);
}

TEST_CASE("Threads fit the affinity mask and the mask is left alone") {
  cpu_set_t before;
  REQUIRE(::sched_getaffinity(0, sizeof before, &before) == 0);
  context_options options = isolated();
  options.threads = 4096;
  {
    context device(host_device{}, options);
    CHECK(device.device().threads <= static_cast<std::size_t>(CPU_COUNT(&before)));
    transform_case().require_works(device, small_pipeline);
  }
  cpu_set_t now;
  REQUIRE(::sched_getaffinity(0, sizeof now, &now) == 0);
  CHECK(CPU_EQUAL(&before, &now));

  options.threads = 1;
  context alone(host_device{}, options);
  CHECK(alone.device().threads == 1);
  transform_case().require_works(alone, "pipelined:chunk=4KiB,threads=8");
}

TEST_CASE("A job of more than 2^32 items keeps its tail", "[gpu]") {
  context& device = shared_gpu();
  constexpr std::size_t items = (std::size_t{1} << 32U) + 4000;
  void* pages = ::mmap(nullptr, items, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) SKIP("there is no room for 4 GiB");
  const std::shared_ptr<void> unmap(pages, [](void* first) { ::munmap(first, items); });
  ::madvise(pages, items, MADV_HUGEPAGE);
  auto* bytes = static_cast<unsigned char*>(pages);
  std::fill_n(bytes + items - sizeof(word), sizeof(word), 1);

  counter last_word = 0;
  std::vector<counter> histogram(kernels::bins);
  std::size_t covered = 0;
  device.run(job("huge", items, in(bytes, items).split(), reduce(last_word, 0, std::plus<>()),
                 reduce(histogram, 0, std::plus<>()))
                 .gpu([&](chunk c, const unsigned char* x, counter* sum, counter* counts) {
                   covered += c.size;
                   if (c.begin + c.size != c.total) return;
                   const auto* last = reinterpret_cast<const word*>(x + c.size) - 1;
                   c.size = 1;
                   kernels::tally(c, last, sum, counts);
                 }),
             plan("pipelined"));
  CHECK(covered == items);
  CHECK(last_word == 0x01010101);
}

}  // namespace
}  // namespace xferkit::test
