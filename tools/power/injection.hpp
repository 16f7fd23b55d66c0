#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launch/shared_memory.hpp"
#include "power/counters.hpp"

namespace xferkit::power {

/// The command's side of the injected library: where it is, and the memory that it counts in.
class injection {
 public:
  injection();

  /// Why nothing will be injected; empty if it will be.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

  /// The program's environment: this process's, and what the injection needs.
  [[nodiscard]] std::vector<std::string> environment() const;

  [[nodiscard]] const shared_counters& counters() const { return *counters_; }
  [[nodiscard]] std::uint64_t launches_on(const std::string& uuid) const;

  /// What a reader must know about the counts, once the program has ended.
  [[nodiscard]] std::vector<std::string> caveats() const;

 private:
  std::string library_;
  std::string obstacle_;
  launch::shared_memory<shared_counters> counters_;
};

}  // namespace xferkit::power
