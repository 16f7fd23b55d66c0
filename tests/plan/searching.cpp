#include <algorithm>
#include <set>
#include <sstream>

#include "common.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;

struct online_case : cache_case {
  [[nodiscard]] context open_online() const {
    context_options chosen = options();
    chosen.online_tuning = true;
    return context(host_device{}, chosen);
  }

  [[nodiscard]] bool has_settled(context& device) {
    const auto seen = device.online_report(work());
    const auto says_not = [](const std::string& note) { return contains(note, "not settled"); };
    return seen && std::none_of(seen->notes.begin(), seen->notes.end(), says_not);
  }

  /// Runs the job until the search has settled, or has stopped being so; at most 50 times.
  void run_until(context& device, bool settled) {
    for (int i = 0; i < 50 && has_settled(device) != settled; ++i) {
      tried.insert(device.plan_for(work()).text());
      device.run(work());
      REQUIRE(ran_exactly(++runs));
      REQUIRE(starts == runs);
    }
    REQUIRE(has_settled(device) == settled);
  }

  int runs = 0;
  std::set<std::string> tried;
};

}  // namespace

TEST_CASE_METHOD(online_case,
                 "online tuning runs each call once, settles, and says what it lacks") {
  context device = open_online();
  run_until(device, true);
  CHECK(tried.size() > 1);
  const report seen = device.online_report(work()).value();
  CHECK(seen.best().plan == device.plan_for(work()));
  CHECK(seen.best().status == status::unverified);
  CHECK(contains(seen.notes.at(0), "not compared for results"));
  CHECK(entries().empty());
}

TEST_CASE_METHOD(online_case,
                 "online tuning searches again after lasting drift, not after a stall") {
  context device = open_online();
  run_until(device, true);
  const double settled_seconds = device.online_report(work())->best().median_seconds;
  delay = std::chrono::microseconds(1000 + static_cast<int>(2e6 * settled_seconds));
  const int runs_before = runs;
  run_until(device, false);
  CHECK(runs - runs_before > 5);
  run_until(device, true);
  CHECK(device.online_report(work())->best().median_seconds > 2 * settled_seconds);
}

TEST_CASE_METHOD(online_case,
                 "online tuning is off unless asked, and yields to a stored decision") {
  context plain = open();
  for (int i = 0; i < 3; ++i) plain.run(work());
  CHECK_FALSE(plain.online_report(work()));

  store_marked_decision();
  context online = open_online();
  for (int i = 0; i < 3; ++i) online.run(work());
  CHECK(online.plan_for(work()).text() == marked_plan);
  CHECK_FALSE(online.online_report(work()));
}

// Each run lasts at least `delay`, so counting runs bounds the time however busy the machine is.
TEST_CASE_METHOD(cache_case, "a time budget is kept to within one run") {
  delay = std::chrono::milliseconds(20);
  for (const int runs_that_fit : {0, 1, 3, 10}) {
    CAPTURE(runs_that_fit);
    tune_options hurried;
    hurried.budget_seconds = 0.02 * runs_that_fit;
    starts = 0;
    const report found = open().tune(work(), hurried);
    CHECK(starts <= runs_that_fit + 1);
    CHECK(found.best().median_seconds >= 0.02);
    CHECK(contains(found.notes.at(0), "budget ran out"));
  }
  CHECK(ran_exactly(0));
}

TEST_CASE_METHOD(cache_case, "cold-cache timing is labelled, and leaves the data as it was") {
  for (const bool cold : {false, true}) {
    tune_options chosen;
    chosen.cold_cache = cold;
    chosen.plans = {plan("pinned")};
    const report found = open().tune(work(), chosen);
    std::ostringstream printed;
    printed << found;
    CHECK(found.cold_cache == cold);
    CHECK(found.best().status == status::ok);
    CHECK(contains(printed.str(), cold ? "cold caches" : "warm caches"));
  }
  CHECK(ran_exactly(0));
}
