// Compares the plan that ranks pick together with the plans that they pick each for itself.
//
//   mpirun -n 4 --bind-to none xferkit-mpi-bench [--host] [SIZE [WORKLOAD...]]

#include <xferkit/error.hpp>
#include <xferkit/mpi.hpp>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>

#include "mpi/communicator.hpp"
#include "util/process.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"
#include "workloads/catalogue.hpp"

namespace {

namespace xk = xferkit;
using xk::detail::communicator;
using xk::detail::readable_seconds;

constexpr int rounds = 25;
constexpr double tuning_budget_seconds = 1.25;

/// One way to pick, in a context of its own so that neither knows the other's winner.
struct contestant {
  const char* name;
  xk::context device;
  xk::plan plan;
  std::vector<double> samples;
};

xk::context open_context(bool on_host) {
  xk::context_options options;
  options.cache_dir = "";
  return on_host ? xk::mpi::make_context(MPI_COMM_WORLD, xk::host_device{}, options)
                 : xk::mpi::make_context(MPI_COMM_WORLD, options);
}

double slowest_rank(contestant& entry, const xk::any_job& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const xk::detail::stopwatch clock;
  entry.device.run(work, entry.plan);
  double seconds = clock.seconds();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

void print(const communicator& everyone, const contestant& entry) {
  std::map<std::string, int> picks;
  for (const std::string& plan : everyone.all_gather(entry.plan.text())) ++picks[plan];
  if (everyone.rank() != 0) return;
  std::cout << "  " << entry.name << ": " << readable_seconds(xk::detail::median(entry.samples))
            << " +- " << readable_seconds(xk::detail::spread(entry.samples)) << '\n';
  for (const auto& [plan, count] : picks) std::cout << "    " << count << " x " << plan << '\n';
}

/// The median over the rounds of the independent picks' time divided by the collective one's.
double compare_picks(const communicator& everyone, const std::string& name, std::size_t bytes,
                     bool on_host) {
  contestant collective{"collective", open_context(on_host), {}, {}};
  contestant independent{"independent", open_context(on_host), {}, {}};
  const auto data =
      xk::workloads::find_recipe(name).make({collective.device, bytes, xk::memory_kind::pageable});
  const xk::any_job work = data->job();

  xk::tune_options options;
  options.budget_seconds = tuning_budget_seconds;
  MPI_Barrier(MPI_COMM_WORLD);
  independent.plan = independent.device.tune(work, options).best().plan;
  collective.plan = xk::mpi::tune(MPI_COMM_WORLD, collective.device, work, options).best().plan;

  std::array<contestant*, 2> order{&collective, &independent};
  for (contestant* entry : order) {
    data->reset();
    slowest_rank(*entry, work);
    if (const auto fault = data->check()) throw xk::error(xk::errc::wrong_result, *fault);
  }
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    for (contestant* entry : order) entry->samples.push_back(slowest_rank(*entry, work));
    ratios.push_back(independent.samples.back() / collective.samples.back());
    std::swap(order[0], order[1]);
  }

  if (everyone.rank() == 0) {
    const xk::device_info& device = collective.device.device();
    std::cout << name << ", " << xk::detail::readable_size(bytes) << " and " << device.threads
              << " threads a rank, on " << device.name << "; the slowest rank's time:\n";
  }
  print(everyone, collective);
  print(everyone, independent);
  return xk::detail::median(ratios);
}

void run_benchmark(const communicator& everyone, std::vector<std::string> arguments) {
  const bool on_host = !arguments.empty() && arguments.front() == "--host";
  if (on_host) arguments.erase(arguments.begin());
  if (arguments.empty()) arguments = {"64MiB"};
  if (arguments.size() == 1) arguments.insert(arguments.end(), {"map", "heavy"});
  const std::size_t bytes = xk::detail::parse_size(arguments.front());

  std::string verdict = std::to_string(everyone.size()) + " ranks, independent / collective time:";
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const double ratio = compare_picks(everyone, arguments[i], bytes, on_host);
    verdict += ' ' + arguments[i] + ' ' + xk::detail::fixed_point(ratio, 2);
  }
  if (everyone.rank() == 0) std::cout << verdict << '\n';
}

void run_or_abort(const std::vector<std::string>& arguments) {
  const communicator everyone(MPI_COMM_WORLD);
  try {
    run_benchmark(everyone, arguments);
  } catch (const std::exception& failure) {
    std::cerr << "xferkit-mpi-bench: " << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  run_or_abort({argv + 1, argv + argc});
  MPI_Finalize();
}
