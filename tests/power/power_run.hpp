#pragma once

#include <xferkit/power.hpp>

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/stand_in.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {

using words = std::vector<std::string>;

/// `xferkit power --json FILE OPTIONS -- PROGRAM`, running in a process group of its own.
class power_run {
 public:
  /// With no GPU in sight, and the stand-in for NVML.
  power_run(const nvml_stand_in& proof, const words& options, const words& program);
  /// Reports on the real GPU.
  explicit power_run(const words& program);
  power_run(const power_run&) = delete;
  power_run& operator=(const power_run&) = delete;
  ~power_run();

  void signal(int number) const;
  void signal_group(int number) const;

  /// Waits for the end. Gives the exit status, or minus the signal that ended the command.
  [[nodiscard]] int finish();

  [[nodiscard]] std::string output() const { return file_text(folder_ / "out"); }
  [[nodiscard]] std::string errors() const { return file_text(folder_ / "err"); }
  [[nodiscard]] detail::json_value report() const;
  [[nodiscard]] bool has_note(const std::string& part) const;

  static constexpr const char* input = "what the user typed\n";

 private:
  void start(const words& variables, const words& options, const words& program);

  temporary_folder folder_;
  pid_t process_ = 0;
};

/// The command line of one of scenarios.cpp's programs. Skips the case in a build without CUPTI.
[[nodiscard]] words fake_program(const std::string& scenario, std::size_t card = 0);

/// False if the condition does not come true in time.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, double seconds = 20);

/// The objective under a cap over the least that any allowed cap gives, in the noise-free model.
[[nodiscard]] double excess_cost(const stand_in_card& card, const power_options& options,
                                 double cap_watts);

inline constexpr unsigned original_milliwatts = stand_in_card().limit_milliwatts;

}  // namespace xferkit::test
