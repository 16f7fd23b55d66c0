#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/explain/findings.hpp"
#include "tune/verify/elements.hpp"
#include "tune/verify/working_copy.hpp"

namespace xferkit::detail {

/// The outputs of a whole-buffer run, which every plan must match.
class reference {
 public:
  /// Takes the outputs of the run that has just ended, which started from the first poison.
  reference(working_copy& ran, engine& machine);

  /// Compares a second such run, which started from the second poison. Returns how the function
  /// differed from itself, or an empty text. Throws `errc::wrong_result` for unwritten elements.
  [[nodiscard]] std::string confirm(working_copy& ran, std::vector<finding>& findings);

  /// How the last run's outputs differ, or an empty text.
  [[nodiscard]] std::string compare(working_copy& ran);

  [[nodiscard]] std::string digest();
  [[nodiscard]] std::size_t appended_bytes() const { return appended_bytes_; }

 private:
  struct output {
    std::size_t buffer;
    std::size_t bytes;
    allocation data;
    element_comparer comparer;
  };
  struct mismatch {
    std::size_t element;
    const std::byte* got;
    const std::byte* expected;
  };

  /// The output as the host can read it, in the order in which it is compared.
  [[nodiscard]] view prepared(working_copy& ran, const output& kept);
  [[nodiscard]] std::optional<mismatch> find_mismatch(working_copy& ran, const output& kept);
  [[nodiscard]] std::string difference_in(working_copy& ran, const output& kept);

  engine& machine_;
  std::vector<output> outputs_;
  std::size_t appended_bytes_ = 0;
};

}  // namespace xferkit::detail
