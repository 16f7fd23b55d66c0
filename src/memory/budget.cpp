#include "memory/budget.hpp"

#include <xferkit/error.hpp>

#include <string>
#include <utility>

#include "util/units.hpp"

namespace xferkit::detail {
namespace {

const char* budget_variable(memory_kind kind) {
  switch (kind) {
    case memory_kind::pinned: return "XFERKIT_PINNED_LIMIT";
    case memory_kind::managed: return "XFERKIT_MANAGED_LIMIT";
    case memory_kind::device: return "XFERKIT_DEVICE_LIMIT";
    default: return "XFERKIT_HOST_LIMIT";
  }
}

}  // namespace

void return_to_budget::operator()(std::byte* data) const noexcept {
  owner->source_->release(kind, data, bytes);
  (*owner->used_)[kind] -= bytes;
}

memory_budget::memory_budget(std::shared_ptr<memory_source> source, const budgets& limits)
    : source_(std::move(source)) {
  limits_[memory_kind::pageable] = limits.host;
  limits_[memory_kind::pinned] = limits.pinned;
  limits_[memory_kind::managed] = limits.managed;
  limits_[memory_kind::device] = limits.device;
}

void memory_budget::require_room(memory_kind kind, std::size_t bytes, std::size_t reusable) const {
  const std::size_t left = room(kind) + reusable;
  if (bytes <= left) return;
  const std::string name(kind == memory_kind::pageable ? "host" : to_string(kind));
  std::string cause = "needs " + readable_size(bytes) + " of " + name + " memory, but the " + name +
                      " budget (" + budget_variable(kind) + ") is " + readable_size(limits_[kind]);
  if (left < limits_[kind]) cause += ", with " + readable_size(left) + " left";
  throw error(errc::out_of_memory, cause);
}

allocation memory_budget::take(memory_kind kind, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  std::size_t used = (*used_)[kind];
  do {
    require_room(kind, bytes, 0);
  } while (!(*used_)[kind].compare_exchange_weak(used, used + bytes));
  std::byte* data = nullptr;
  try {
    data = static_cast<std::byte*>(source_->allocate(kind, bytes));
  } catch (...) {
    (*used_)[kind] -= bytes;
    throw;
  }
  return {data, {this, kind, bytes}};
}

}  // namespace xferkit::detail
