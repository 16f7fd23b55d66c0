#pragma once

#include <xferkit/xferkit.hpp>

#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <numeric>
#include <vector>

namespace xferkit::test {

inline std::filesystem::path latest_release() {
  return XFERKIT_LATEST_RELEASE;
}

/// The folder of each release that has left files.
inline std::vector<std::filesystem::path> releases() {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(latest_release().parent_path())) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  REQUIRE_FALSE(folders.empty());
  return folders;
}

/// The job of the releases' package/main.cpp, for which their files hold a decision.
struct tripling {
  std::vector<int> x = std::vector<int>(100'000);
  std::vector<int> y = x;

  tripling() { std::iota(x.begin(), x.end(), 0); }

  static void triple(chunk c, const int* from, int* to) {
    for (std::size_t i = 0; i < c.size; ++i) to[i] = 3 * from[i];
  }

  auto work() { return job("triple", x.size(), in(x).split(), out(y).split()).cpu(triple); }

  [[nodiscard]] bool is_right() const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (y[i] != 3 * x[i]) return false;
    }
    return true;
  }
};

}  // namespace xferkit::test
