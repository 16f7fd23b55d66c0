// A policy of your own. It only decides; the library runs, checks and times its schedules.

#include <algorithm>
#include <memory>

#include "square.cuh"

// [policy]
// Double buffering: two chunks in flight, and a given number of chunks whatever the job's size.
class double_buffering final : public xk::policy {
 public:
  std::string name() const override { return "double_buffering"; }

  xk::offer propose(const xk::job_shape& shape, const xk::device_info&) const override {
    if (!shape.why_whole.empty()) return {{}, shape.why_whole};
    const xk::plan base(name());
    return {{base.with_number("chunks", 4), base.with_number("chunks", 16)}, {}};
  }

  xk::schedule arrange(const xk::plan& chosen, const xk::job_shape& shape,
                       const xk::device_info& device) const override {
    chosen.allow_only({"chunks"});
    const std::size_t chunks = std::max<std::size_t>(chosen.number("chunks").value_or(4), 1);
    xk::schedule planned;
    planned.routes.assign(shape.buffers.size(), {xk::host_access::staged, xk::kernel_view::copied});
    planned.chunk_bytes = shape.split_bytes / chunks;
    planned.depth = 2;
    planned.threads = device.threads;
    return planned;
  }
};
// [policy]

bool example(xk::context& gpu) {
  const std::vector<unsigned> x = numbers(1 << 16);
  std::vector<unsigned> y(x.size());

  gpu.add_policy(std::make_shared<double_buffering>());
  std::cout << gpu.tune(square_job(x, y));  // it competes with the built-in policies
  gpu.run(square_job(x, y), xk::plan("double_buffering:chunks=8"));
  return are_squares(x, y);
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
