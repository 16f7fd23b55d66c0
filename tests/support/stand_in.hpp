#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "platform/nvml.hpp"
#include "support/process.hpp"
#include "support/stand_in_state.hpp"

namespace xferkit::test {

/// Sets or removes an environment variable while it lives.
class variable_override {
 public:
  variable_override(std::string name, const std::optional<std::string>& value);
  variable_override(const variable_override&) = delete;
  variable_override& operator=(const variable_override&) = delete;
  ~variable_override();

 private:
  std::string name_;
  std::optional<std::string> former_;
};

/// A path under the build folder or bundle that holds this test program.
[[nodiscard]] std::string built_file(const std::string& relative_path);

/// While it lives, this process and its children get the stand-in in place of NVML, with new cards.
/// It fails the case unless the library that xferkit then loads identifies itself as the stand-in.
class nvml_stand_in {
 public:
  nvml_stand_in();

  /// Lifts XFERKIT_READ_ONLY for as long as the stand-in is in place.
  void allow_changes() { read_only_.emplace("XFERKIT_READ_ONLY", std::nullopt); }

  [[nodiscard]] stand_in_card card(std::size_t index = 0) const { return state_->card(index); }
  [[nodiscard]] std::string uuid(std::size_t index = 0) const { return card(index).uuid.data(); }
  [[nodiscard]] detail::nvml_gpu gpu(std::size_t index = 0) const;

  void change(const std::function<void(stand_in_card&)>& edit, std::size_t index = 0) const {
    state_->with_card(index, edit);
  }

 private:
  temporary_folder folder_;
  variable_override library_;
  variable_override state_file_;
  std::optional<variable_override> read_only_;  // Last, so that the guard is back first.
  stand_in_state* state_;
};

}  // namespace xferkit::test
