// Host arrays that stay on the device, wholly or in part.

#include <xferkit/kept.hpp>

#include "calls.hpp"
#include "context/context_state.hpp"
#include "views.hpp"

struct xk_kept {
  xferkit::c::typed_view seen;  ///< What jobs are to use.
  bool is_whole;
  std::unique_ptr<xferkit::detail::device_copy> copy;
};

namespace xferkit::c {
namespace {

static_assert(XK_WHAT_FITS == detail::device_copy::what_fits);

xk_status keep(xk_context* handle, const xk_view& array, std::size_t bytes, xk_kept** result) {
  return guarded([&] {
    xk_kept*& made = cleared(result, "the place for the kept array");
    if (bytes < XK_WHAT_FITS) refuse_negative({bytes}, "the byte count");
    typed_view seen = read_view(array, "the array");
    if (!seen.is_array() || seen.kept != nullptr) {
      refuse("only a host array whose elements lie together can be kept");
    }
    auto copy = std::make_unique<detail::device_copy>(
        detail::access::shared_state_of(context_of(handle)), seen.spec.data, seen.spec.count,
        seen.spec.element_size, bytes);
    detail::declaration declared;
    declared.data = seen.spec.data;
    copy->stand_for_host(declared);
    const bool is_whole = declared.data != seen.spec.data;
    seen.spec.data = declared.data;
    seen.kept = declared.kept;
    seen.kept_count = declared.kept_count;
    made = new xk_kept{std::move(seen), is_whole, std::move(copy)};
  });
}

}  // namespace
}  // namespace xferkit::c

using namespace xferkit::c;

xk_status xk_keep(xk_context* context, xk_view array, xk_kept** kept) {
  return keep(context, array, xferkit::detail::device_copy::everything, kept);
}

xk_status xk_keep_part(xk_context* context, xk_view array, size_t bytes, xk_kept** kept) {
  return keep(context, array, bytes, kept);
}

void xk_kept_destroy(xk_kept* kept) {
  destroy(kept);
}

xk_view xk_kept_view(const xk_kept* kept) {
  return kept != nullptr ? view_of_array(kept->seen) : xk_invalid_view("the kept array is null");
}

void* xk_kept_data(const xk_kept* kept) {
  return kept != nullptr && kept->is_whole ? kept->seen.spec.data : nullptr;
}

size_t xk_kept_bytes(const xk_kept* kept) {
  return kept != nullptr ? kept->copy->kept_bytes() : 0;
}

xk_status xk_kept_update(xk_kept* kept) {
  return guarded([&] { required(kept, "the kept array").copy->update(); });
}

xk_status xk_kept_fetch(xk_kept* kept) {
  return guarded([&] { required(kept, "the kept array").copy->fetch(); });
}
