#include "compare/comparison.hpp"

#include <catch2/catch_test_macros.hpp>

#include "made_up.hpp"
#include "report/markup.hpp"
#include "support/errors.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;
using compare::verdict;
using verdicts = std::vector<verdict>;

struct file_pair {
  results before = made_up_results({made_up_report("map", 1e-3)});
  results after = before;
  compare::rules rules;

  [[nodiscard]] compare::comparison found() const {
    return compare::compare_results(before, after, rules);
  }
  [[nodiscard]] verdicts judged() const {
    verdicts all;
    for (const auto& job : found().jobs) all.push_back(job.verdict);
    return all;
  }
};

}  // namespace

TEST_CASE_METHOD(file_pair, "time decides, not the winner's name") {
  after.reports = {made_up_report("map", 1e-3, 1 << 20, "zero_copy")};
  CHECK(judged() == verdicts{verdict::same});
  CHECK(found().passed());
  after.reports = {made_up_report("map", 1.15e-3)};
  CHECK(judged() == verdicts{verdict::slower});
  CHECK_FALSE(found().passed());
  after.reports = {made_up_report("map", 0.8e-3)};
  CHECK(judged() == verdicts{verdict::faster});
  CHECK(found().passed());
}

TEST_CASE_METHOD(file_pair, "a job is another job if any part of its identity differs") {
  report& changed = after.reports[0];
  SECTION("name") {
    changed.job = "other";
  }
  SECTION("tag") {
    changed.tag = "other";
  }
  SECTION("size") {
    changed = made_up_report("map", 1e-3, 1 << 21);
  }
  SECTION("memory") {
    changed.memory = "pinned";
  }
  SECTION("caches") {
    changed.cold_cache = true;
  }
  SECTION("objective") {
    changed.objective = objective::energy;
  }
  CHECK(judged() == verdicts{verdict::gone, verdict::added});
  CHECK_FALSE(found().passed());
}

TEST_CASE_METHOD(file_pair, "order does not matter, an added job passes, and repeats are runs") {
  before.reports.push_back(made_up_report("map", 9e-3, 1 << 24));
  after.reports = {made_up_report("new", 1), before.reports[1], made_up_report("map", 2e-3),
                   before.reports[0], before.reports[0]};
  CHECK(judged() == verdicts{verdict::same, verdict::same, verdict::added});
  CHECK(found().passed());
}

TEST_CASE_METHOD(file_pair, "a job that moves more bytes for the same items is still that job") {
  after.reports = {made_up_report("map", 1.5e-3)};
  after.reports[0].bytes_in *= 2;
  REQUIRE(judged() == verdicts{verdict::slower});
  CHECK(contains(found().jobs[0].reason, "it moves 2 MiB in"));
}

TEST_CASE_METHOD(file_pair, "a wrong result fails, even from a loser, and once mended it passes") {
  after.reports[0].candidates.push_back({plan("managed"), status::wrong, "element 3 differs"});
  CHECK(judged() == verdicts{verdict::wrong});
  CHECK_FALSE(found().passed());
  CHECK(contains(as_text(found()), "element 3 differs"));
  std::swap(before, after);
  CHECK(found().passed());
}

TEST_CASE_METHOD(file_pair, "a job that no plan can run is gone") {
  after.reports[0].candidates.clear();
  CHECK(judged() == verdicts{verdict::gone});
}

TEST_CASE_METHOD(file_pair, "unclear says what to do, and fails only if strict") {
  after.reports[0].candidates[0].samples_seconds = {0.5e-3, 1.1e-3, 2e-3};
  CHECK(judged() == verdicts{verdict::unclear});
  CHECK(contains(found().jobs[0].reason, "tune three times"));
  CHECK(found().passed());
  CHECK(contains(as_junit(found()), "failures=\"0\" errors=\"0\" skipped=\"1\""));
  rules.strict = true;
  CHECK_FALSE(found().passed());
}

TEST_CASE_METHOD(file_pair, "shares of the floor forgive a slower machine, but not slower code") {
  after.reports = {made_up_report("map", 2e-3)};
  after.environment["gpu"] = "Card B";
  CHECK(contains(as_text(found()), "--share-of-floor"));
  rules.share_of_floor = true;
  CHECK(judged() == verdicts{verdict::same});
  after.reports[0].floor_seconds /= 1.2;
  CHECK(judged() == verdicts{verdict::slower});
  after.reports[0].floor_seconds = 0;
  CHECK(judged() == verdicts{verdict::unclear});
}

TEST_CASE_METHOD(file_pair, "a floor at the two-way rate is compared with its like") {
  after.reports = before.reports;
  after.reports[0].two_way_seconds = after.reports[0].floor_seconds;
  after.reports[0].floor_seconds /= 1.3;
  rules.share_of_floor = true;
  CHECK(judged() == verdicts{verdict::same});
}

TEST_CASE_METHOD(file_pair, "the host device is never compared with a GPU") {
  after.reports[0].backend = "host";
  CHECK(judged() == verdicts{verdict::unclear});
  CHECK_FALSE(found().jobs[0].times);
  CHECK_FALSE(found().passed());
  CHECK(contains(as_junit(found()), "<error "));
  before = after;
  CHECK(found().passed());
  CHECK(contains(as_text(found()), "nothing about a GPU"));
}

TEST_CASE_METHOD(file_pair, "differing digests and environments are listed, and fail nothing") {
  after.reports[0].digest = "2222";
  after.environment["driver"] = "2";
  CHECK(found().digests.size() == 1);
  CHECK(found().environment.size() == 1);
  CHECK_FALSE(contains(as_text(found()), "controlled experiment"));
  after.environment["ecc"] = "on";
  for (const std::string& text : {as_text(found()), as_markdown(found()), as_json(found())}) {
    for (const char* part : {"2222", "driver", "ecc", "no controlled experiment"}) {
      CHECK(contains(text, part));
    }
  }
  CHECK(found().passed());
}

TEST_CASE("names stay text") {
  CHECK(render::xml_text("<a b=\"c\" d='e'>&\x01\xff\xef\xbf\xbf") ==
        "&lt;a b=&quot;c&quot; d=&#39;e&#39;&gt;&amp;\\x01\\xff\xef\xbf\xbd");
  CHECK(render::markdown_text("a|b\n# *c* _d_ zero_copy [e](f) <g> `h` @i x://y") ==
        R"(a\|b\\x0a\# \*c\* \_d\_ zero_copy \[e\](f) &lt;g&gt; \`h\` \@i x\://y)");

  results before = hostile_results();
  before.environment.clear();
  before.reports[0].digest = "1111";
  const results after = hostile_results();
  const auto found = compare::compare_results(before, after, {});
  for (const std::string& markup : {as_markdown(found), as_junit(found)}) {
    CHECK(contains(markup, "&lt;script&gt;"));
    CHECK_FALSE(contains(markup, "<script"));
  }
}

TEST_CASE_METHOD(file_pair, "a job that tune refused is wrong, and not also gone") {
  report refused;
  refused.job = "map";
  refused.backend = "cuda";
  refused.items = before.reports[0].items;
  refused.candidates = {{plan("pageable"), status::wrong, "element 0 is unwritten"}};
  after.reports = {refused};
  CHECK(judged() == verdicts{verdict::wrong});
}
