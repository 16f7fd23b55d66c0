#include "views/scattered.hpp"

#include <algorithm>
#include <numeric>

namespace xferkit::test {

scattered::scattered(context& device, form shape, const std::vector<placement>& places,
                     std::size_t count, std::uint64_t seed)
    : device_(device), random_(seed) {
  switch (shape) {
    case form::list: make_list(places, count); break;
    case form::rows: make_rows(places.front(), count); break;
    case form::field: make_field(places.front(), count); break;
    case form::box: make_box(places.front(), {2, count / 24, 3, 4}, true); break;
    case form::region_like: make_box(places.front(), {1, 1, 8, count / 8}, false); break;
    case form::dense: make_box(places.front(), {1, 1, 1, count}, false);
  }
}

word* scattered::add_store(placement where, std::size_t count) {
  contents_.push_back(seeded(count, random_()));
  return stores_.emplace_back(device_, where, contents_.back(), random_() % 2).data();
}

void scattered::add_positions(std::size_t store, std::size_t first, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) positions_.push_back({store, first + i});
}

void scattered::make_list(const std::vector<placement>& places, std::size_t count) {
  const std::size_t longest = std::array<std::size_t, 3>{5, 700, count}.at(random_() % 3);
  std::vector<std::size_t> lengths;
  for (std::size_t left = count; left != 0; left -= lengths.back()) {
    lengths.push_back(std::min<std::size_t>(random_() % (longest + 1), left));
  }
  lengths.push_back(0);
  for (const placement where : places) add_store(where, count + 2 * lengths.size());

  std::vector<array_ref<word>> arrays;
  std::size_t used = 0;
  for (const std::size_t length : lengths) {
    arrays.emplace_back(stores_[random_() % stores_.size()].data() + used, length);
    used += length + random_() % 3;
  }
  std::shuffle(arrays.begin(), arrays.end(), random_);
  for (const array_ref<word>& array : arrays) {
    for (std::size_t store = 0; store < stores_.size(); ++store) {
      const std::size_t first = (reinterpret_cast<std::uintptr_t>(array.data()) -
                                 reinterpret_cast<std::uintptr_t>(stores_[store].data())) /
                                sizeof(word);
      if (first < stores_[store].size()) add_positions(store, first, array.size());
    }
  }
  arrays.emplace_back();
  elements_ = list(arrays);
}

void scattered::make_rows(placement where, std::size_t count) {
  const std::size_t width = std::array<std::size_t, 4>{1, 3, 24, count / 8}.at(random_() % 4);
  const std::size_t picked = count == 0 ? 0 : count / width;
  indices_.resize(2 * picked + 1);
  add_store(where, indices_.size() * width);
  std::iota(indices_.begin(), indices_.end(), 0);
  std::shuffle(indices_.begin(), indices_.end(), random_);
  indices_.resize(picked);
  for (const int row : indices_) add_positions(0, static_cast<std::size_t>(row) * width, width);
  elements_ = rows(stores_.front(), width, indices_);
}

void scattered::make_field(placement where, std::size_t count) {
  struct record {
    word before;
    std::array<word, 3> position;
    word after;
  };
  auto* const records = reinterpret_cast<record*>(add_store(where, count / 3 * 5));
  for (std::size_t i = 0; i < count / 3; ++i) add_positions(0, 5 * i + 1, 3);
  elements_ = field(array_ref(records, count / 3), &record::position);
}

void scattered::make_box(placement where, std::array<std::size_t, 4> extents, bool any_order) {
  std::array<std::size_t, 4> order{3, 2, 1, 0};
  if (any_order && random_() % 2 == 0) std::shuffle(order.begin(), order.end(), random_);
  std::array<std::size_t, 4> strides{};
  std::size_t span = 1;
  for (const std::size_t dimension : order) {
    strides.at(dimension) = span;
    span = span * extents.at(dimension) + (any_order ? random_() % 2 : 4);
  }
  word* const store = add_store(where, span);
  std::size_t first = 0;
  const std::size_t count = extents[0] * extents[1] * extents[2] * extents[3];
  // Only the bindings make boxes that run backwards.
  for (std::size_t i = 0; i < 4 && any_order && count != 0; ++i) {
    if (random_() % 3 != 0) continue;
    first += (extents.at(i) - 1) * strides.at(i);
    strides.at(i) = 0 - strides.at(i);
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t index = first;
    for (std::size_t rest = i, dimension = 4; dimension-- != 0; rest /= extents.at(dimension)) {
      index += rest % extents.at(dimension) * strides.at(dimension);
    }
    add_positions(0, index, 1);
  }
  if (!any_order) {
    elements_ = box(stores_.front(), {extents[0], extents[1], extents[2], extents[3]},
                    {strides[0], strides[1], strides[2], strides[3]});
    return;
  }
  detail::view_spec spec = detail::point_at(store + first);
  for (std::size_t i = 0; i < 4; ++i)
    spec.add_dimension(extents.at(i), static_cast<std::ptrdiff_t>(strides.at(i) * sizeof(word)));
  elements_ = view<word>(spec);
}

std::vector<word> scattered::values() const {
  std::vector<word> found;
  found.reserve(positions_.size());
  for (const position& at : positions_) found.push_back(contents_[at.store][at.index]);
  return found;
}

void scattered::restore() {
  for (std::size_t i = 0; i < stores_.size(); ++i) stores_[i].assign(contents_[i]);
}

comparison scattered::holds(const std::vector<word>& expected) const {
  if (expected.size() != positions_.size()) return {"the lengths differ"};
  std::vector<std::vector<word>> whole = contents_;
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    whole[positions_[i].store][positions_[i].index] = expected[i];
  }
  for (std::size_t i = 0; i < stores_.size(); ++i) {
    if (comparison result = stores_[i].holds(whole[i]); !result) return result;
  }
  return {};
}

}  // namespace xferkit::test
