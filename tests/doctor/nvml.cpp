#include "platform/nvml.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>

#include "platform/fingerprint.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

using detail::limit_change;
using detail::nvml;

class scoped_variable {
 public:
  scoped_variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    ::setenv(name, value, 1);
  }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { old_ ? ::setenv(name_, old_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST_CASE("A named NVML that cannot be loaded has no fallback") {
  const scoped_variable named("XFERKIT_NVML_LIBRARY", "/no/such/nvml.so");
  const nvml library;
  CHECK_FALSE(library.available());
  CHECK(contains(library.problem(), "/no/such/nvml.so"));
  CHECK_FALSE(library.driver_version());
  CHECK_FALSE(library.find("aaaa", "0000:3b:00.0"));

  CHECK_FALSE(nvml("").available());
  CHECK(contains(nvml("libm.so.6").problem(), "not NVML"));
}

TEST_CASE("A card is found by UUID, MIG instance or PCI id, and by nothing else") {
  const nvml library(XFERKIT_SCRIPTED_NVML);
  CHECK(library.find("bbbb").value().uuid() == "GPU-bbbb");
  CHECK(library.find("GPU-aaaa", "0000:5e:00.0").value().uuid() == "GPU-aaaa");
  CHECK(library.find("cccc").value().uuid() == "GPU-bbbb");
  CHECK(library.find("dddd", "0000:5e:00.0").value().uuid() == "GPU-bbbb");
  CHECK_FALSE(library.find("dddd", "0000:00:00.0"));
  CHECK_FALSE(library.find("0"));
  CHECK_FALSE(library.find(""));
}

TEST_CASE("What NVML lacks or refuses is unavailable") {
  const auto card = nvml(XFERKIT_SCRIPTED_NVML).find("bbbb");
  REQUIRE(card);
  CHECK_FALSE(card->energy_millijoules());
  CHECK(card->reasons().value().thermal());
  CHECK_FALSE(card->reasons().value().power_cap());

  const detail::fingerprint described = detail::describe_card(card, {4, 8});
  CHECK(described.at("ecc") == "on");
  CHECK(described.at("power_limit") == "250 W");
  CHECK(described.at("pcie_generation") == "4");
  CHECK(described.at("pcie_width") == "8");
  CHECK(described.at("mig") == "unavailable");
  CHECK(described.at("vbios") == "unavailable");
}

TEST_CASE("XFERKIT_READ_ONLY keeps a power limit from reaching NVML") {
  const nvml library(XFERKIT_SCRIPTED_NVML);
  // Only the scripted library has this symbol, so no real card is ever written to.
  const auto* writes = static_cast<const int*>(library.symbol("xferkit_scripted_writes"));
  REQUIRE(writes != nullptr);
  const int before = *writes;

  for (const char* value : {"1", "yes", "false", "00", " "}) {
    const scoped_variable guard("XFERKIT_READ_ONLY", value);
    CHECK(library.find("aaaa").value().set_power_limit(200'000) == limit_change::read_only);
  }
  CHECK(*writes == before);

  for (const char* value : {"", "0"}) {
    const scoped_variable guard("XFERKIT_READ_ONLY", value);
    CHECK(library.find("aaaa").value().set_power_limit(200'000) == limit_change::done);
    CHECK(library.find("bbbb").value().set_power_limit(200'000) == limit_change::no_permission);
  }
  CHECK(*writes == before + 4);
}

}  // namespace
}  // namespace xferkit::test
