#include "preload/concealment.hpp"

#include <cstring>

#include "preload/driver.hpp"

namespace xferkit::preload {
namespace {

// Read-only, and part of a file: no pin can ever lie here.
constexpr char never_pinned[] = "pageable";

}  // namespace

shown_address::shown_address(std::uintptr_t meant) : meant_(meant), shown_(meant) {
  pin_cache* const pins = pin_cache::of_process();
  if (pins == nullptr) return;
  claim_.emplace(*pins, std::vector{address_range::of(meant, 1)}, pin_cache::purpose::question);
  if (claim_->touches_pins()) shown_ = detail::address_of(never_pinned);
}

void shown_address::correct(void* answer) const {
  if (shown_ != meant_ && answer != nullptr && std::memcmp(answer, &shown_, sizeof shown_) == 0) {
    std::memcpy(answer, &meant_, sizeof meant_);
  }
}

kept_unpinned::kept_unpinned(address_range range) {
  pin_cache* const pins = pin_cache::of_process();
  if (pins == nullptr) return;
  claim_.emplace(*pins, std::vector{range}, pin_cache::purpose::question);
  pins->release(range);
}

void unpin_if_still_idle(pin_cache& pins, std::uint64_t launches_before) {
  if (!pins.has_unwanted()) return;
  pins.activity.if_still_idle(current_context(), launches_before, [&] { pins.release_unwanted(); });
}

}  // namespace xferkit::preload
