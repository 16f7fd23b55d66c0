// Declarations that do not fit their data. Each error names the buffer.

#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

/// Requires that running and tuning are refused, before the function is called.
template <class Parameter>
void require_buffer_refused(context& device, std::size_t items, const buffer<Parameter>& declared,
                            std::string_view cause) {
  bool called = false;
  const auto work = with_function(job("bad", items, declared.named("culprit")),
                                  [&](chunk, Parameter) { called = true; });
  const error refusal =
      require_error(errc::invalid_argument, {"'culprit'", cause}, [&] { device.run(work); });
  CHECK(contains(refusal.details().buffer, "culprit"));
  CHECK_FALSE(refusal.details().outputs_partly_written);
  require_error(errc::invalid_argument, {"'culprit'", cause}, [&] { device.tune(work); });
  CHECK_FALSE(called);
}

DEVICE_CASE("Bad offsets are refused", "") {
  context& device = source.next();
  const auto values = seeded(10, 1);
  const auto require_refusal = [&](const auto& offsets, std::string_view cause) {
    require_buffer_refused(device, 3, in(values).split_at(offsets), cause);
  };
  require_refusal(std::vector<int>{0, 6, 5, 10}, "decrease: offsets[1] = 6, offsets[2] = 5");
  require_refusal(std::vector<std::uint8_t>{0, 200, 5, 10}, "decrease");
  require_refusal(std::vector<std::size_t>{0, 2, 5, 11}, "past its 10 elements");
  require_refusal(std::vector<std::int64_t>{0, 2, 5, std::int64_t{1} << 32}, "past");
  require_refusal(std::vector<short>{-1, 2, 5, 10}, "negative");
  require_refusal(std::vector<int>{0, 2, 10}, "3 offsets");
  require_refusal(std::vector<int>{}, "0 offsets");
  const std::vector<int> good{0, 2, 5, 10};
  require_refusal(device.keep(good), "device memory");
}

TEST_CASE("One decrease among many offsets is found wherever it is") {
  context device(host_device{}, isolated());
  const auto values = seeded(10, 1);
  constexpr std::size_t rows = 100000;
  for (const std::size_t at : {std::size_t{0}, std::size_t{32767}, std::size_t{32768}, rows - 1}) {
    std::vector<int> offsets(rows + 1, 5);
    offsets[at] = 6;
    require_buffer_refused(device, rows, in(values).split_at(offsets),
                           "offsets[" + std::to_string(at) + "] = 6");
  }
}

TEST_CASE("Modifiers that do not fit their buffer are refused") {
  context device(host_device{}, isolated());
  std::vector<word> data(12);
  std::size_t count = 0;
  require_buffer_refused(device, 12, out(data).split().halo(1), "halo");
  require_buffer_refused(device, 12, inout(data).split().halo(0, 1), "halo");
  require_buffer_refused(device, 12, in(data).halo(1), ".split()");
  require_buffer_refused(device, 12, in(data).split().ghosts(1), "2 ghosts");
  require_buffer_refused(device, 12, out(data).split().at_most(1), "append");
  require_buffer_refused(device, 12, append(data, count).split(), "cannot be split");
  require_buffer_refused(device, 3, in(region(data.data(), 4, 3, 3)).split(), "pitch");
  require_buffer_refused(device, 4, in(region(data.data(), 3, 3, 4)).split(), "3 rows");

  kept<word> on_device = device.keep(data);
  require_buffer_refused(device, 12, append(on_device, count), "host memory");
  require_buffer_refused(device, 12, reduce(on_device, 0, std::plus<>()), "host memory");
}

TEST_CASE("Regions of one array may interleave but not overlap") {
  context device(host_device{}, isolated());
  std::vector<word> grid(40, 1);
  const auto add_left_to = [&](std::size_t column) {
    device.run(job("halves", 4, in(region(grid.data(), 4, 4, 10)).split().named("left"),
                   inout(region(&grid[column], 4, 4, 10)).split().named("right"))
                   .cpu([](chunk c, pitched<const word> x, pitched<word> y) {
                     kernels::hash_columns(c, {}, 4, x, y);
                   }));
  };
  require_error(errc::invalid_argument, {"'right'", "overlaps", "'left'"}, [&] { add_left_to(3); });
  add_left_to(4);
  for (std::size_t i = 0; i < grid.size(); ++i) CHECK(grid[i] == (i % 10 / 4 == 1 ? 2 : 1));
}

DEVICE_CASE("A full append target is an error and is not overrun", "[sanitize]") {
  context& device = source.next();
  const auto x = seeded(3001, 1);
  const auto expected = expanded(x, 4, 3);
  for (const std::size_t capacity : {expected.size() - 1, std::size_t{10}, std::size_t{0}}) {
    for (const char* text : every_route) {
      CAPTURE(capacity, text);
      // Prefilled with what a run may write there, so only the guards can differ.
      const std::vector<word> fitting(expected.data(), expected.data() + capacity);
      const guarded_array<word> target(device, placement::pageable, fitting);
      std::size_t count = 77;
      require_error(errc::overflow, {"'hits' (append)", "full"}, [&] {
        device.run(expand_job(x, 4, 3, append(target, count).named("hits")), plan(text));
      });
      CHECK(target.holds(fitting));
      CHECK(count == 77);
    }
  }
  transform_case().require_works(device);
}

DEVICE_CASE("More results than at_most promised is an error", "") {
  context& device = source.next();
  const auto x = seeded(3001, 1);
  std::vector<word> target(4 * x.size());
  std::size_t count = 0;
  require_error(errc::overflow, {"'hits' (append)", "at_most(1)"}, [&] {
    device.run(expand_job(x, 4, 3, append(target, count).at_most(1).named("hits")),
               plan(small_pipeline));
  });
}

TEST_CASE("Tuning accepts appended results in another order only with any_order") {
  context device(host_device{}, isolated());
  const auto x = seeded(3001, 1);
  std::vector<word> target(x.size());
  std::size_t count = 0;
  const auto status_with = [&](const buffer<appender<word>>& results) {
    const auto work = job("backwards", x.size(), in(x).split(), results)
                          .cpu([](chunk c, const word* values, appender<word> room) {
                            for (std::size_t i = c.size; i > 0; --i) room.push(values[i - 1]);
                          });
    return showing(device.tune(work, racing({small_pipeline})), "pipelined").status;
  };
  CHECK(status_with(append(target, count)) == status::wrong);
  CHECK(status_with(append(target, count).any_order()) == status::ok);
}

}  // namespace
}  // namespace xferkit::test
