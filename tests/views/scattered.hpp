#pragma once

#include <xferkit/xferkit.hpp>

#include <array>
#include <deque>
#include <optional>
#include <random>
#include <vector>

#include "support/array.hpp"
#include "support/data.hpp"

namespace xferkit::test {

enum class form { list, rows, field, box, region_like, dense };

inline constexpr std::array<form, 6> all_forms{form::list, form::rows,        form::field,
                                               form::box,  form::region_like, form::dense};

/// A view of a random shape, with a model of where each of its elements lies.
class scattered {
 public:
  /// A list takes its arrays from all the `places`, and any other view lies in the first.
  /// `count` is a multiple of 24.
  scattered(context& device, form shape, const std::vector<placement>& places, std::size_t count,
            std::uint64_t seed);

  [[nodiscard]] const view<word>& elements() const { return *elements_; }
  /// What the view held at first.
  [[nodiscard]] std::vector<word> values() const;
  /// Brings all the memory back to that.
  void restore();
  /// Whether the view holds these values, and all the memory around it is as it was.
  [[nodiscard]] comparison holds(const std::vector<word>& expected) const;

 private:
  struct position {
    std::size_t store;
    std::size_t index;
  };

  word* add_store(placement where, std::size_t count);
  void add_positions(std::size_t store, std::size_t first, std::size_t count);
  void make_list(const std::vector<placement>& places, std::size_t count);
  void make_rows(placement where, std::size_t count);
  void make_field(placement where, std::size_t count);
  void make_box(placement where, std::array<std::size_t, 4> extents, bool any_order);

  context& device_;
  std::mt19937_64 random_;
  std::deque<guarded_array<word>> stores_;
  std::vector<std::vector<word>> contents_;
  std::vector<position> positions_;
  std::vector<int> indices_;
  std::optional<view<word>> elements_;
};

}  // namespace xferkit::test
