#include "mpi/ranks.hpp"

#include <algorithm>

#include "mpi/communicator.hpp"

namespace xferkit::test {
namespace {

struct mpi_lifetime {
  mpi_lifetime() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  mpi_lifetime(const mpi_lifetime&) = delete;
  mpi_lifetime& operator=(const mpi_lifetime&) = delete;
  ~mpi_lifetime() { MPI_Finalize(); }
};

}  // namespace

MPI_Comm world() {
  static const mpi_lifetime running;
  return MPI_COMM_WORLD;
}

int my_rank() {
  int rank = 0;
  MPI_Comm_rank(world(), &rank);
  return rank;
}

std::vector<std::string> from_all(const std::string& text) {
  return detail::communicator(world()).all_gather(text);
}

bool same_on_all(const std::string& text) {
  const std::vector<std::string> all = from_all(text);
  return std::all_of(all.begin(), all.end(), [&](const auto& other) { return other == text; });
}

context host_context(const host_device& device, const context_options& options) {
  return mpi::make_context(world(), device, options);
}

std::string ranking(const report& found) {
  std::string text;
  for (const candidate& each : found.candidates) {
    text.append(each.plan.text()).append(" ").append(to_string(each.status)).append(each.reason);
    for (const double seconds : each.samples_seconds) text += ' ' + std::to_string(seconds * 1e9);
    text += '\n';
  }
  return text;
}

candidate entry_of(const report& found, const std::string& policy) {
  for (const candidate& each : found.candidates) {
    if (each.plan.policy() == policy) return each;
  }
  return {};
}

tune_options among(const std::vector<std::string>& plans) {
  tune_options options;
  for (const std::string& text : plans) options.plans.push_back(plan::parse(text));
  return options;
}

any_job problem::job(std::function<void(const chunk&)> before) {
  return with_function(xferkit::job("transform", x.size(), in(x).split(), out(y).split()),
                       [before = std::move(before)](chunk c, const word* from, word* to) {
                         before(c);
                         kernels::transform(c, from, to);
                       });
}

bool problem::runs_on(context& device) {
  std::fill(y.begin(), y.end(), 0);
  device.run(job());
  return y == transformed(x);
}

}  // namespace xferkit::test
