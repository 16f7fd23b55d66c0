#pragma once

#include <xferkit/detail/declaration.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace xferkit::detail {

/// What `out` buffers hold before the first and the second whole-buffer run. Plans are checked on
/// the second, which is huge as a number and so within no tolerance.
inline constexpr std::byte first_poison{0xa5};
inline constexpr std::byte second_poison{0x5a};

/// Compares runs of one buffer's elements: bit for bit or within its tolerance, padding aside.
class element_comparer {
 public:
  explicit element_comparer(const declaration& buffer) : buffer_(&buffer) {}

  /// The index of the first element that does not match.
  [[nodiscard]] std::optional<std::size_t> first_mismatch(const std::byte* got,
                                                          const std::byte* expected,
                                                          std::size_t count) const;
  /// The first differing value of two elements, for a message.
  [[nodiscard]] std::string describe(const std::byte* got, const std::byte* expected) const;

  /// Takes for padding the short gaps that kept both poisons in the element given.
  void guess_padding(const std::byte* second_run, const std::byte* first_run);
  /// Takes the guess back for bytes that were written in any of these elements.
  void check_padding(const std::byte* second_run, const std::byte* first_run, std::size_t count);
  [[nodiscard]] std::size_t padding_bytes() const;
  /// Whether the two runs' element kept the poisons in a field that is not padding.
  /// A field of under four bytes could look so by chance, unless nothing else differs.
  [[nodiscard]] bool is_unwritten(const std::byte* second_run, const std::byte* first_run) const;

  /// Sorts elements by their bytes, padding aside.
  void sort(std::byte* data, std::size_t count) const;

 private:
  [[nodiscard]] bool is_padding(std::size_t at) const { return !padding_.empty() && padding_[at]; }
  [[nodiscard]] std::optional<std::size_t> differing_byte(const std::byte* got,
                                                          const std::byte* expected) const;

  const declaration* buffer_;
  std::vector<bool> padding_;
};

[[nodiscard]] bool is_within(double got, double expected, const tolerance& allowed);

}  // namespace xferkit::detail
