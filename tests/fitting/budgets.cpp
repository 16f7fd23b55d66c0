// Jobs under a device budget, with halos, temporaries, scratch memory and bounds on their chunks.

#include <chrono>
#include <thread>

#include "fitting/common.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

/// Hashes each item's neighbours into a temporary, from there into scratch memory, and from there
/// into the output.
struct hungry_case {
  [[nodiscard]] any_job work() {
    auto made =
        job("hungry", y.size(), in(x).split(around.per_item).halo(around.before, around.after),
            temporary<word>(temporary_words).halo(around.before, 0), out(y).split());
    made.chunk_items(least, most).multiple_of(multiple);
    return with_function(made, [this](chunk c, const word* from, word* spare, word* to) {
      log.chunks.push_back(c);
      const std::size_t halo =
          std::min(around.before, c.begin) + std::min(around.after, c.total - c.begin - c.size);
      seen += c.size + halo;
      word* const first = spare - around.before * temporary_words;
      kernels::hash_neighbours(c, around, from, nullptr, 0, first);
      if (scratch_words == 0) return kernels::transform(c, first, to);
      static_cast<void>(c.scratch<word>(fixed_words));
      const std::size_t words = scratch_words * (c.size + (scratch_has_halo ? halo : 0));
      word* const last = c.scratch<word>(words) + (words - c.size);
      kernels::hash_neighbours(c, {}, first, nullptr, 0, last);
      kernels::transform(c, last, to);
    });
  }

  void fill(std::size_t items) {
    x = seeded(items * around.per_item, items);
    y.resize(items);
    expected.resize(items);
    kernels::hash_neighbours(whole(items), around, x.data(), nullptr, 0, expected.data());
    expected = transformed(expected);
  }

  void require_right_run(context& device, const char* text = nullptr) {
    log = {};
    seen = 0;
    std::fill(y.begin(), y.end(), 0);
    text != nullptr ? device.run(work(), plan(text)) : device.run(work());
    REQUIRE(log.covers(y.size()));
    REQUIRE(same(y, expected));
    for (const chunk& each : log.chunks) {
      REQUIRE(each.size <= most);
      REQUIRE(each.begin % multiple == 0);
      if (&each != &log.chunks.back()) REQUIRE(each.size >= least);
    }
  }

  reach around;
  std::size_t temporary_words = 1;
  std::size_t scratch_words = 0;  ///< For each item.
  std::size_t fixed_words = 0;
  bool scratch_has_halo = false;
  std::size_t least = 1;
  std::size_t most = static_cast<std::size_t>(-1);
  std::size_t multiple = 1;

  std::vector<word> x;
  std::vector<word> y;
  std::vector<word> expected;
  chunk_log log;
  std::size_t seen = 0;  ///< Items, with their halos.
};

hungry_case any_hungry_case(dice& luck) {
  hungry_case made;
  made.around.per_item = luck.between(1, 300);
  if (!luck.one_in(3)) {
    made.around.before = luck.between(0, 12);
    made.around.after = luck.between(0, 12);
  }
  made.temporary_words = luck.between(1, 3 * made.around.per_item);
  if (!luck.one_in(4)) {
    made.scratch_words = luck.between(1, (luck.one_in(4) ? 2000 : 40) * made.around.per_item);
    made.fixed_words = luck.one_in(3) ? luck.between(1, 20'000) : 0;
    made.scratch_has_halo = luck.one_in(2);
  }
  if (luck.one_in(4)) made.multiple = luck.between(2, 5);
  if (luck.one_in(4)) made.least = luck.between(1, 9);
  if (luck.one_in(4)) made.most = made.least + made.multiple + luck.between(0, 30);
  made.fill(luck.between(1, 400));
  return made;
}

DEVICE_CASE("Where a named plan fits the budget, an untuned run and tune work too", "") {
  for (std::uint64_t seed = 1; seed <= (source.on_gpu() ? 12 : 60); ++seed) {
    dice luck(seed);
    hungry_case hungry = any_hungry_case(luck);
    const std::string named =
        "pageable:chunk=" + std::to_string(luck.between(1, 20) * hungry.around.per_item * 4);
    // The least budget in which that plan runs, within a quarter.
    std::size_t budget = 4 * kib;
    for (context probe = open_with(source, budget, seed);;
         probe = open_with(source, budget, seed)) {
      try {
        probe.run(hungry.work(), plan(named));
        if (probe.held(memory_kind::pinned) == 0) break;  // No scratch memory has spilled.
      } catch (const error& failure) {
        REQUIRE(failure.code() == errc::out_of_memory);
      }
      budget += source.on_gpu() ? budget : budget / 4;
    }
    if (luck.one_in(2)) budget *= luck.between(2, 20);
    CAPTURE(seed, named, budget, hungry.y.size(), hungry.scratch_words, hungry.fixed_words);

    context untuned = open_with(source, budget, seed);
    for (int run = 0; run < 3; ++run) hungry.require_right_run(untuned);
    if (seed % 3 != 0) continue;
    context tuned = open_with(source, budget, seed);
    tune_options options;
    options.budget_seconds = 0.05;
    tuned.tune(hungry.work(), options);
    hungry.require_right_run(tuned);
  }
}

DEVICE_CASE("Under a budget, fewer chunks are in flight before halos outweigh them", "") {
  hungry_case hungry;
  hungry.around = {1024, 10, 10};
  hungry.fill(1000);
  context device = open_with(source, 200 * 4 * kib);
  for (int run = 0; run < 2; ++run) {
    hungry.require_right_run(device);
    CHECK(hungry.seen < 1400);
  }
}

DEVICE_CASE("Scratch memory that grows with the chunk is learned from a tiny first one", "") {
  hungry_case hungry;
  hungry.scratch_words = 200;
  hungry.fill(200'000);
  context device = open_with(source, 8 * mib);
  hungry.require_right_run(device);
  CHECK(hungry.log.largest() >= 2000);
  const plan learned = device.plan_for(hungry.work());
  hungry.require_right_run(device);
  CHECK(hungry.log.chunks.front().size >= 2000);
  CHECK(device.plan_for(hungry.work()) == learned);
}

DEVICE_CASE("Scratch memory may be thousands of times as large as the data", "") {
  for (const std::size_t items : {1000, 20'000}) {
    hungry_case hungry;
    hungry.scratch_words = 5000;
    hungry.fill(items);
    context device = open_with(source, 8 * mib);
    for (int run = 0; run < 2; ++run) hungry.require_right_run(device);
  }
}

DEVICE_CASE("A fixed need is found out beside a wide halo too", "") {
  hungry_case hungry;
  hungry.around = {1, 1000, 1000};
  hungry.scratch_words = 1;
  hungry.fixed_words = 700 * kib;
  hungry.fill(100'000);
  context device = open_with(source, 4 * mib);
  hungry.require_right_run(device);
  CHECK(hungry.log.chunks.size() < 100);
}

TEST_CASE("A stored plan is left out where its scratch memory would not fit a smaller budget") {
  const temporary_folder folder;
  transform_case data(mib);
  const auto hungry = [](chunk c, const word* x, word* y) {
    static_cast<void>(c.scratch<word>(16 * c.size));
    // So that large chunks win.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    kernels::transform(c, x, y);
  };
  const auto within = [&](std::size_t budget) {
    context_options options;
    options.cache_dir = folder.path();
    options.budgets.device = budget;
    return context(host_device{}, options);
  };
  const any_job work = data.work(hungry);
  const plan tuned = within(detail::gib).tune(work).best().plan;
  CHECK(within(detail::gib).plan_for(work) == tuned);
  context small = within(12 * mib);
  small.run(work);
  CHECK(data.right());
  CHECK(small.plan_for(work) != tuned);
}

DEVICE_CASE("chunk_items and temporaries hold under every plan", "") {
  hungry_case hungry;
  hungry.around = {3, 2, 1};
  hungry.fill(5003);
  context& device = source.next();
  for (const auto& [least, most] : {std::pair(7, 7), {100, 130}, {1500, 4000}, {5003, 5003}}) {
    hungry.least = static_cast<std::size_t>(least);
    hungry.most = static_cast<std::size_t>(most);
    hungry.require_right_run(device);
    for (const char* text : every_route) {
      CAPTURE(least, most, text);
      hungry.require_right_run(device, text);
    }
  }
}

TEST_CASE("The CPU's share and a contender get temporaries of their own") {
  context device(host_device{}, isolated());
  transform_case data;
  const auto function = [](chunk c, const word* x, word* spare, word* y) {
    std::fill(spare - 2, spare + c.size + 2, 0);
    kernels::transform(c, x, spare);
    std::copy_n(spare, c.size, y);
  };
  auto work = job("spare", data.x.size(), in(data.x).split(), temporary<word>().halo(2),
                  out(data.y).split());
  work.cpu(function).contender("by hand", function).allow_hybrid();
  for (const char* text :
       {"hybrid:cpu=all,chunk=1KiB", "hybrid:cpu=1,chunk=1KiB", "contender:name=by hand"}) {
    data.clear();
    device.run(work, plan(text));
    CHECK(data.right());
  }
}

TEST_CASE("The parts of a job that tune runs keep to chunk_items too") {
  for (const auto& [least, most] : {std::pair(2700U, 9000U), std::pair(333U, 333U)}) {
    context_options options = isolated();
    options.budgets.host = 300 * kib;  // Too little for copies of the whole job.
    context device(host_device{}, options);
    transform_case data(100'003);
    chunk_log log;
    const report found = device.tune(data.work([&](chunk c, const word* x, word* y) {
                                           log.chunks.push_back(c);
                                           kernels::transform(c, x, y);
                                         })
                                         .chunk_items(least, most));
    CHECK(found.items < data.x.size());
    for (const chunk& each : log.chunks) {
      REQUIRE(each.size >= least);
      REQUIRE(each.size <= most);
    }
  }
}

TEST_CASE("A queued run leaves room for scratch memory where a blocking one does") {
  context_options options = isolated();
  options.budgets.device = 1 * mib;
  context device(host_device{}, options);
  transform_case data(64 * kib);
  const any_job work = data.work([](chunk c, const word* x, word* y) {
    static_cast<void>(c.scratch<std::byte>(700 * kib));
    kernels::transform(c, x, y);
  });
  device.run(work, plan("managed"));
  data.clear();
  device.run_async(work, plan("managed"), nullptr);
  device.synchronize();
  CHECK(data.right());
}

TEST_CASE("A job whose smallest chunk does not fit says what makes it large") {
  context_options options = isolated();
  options.budgets.device = 64 * kib;
  context device(host_device{}, options);
  transform_case data(100'000);
  require_error(errc::out_of_memory, {"chunk_items asks for at least 50000"},
                [&] { device.run(data.work(kernels::transform).chunk_items(50'000)); });
  require_error(errc::out_of_memory, {"halo of buffer 1 (in) adds 40000"}, [&] {
    device.run(with_function(
        job("wide", data.x.size(), in(data.x).split().halo(20'000), out(data.y).split()),
        kernels::transform));
  });
}

TEST_CASE("A job that does not fit says why it cannot be cut") {
  context_options options = isolated();
  options.budgets.device = 64 * kib;
  context device(host_device{}, options);
  const std::vector<float> x(100'000);
  float sum = 0;
  const auto nothing = [](chunk /*c*/, auto... /*buffers*/) {};
  require_error(errc::out_of_memory, {"cannot be cut", "'sum' (reduce) has no tolerance"}, [&] {
    device.run(job("sum", x.size(), in(x).split(), reduce(sum, 0, std::plus<>()).named("sum"))
                   .cpu(nothing));
  });
  // A temporary is no promise that a chunk needs only its own items.
  require_error(errc::out_of_memory, {"cannot be cut", "no buffer is split"}, [&] {
    device.run(job("whole", x.size(), in(x), temporary<float>()).cpu(nothing));
  });
  require_error(errc::out_of_memory, {"cannot be cut", "chunk_items"}, [&] {
    device.run(job("batch", x.size(), in(x).split()).chunk_items(x.size()).cpu(nothing));
  });
}

}  // namespace
}  // namespace xferkit::test
