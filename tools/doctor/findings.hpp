#pragma once

#include <string>
#include <vector>

#include "doctor/facts.hpp"

namespace xferkit::doctor {

enum class severity {
  problem,  ///< It costs speed now, or keeps CUDA from working.
  note,     ///< It is worth knowing when machines are compared.
};

[[nodiscard]] inline const char* to_string(severity level) {
  return level == severity::problem ? "problem" : "note";
}

struct finding {
  std::string id;  ///< For scripts: docs/doctor.md lists them, and they never change.
  doctor::severity severity = severity::problem;
  std::string summary;
  std::string evidence;
  std::string remedy;
};

/// Applies every rule, and gives problems before notes. A rule that lacks a fact stays silent.
[[nodiscard]] std::vector<finding> diagnose(const machine_facts& facts);

/// The first thing that stands between CUDA and a GPU. For facts with a `cuda_problem`.
[[nodiscard]] finding explain_missing_gpu(const machine_facts& facts);

/// `54.8 GB/s`
[[nodiscard]] std::string readable_rate(double bytes_per_second);
/// `PCIe 5 x16`
[[nodiscard]] std::string link_name(std::size_t generation, std::size_t width);

}  // namespace xferkit::doctor
