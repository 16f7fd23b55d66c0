// Tuning inside an application that keeps the GPU and the CPUs busy.

#include <cuda_runtime_api.h>

#include <atomic>
#include <future>
#include <numeric>

#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

/// Keeps a stream full of short kernels, and some threads spinning, for as long as it lives.
class other_work {
 public:
  other_work(stream_t stream, std::size_t spinning_threads) {
    repeat([stream] {
      kernels::delay(stream, 200);
      cudaStreamSynchronize(stream);
    });
    for (std::size_t i = 0; i < spinning_threads; ++i) repeat([] {});
  }
  other_work(const other_work&) = delete;
  other_work& operator=(const other_work&) = delete;
  ~other_work() { stopping_ = true; }

 private:
  template <class Step>
  void repeat(Step step) {
    threads_.push_back(std::async(std::launch::async, [this, step] {
      while (!stopping_) step();
    }));
  }

  std::atomic<bool> stopping_{false};
  std::vector<std::future<void>> threads_;
};

FRESH_GPU_CASE("A large job is tuned on a new thread beside other work") {
  constexpr std::size_t items = 64 * mib / sizeof(word);
  context device(isolated());
  const auto app = application::beside(device);
  const other_work busy(app->stream(application::stream_kind::non_blocking),
                        device.device().threads);
  for (const bool split : {true, false}) {
    std::vector<word> x = seeded(items, 1);
    const std::unique_ptr<word[]> never_written(new word[items]);
    const auto y = out(never_written.get(), items);
    const auto work =
        with_function(job("guest", items, split ? in(x).split() : in(x), split ? y.split() : y),
                      kernels::transform);
    word steps = 0;
    tune_options options;
    options.between_runs = [&] { std::iota(x.begin(), x.begin() + 1000, ++steps); };
    const report found =
        std::async(std::launch::async, [&] { return device.tune(work, options); }).get();
    CAPTURE(split, found);

    for (const char* policy : {"pageable", "pinned", "managed"})
      CHECK_FALSE(showing(found, policy).samples_seconds.empty());
    for (const candidate& each : found.candidates) CHECK(each.status != status::wrong);
    CHECK(found.best().status == status::ok);
    device.run(work);
    CHECK(
        same(std::vector<word>(never_written.get(), never_written.get() + items), transformed(x)));
  }
}

}  // namespace
}  // namespace xferkit::test
