#include "tune/verify/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace xferkit::detail {
namespace {

bool kept_poison(const std::byte* second_run, const std::byte* first_run, std::size_t at) {
  return first_run[at] == first_poison && second_run[at] == second_poison;
}

std::string number_text(double value) {
  return fmt::to_string(value);
}

}  // namespace

bool is_within(double got, double expected, const tolerance& allowed) {
  if (!std::isfinite(got) || !std::isfinite(expected)) {
    return got == expected || (std::isnan(got) && std::isnan(expected));
  }
  return std::abs(got - expected) <= allowed.absolute + allowed.relative * std::abs(expected);
}

std::optional<std::size_t> element_comparer::differing_byte(const std::byte* got,
                                                            const std::byte* expected) const {
  const tolerance& allowed = buffer_->tolerance;
  const std::size_t step = allowed.read != nullptr ? allowed.scalar_size : 1;
  for (std::size_t at = 0; at < buffer_->element.size; at += step) {
    const bool same = allowed.read != nullptr
                          ? is_within(allowed.read(got + at), allowed.read(expected + at), allowed)
                          : got[at] == expected[at];
    if (!same && !is_padding(at)) return at;
  }
  return std::nullopt;
}

std::optional<std::size_t> element_comparer::first_mismatch(const std::byte* got,
                                                            const std::byte* expected,
                                                            std::size_t count) const {
  const std::size_t size = buffer_->element.size;
  if (std::memcmp(got, expected, count * size) == 0) return std::nullopt;
  for (std::size_t i = 0; i < count; ++i) {
    if (differing_byte(got + i * size, expected + i * size)) return i;
  }
  return std::nullopt;
}

std::string element_comparer::describe(const std::byte* got, const std::byte* expected) const {
  const auto is_poison = [](std::byte value) { return value == second_poison; };
  if (buffer_->role == buffer_role::out &&
      std::all_of(got, got + buffer_->element.size, is_poison)) {
    return "was not written";
  }
  const auto read = buffer_->tolerance.read;
  if (read == nullptr) return "differs from the whole-buffer run's";
  const std::size_t at = differing_byte(got, expected).value_or(0);
  return "is " + number_text(read(got + at)) + ", beyond the tolerance of the whole-buffer run's " +
         number_text(read(expected + at));
}

void element_comparer::guess_padding(const std::byte* second_run, const std::byte* first_run) {
  const element_type& element = buffer_->element;
  if (element.exact) return;
  padding_.assign(element.size, false);
  for (std::size_t first = 0, end = 0; first < element.size; first = end + 1) {
    for (end = first; end < element.size && kept_poison(second_run, first_run, end);) ++end;
    // Padding is always shorter than the alignment that it serves, and never leads.
    if (first == 0 || end - first >= element.alignment) continue;
    for (std::size_t at = first; at < end; ++at) padding_[at] = true;
  }
}

void element_comparer::check_padding(const std::byte* second_run, const std::byte* first_run,
                                     std::size_t count) {
  for (std::size_t at = 0; at < padding_.size(); ++at) {
    for (std::size_t i = 0; padding_[at] && i < count; ++i) {
      padding_[at] = kept_poison(second_run, first_run, i * padding_.size() + at);
    }
  }
}

std::size_t element_comparer::padding_bytes() const {
  return static_cast<std::size_t>(std::count(padding_.begin(), padding_.end(), true));
}

bool element_comparer::is_unwritten(const std::byte* second_run, const std::byte* first_run) const {
  std::size_t kept = 0;
  std::size_t otherwise_different = 0;
  for (std::size_t at = 0; at < buffer_->element.size; ++at) {
    if (is_padding(at) || second_run[at] == first_run[at]) continue;
    ++(kept_poison(second_run, first_run, at) ? kept : otherwise_different);
  }
  return kept >= 4 || (kept != 0 && otherwise_different == 0);
}

void element_comparer::sort(std::byte* data, std::size_t count) const {
  const std::size_t size = buffer_->element.size;
  const std::vector<std::byte> unsorted(data, data + count * size);
  std::vector<const std::byte*> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = unsorted.data() + i * size;
  // From the last byte down, so that floating-point numbers that nearly agree sort alike.
  std::sort(order.begin(), order.end(), [&](const std::byte* a, const std::byte* b) {
    for (std::size_t at = size; at-- > 0;) {
      if (a[at] != b[at] && !is_padding(at)) return a[at] < b[at];
    }
    return false;
  });
  for (std::size_t i = 0; i < count; ++i) std::memcpy(data + i * size, order[i], size);
}

}  // namespace xferkit::detail
