// Files that a release wrote open whole: written again, they still hold every value that they held.

#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <sstream>
#include <string>

#include "plan/decisions/decision_cache.hpp"
#include "released/releases.hpp"
#include "support/process.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

using nlohmann::json;

void check_nothing_lost(const std::string& path, const std::string& written_again) {
  CAPTURE(path);
  for (const json& change : json::diff(json::parse(file_text(path)), json::parse(written_again))) {
    CAPTURE(change.dump());
    CHECK((change.at("op") == "add" || change.at("path") == "/format"));
  }
}

TEST_CASE("Every release's result file opens whole") {
  for (const auto& release : releases()) {
    const std::string path = release / "files/results.json";
    std::ostringstream text;
    write_results(text, read_results(path));
    check_nothing_lost(path, text.str());
    CHECK_FALSE(json::parse(text.str()).at("reports").empty());
  }
}

TEST_CASE("Every release's decision file opens whole, and its plans are followed") {
  for (const auto& release : releases()) {
    const std::string path = release / "files/decisions.json";
    check_nothing_lost(
        path, detail::decisions_text(detail::read_decisions(detail::json_value::read(path))));

    // The plan is edited, as users may, to one that no default could be mistaken for.
    const plan edited("zero_copy:chunk=12KiB");
    json frozen = json::parse(file_text(path));
    for (json& decision : frozen.at("decisions")) decision["plan"] = edited.text();
    const temporary_folder folder;
    context_options options;
    options.frozen_decisions = folder / "frozen.json";
    set_file_text(options.frozen_decisions, frozen.dump());
    CHECK(context(host_device{}, options).plan_for(tripling().work()) == edited);
  }
}

TEST_CASE("Every release's cache folder opens whole") {
  std::size_t calibrations = 0;
  std::size_t findings = 0;
  for (const auto& release : releases()) {
    const detail::decision_cache cache(release / "files/cache");
    std::size_t decisions = 0;
    for (const auto& entry : std::filesystem::directory_iterator(cache.folder())) {
      const std::string path = entry.path();
      const auto file = detail::json_value::read(path);
      if (file.find("rates")) {
        check_nothing_lost(path, detail::calibration_text(detail::read_calibration(file)));
        ++calibrations;
      } else if (file.find("wrong_plans")) {
        detail::decision_key key{file.at("job").text(), file.at("tag").text(),
                                 file.at("declarations").text()};
        key.backend = file.at("backend").text();
        key.build = file.at("build").text();
        check_nothing_lost(path, detail::findings_text(key, cache.load_findings(key)));
        ++findings;
      } else {
        // Looked up by its key, as a run would.
        const auto found = cache.load(detail::read_decisions(file).at(0).key);
        REQUIRE(found);
        check_nothing_lost(path, detail::decisions_text({*found}));
        ++decisions;
      }
    }
    CHECK(decisions > 0);
    CHECK(cache.list().decisions.size() == decisions);
  }
  CHECK(calibrations > 0);
  CHECK(findings > 0);
}

TEST_CASE("The JSON that xferkit run wrote is reported whole") {
  using Catch::Matchers::ContainsSubstring;
  std::size_t findings = 0;
  for (const auto& release : releases()) {
    const std::string path = release / "files/run.json";
    if (!std::filesystem::exists(path)) continue;
    const child_outcome shown = run_command({"report", path});
    REQUIRE(shown.status == 0);
    const json stored = json::parse(file_text(path));
    for (const json& group : stored.at("copies")) {
      CHECK_THAT(shown.output, ContainsSubstring(group.at("count").dump()));
    }
    for (const json& finding : stored.at("findings")) {
      ++findings;
      for (const json& frame : finding.at("stack")) {
        CHECK_THAT(shown.output, ContainsSubstring(frame.get<std::string>()));
      }
    }
  }
  CHECK(findings > 0);
}

}  // namespace
}  // namespace xferkit::test
