// Fails each device call of a run and of a tune in turn, under every policy.

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <atomic>
#include <optional>
#include <set>
#include <string>

#include "context/context_state.hpp"
#include "device/packed_tile.hpp"
#include "faults/injector.hpp"
#include "faults/subject.hpp"
#include "plan/decisions/decision_cache.hpp"
#include "plan/policies/policy_set.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "util/units.hpp"

namespace xferkit::test {
namespace {

using fault = host_device::fault;

/// A plan, and the data that it is tried on.
struct scenario {
  const char* text;  ///< Null for the default.
  placement where = placement::pageable;
  std::size_t items = 1301;
};

constexpr std::size_t packable_items = 2 * detail::tile_bytes / sizeof(word) + 5;

const std::vector<scenario> one_for_each_policy{
    {"pageable:chunk=4KiB"},
    {"pinned:via=registered"},
    {"zero_copy:via=staged,chunk=4KiB,depth=2"},
    {"managed:advise=1,chunk=4KiB"},
    {"pipelined:chunk=4KiB,depth=2,ramp=0"},
    {"mixed:routes=map/copy/copy,chunk=4KiB,depth=2"},
    {"hybrid:cpu=1,chunk=4KiB,threads=2"},
    {"contender:name=direct"},
};

const std::vector<scenario> other_routes{
    {nullptr},
    {nullptr, placement::pinned},
    {nullptr, placement::managed},
    {"pageable"},
    {"pinned:via=staged,block=2KiB"},
    {"pinned:pack=1", placement::pageable, packable_items},
    {"zero_copy:via=registered,chunk=0"},
    {"zero_copy", placement::pinned},
    {"managed:advise=1", placement::managed},
    {"pipelined:chunk=4KiB,via=registered"},
    {"pipelined:chunk=4KiB", placement::registered},
};

/// What the context has taken from the device, and what it has done to the user's memory.
std::vector<std::size_t> footprint(const context& device, const fault_subject& data) {
  detail::engine& machine = detail::access::state_of(device).machine;
  detail::device_memory& memory = *machine.device.memory;
  std::vector<std::size_t> facts{memory.free_bytes()};
  for (const memory_kind kind : detail::all_memory_kinds)
    facts.push_back(machine.memory.room(kind));
  for (const void* array : data.arrays()) {
    facts.push_back(static_cast<std::size_t>(memory.probe(array).kind));
    facts.push_back(memory.is_read_mostly(array, 1) ? 1 : 0);
  }
  return facts;
}

/// One call with at most one fault in it, on a new context.
class attempt {
 public:
  attempt(fault_injector& faults, const scenario& chosen, const context_options& options)
      : faults_(faults),
        chosen_(chosen),
        device_(faults.device(), options),
        data_(device_, chosen.where, chosen.items),
        footprint_(footprint(device_, data_)) {}

  // Both return whether there was a fault, and leave what was thrown for the checks.

  bool run() {
    return disturb([&] { run_undisturbed(); });
  }

  bool run_async() {
    return disturb([&] {
      if (chosen_.text == nullptr) {
        device_.run_async(data_.work(), nullptr);
      } else {
        device_.run_async(data_.work(), plan::parse(chosen_.text), nullptr);
      }
      device_.synchronize();
    });
  }

  bool tune() {
    tune_options options;
    options.plans = {plan::parse(chosen_.text)};
    options.progress = [&](std::string_view step) { faults_.begin_phase(step); };
    return disturb([&] { tuned_ = device_.tune(data_.work(), options); });
  }

  [[nodiscard]] std::string story() const {
    return "failing " + failed_call_ + ": " + (thrown_ ? thrown_->what() : "nothing was thrown");
  }

  void check_run(fault kind) {
    if (!thrown_) {
      data_.check_applied_once();
    } else if (thrown_->details().outputs_partly_written) {
      data_.check_applied_at_most_once();
    } else {
      data_.check_unchanged();
    }
    if (thrown_) CHECK_FALSE(thrown_->details().plan.empty());
    check_aftermath(kind);
  }

  void check_tune(fault kind) {
    data_.check_unchanged();
    if (thrown_) {
      CHECK_FALSE(thrown_->details().outputs_partly_written);
    } else {
      CAPTURE(tuned_);
      CHECK(tuned_.best().status == status::ok);
      // A fault of the device is no reason to doubt the user's declarations.
      for (const candidate& raced : tuned_.candidates) CHECK(raced.status != status::wrong);
    }
    check_aftermath(kind);
  }

 private:
  void run_undisturbed() {
    if (chosen_.text == nullptr) return device_.run(data_.work());
    device_.run(data_.work(), plan::parse(chosen_.text));
  }

  template <class Call>
  bool disturb(Call call) {
    faults_.begin_attempt();
    try {
      call();
    } catch (const error& failure) {
      thrown_ = failure;
    }
    failed_call_ = faults_.end_attempt();
    return !failed_call_.empty();
  }

  void check_aftermath(fault kind) {
    if (thrown_) {
      CHECK(contains(thrown_->cause(), "injected fault"));
      CHECK(thrown_->details().job == "subject");
      CHECK(thrown_->details().sticky == (kind == fault::sticky));
    }
    device_.release_memory();
    CHECK(footprint(device_, data_) == footprint_);

    data_.restore();
    if (kind == fault::sticky) {
      CHECK(thrown_.has_value());
      require_error(errc::device_failure, {"sticky"},
                    [&] { device_.run(data_.work(), plan("pageable")); });
      data_.check_unchanged();
    } else {
      REQUIRE_NOTHROW(run_undisturbed());
      data_.check_applied_once();
    }
  }

  fault_injector& faults_;
  scenario chosen_;
  context device_;
  fault_subject data_;
  std::vector<std::size_t> footprint_;
  std::string failed_call_;
  std::optional<error> thrown_;
  report tuned_;
};

/// Attempts the call until the injector has no new fault left, and checks each outcome.
void sweep(fault_injector& faults, fault kind, const scenario& chosen,
           const context_options& options, bool (attempt::*call)(), void (attempt::*check)(fault)) {
  INFO("plan " << (chosen.text != nullptr ? chosen.text : "(the default)"));
  CAPTURE(chosen.where, kind == fault::sticky);
  for (bool faulted = true; faulted;) {
    attempt next(faults, chosen, options);
    faulted = (next.*call)();
    INFO(next.story());
    (next.*check)(faulted ? kind : fault::none);
  }
}

TEST_CASE("Every built-in policy is swept") {
  const detail::policy_set policies;
  for (const auto& member : policies.members()) {
    CAPTURE(member.name);
    CHECK(std::any_of(
        one_for_each_policy.begin(), one_for_each_policy.end(),
        [&](const scenario& chosen) { return plan::parse(chosen.text).policy() == member.name; }));
  }
}

TEST_CASE("Each device call of a run may fail") {
  const fault kind = GENERATE(fault::error, fault::sticky);
  std::set<std::string> failed;
  for (const auto* scenarios : {&one_for_each_policy, &other_routes}) {
    for (const scenario& chosen : *scenarios) {
      fault_injector faults(kind, fault_injector::identity::number);
      sweep(faults, kind, chosen, isolated(), &attempt::run, &attempt::check_run);
      failed.insert(faults.names().begin(), faults.names().end());
    }
  }
  for (const char* call :
       {"allocate_device", "allocate_pinned", "allocate_managed", "register", "copy", "prefetch",
        "advise", "launch", "unpack", "create_event", "record", "wait", "query", "synchronize"}) {
    CAPTURE(call);
    CHECK(failed.count(call) == 1);
  }
}

TEST_CASE("Each device call of an asynchronous run may fail") {
  const fault kind = GENERATE(fault::error, fault::sticky);
  std::set<std::string> failed;
  for (const scenario& chosen : {scenario{nullptr},
                                 {nullptr, placement::pinned},
                                 {"pipelined:chunk=2KiB,depth=2"},
                                 {"pinned:pack=1", placement::pageable, packable_items},
                                 {"contender:name=direct"}}) {
    fault_injector faults(kind, fault_injector::identity::number);
    sweep(faults, kind, chosen, isolated(), &attempt::run_async, &attempt::check_run);
    failed.insert(faults.names().begin(), faults.names().end());
  }
  for (const char* call : {"allocate_pinned", "copy", "launch", "unpack", "set_flag",
                           "wait_for_flag", "synchronize"}) {
    CAPTURE(call);
    CHECK(failed.count(call) == 1);
  }
}

TEST_CASE("Each device call of an asynchronous copy may fail") {
  const fault kind = GENERATE(fault::error, fault::sticky);
  fault_injector faults(kind, fault_injector::identity::number);
  const std::vector<word> x = seeded(150'000, 1);
  for (bool faulted = true; faulted;) {
    context device(faults.device(), isolated());
    std::vector<word> y(x.size());
    kept<word> on_device = device.keep(y);
    const auto round_trip = [&] {
      device.copy_async(x, on_device, nullptr);
      device.copy_async(on_device, y, nullptr);
      device.synchronize();
    };
    faults.begin_attempt();
    try {
      round_trip();
      CHECK(same(y, x));
    } catch (const error& failure) {
      CHECK(contains(failure.cause(), "injected fault"));
    }
    faulted = !faults.end_attempt().empty();
    if (faulted && kind == fault::sticky) continue;
    round_trip();
    CHECK(same(y, x));
  }
  CHECK(faults.names().count("wait_for_flag") == 1);
}

TEST_CASE("Each device call of a tune may fail") {
  const fault kind = GENERATE(fault::error, fault::sticky);
  // One injector, so that the phases which all these tunes share are swept once.
  fault_injector faults(kind, fault_injector::identity::surroundings);
  context_options uncalibrated = isolated();
  uncalibrated.budgets.pinned = detail::mib;  // Too little to measure the link with, which is slow.
  for (const scenario& chosen : one_for_each_policy) {
    sweep(faults, kind, chosen, uncalibrated, &attempt::tune, &attempt::check_tune);
  }
  sweep(faults, kind, {"managed:advise=1", placement::managed}, uncalibrated, &attempt::tune,
        &attempt::check_tune);
  sweep(faults, kind, one_for_each_policy.front(), isolated(), &attempt::tune,
        &attempt::check_tune);
  CHECK(faults.names().count("fill") == 1);
}

TEST_CASE("A tune that a sticky fault ends stores nothing") {
  const temporary_folder folder;
  context_options options;
  options.cache_dir = folder.path();
  const detail::decision_cache cache(folder.path());

  for (const bool faulty : {true, false}) {
    std::atomic<bool> racing_pinned{false};
    host_device settings;
    settings.on_call = [&](std::string_view call) {
      return faulty && racing_pinned && call == "launch" ? fault::sticky : fault::none;
    };
    context device(settings, options);
    fault_subject data(device, placement::pageable, 1301);
    tune_options watched;
    watched.progress = [&](std::string_view step) { racing_pinned = contains(step, "pinned"); };
    const auto tune = [&] { device.tune(data.work(), watched); };
    if (faulty) {
      require_error(errc::device_failure, {"sticky", "pinned"}, tune);
    } else {
      tune();
    }
    CHECK(cache.list().decisions.size() == (faulty ? 0 : 1));
  }
}

}  // namespace
}  // namespace xferkit::test
