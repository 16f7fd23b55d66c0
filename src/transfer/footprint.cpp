#include "transfer/footprint.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace xferkit::detail {
namespace {

/// How much of each period a rising box's bytes cover, counted from its base.
std::size_t width_within(const strided_box& box, std::size_t period) {
  std::size_t width = box.run;
  for (const axis& each : box.axes) {
    if (each.stride % period == 0) continue;
    width = saturating_add(width, saturating_multiply(each.extent - 1, each.stride));
  }
  return width;
}

/// Whether two boxes take turns, as the fields of a struct or the faces of an array do.
bool interleave(const footprint& a, const footprint& b) {
  const strided_box box_a = a.data.box().rising();
  const strided_box box_b = b.data.box().rising();
  const auto apart_within = [&](std::size_t period) {
    const auto width_of = [&](const footprint& side, const strided_box& box) {
      return side.data.is_dense() ? side.offset + side.bytes : width_within(box, period);
    };
    const std::size_t lead =
        (address_of(box_b.base) % period + period - address_of(box_a.base) % period) % period;
    return width_of(a, box_a) <= lead && width_of(b, box_b) <= period - lead;
  };
  if (a.data.pieces() != nullptr || b.data.pieces() != nullptr) return false;
  for (const strided_box* box : {&box_a, &box_b}) {
    for (const axis& each : box->axes) {
      if (each.stride != 0 && apart_within(each.stride)) return true;
    }
  }
  return false;
}

bool has_few_stretches(const footprint& of) {
  constexpr std::size_t few = 256;
  return of.data.is_dense() || of.bytes <= few * of.data.box().run;
}

bool may_overlap_itself(const view& data) {
  if (data.pieces() != nullptr) return !data.pieces()->uniform;  // Rows have been checked.
  const strided_box box = data.box().rising();
  // Each stride must step over all that the smaller ones reach.
  for (const axis& each : box.axes) {
    std::size_t reach = box.run;
    for (const axis& other : box.axes) {
      if (&other != &each && other.stride <= each.stride)
        reach += (other.extent - 1) * other.stride;
    }
    if (each.stride < reach) return true;
  }
  return false;
}

/// Calls `visit(footprint, address, offset, bytes)` for the stretches of the suspects.
template <class Visit>
void for_each_suspect_stretch(const footprint* first, const footprint* last, Visit visit) {
  for (const footprint* each = first; each != last; ++each) {
    if (!each->suspect) continue;
    // More bytes than room for them must repeat, and the first few are enough to show where.
    const std::size_t bytes =
        each->written ? std::min(each->bytes, each->high - each->low + 1) : each->bytes;
    each->data.for_each_stretch(each->offset, bytes, [&](std::byte* at, auto done, auto length) {
      if (length != 0) visit(*each, address_of(at), each->offset + done, length);
    });
  }
}

/// Pages, blocks and single elements lie on a grid, where a bit for each cell is cheaper than
/// sorting. False if they do not, or if they collide.
bool are_apart_on_a_grid(const footprint* first, const footprint* last) {
  std::uintptr_t origin = 0;
  std::uintptr_t low = too_large;
  std::uintptr_t high = 0;
  std::size_t sizes = 0;
  std::size_t total = 0;
  std::size_t stretches = 0;
  for_each_suspect_stretch(first, last, [&](auto&, std::uintptr_t at, auto, std::size_t bytes) {
    if (stretches++ == 0) origin = at;
    sizes |= (at - origin) | bytes;
    total += bytes;
    low = std::min(low, at);
    high = std::max(high, at + bytes);
  });
  if (stretches == 0) return true;
  const int shift = __builtin_ctzll(sizes);
  if (total >> shift > 8 * stretches || (high - low) >> shift > 512 * stretches) return false;

  std::vector<bool> written((high - low) >> shift);
  bool apart = true;
  for (const bool writes : {true, false}) {
    for (const footprint* each = first; each != last; ++each) {
      if (each->written != writes) continue;
      for_each_suspect_stretch(each, each + 1, [&](auto&, std::uintptr_t at, auto, auto bytes) {
        for (std::size_t cell = (at - low) >> shift; cell < (at - low + bytes) >> shift; ++cell) {
          if (written[cell]) apart = false;
          written[cell] = writes;
        }
      });
    }
  }
  return apart;
}

struct placed_stretch {
  std::uintptr_t start;
  std::size_t bytes;
  std::size_t offset;
  const footprint* of;
};

/// A radix sort, over only those bits in which the addresses differ.
void sort_by_address(std::vector<placed_stretch>& stretches) {
  constexpr unsigned digit_bits = 10;
  constexpr std::uintptr_t digit_mask = (1U << digit_bits) - 1;
  std::uintptr_t differing = 0;
  bool sorted = true;
  for (std::size_t i = 1; i < stretches.size(); ++i) {
    differing |= stretches[i].start ^ stretches[0].start;
    sorted = sorted && stretches[i - 1].start <= stretches[i].start;
  }
  if (sorted) return;
  std::vector<placed_stretch> moved(stretches.size());
  while (differing != 0) {
    const int shift = __builtin_ctzll(differing);
    std::array<std::size_t, digit_mask + 2> places{};
    for (const placed_stretch& each : stretches) ++places[((each.start >> shift) & digit_mask) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (const placed_stretch& each : stretches)
      moved[places[(each.start >> shift) & digit_mask]++] = each;
    stretches.swap(moved);
    differing &= ~(digit_mask << shift);
  }
}

std::optional<collision> compare_stretches(const footprint* first, const footprint* last) {
  std::vector<placed_stretch> stretches;
  for_each_suspect_stretch(first, last, [&](const footprint& of, auto at, auto offset, auto bytes) {
    stretches.push_back({at, bytes, offset, &of});
  });
  sort_by_address(stretches);
  std::array<const placed_stretch*, 2> furthest{};  // Of those read, and of those written.
  for (const placed_stretch& next : stretches) {
    for (const placed_stretch* earlier : {furthest[1], next.of->written ? furthest[0] : nullptr}) {
      if (earlier == nullptr || earlier->start + earlier->bytes <= next.start) continue;
      const std::size_t offset = earlier->offset + (next.start - earlier->start);
      return earlier->of->written
                 ? collision{earlier->of->owner, offset, next.of->owner, next.offset}
                 : collision{next.of->owner, next.offset, earlier->of->owner, offset};
    }
    const placed_stretch*& known = furthest[next.of->written ? 1 : 0];
    if (known == nullptr || known->start + known->bytes < next.start + next.bytes) known = &next;
  }
  return std::nullopt;
}

}  // namespace

footprint::footprint(view of, std::size_t from, std::size_t count, bool is_written,
                     std::size_t name)
    : data(std::move(of)), offset(from), bytes(count), written(is_written), owner(name) {
  if (data.pieces() != nullptr) {
    low = data.pieces()->low;
    high = data.pieces()->high;
  } else if (data.is_dense()) {
    low = address_of(data.at(offset));
    high = low + bytes;
  } else {
    const strided_box box = data.box().rising();
    low = address_of(box.base);
    high = low + width_within(box, too_large);
  }
}

std::optional<collision> find_collision(footprint* first, std::size_t count) {
  footprint* const last = first + count;
  std::sort(first, last, [](const footprint& a, const footprint& b) { return a.low < b.low; });
  bool any_suspect = false;
  footprint* next_written = last;  // What is only read need not be compared with its like.
  for (std::size_t i = count; i-- != 0;) {
    footprint& a = first[i];
    std::size_t compared = 0;
    for (footprint* b = a.written ? &a + 1 : next_written; b != last && b->low < a.high; ++b) {
      if (!a.written && !b->written) continue;
      // The many tiles of one image are told apart sooner by their rows than pair by pair.
      const bool by_rows = ++compared > 4 && has_few_stretches(a) && has_few_stretches(*b);
      if (by_rows || !interleave(a, *b)) any_suspect = a.suspect = b->suspect = true;
    }
    if (a.written && may_overlap_itself(a.data)) any_suspect = a.suspect = true;
    if (a.written) next_written = &a;
  }
  if (!any_suspect || are_apart_on_a_grid(first, last)) return std::nullopt;
  return compare_stretches(first, last);
}

std::string position_text(const view& data, std::size_t offset, std::size_t element_size) {
  if (data.pieces() == nullptr) return "element " + std::to_string(offset / element_size);
  const std::size_t piece = data.pieces()->piece_at(offset);
  return "element " + std::to_string((offset - data.pieces()->offset_of(piece)) / element_size) +
         " of piece " + std::to_string(piece);
}

}  // namespace xferkit::detail
