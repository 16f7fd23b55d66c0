#include "transfer/device_step.hpp"

#include <algorithm>
#include <utility>

namespace xferkit::detail {
namespace {

/// Makes `next` a further slice of `copy`, if it is one.
bool join_slice(engine_copy& copy, const engine_copy& next) {
  if (next.rows == 1 || next.rows != copy.rows || next.row_bytes != copy.row_bytes) return false;
  engine_copy joined = copy;
  for (const auto side : {&engine_copy::to, &engine_copy::from}) {
    engine_copy::side& mine = joined.*side;
    const std::size_t distance = address_of((next.*side).data) - address_of(mine.data);
    if (copy.slices == 1) mine.rows_a_slice = rows_between_slices(distance, mine.pitch, copy.rows);
    if ((next.*side).pitch != mine.pitch || mine.rows_a_slice == 0 ||
        distance != copy.slices * mine.rows_a_slice * mine.pitch) {
      return false;
    }
  }
  ++joined.slices;
  copy = joined;
  return true;
}

}  // namespace

void step_lister::list(device_step step) {
  constexpr std::size_t long_list = 16;
  if (overflow_ && steps_.size() >= long_list) add_each(*overflow_);
  if (std::holds_alternative<handshake>(step)) open_pieces_ = open_boxes_ = std::nullopt;
  steps_.push_back(std::move(step));
}

void step_lister::await(const flag& counter, std::uint32_t value) {
  handshake* const last = steps_.empty() ? nullptr : std::get_if<handshake>(&steps_.back());
  if (last == nullptr || last->awaited != nullptr)
    return list(handshake{nullptr, 0, &counter, value});
  last->awaited = &counter;
  last->awaited_value = value;
}

// CUDA takes a copy for pinned if its first byte is, and then fails if it leaves the pinned range.
engine_copy step_lister::next_rows(const copy_side& to, const copy_side& from, std::size_t done,
                                   std::size_t left) const {
  std::byte* const target = to.data.at(to.offset + done);
  std::byte* const source = from.data.at(from.offset + done);
  view::rows written = to.data.rows_at(to.offset + done);
  view::rows read = from.data.rows_at(from.offset + done);
  std::size_t bytes = std::min({left, written.bytes, read.bytes});
  bool partly_pinned = false;
  for (const std::byte* side : {to.pageable ? target : nullptr, from.pageable ? source : nullptr}) {
    const std::size_t pinned = side != nullptr ? device_.memory.probe(side).pinned_ahead : 0;
    if (pinned != 0) bytes = std::min(bytes, pinned);
    partly_pinned = partly_pinned || pinned != 0;
  }
  // A long stretch is as good as rows of any length.
  for (view::rows* side : {&written, &read}) {
    if (side->bytes != bytes) *side = {bytes, bytes, side->bytes / bytes};
  }
  const std::size_t count = std::min({left / bytes, written.count, read.count});
  if (count == 1 || partly_pinned || !is_engine_pitch(written.pitch, bytes) ||
      !is_engine_pitch(read.pitch, bytes)) {
    return dense_copy(target, source, bytes);
  }
  return {{target, written.pitch}, {source, read.pitch}, bytes, count};
}

void step_lister::copy_by_engines(const copy_side& to, const copy_side& from, std::size_t bytes) {
  const bool may_join = to.data.pieces() == nullptr && from.data.pieces() == nullptr &&
                        !to.pageable && !from.pageable;
  for (std::size_t done = 0; done < bytes;) {
    const engine_copy next = next_rows(to, from, done, bytes - done);
    if (done == 0 || !may_join || !join_slice(std::get<engine_copy>(steps_.back()), next))
      list(next);
    done += next.row_bytes * next.rows;
  }
}

template <class Step>
Step& step_lister::step_to_join(std::optional<std::size_t>& open) {
  if (!open) {
    list(Step{});
    open = steps_.size() - 1;
  }
  return std::get<Step>(steps_[*open]);
}

void step_lister::copy_piece(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t longest_share = 32 * kib;
  if (bytes > longest_share && bytes >= host_profile().bytes_worth_an_engine)
    return list(dense_copy(to, from, bytes));
  for (std::size_t at = 0; at < bytes; at += longest_share) {
    piece_copies& step = step_to_join<piece_copies>(open_pieces_);
    if (table_ != nullptr && step.pieces.empty()) {
      step.table = reinterpret_cast<piece_copy*>(std::exchange(table_, nullptr));
      step.pieces.reserve(table_count_);
    }
    step.pieces.push_back({to + at, from + at, std::min(longest_share, bytes - at)});
    const std::size_t most =
        step.table != nullptr ? table_count_ : device_.description.most_piece_copies;
    if (step.pieces.size() == most) open_pieces_.reset();
  }
}

void step_lister::copy(const copy_side& to, const copy_side& from, std::size_t bytes,
                       bool by_kernel) {
  if (!by_kernel) return copy_by_engines(to, from, bytes);
  const bool are_boxes = to.data.pieces() == nullptr && from.data.pieces() == nullptr;
  if (are_boxes && !(to.data.is_dense() && from.data.is_dense())) {
    box_copy added{{to.data.box(), to.offset}, {from.data.box(), from.offset}, bytes};
    if (!added.is_usual()) return list(box_copies{{std::move(added)}});
    std::vector<box_copy>& boxes = step_to_join<box_copies>(open_boxes_).boxes;
    boxes.push_back(std::move(added));
    if (boxes.size() == device_.description.most_piece_copies / box_copy::in_pieces)
      open_boxes_.reset();
    return;
  }
  std::byte* const dense = to.data.is_dense() ? to.data.at(to.offset) : nullptr;
  from.data.for_each_stretch(from.offset, bytes, [&](std::byte* source, auto done, auto length) {
    if (dense != nullptr) return copy_piece(dense + done, source, length);
    to.data.for_each_stretch(to.offset + done, length, [&](std::byte* target, auto at, auto count) {
      copy_piece(target, source + at, count);
    });
  });
}

void step_lister::clear() {
  steps_.clear();
  open_pieces_ = open_boxes_ = std::nullopt;
}

void step_lister::add_each(queue on) {
  device_.link.add_each(on, steps_);
  clear();
}

void step_lister::add_as_one(queue on) {
  const auto moves = [](const device_step& each) {
    return !std::holds_alternative<handshake>(each);
  };
  if (std::count_if(steps_.begin(), steps_.end(), moves) <= 1) return add_each(on);
  device_.link.add_as_one(on, steps_);
  clear();
}

}  // namespace xferkit::detail
