#pragma once

#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <string>
#include <vector>

#include "support/spawn.hpp"

namespace xferkit::test {

/// Runs a program that lies one folder above this one, in a build and in a bundle.
inline child_outcome check_program(const std::string& name, const char* argument, int status = 0,
                                   const char* setting = "XFERKIT_READ_ONLY=1") {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const temporary_folder folder;
  child_outcome outcome =
      spawn({"env", "XFERKIT_CACHE_DIR=" + folder / "cache", setting, programs / name, argument});
  INFO(name << " printed:\n" << outcome.output << outcome.errors);
  CHECK(outcome.status == status);
  return outcome;
}

}  // namespace xferkit::test
