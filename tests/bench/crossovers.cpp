#include "bench/crossovers.hpp"

#include <catch2/catch_test_macros.hpp>

#include <sstream>

namespace {

using namespace xferkit::microbench;
using texts = std::vector<std::string>;

/// Adds a method's times at the sizes 1, 2, 3 and so on.
void add_curve(std::vector<timing>& timings, const char* group, const char* method,
               const std::vector<double>& seconds) {
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    timings.push_back({group, method, i + 1, seconds[i]});
  }
}

texts leads_in(const std::vector<timing>& timings) {
  texts found;
  for (const lead& each : find_leads(timings)) {
    found.push_back(each.group + " " + each.method + " " + std::to_string(each.first_size) + "-" +
                    std::to_string(each.last_size));
  }
  return found;
}

}  // namespace

TEST_CASE("the lead changes where another method is clearly faster") {
  std::vector<timing> timings;
  add_curve(timings, "up", "kernel", {1, 2, 6, 12, 10});
  add_curve(timings, "up", "engine", {3, 3, 5, 9, 20});
  CHECK(leads_in(timings) == texts{"up kernel 1-2", "up engine 3-4", "up kernel 5-5"});
}

TEST_CASE("ties make no crossover") {
  std::vector<timing> timings;
  SECTION("methods that trade places within the noise") {
    add_curve(timings, "up", "a", {1.02, 1.00, 1.03, 1.00});
    add_curve(timings, "up", "b", {1.00, 1.01, 1.00, 1.01});
    CHECK(leads_in(timings) == texts{"up b 1-4"});
  }
  SECTION("a narrow early win yields to a method that lasts") {
    add_curve(timings, "up", "a", {1.00, 1.00, 2.0});
    add_curve(timings, "up", "b", {1.04, 1.04, 1.0});
    CHECK(leads_in(timings) == texts{"up b 1-3"});
  }
  SECTION("times of zero") {
    add_curve(timings, "up", "a", {0, 1});
    add_curve(timings, "up", "b", {0, 0});
    CHECK(leads_in(timings) == texts{"up b 1-2"});
  }
}

TEST_CASE("of methods that tie the plainest is named") {
  std::vector<timing> timings;
  add_curve(timings, "down", "write_combined", {1.00, 1.00, 1.00, 1.0});
  add_curve(timings, "down", "pinned", {1.20, 1.03, 1.04, 1.2});
  add_curve(timings, "down", "pageable", {1.04, 2.00, 3.00, 4.0});
  CHECK(leads_in(timings) ==
        texts{"down pageable 1-1", "down pinned 2-3", "down write_combined 4-4"});

  std::ostringstream text;
  print_leads(text, find_leads(timings));
  CHECK(text.str().find("reads write-combined memory very slowly") != std::string::npos);
}

TEST_CASE("a method leads only at sizes at which it was timed") {
  std::vector<timing> timings;
  add_curve(timings, "up", "managed", {1, 1});
  add_curve(timings, "up", "pinned", {2, 2, 2});
  CHECK(leads_in(timings) == texts{"up managed 1-2", "up pinned 3-3"});
}

TEST_CASE("repetitions count by their median") {
  std::vector<timing> timings;
  for (const double seconds : {0.1, 5.0, 5.0}) add_curve(timings, "up", "lucky", {seconds});
  for (const double seconds : {2.0, 2.0, 90.0}) add_curve(timings, "up", "steady", {seconds});
  CHECK(leads_in(timings) == texts{"up steady 1-1"});
}

TEST_CASE("groups are compared apart, and one without a rival is left out") {
  std::vector<timing> timings;
  add_curve(timings, "up", "a", {1});
  add_curve(timings, "duplex", "a", {1});
  add_curve(timings, "down", "a", {9});
  add_curve(timings, "down", "b", {5});
  add_curve(timings, "up", "b", {2});
  CHECK(leads_in(timings) == texts{"up a 1-1", "down b 1-1"});
}

TEST_CASE("the summary has a line for each lead") {
  std::ostringstream text;
  print_leads(text, {});
  CHECK(text.str().empty());
  print_leads(text, {{"up", "mapped_kernel", 4, 65536}, {"up", "pinned", 1 << 20, 1 << 20}});
  const std::string printed = text.str();
  CHECK(printed.substr(printed.find("  up")) ==
        "  up       4 B to 64 KiB         mapped_kernel\n"
        "           1 MiB                 pinned\n");
}
