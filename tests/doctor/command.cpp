#include <cstdlib>

#include "doctor/facts.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/spawn.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {
namespace {

constexpr const char* sample_program = XFERKIT_SAMPLES "/program";

detail::json_value json_of(const child_outcome& outcome) {
  return detail::json_value::parse(outcome.output, "the output");
}

TEST_CASE("doctor PROGRAM --arch needs no GPU, and fails only if the program cannot run") {
  const auto check = [](const char* path, const char* arch, const char* code, int status,
                        const char* flag) {
    const child_outcome outcome = run_command({"doctor", path, "--arch", arch, "--json", "-"});
    CHECK(outcome.status == status);
    CHECK(json_of(outcome).at("program").at("code").text() == code);
    CHECK(json_of(outcome).at("program").at("flag").text() == flag);
    CHECK(contains(outcome.errors, flag));
  };
  check(sample_program, "sm_86", "native", 0, "");
  check(sample_program, "sm_90", "jit", 0, "-gencode arch=compute_90,code=sm_90");
  check(sample_program, "sm_75", "incompatible", 1, "-gencode arch=compute_75,code=sm_75");
  check("/bin/sh", "sm_90", "none", 0, "");
}

TEST_CASE("doctor refuses what it cannot check") {
  const auto check = [](std::vector<std::string> arguments, int status, const char* cause) {
    const child_outcome outcome = run_command(std::move(arguments));
    CAPTURE(outcome.errors);
    CHECK(outcome.status == status);
    CHECK(contains(outcome.errors, cause));
  };
  check({"doctor", "--arch", "sm_90"}, 2, "needs a program");
  check({"doctor", sample_program, "--arch", "hopper"}, 2, "'hopper'");
  check({"doctor", sample_program, "--arch", "90", "--device", "0"}, 2, "only one");
  check({"doctor", "--device", "4294967296"}, 2, "not a GPU's number");
  check({"doctor", "/no/such/program"}, 2, "/no/such/program");
  check({"doctor", sample_program}, 77, "--arch");
}

TEST_CASE("Without a GPU, doctor says what is missing") {
  const child_outcome outcome = run_command({"doctor", "--json", "-"});
  CHECK(outcome.status == 77);
  CHECK(json_of(outcome).at("findings").elements().size() == 1);
  CHECK(json_of(outcome).at("environment").at("gpu").text() == "none");
  CHECK(contains(outcome.errors, "remedy"));
}

TEST_CASE("doctor measures a GPU", "[gpu]") {
  const std::string name = shared_gpu().device().name;
  const child_outcome outcome = run_command({"doctor", "--json", "-"}, gpus::visible);
  CAPTURE(outcome.errors);
  REQUIRE(outcome.status == 0);
  const doctor::machine_facts facts = doctor::facts_from_json_text(outcome.output);
  CHECK(facts.environment.at("gpu") == name);
  CHECK(facts.upload_rate.value_or(0) > 0);
  CHECK(facts.limit_watts.has_value() != facts.nvml_problem.has_value());
}

TEST_CASE("doctor finds that a program which runs on this GPU can", "[gpu]") {
  shared_gpu();
  const char* itself = std::getenv("XFERKIT_COMMAND");
  REQUIRE(itself != nullptr);
  const child_outcome outcome = run_command({"doctor", itself, "--json", "-"}, gpus::visible);
  REQUIRE(outcome.status == 0);
  CHECK(json_of(outcome).at("program").at("code").text() != "none");
}

}  // namespace
}  // namespace xferkit::test
