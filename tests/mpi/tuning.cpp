#include <algorithm>
#include <chrono>
#include <thread>

#include "mpi/ranks.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

constexpr const char* in_chunks = "pipelined:chunk=8KiB";

bool has_note(const report& found, const char* part) {
  return std::any_of(found.notes.begin(), found.notes.end(),
                     [&](const std::string& note) { return contains(note, part); });
}

void check_one_winner(context& device, problem& data, const tune_options& options) {
  const report found = mpi::tune(world(), device, data.job(), options);
  INFO(ranking(found));
  CHECK(same_on_all(ranking(found)));
  for (const char* policy : {"pageable", "pinned", "zero_copy", "pipelined"}) {
    CHECK(entry_of(found, policy).status == status::ok);
  }
  CHECK(data.y == std::vector<word>(data.y.size()));
  CHECK(device.plan_for(data.job()) == found.best().plan);
  CHECK(data.runs_on(device));
}

TEST_CASE("Unlike sizes, threads and incumbents give one ranking", "[.host-ranks]") {
  context_options options = isolated();
  options.threads = 1 + my_rank() % 2;
  context device = host_context({}, options);
  problem data(std::vector<std::size_t>{0, 1, 20000, 4099}.at(my_rank()));
  if (my_rank() == 3) device.tune(data.job(), among({"pinned"}));
  check_one_winner(device, data, {});
}

TEST_CASE("Ranks on one GPU give one ranking", "[.gpu-ranks]") {
  context device = mpi::make_context(world(), isolated());
  problem data(my_rank() == 0 ? 1000 : 1 << 21);
  check_one_winner(device, data, {});
}

TEST_CASE("Every sample takes as long as the slowest rank's", "[.host-ranks]") {
  context device = host_context();
  problem data;
  const any_job work = data.job([slow = my_rank() == 2](const chunk&) {
    if (slow) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  });
  const report found = mpi::tune(world(), device, work, among({"pinned"}));
  for (const candidate& each : found.candidates) {
    CHECK(!each.samples_seconds.empty());
    for (const double seconds : each.samples_seconds) CHECK(seconds >= 10e-3);
  }

  // The other ranks' own runs are much shorter, which is no reason to tune again.
  for (int run = 0; my_rank() != 2 && run < 30; ++run) device.run(work);
  CHECK(has_note(mpi::tune_once(world(), device, work), "nothing was run"));
}

TEST_CASE("One rank's time budget ends the search for all", "[.host-ranks]") {
  context device = host_context();
  problem data;
  tune_options options;
  if (my_rank() == 1) options.budget_seconds = 0;
  const report found = mpi::tune(world(), device, data.job(), options);
  CHECK(same_on_all(ranking(found)));
  CHECK(has_note(found, "time budget ran out"));
}

TEST_CASE("Chunks are proven by any rank whose inputs vary", "[.host-ranks]") {
  for (const bool one_varies : {true, false}) {
    context device = host_context();
    problem data;
    if (my_rank() != 3 || !one_varies) std::fill(data.x.begin(), data.x.end(), 7);
    const report found = mpi::tune(world(), device, data.job(), among({in_chunks}));
    CHECK(entry_of(found, "pipelined").status == (one_varies ? status::ok : status::unverified));
  }
}

TEST_CASE("Unlike hardware is tuned in groups", "[.host-ranks]") {
  const bool maps = my_rank() != 1 && my_rank() != 2;
  host_device hardware;
  hardware.capabilities.mapping = maps;
  context device = host_context(hardware);
  problem data;
  const report found = mpi::tune(world(), device, data.job(), among({"zero_copy"}));
  const std::vector<std::string> rankings = from_all(ranking(found));
  CHECK(rankings.at(0) == rankings.at(3));
  CHECK(rankings.at(1) == rankings.at(2));
  CHECK(entry_of(found, "zero_copy").status == (maps ? status::ok : status::skipped));
  CHECK(has_note(found, "2 of 4 ranks have other hardware"));
}

TEST_CASE("tune_once recalls only what all ranks decided together", "[.host-ranks]") {
  const temporary_folder folder;
  problem data(64);
  const auto stored_in = [&](const char* name) {
    context_options options;
    options.cache_dir = folder / name;
    return host_context({}, options);
  };
  const auto recalls = [&](context device) {
    const report found = mpi::tune_once(world(), device, data.job());
    CHECK(same_on_all(ranking(found)));
    return has_note(found, "nothing was run");
  };
  CHECK_FALSE(recalls(stored_in("cache")));
  CHECK(recalls(stored_in("cache")));

  context alone = stored_in("cache");
  tune_options no_time;
  no_time.budget_seconds = 0;
  CHECK_FALSE(has_note(alone.tune_once(data.job(), no_time), "nothing was run"));

  context forgetful = stored_in(my_rank() == 2 ? "empty" : "cache");
  CHECK_FALSE(has_note(mpi::tune_once(world(), forgetful, data.job(), no_time), "nothing was run"));
}

}  // namespace
}  // namespace xferkit::test
