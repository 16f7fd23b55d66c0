#include <catch2/catch_test_macros.hpp>

#include <cstdlib>
#include <optional>

#include "made_up.hpp"
#include "support/spawn.hpp"
#include "util/json_file.hpp"

namespace {

using namespace xferkit;
using namespace xferkit::test;
using detail::json_value;

// Replaces the page with what the browser made of it, as JSON that needs no escaping in HTML.
constexpr const char* page_probe = R"(<script>onload = () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const box = selector => document.querySelector(selector).getBoundingClientRect();
  const bar = box('.bar'), track = box('.track'), lane = box('.lane.download');
  const seen = {
    title: document.title,
    names: all('.job h2').map(heading => heading.textContent),
    foreign: all('script, img, link, iframe, object').length - 1,
    fetched: performance.getEntriesByType('resource').length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    bar: Math.round(100 * bar.width / track.width),
    floor: Math.round(100 * (box('.floor').left - bar.left) / bar.width),
    download: Math.round(100 * box('.lane.download i').width / lane.width),
    crossovers: all('.crossover').filter(band => band.getBoundingClientRect().width > 9).length};
  document.body.textContent = 'SEEN' + JSON.stringify(seen).replace(
      /[<>&]/g, c => '\\u00' + c.charCodeAt(0).toString(16)) + 'SEEN';
}</script>)";

std::optional<std::string> find_browser() {
  if (const char* chosen = std::getenv("XFERKIT_BROWSER")) return chosen;
  for (const char* name :
       {"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"}) {
    if (spawn({name, "--version"}).status == 0) return name;
  }
  return std::nullopt;
}

json_value seen_by(const std::string& browser, const std::string& page, const std::string& window) {
  const temporary_folder folder;
  set_file_text(folder / "page.html", page + page_probe);
  // Chromium's sandbox cannot start as root or in most containers. No host name resolves.
  const child_outcome outcome =
      spawn({browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--user-data-dir=" + folder / "profile", "--window-size=" + window, "--dump-dom",
             "file://" + folder / "page.html"});
  CAPTURE(outcome.errors);
  REQUIRE(outcome.status == 0);
  const std::size_t mark = outcome.output.find("SEEN{");
  REQUIRE(mark != std::string::npos);
  const std::size_t begin = mark + 4;
  return json_value::parse(outcome.output.substr(begin, outcome.output.rfind("SEEN") - begin),
                           "DOM");
}

}  // namespace

TEST_CASE("in Chromium the page draws to scale, fetches nothing and shows names as text") {
  const auto browser = find_browser();
  if (!browser) SKIP("no Chromium was found: install it, or name it in XFERKIT_BROWSER");

  const temporary_folder folder;
  write_results(folder / "results.json", hostile_results());
  std::string page = spawn_xferkit({"report", folder / "results.json", "--html", "-"}).output;
  // Without its security policy the probe can run, and escaping alone has to hold.
  const std::size_t policy = page.find("<meta http-equiv='Content-Security-Policy'");
  REQUIRE(policy != std::string::npos);
  page.erase(policy, page.find('\n', policy) - policy);

  for (const char* window : {"1280,900", "500,900"}) {
    CAPTURE(window);
    const json_value seen = seen_by(*browser, page, window);
    CHECK(seen.at("title").text() == "xferkit report");
    CHECK(seen.at("names").elements().size() == 2);
    CHECK(seen.at("names").elements().at(0).text() == hostile_name);
    CHECK(seen.at("foreign").count() == 0);
    CHECK(seen.at("fetched").count() == 0);
    CHECK_FALSE(seen.at("overflows").flag());
    CHECK(seen.at("bar").count() == 25);
    CHECK(seen.at("floor").count() == 50);
    CHECK(seen.at("download").count() == 50);
    CHECK(seen.at("crossovers").count() == 1);
  }
}
