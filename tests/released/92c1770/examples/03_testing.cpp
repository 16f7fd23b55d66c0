// Testing declarations without a GPU or nvcc. The host device runs the job's .cpu function under
// the same policies, so a declaration that is not true gives a wrong result there too.

#include <xferkit/xferkit.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

namespace xk = xferkit;

// [job]
// y = the difference between each x and the one before it.
xk::any_job differences(const std::vector<int>& x, std::vector<int>& y) {
  return xk::job("differences", x.size(), xk::in(x).split().halo(1, 0), xk::out(y).split())
      .cpu([](xk::chunk c, const int* x, int* y) {
        const int* before = x - 1;
        for (std::size_t i = 0; i < c.size; ++i) y[i] = x[i] - (c.begin + i > 0 ? before[i] : 0);
      });
}
// [job]

bool every_plan_is_right(const std::vector<int>& x) {
  std::vector<int> expected(x.size());
  std::adjacent_difference(x.begin(), x.end(), expected.begin());

  // [plans]
  xk::context sim{xk::host_device{}};
  for (const char* text : {"pageable", "pipelined:chunk=1KiB", "zero_copy:chunk=3KiB", "managed"}) {
    std::vector<int> y(x.size());
    sim.run(differences(x, y), xk::plan(text));
    if (y != expected) return false;
  }
  // [plans]
  return true;
}

bool a_false_split_is_caught(const std::vector<int>& x) {
  xk::context sim{xk::host_device{}};
  std::vector<int> y(x.size());

  // [caught]
  // Each maximum depends on all earlier items, so .split() is not true of this function.
  auto running_maximum =
      xk::job("running maximum", x.size(), xk::in(x).split(), xk::out(y).split())
          .cpu([](xk::chunk c, const int* x, int* y) {
            std::partial_sum(x, x + c.size, y, [](int a, int b) { return std::max(a, b); });
          });

  xk::tune_options options;
  options.plans = {xk::plan("pipelined:chunk=1KiB")};
  const xk::candidate last = sim.tune(running_maximum, options).candidates.back();
  std::cout << last.plan << " is " << to_string(last.status) << ": " << last.reason << '\n';
  // [caught]
  return last.status == xk::status::wrong;
}

bool a_fault_is_reported(const std::vector<int>& x) {
  std::vector<int> y(x.size());

  // [fault]
  xk::host_device flaky;
  flaky.on_call = [launches = 0](std::string_view call) mutable {
    const bool fails = call == "launch" && ++launches == 3;
    return fails ? xk::host_device::fault::error : xk::host_device::fault::none;
  };
  xk::context sim{flaky};
  // [fault]

  // [error]
  try {
    sim.run(differences(x, y), xk::plan("pipelined:chunk=1KiB"));
  } catch (const xk::error& failure) {
    std::cout << failure.what() << '\n';
    return failure.code() == xk::errc::device_failure && !failure.details().sticky;
  }
  // [error]
  return false;
}

int main() {
  std::vector<int> x(2000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<int>(i * 7919 % 10007);
  return every_plan_is_right(x) && a_false_split_is_caught(x) && a_fault_is_reported(x) ? 0 : 1;
}
