#include <algorithm>
#include <filesystem>

#include "common.hpp"

using namespace xferkit;
using namespace xferkit::test;

TEST_CASE_METHOD(cache_case, "a later context follows the stored winner without tuning") {
  const report tuned = open().tune_once(work());
  CHECK(starts > 0);
  starts = 0;
  context later = open();
  const report recalled = later.tune_once(work());
  CHECK(starts == 0);
  CHECK(recalled.best().plan == tuned.best().plan);
  CHECK(recalled.digest == tuned.digest);
  CHECK(later.plan_for(work()) == tuned.best().plan);
  later.run(work());
  CHECK(ran_exactly(1));
}

TEST_CASE_METHOD(cache_case,
                 "a decision holds only for its name, tag, declarations, size and memory") {
  store_marked_decision();
  const auto declared = [&] { return job("count", data.size(), inout(data).split()); };
  const auto followed = [&](job<int*> asked) {
    return follows_marked_plan(with_counting(std::move(asked)));
  };
  const auto followed_at = [&](std::size_t items) {
    std::vector<int> other(items);
    return followed(job("count", items, inout(other).split()));
  };
  CHECK(followed(declared()));
  CHECK_FALSE(follows_marked_plan(work("other")));
  CHECK_FALSE(followed(declared().tag("other")));
  CHECK_FALSE(followed(declared().multiple_of(2)));
  CHECK_FALSE(followed(job("count", data.size(), out(data).split())));
  CHECK_FALSE(followed(job("count", data.size(), inout(data).split().no_mapping())));
  CHECK_FALSE(followed_at(255));
  CHECK(followed_at(511));
  CHECK_FALSE(followed_at(512));

  context device = open();
  std::vector<int, pinned_allocator<int>> pinned(data.size(), pinned_allocator<int>(device));
  CHECK(device.plan_for(with_counting(job("count", pinned.size(), inout(pinned).split()))).text() !=
        marked_plan);
}

TEST_CASE_METHOD(cache_case, "a decision holds only for its number of threads") {
  store_marked_decision();
  context_options more = options();
  more.threads = 2;
  context device(host_device{}, more);
  if (device.device().threads < 2) SKIP("this process may use only one core");
  CHECK(device.plan_for(work()).text() != marked_plan);
}

TEST_CASE_METHOD(cache_case,
                 "a decision of another build, objective, backend, GPU or driver is a miss") {
  const std::string entry = store_marked_decision();
  const std::string original = file_text(entry);
  CHECK_FALSE(contains(original, "\"build\": \"\""));
  for (const char* key : {"build", "objective", "backend", "gpu", "driver"}) {
    CAPTURE(key);
    set_file_text(entry, original);
    REQUIRE(follows_marked_plan(work()));
    set_field(entry, key, "\"other\"");
    CHECK_FALSE(follows_marked_plan(work()));
  }
}

TEST_CASE_METHOD(cache_case, "a stored plan that is no longer valid is not followed") {
  const std::string entry = store_marked_decision();
  host_device lesser;
  lesser.capabilities.managed = false;
  std::string invalid;
  SECTION("the device lacks a capability") {
    invalid = "managed";
  }
  SECTION("the policy is unknown") {
    invalid = "retired";
  }
  SECTION("a setting is unknown") {
    invalid = "pinned:colour=red";
  }
  set_field(entry, "plan", "\"" + invalid + "\"");

  context device = open(lesser);
  CHECK(device.plan_for(work()).text() != invalid);
  device.run(work());
  CHECK(ran_exactly(1));
  CHECK_FALSE(recalls(device, work()));
}

TEST_CASE_METHOD(cache_case, "lasting drift makes a decision stale, and tune_once tunes again") {
  const std::string entry = store_marked_decision();
  set_field(entry, "seconds", "1e-6");
  delay = std::chrono::milliseconds(1);
  context device = open();
  for (int i = 0; i < 5; ++i) device.run(work());
  CHECK(recalls(device, work()));
  for (int i = 0; i < 10; ++i) device.run(work());
  CHECK(contains(file_text(entry), "\"stale\": true"));
  CHECK(ran_exactly(15));
  CHECK(follows_marked_plan(work()));

  delay = {};
  CHECK_FALSE(recalls(work()));
  CHECK(recalls(work()));
}

TEST_CASE_METHOD(cache_case, "a race among named plans is not stored") {
  tune_options few;
  few.plans = {plan("pinned")};
  open().tune(work(), few);
  CHECK(entries().empty());
}

TEST_CASE_METHOD(cache_case, "drift marks only the stored decision that has drifted") {
  const std::string entry = store_marked_decision();
  context device = open();
  const auto drift_from = [&](double seconds) {
    delay = std::chrono::microseconds(1000 + static_cast<int>(2e6 * seconds));
    for (int i = 0; i < 15; ++i) device.run(work());
    delay = {};
  };

  SECTION("not one that a race among named plans has overruled") {
    tune_options few;
    few.plans = {plan("pinned")};
    const std::string before = file_text(entry);
    drift_from(device.tune(work(), few).best().median_seconds);
    CHECK(file_text(entry) == before);
  }
  SECTION("not one that another process has stored since") {
    const double seconds = device.tune_once(work()).best().median_seconds;
    open().tune(work());
    const std::string before = file_text(entry);
    drift_from(seconds);
    CHECK(file_text(entry) == before);
  }
  SECTION("not one that was removed") {
    const double seconds = device.tune_once(work()).best().median_seconds;
    std::filesystem::remove(entry);
    drift_from(seconds);
    CHECK(entries().empty());
  }
  CHECK_FALSE(recalls(device, work()));
}

TEST_CASE_METHOD(cache_case, "a damaged entry is a silent miss, and tuning mends it") {
  const std::string entry = store_marked_decision();
  const std::string original = file_text(entry);
  for (const std::string& damaged :
       {std::string(), original.substr(0, original.size() / 2), std::string(99, '\0'),
        std::string(100'000, '['), std::string(R"({"format": 1, "decisions": [{}]})")}) {
    set_file_text(entry, damaged);
    CHECK(warnings_of([&] { CHECK_FALSE(follows_marked_plan(work())); }).empty());
  }
  CHECK_FALSE(recalls(work()));
  CHECK(recalls(work()));
}

TEST_CASE_METHOD(cache_case, "an entry of a newer format is neither followed nor replaced") {
  const std::string entry = store_marked_decision();
  set_field(entry, "format", "2");
  const std::string newer = file_text(entry);
  CHECK_FALSE(recalls(work()));
  CHECK(file_text(entry) == newer);
}

TEST_CASE_METHOD(cache_case, "a folder that cannot be written gives one warning") {
  set_file_text(folder / "file", "");
  cache = folder / "file/cache";
  const std::string warnings = warnings_of([&] {
    context device = open();
    device.tune(work());
    CHECK(recalls(device, work()));
    open().tune(work("other"));
  });
  CHECK(std::count(warnings.begin(), warnings.end(), '\n') == 1);
  CHECK(contains(warnings, "XFERKIT_CACHE_DIR"));
}

TEST_CASE_METHOD(cache_case, "the folder comes from the environment, and is made if missing") {
  context_options unset = options();
  unset.cache_dir.reset();
  const variable_override home("HOME", folder.path());
  const variable_override base("XDG_CACHE_HOME", std::nullopt);
  const variable_override own("XFERKIT_CACHE_DIR", std::nullopt);
  const auto stores_in = [&](const std::string& expected) {
    context(host_device{}, unset).tune(work());
    cache = folder / expected;
    return entries().size() == 1;
  };
  CHECK(stores_in(".cache/xferkit"));
  const variable_override chosen_base("XDG_CACHE_HOME", folder / "base");
  CHECK(stores_in("base/xferkit"));
  const variable_override chosen_own("XFERKIT_CACHE_DIR", folder / "very/own");
  CHECK(stores_in("very/own"));
}

TEST_CASE_METHOD(cache_case, "a name is never a path, and need not be UTF-8") {
  const any_job odd = work("../../\xff\"\n");
  CHECK_FALSE(recalls(odd));
  CHECK(recalls(odd));
  CHECK(entries().size() == 1);
}
