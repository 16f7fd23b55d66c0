#include "tune/tuning.hpp"

#include <catch2/catch_test_macros.hpp>

#include <numeric>

namespace {

using namespace xferkit;

struct tuning_faults {
  bool ignores_chunk_begin = false;
  bool check_fails = false;
};

cli::exit_status tune_with(tuning_faults faults) {
  std::vector<int> x(4096);
  std::vector<int> y(x.size());
  std::iota(x.begin(), x.end(), 1);
  const any_job work = job("add_index", x.size(), in(x).split(), out(y).split())
                           .cpu([faults](chunk c, const int* from, int* to) {
                             const std::size_t first = faults.ignores_chunk_begin ? 0 : c.begin;
                             for (std::size_t i = 0; i < c.size; ++i) {
                               to[i] = from[i] + static_cast<int>(first + i);
                             }
                           });
  const auto check = [&]() -> std::optional<std::string> {
    if (faults.check_fails || y.back() != 4096 + 4095) return "the last element is wrong";
    return std::nullopt;
  };

  cli::tuning tuning;
  for (const cli::option& each : tuning.options()) {
    if (each.name == "--device") each.accept("host");
    if (each.name == "--plan") each.accept("pipelined:chunk=1KiB");
  }
  context device = tuning.open_device();
  const auto prepare = [&](const context&) { return cli::prepared_job{work, nullptr, check}; };
  return tuning.tune(device, {{"add_index", prepare}});
}

}  // namespace

TEST_CASE("a wrong candidate or a failed check makes tuning fail") {
  CHECK(tune_with({}) == cli::exit_status::fine);
  CHECK(tune_with({true, false}) == cli::exit_status::check_failed);
  CHECK(tune_with({false, true}) == cli::exit_status::check_failed);
}
