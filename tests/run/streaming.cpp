// How much travels at a time, and how much memory that takes.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <numeric>

#include "support/model_cases.hpp"
#include "support/process.hpp"
#include "util/file_descriptor.hpp"

namespace xferkit::test {
namespace {

std::vector<word> offsets_of(const std::vector<word>& lengths) {
  std::vector<word> offsets(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  return offsets;
}

DEVICE_CASE("Chunks of ragged data are balanced by bytes", "") {
  std::vector<word> lengths(3000, 2);
  std::fill_n(lengths.begin() + 500, 1500, 0);
  std::fill_n(lengths.begin() + 2500, 200, 200);
  lengths[2800] = 30000;
  const auto offsets = offsets_of(lengths);
  const auto values = seeded(offsets.back(), 1);
  constexpr std::size_t chunk_words = 16 * kib / sizeof(word);

  std::size_t next = 0;
  std::vector<std::pair<chunk, std::size_t>> seen;
  source.next().run(
      with_function(job("rows", lengths.size(), in(values).split_at(offsets)),
                    [&](chunk c, ragged<const word> part) { seen.emplace_back(c, part.count); }),
      plan("pipelined:chunk=16KiB,ramp=0"));

  for (const auto& [c, words] : seen) {
    CAPTURE(c.begin, c.size, words);
    REQUIRE(c.begin == next);
    next += c.size;
    CHECK((words <= chunk_words || c.size == 1));
    if (next < lengths.size()) CHECK(words + lengths[next] > chunk_words);
  }
  CHECK(next == lengths.size());
}

DEVICE_CASE("A giant row takes no more pinned memory than a long one", "") {
  std::vector<std::size_t> pinned;
  for (const word longest : {word{1} << 18U, word{1} << 22U}) {
    context device = fresh_context(source);
    const auto offsets = offsets_of({5, 0, longest, 3});
    const auto x = seeded(offsets.back(), 1);
    std::vector<word> y(x.size());
    device.run(with_function(job("rows", 4, in(x).split_at(offsets), out(y).split_at(offsets)),
                             [](chunk c, ragged<const word> from, ragged<word> to) {
                               c.begin = from.first;
                               c.size = from.count;
                               if (c.size != 0) kernels::transform(c, from.data, to.data);
                             }),
               plan("pipelined:block=128KiB,chunk=128KiB,depth=3"));
    CHECK(same(y, transformed(x)));
    pinned.push_back(device.held(memory_kind::pinned));
  }
  CHECK(pinned[1] == pinned[0]);
  CHECK(pinned[1] < 4 * mib);
}

TEST_CASE("Only the used part of an append target travels") {
  call_log calls;
  context device(calls.device(), isolated());
  const auto x = seeded(1024, 1);
  std::vector<word> target(mib);
  std::size_t count = 0;

  for (const word period : {1U, 2U, 25U}) {
    const auto expected = expanded(x, period, period);
    calls.restart();
    device.run(expand_job(x, period, period, append(target, count)),
               plan("pinned:block=4KiB,ramp=0"));
    CHECK(count == expected.size());
    CHECK(same({target.data(), target.data() + count}, expected));
    // A copy for the input, one for the counter, and one for each block of results.
    CHECK(calls.count("copy") == 2 + (count * sizeof(word) + 4 * kib - 1) / (4 * kib));
  }
}

DEVICE_CASE("With at_most an append target may be larger than the device budget", "") {
  budgets limits;
  limits.device = 4 * mib;
  context device = fresh_context(source, limits);
  const auto x = seeded(20000, 1);
  std::vector<word> target(2 * mib);
  std::size_t count = 0;
  const plan chunked = plan("pipelined:chunk=16KiB,depth=3");

  require_error(errc::out_of_memory, {"device"},
                [&] { device.run(expand_job(x, 3, 2, append(target, count)), chunked); });
  device.run(expand_job(x, 3, 2, append(target, count).at_most(2)), chunked);
  target.resize(count);
  CHECK(same(target, expanded(x, 3, 2)));
}

std::shared_ptr<const word> map_read_only(const std::string& path, const std::vector<word>& words) {
  const std::size_t bytes = words.size() * sizeof(word);
  set_file_text(path, {reinterpret_cast<const char*>(words.data()), bytes});
  const detail::file_descriptor file(path, O_RDONLY);
  void* mapped = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), 0);
  REQUIRE(mapped != MAP_FAILED);
  return {static_cast<const word*>(mapped), [=](const word*) { ::munmap(mapped, bytes); }};
}

DEVICE_CASE("A stencil larger than the device budget streams and tunes on a prefix", "") {
  budgets limits;
  limits.device = 2 * mib;
  context device = fresh_context(source, limits);
  constexpr std::size_t items = mib + 3;
  const auto x = seeded(items + 2, 1);
  std::vector<word> expected(items);
  for (std::size_t i = 0; i < items; ++i) expected[i] = 31 * (31 * x[i] + x[i + 1]) + x[i + 2];
  const temporary_folder folder;
  const auto file = map_read_only(folder / "x", x);

  for (const word* input : {x.data(), file.get()}) {
    std::vector<word> y(items);
    const auto work = with_function(
        job("stencil", items, in(input, x.size()).split().halo(1).ghosts(1), out(y).split()),
        [](chunk c, const word* from, word* to) {
          kernels::hash_neighbours(c, {1, 1, 1, 1, 1}, from, nullptr, 0, to);
        });
    const auto require_streams = [&](const plan& chosen) {
      CAPTURE(chosen, input == file.get());
      y.assign(items, 0);
      device.run(work, chosen);
      CHECK(same(y, expected));
      CHECK(device.held(memory_kind::device) <= limits.device);
    };
    require_streams(device.plan_for(work));
    require_streams(plan("pageable"));
    require_streams(plan("pipelined:chunk=256KiB,depth=3,via=registered"));
    require_error(errc::out_of_memory, {"device"}, [&] { device.run(work, plan("pinned")); });
    if (input != file.get()) continue;

    const report found = device.tune(work, racing({"pipelined:chunk=128KiB,depth=3", "pinned"}));
    CHECK(found.items == items);
    CHECK(showing(found, "pipelined").status == status::ok);
    CHECK(showing(found, "pinned").status == status::skipped);
    require_streams(found.best().plan);
  }
}

}  // namespace
}  // namespace xferkit::test
