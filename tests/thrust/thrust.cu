#include <xferkit/context.hpp>
#include <xferkit/error.hpp>
#include <xferkit/thrust.cuh>

#include <thrust/scan.h>
#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstdint>
#include <future>
#include <numeric>
#include <vector>

#include "support/devices.hpp"

namespace {

/// Holds back a stream until it is opened, or for so long that someone must be waiting for it.
class stream_gate {
 public:
  void close(cudaStream_t stream) {
    REQUIRE(cudaLaunchHostFunc(stream, wait, this) == cudaSuccess);
  }
  void open() { key_.set_value(); }
  [[nodiscard]] bool gave_up() const { return gave_up_; }

 private:
  static void wait(void* gate) {
    auto& self = *static_cast<stream_gate*>(gate);
    self.gave_up_ = self.opened_.wait_for(std::chrono::seconds(5)) == std::future_status::timeout;
  }

  std::promise<void> key_;
  std::future<void> opened_ = key_.get_future();
  bool gave_up_ = false;
};

constexpr std::size_t scanned_row = 5000;

/// Running sums within each row.
void scan_rows(xferkit::chunk c, const int* x, int* y) {
  for (std::size_t at = 0; at < c.size * scanned_row; at += scanned_row) {
    thrust::inclusive_scan(xferkit::thrust_policy(c), x + at, x + at + scanned_row, y + at);
  }
}

struct scanned_rows {
  static constexpr std::size_t rows = 7;
  std::vector<int> x = std::vector<int>(rows * scanned_row);
  std::vector<int> y = x;
  std::vector<int> expected = x;

  scanned_rows() {
    std::iota(x.begin(), x.end(), -100);
    for (std::size_t at = 0; at < x.size(); at += scanned_row) {
      std::partial_sum(&x[at], &x[at] + scanned_row, &expected[at]);
    }
  }

  auto job() {
    return xferkit::job("scan", rows, xferkit::in(x).split(scanned_row),
                        xferkit::out(y).split(scanned_row));
  }
};

}  // namespace

TEST_CASE("Thrust gives right results in chunks", "[gpu][sanitize]") {
  xferkit::context& device = xferkit::test::shared_gpu();
  for (const char* text : {"pageable", "pipelined:chunk=40KiB"}) {
    CAPTURE(text);
    scanned_rows data;
    device.run(data.job().gpu(scan_rows), xferkit::plan::parse(text));
    CHECK(data.y == data.expected);
  }
}

TEST_CASE("Thrust takes its storage from scratch, and does not wait for the stream", "[gpu]") {
  xferkit::context& device = xferkit::test::shared_gpu();
  const xferkit::plan whole("pinned");
  // Warm scratch memory is one block, handed out in order, so two marks show what went between.
  std::uintptr_t taken = 0;
  const auto marked_scan = [&](xferkit::chunk c, const int* x, int* y) {
    const auto mark = [&] { return reinterpret_cast<std::uintptr_t>(c.scratch<char>(1)); };
    const std::uintptr_t first = mark();
    scan_rows(c, x, y);
    taken = mark() - first;
  };
  // The first run loads kernels and allocates, both of which may wait.
  device.run(scanned_rows().job().gpu(marked_scan), whole);

  scanned_rows data;
  stream_gate gate;
  const auto gated = [&](xferkit::chunk c, const int* x, int* y) {
    gate.close(c.stream);
    marked_scan(c, x, y);
    gate.open();
  };
  device.run(data.job().gpu(gated), whole);
  CHECK_FALSE(gate.gave_up());
  CHECK(taken > scanned_rows::rows * 256);
  CHECK(data.y == data.expected);
}
