#include <filesystem>

#include "common.hpp"
#include "plan/decisions/decision_cache.hpp"
#include "support/spawn.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;

struct command_case : cache_case {
  [[nodiscard]] child_outcome cache_command(std::vector<std::string> words) const {
    const variable_override chosen("XFERKIT_CACHE_DIR", cache);
    words.insert(words.begin(), "cache");
    return spawn_xferkit(std::move(words));
  }

  /// The plan's name stands for the build too, so that every decision is an entry of its own.
  void store(const std::string& name, const std::string& gpu, std::uint64_t tuned_at,
             bool stale = false) const {
    detail::decision made;
    made.key.job = "count";
    made.key.gpu = gpu;
    made.key.build = name;
    made.plan = plan(name);
    made.tuned_at = tuned_at;
    made.stale = stale;
    detail::decision_cache(cache).store(made);
  }
};

std::vector<std::string> plans_in(const std::string& text) {
  std::vector<std::string> plans;
  for (const auto& made : detail::read_decisions(detail::json_value::parse(text, "decisions"))) {
    plans.push_back(made.plan.text());
  }
  return plans;
}

}  // namespace

TEST_CASE_METHOD(command_case, "cache list shows decisions, and warns of damaged entries") {
  CHECK(contains(cache_command({"list"}).output, "0 decisions"));
  store("pinned", "Card\x1b[2J", 86'400, true);
  set_file_text(cache + "/decision-0123456789abcdef.json", "{");
  const child_outcome listed = cache_command({"list"});
  CHECK(listed.status == 0);
  for (const char* part : {"count", "pinned", "Card\\x1b", "1970-01-02", "stale", "1 decision "}) {
    CHECK(contains(listed.output, part));
  }
  CHECK(contains(listed.errors, "decision-0123456789abcdef.json"));
  CHECK(plans_in(cache_command({"list", "--json", "-"}).output).size() == 1);
}

TEST_CASE_METHOD(command_case, "cache clear spares other files and newer formats") {
  store("pinned", "A", 1);
  set_file_text(cache + "/decision-0123456789abcdef.json", R"({"format": 2})");
  set_file_text(cache + "/notes.json", "mine");
  CHECK(contains(cache_command({"clear"}).output, "Removed 1 decision "));
  CHECK(entries().size() == 1);
  CHECK(file_text(cache + "/notes.json") == "mine");
}

TEST_CASE_METHOD(command_case, "cache export keeps the newest fresh decision per job and machine") {
  store("oldest", "A", 1);
  store("newest_fresh", "A", 2);
  store("stale", "A", 3, true);
  store("elsewhere", "B", 1);
  REQUIRE(cache_command({"export", folder / "frozen.json"}).status == 0);
  CHECK(plans_in(file_text(folder / "frozen.json")) ==
        std::vector<std::string>{"newest_fresh", "elsewhere"});
}

TEST_CASE_METHOD(command_case, "what cache export writes can be frozen") {
  store_marked_decision();
  const std::string file = folder / "frozen.json";
  REQUIRE(cache_command({"export", file}).status == 0);
  std::filesystem::remove_all(cache);
  const variable_override frozen("XFERKIT_DECISIONS", file);
  CHECK(follows_marked_plan(work()));
}

TEST_CASE_METHOD(command_case, "cache refuses bad usage, and never exports nothing over a file") {
  set_file_text(folder / "frozen.json", "kept");
  CHECK(cache_command({}).status == 2);
  CHECK(cache_command({"export"}).status == 2);
  CHECK(cache_command({"clear", "count"}).status == 2);
  CHECK(cache_command({"export", folder / "frozen.json"}).status == 2);
  CHECK(file_text(folder / "frozen.json") == "kept");
}
