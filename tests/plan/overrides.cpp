#include <algorithm>
#include <locale>

#include "common.hpp"
#include "plan/decisions/decision_file.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;

struct frozen_case : cache_case {
  [[nodiscard]] context open_frozen(const host_device& device = {}) const {
    context_options chosen = options();
    chosen.frozen_decisions = file;
    return context(device, chosen);
  }

  [[nodiscard]] std::string plan_under(const std::string& text) {
    set_file_text(file, text);
    return open_frozen().plan_for(work()).text();
  }

  std::string file = folder / "frozen.json";
};

struct decimal_comma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_CASE_METHOD(frozen_case, "exported decisions are followed in any build, and never change") {
  store_marked_decision();
  context exporter = open();
  exporter.run(work());
  exporter.export_decisions(file);
  set_field(file, "build", "\"another\"");
  set_field(file, "seconds", "1e-9");
  const std::string exported = file_text(file);

  cache = folder / "another cache";
  const variable_override frozen("XFERKIT_DECISIONS", file);
  context device = open();
  CHECK(recalls(device, work()));
  delay = std::chrono::milliseconds(1);
  for (int i = 0; i < 15; ++i) device.run(work());
  delay = {};
  device.tune(work());
  CHECK(device.plan_for(work()).text() == marked_plan);
  CHECK(ran_exactly(16));
  CHECK(file_text(file) == exported);
  CHECK(entries().empty());
}

TEST_CASE_METHOD(frozen_case,
                 "a job that the frozen file lacks warns once, and ignores the cache") {
  store_marked_decision();
  const std::string warnings = warnings_of([&] {
    for (int i = 0; i < 2; ++i)
      CHECK(plan_under(R"({"format": 1, "decisions": []})") != marked_plan);
  });
  CHECK(std::count(warnings.begin(), warnings.end(), '\n') == 1);
  CHECK(contains(warnings, "'count'"));
}

TEST_CASE_METHOD(frozen_case, "a frozen plan that cannot run is an error, not a fallback") {
  set_file_text(file, stored_decisions());
  set_field(file, "plan", "\"managed\"");
  host_device lesser;
  lesser.capabilities.managed = false;
  require_error(errc::unsupported, {"managed"}, [&] { open_frozen(lesser).run(work()); });
  CHECK(ran_exactly(0));
}

TEST_CASE_METHOD(frozen_case, "XFERKIT_PLAN forces a plan over stored and frozen ones") {
  store_marked_decision();
  set_file_text(file, stored_decisions());
  const variable_override forced("XFERKIT_PLAN", "managed; a@b@pinned:via=registered");
  CHECK(open_frozen().plan_for(work()).text() == "managed");
  context device = open();
  CHECK(device.plan_for(work("a@b")).text() == "pinned:via=registered");
  CHECK(device.tune_once(work()).best().plan.text() == "managed");
  device.tune(work());
  CHECK(device.plan_for(work()).text() == "managed");
  device.run(work());
  CHECK(ran_exactly(1));
}

TEST_CASE_METHOD(frozen_case, "a bad XFERKIT_PLAN is an error that names the cause") {
  const variable_override malformed("XFERKIT_PLAN", "pinned:=");
  require_error(errc::invalid_argument, {"XFERKIT_PLAN"}, [&] { open().run(work()); });
  const variable_override unknown("XFERKIT_PLAN", "pined");
  require_error(errc::invalid_argument, {"pined"}, [&] { open().run(work()); });
  require_error(errc::invalid_argument, {"pined"}, [&] { open().tune(work()); });
  CHECK(ran_exactly(0));
}

TEST_CASE_METHOD(frozen_case, "the stored samples read, and write back the same under any locale") {
  CHECK(plan_under(stored_decisions()) == marked_plan);
  const std::locale before = std::locale::global({std::locale::classic(), new decimal_comma});
  const auto decisions = detail::read_decisions(detail::json_value::parse(stored_decisions(), "d"));
  const auto rates = detail::read_calibration(detail::json_value::parse(stored_calibration(), "c"));
  CHECK(detail::decisions_text(decisions) == stored_decisions());
  CHECK(detail::calibration_text(rates) == stored_calibration());
  std::locale::global(before);
  CHECK(decisions.at(0).seconds == 0.00125);
  CHECK(rates.rates.up == 25e9);
}

TEST_CASE_METHOD(frozen_case,
                 "a BOM, CRLF, the order of keys and unknown keys make no difference") {
  std::string windows = "\xef\xbb\xbf";
  for (const char c : stored_decisions()) windows += c == '\n' ? "\r\n" : std::string(1, c);
  CHECK(plan_under(windows) == marked_plan);

  const std::string sample = stored_decisions();
  const std::size_t begin = sample.find("\"decisions\"");
  std::string list = sample.substr(begin, sample.rfind('}') - begin);
  list.insert(list.find('{') + 1, R"("remark": [1, {}],)");
  CHECK(plan_under("{" + list + R"(, "owner": null, "format": 1.0})") == marked_plan);
}

TEST_CASE_METHOD(frozen_case, "a bad frozen file is refused with its name and the cause") {
  const auto refused = [&](std::string_view cause) {
    require_error(errc::bad_file, {"frozen.json", cause}, [&] { open_frozen().run(work()); });
  };
  refused("No such file");
  set_file_text(file, stored_decisions().substr(0, 100));
  refused("truncated");
  set_file_text(file, std::string(100'000, '['));
  refused("64");
  set_file_text(file, std::string((std::size_t{64} << 20) + 1, ' '));
  refused("64 MiB");
  set_file_text(file, stored_decisions());
  set_field(file, "plan", "\"pinned:=\"");
  refused("decisions[0].plan");
  set_field(file, "format", "2");
  refused("reads only format 1");
}
