#include <limits>
#include <sstream>

#include "report/sample.hpp"
#include "support/errors.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {
namespace {

std::string written(const results& value) {
  std::ostringstream text;
  write_results(text, value);
  return text.str();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(contains(text, from));
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

void require_sample(const std::string& text) {
  CHECK(written(read_results(text, "variant.json")) == written(sample_results()));
}

void require_refused(const std::string& text, const std::string& cause) {
  require_error(errc::bad_file, {"'bad.json'", cause},
                [&] { return read_results(text, "bad.json"); });
}

TEST_CASE("The stored sample of format 1 is what is written and read") {
  CHECK(written(sample_results()) == stored_sample());
  require_sample(stored_sample());
}

TEST_CASE("Numbers come back exactly") {
  results value = sample_results();
  value.reports[0].items = std::numeric_limits<std::size_t>::max();
  value.reports[0].candidates[0].samples_seconds = {1.0 / 3, 0.1 + 0.2, 5e-324, 1e300};
  value.reports[0].candidates[1].scaled_from_items = 77;
  value.reports[0].untuned_seconds = 0.25;
  value.reports[0].two_way_seconds = 0.125;
  const report back = read_results(written(value), "exact").reports.at(0);
  CHECK(back.candidates[1].scaled_from_items == 77);
  CHECK(back.untuned_seconds == 0.25);
  CHECK(back.two_way_seconds == 0.125);
  CHECK(back.items == value.reports[0].items);
  CHECK(back.candidates[0].samples_seconds == value.reports[0].candidates[0].samples_seconds);
  CHECK_FALSE(back.candidates[1].joules.has_value());
}

TEST_CASE("Whatever is written can be read") {
  CHECK(read_results(written({}), "empty").reports.empty());

  report odd;
  odd.job = std::string("q\"\\\n\0<", 6) + "\xff";
  odd.kernel_seconds = std::numeric_limits<double>::quiet_NaN();
  odd.floor_seconds = std::numeric_limits<double>::infinity();
  odd.first_call_seconds = -1e-6;
  odd.candidates.emplace_back();
  const report back = read_results(written({{{"k\xfe", "v"}}, {odd}}), "odd").reports.at(0);
  CHECK(back.job == std::string("q\"\\\n\0<", 6) + "\uFFFD");
  CHECK(back.kernel_seconds == 0);
  CHECK(back.floor_seconds == 0);
  CHECK(back.first_call_seconds == 0);
  CHECK(back.candidates.size() == 1);
}

TEST_CASE("A file that another program saved reads the same") {
  const std::string text = stored_sample();
  require_sample("\xef\xbb\xbf" + text);
  require_sample(replaced(text, "\n", "\r\n"));
  require_sample(replaced(text, "\n", ""));
  require_sample(replaced(text, "{\n", R"({"later": null,)"));
  require_sample(replaced(text, R"("status")", R"("later": {"status": [1, {}]}, "status")"));
  require_sample(replaced(text, "5000000000", "5e9"));
  require_sample(replaced(text, R"("16")", "16"));
  require_sample(replaced(text, "ö", R"(\u00f6)"));
}

TEST_CASE("Keys and candidates may come in any order and most keys may be missing") {
  const results value = read_results(R"({"reports": [{
      "candidates": [{"status": "ok", "samples_seconds": [3, 1, 2], "plan": "pageable"},
                     {"status": "ok", "plan": "pinned", "joules": null}],
      "best": "pinned", "bottleneck": "something new", "job": "j"}],
    "environment": {"backend": "host"}, "format": 1.0})",
                                     "short");
  const report& only = value.reports.at(0);
  CHECK(only.best().plan == plan("pinned"));
  CHECK(only.candidates.at(1).median_seconds == 2);
  CHECK(only.bottleneck == bottleneck::unknown);
  CHECK(only.backend == "host");
}

TEST_CASE("The locale changes neither writing nor reading") {
  const std::locale before = std::locale::global(comma_locale());
  const std::string text = written(read_results(stored_sample(), "sample"));
  std::locale::global(before);
  CHECK(text == stored_sample());
}

TEST_CASE("A file cut anywhere is refused") {
  const std::string text = stored_sample();
  for (std::size_t size = 1; size < text.rfind('}'); size += 7) {
    CAPTURE(size);
    require_refused(text.substr(0, size), "truncated");
  }
}

TEST_CASE("Text that is not JSON is refused with the cause") {
  require_refused("", "empty");
  require_refused("\xef\xbb\xbf \n", "empty");
  require_refused("job,seconds\nmap,1\n", "not valid JSON");
  require_refused("{\n\"format\": 1,\n}", "line 3");
  require_refused(stored_sample() + stored_sample(), "not valid JSON");
  require_refused(stored_sample() + std::string(1, '\0') + "more", "zero bytes");
  require_refused(std::string("\xff\xfe{\0}\0", 6), "UTF-16");
  require_refused(replaced(stored_sample(), "ö", "\xf6"), "UTF-8");
  require_refused(R"({"format": 1, "format": 1})", "'format' appears twice");
  require_refused(R"({"format": 1e999})", "overflow");
}

TEST_CASE("A file beyond the limits is refused") {
  require_refused(std::string(1'000'000, '['), "deeper than the limit of 64");
  require_refused(std::string(detail::json_most_bytes + 1, ' '), "limit of 64 MiB");

  std::string many(2 * detail::json_most_values + 1, '0');
  for (std::size_t i = 0; i < many.size(); i += 2) many[i] = ',';
  many.front() = '[';
  many.back() = ']';
  require_refused(many, "more values than the limit");
}

TEST_CASE("Wrong content is refused with its place") {
  const auto with = [](const std::string& from, const std::string& to) {
    return replaced(stored_sample(), from, to);
  };
  require_refused("[]", "should be an object, but is a list");
  require_refused("{}", "not an xferkit result file");
  require_refused(R"({"format": 2, "reports": 7})", "format 2, from a newer xferkit");
  require_refused(R"({"format": 0})", "format should be 1 or more");
  require_refused(R"({"format": 1})", "has no 'reports'");
  require_refused(with(R"("job")", R"("name")"), "reports[0] has no 'job'");
  require_refused(with("0.405", R"("0,405")"), "reports[0].tuning_seconds should be a number");
  require_refused(with("0.0019", "-1"), "reports[0].candidates[0].samples_seconds[2]");
  require_refused(with("5000000000", "1.5"), "items should be a whole number");
  require_refused(with("5000000000", "1e20"), "items should be a whole number");
  require_refused(with(R"("wrong")", R"("fine")"), "candidates[4].status should be one of ok,");
  require_refused(with("chunk=1MiB", "chunk"), "candidates[1].plan holds bad plan text");
}

TEST_CASE("A stream that fails is an error") {
  std::ostringstream broken;
  broken.setstate(std::ios::badbit);
  require_error(errc::bad_file, {"stream"}, [&] { write_results(broken, sample_results()); });
}

}  // namespace
}  // namespace xferkit::test
