#include "mpi/placement.hpp"

#include <cuda_runtime_api.h>

#include "mpi/groups.hpp"
#include "mpi/ranks.hpp"
#include "platform/host_limits.hpp"
#include "platform/threads.hpp"

namespace xferkit::test {
namespace {

using detail::cpu_claim;
using detail::share_of_threads;

TEST_CASE("Each CPU is divided among the ranks that may use it") {
  const cpu_claim six{{0, 1, 2, 3, 4, 5}, "job"};
  const cpu_claim two{{6, 7}, "job"};
  CHECK(share_of_threads(six, {six, six, six}, {}) == 2);
  CHECK(share_of_threads(six, {six, six, six, six}, {}) == 1);
  CHECK(share_of_threads(six, {six, two, two, two}, {}) == 6);
  CHECK(share_of_threads(two, {six, two, two, two}, {}) == 1);
}

TEST_CASE("A CPU quota is divided among the ranks of its cgroup") {
  const cpu_claim first{{0, 1, 2, 3}, "job"};
  CHECK(share_of_threads(first, {first, {{4, 5, 6, 7}, "job"}}, 4) == 2);
  CHECK(share_of_threads(first, {first, {{4, 5, 6, 7}, "another task"}}, 3) == 3);
}

TEST_CASE("Like hardware makes a group, which its largest job leads") {
  const std::vector<detail::introduction> everyone{
      {0, "A", "job"}, {7, "B", "job"}, {5, "A", "job"}, {7, "B", "job"}, {5, "A", "job"}};
  for (const int rank : {0, 2, 4}) {
    CHECK(detail::seat_of(rank, everyone).group == 0);
    CHECK(detail::seat_of(rank, everyone).leader == 2);
  }
  CHECK(detail::seat_of(3, everyone).group == 1);
  CHECK(detail::seat_of(3, everyone).leader == 1);
}

TEST_CASE("Messages of any length arrive whole", "[.host-ranks]") {
  const auto message_of = [](int rank) { return std::string(rank * 12 + rank / 3, '\0' + rank); };
  const std::vector<std::string> messages = from_all(message_of(my_rank()));
  for (int rank = 0; rank < 4; ++rank) CHECK(messages.at(rank) == message_of(rank));
}

TEST_CASE("Ranks share the node, unless told otherwise", "[.host-ranks]") {
  const device_info whole = context(host_device{}, isolated()).device();
  context_options options = isolated();
  options.budgets.pinned = 12345;
  const device_info share = host_context({}, options).device();
  CHECK(share.threads == std::max<std::size_t>(detail::usable_threads() / 4, 1));
  CHECK(share.budgets.host == whole.budgets.host / 4);
  CHECK(share.budgets.pinned == 12345);
  CHECK(share.budgets.device == whole.budgets.device);

  options.threads = 2;
  CHECK(host_context({}, options).device().threads == std::min<std::size_t>(whole.threads, 2));
}

TEST_CASE("A launcher's binding is respected", "[.host-ranks]") {
  const std::vector<int> all = detail::allowed_cpus();
  if (all.size() < 2) SKIP("there is only one CPU");
  const std::vector<int> rest(all.begin() + 1, all.end());
  const std::vector<int> mine = my_rank() == 0 ? rest : std::vector{all.front()};
  detail::confine_this_thread(mine);
  const std::size_t threads = detail::threads_on(detail::communicator(world()));
  CHECK(detail::allowed_cpus() == mine);
  detail::confine_this_thread(all);
  const std::size_t quota = detail::cpu_quota().value_or(4 * all.size());
  CHECK(threads == std::clamp<std::size_t>(quota / 4, 1, mine.size()));
}

TEST_CASE("Ranks take the GPUs in turn, and share their memory", "[.gpu-ranks]") {
  const context gpu = mpi::make_context(world(), isolated());
  const int ranks = static_cast<int>(from_all({}).size());
  int count = 1;
  int current = -1;
  cudaDeviceProp properties{};
  CHECK(cudaGetDeviceCount(&count) == cudaSuccess);
  CHECK(cudaGetDevice(&current) == cudaSuccess);
  CHECK(cudaGetDeviceProperties(&properties, current) == cudaSuccess);
  CHECK(gpu.device().ordinal == my_rank() % count);
  CHECK(current == gpu.device().ordinal);
  CHECK(gpu.device().budgets.device * (ranks / count) < properties.totalGlobalMem);
}

}  // namespace
}  // namespace xferkit::test
