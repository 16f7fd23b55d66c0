#pragma once

#include <xferkit/context.hpp>

#include <array>
#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace xferkit::test {

/// Everywhere that a user may keep an array.
enum class placement { pageable, pinned, registered, managed, device };

inline constexpr std::array<placement, 5> all_placements{placement::pageable, placement::pinned,
                                                         placement::registered, placement::managed,
                                                         placement::device};

std::ostream& operator<<(std::ostream& stream, placement where);

/// True if there is no difference. A failed assertion prints the first one, not whole arrays.
struct comparison {
  std::string difference;

  explicit operator bool() const { return difference.empty(); }
};

std::ostream& operator<<(std::ostream& stream, const comparison& result);

[[nodiscard]] comparison compare_bytes(const void* found, std::size_t found_bytes,
                                       const void* expected, std::size_t expected_bytes);

template <class T>
[[nodiscard]] comparison same(const std::vector<T>& found, const std::vector<T>& expected) {
  return compare_bytes(found.data(), found.size() * sizeof(T), expected.data(),
                       expected.size() * sizeof(T));
}

/// `guarded_array` without its element type.
class guarded_bytes {
 public:
  guarded_bytes(context& device, placement where, std::size_t bytes, std::size_t offset);
  guarded_bytes(const guarded_bytes&) = delete;
  guarded_bytes& operator=(const guarded_bytes&) = delete;
  ~guarded_bytes();

  [[nodiscard]] void* data() const;
  void assign(const void* values, std::size_t bytes);
  [[nodiscard]] comparison holds(const void* expected, std::size_t bytes) const;

 private:
  struct storage;

  std::size_t start_;
  std::size_t bytes_;
  std::unique_ptr<storage> storage_;
};

/// A range in memory of a chosen kind, between guard bytes. It starts `offset` elements after a
/// 256-byte boundary.
template <class T>
class guarded_array {
 public:
  guarded_array(context& device, placement where, const std::vector<T>& values,
                std::size_t offset = 0)
      : bytes_(device, where, values.size() * sizeof(T), offset * sizeof(T)), size_(values.size()) {
    assign(values);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(bytes_.data()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void assign(const std::vector<T>& values) {
    bytes_.assign(values.data(), values.size() * sizeof(T));
  }

  /// Whether it holds these values, with its guards intact.
  [[nodiscard]] comparison holds(const std::vector<T>& expected) const {
    return bytes_.holds(expected.data(), expected.size() * sizeof(T));
  }

 private:
  guarded_bytes bytes_;
  std::size_t size_;
};

}  // namespace xferkit::test
