#pragma once

#include <xferkit/xferkit.h>
#include <xferkit/detail/view_spec.hpp>

namespace xferkit::c {

struct typed_view {
  detail::view_spec spec;
  xk_type type = 0;
  /// For an array of which a part is kept: see `declaration::kept`.
  void* kept = nullptr;
  std::size_t kept_count = 0;

  /// Whether its elements lie together, from `spec.data` on.
  [[nodiscard]] bool is_array() const {
    return spec.kind == detail::view_spec::form::box && spec.rank == 0;
  }
};

/// Throws what was wrong with the arguments that made it, under this name.
[[nodiscard]] typed_view read_view(const xk_view& view, const char* name);
/// The same for an array of integers.
[[nodiscard]] detail::offset_list read_integers(const xk_view& view, const char* name);

/// The view that `read_view` reads back as this array.
[[nodiscard]] xk_view view_of_array(const typed_view& array);

/// False for a member that was left at zero.
[[nodiscard]] bool is_given(const xk_view& view);

}  // namespace xferkit::c
