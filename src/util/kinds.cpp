#include <xferkit/kinds.hpp>

namespace xferkit {

std::string_view to_string(memory_kind kind) noexcept {
  switch (kind) {
    case memory_kind::pageable: return "pageable";
    case memory_kind::pinned: return "pinned";
    case memory_kind::managed: return "managed";
    case memory_kind::device: return "device";
  }
  return "unknown";
}

std::string_view to_string(buffer_role role) noexcept {
  switch (role) {
    case buffer_role::in: return "in";
    case buffer_role::out: return "out";
    case buffer_role::inout: return "inout";
    case buffer_role::reduce: return "reduce";
    case buffer_role::append: return "append";
    case buffer_role::temporary: return "temporary";
  }
  return "unknown";
}

}  // namespace xferkit
