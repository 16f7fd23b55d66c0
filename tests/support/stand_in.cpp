#include "support/stand_in.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>
#include <filesystem>
#include <utility>

namespace xferkit::test {
namespace {

void assign_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name.c_str(), value->c_str(), 1);
  } else {
    ::unsetenv(name.c_str());
  }
}

}  // namespace

variable_override::variable_override(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)) {
  if (const char* former = std::getenv(name_.c_str())) former_ = former;
  assign_variable(name_, value);
}

variable_override::~variable_override() {
  assign_variable(name_, former_);
}

std::string built_file(const std::string& relative_path) {
  const std::filesystem::path folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  return (folder / "../.." / relative_path).lexically_normal();
}

nvml_stand_in::nvml_stand_in()
    : library_("XFERKIT_NVML_LIBRARY", built_file("lib/tests/nvml_stand_in.so")),
      state_file_(stand_in_state_variable, folder_ / "cards"),
      state_(stand_in_state::create(folder_ / "cards")) {
  REQUIRE(state_ != nullptr);
  const detail::nvml loaded;
  INFO(loaded.problem());
  const auto identify = reinterpret_cast<const char* (*)()>(loaded.symbol(stand_in_symbol));
  REQUIRE(identify != nullptr);
  REQUIRE(std::string(identify()) == stand_in_identity);
}

detail::nvml_gpu nvml_stand_in::gpu(std::size_t index) const {
  return detail::nvml().find(uuid(index)).value();
}

}  // namespace xferkit::test
