#include "preload/copy_call.hpp"

#include <algorithm>
#include <limits>

#include "util/units.hpp"

namespace xferkit::preload {
namespace {

using detail::address_of;
using detail::saturating_add;
using detail::saturating_multiply;

copy_call linear_call(CUdeviceptr to, CUmemorytype to_type, CUdeviceptr from,
                      CUmemorytype from_type, std::size_t bytes) {
  return {{reinterpret_cast<std::byte*>(to), to_type, bytes, bytes},
          {reinterpret_cast<std::byte*>(from), from_type, bytes, bytes},
          bytes};
}

/// One side of a 2-D or 3-D call, as its arguments have it.
struct box_side {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  std::size_t pitch;
  std::size_t height;
  std::size_t x;
  std::size_t y;
  std::size_t z;
};

copy_side place_box(const box_side& box, copy_call& call) {
  const bool is_linear = box.type == CU_MEMORYTYPE_HOST || box.type == CU_MEMORYTYPE_DEVICE ||
                         box.type == CU_MEMORYTYPE_UNIFIED;
  const bool needs_height = call.slices > 1 || box.z != 0 || box.height != 0;
  const std::size_t slice_pitch = saturating_multiply(box.pitch, box.height);
  const std::size_t origin = box.type == CU_MEMORYTYPE_HOST ? address_of(box.host) : box.device;
  const std::size_t first = saturating_add(saturating_add(origin, box.x),
                                           saturating_add(saturating_multiply(box.y, box.pitch),
                                                          saturating_multiply(box.z, slice_pitch)));
  call.regular = call.regular && is_linear && origin != 0 && first != detail::too_large &&
                 box.pitch <= std::size_t{std::numeric_limits<int>::max()} &&
                 saturating_add(box.x, call.row_bytes) <= box.pitch &&
                 (!needs_height || saturating_add(box.y, call.rows) <= box.height);
  return {reinterpret_cast<std::byte*>(first), box.type, box.pitch, slice_pitch};
}

copy_call box_call(const box_side& to, const box_side& from, std::size_t row_bytes,
                   std::size_t rows, std::size_t slices) {
  copy_call call{{}, {}, row_bytes, rows, slices};
  call.to = place_box(to, call);
  call.from = place_box(from, call);
  if (to.height == rows && from.height == rows) {
    call.rows = saturating_multiply(rows, slices);
    call.slices = 1;
  }
  if (to.pitch == row_bytes && from.pitch == row_bytes) {
    call.row_bytes = call.to.pitch = call.from.pitch = saturating_multiply(row_bytes, call.rows);
    call.rows = 1;
  }
  return call;
}

bool is_on_device(CUmemorytype type) {
  return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_ARRAY;
}

}  // namespace

std::size_t copy_call::extent(const copy_side& side) const {
  return saturating_add(saturating_multiply(slices - 1, side.slice_pitch),
                        saturating_add(saturating_multiply(rows - 1, side.pitch), row_bytes));
}

address_range copy_call::span(const copy_side& side) const {
  if (side.type == CU_MEMORYTYPE_ARRAY || bytes() == 0) return {};
  return address_range::of(address_of(side.base), extent(side));
}

std::size_t copy_list::bytes() const {
  std::size_t total = 0;
  for (const copy_call& each : *this) total = saturating_add(total, each.bytes());
  return total;
}

bool copy_list::return_early(heading way) const {
  if (!is_batch)
    return way == heading::up && bytes() <= (blocking ? 64 * detail::kib : 2 * detail::mib);
  return way != heading::up ||
         std::none_of(begin(), end(), [](const copy_call& each) { return each.reads_in_order; });
}

heading copy_call::declared_heading() const {
  if (from.type == CU_MEMORYTYPE_HOST && is_on_device(to.type)) return heading::up;
  if (to.type == CU_MEMORYTYPE_HOST && is_on_device(from.type)) return heading::down;
  return heading::unstated;
}

bool copy_call::stays_on_one_side() const {
  return (to.type == CU_MEMORYTYPE_HOST && from.type == CU_MEMORYTYPE_HOST) ||
         (is_on_device(to.type) && is_on_device(from.type));
}

copy_call describe(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return linear_call(to, CU_MEMORYTYPE_UNIFIED, from, CU_MEMORYTYPE_UNIFIED, bytes);
}

copy_call describe(CUdeviceptr to, const void* from, std::size_t bytes) {
  return linear_call(to, CU_MEMORYTYPE_DEVICE, address_of(from), CU_MEMORYTYPE_HOST, bytes);
}

copy_call describe(void* to, CUdeviceptr from, std::size_t bytes) {
  return linear_call(address_of(to), CU_MEMORYTYPE_HOST, from, CU_MEMORYTYPE_DEVICE, bytes);
}

copy_call describe(const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) return {};
  const CUDA_MEMCPY2D& c = *copy;
  return box_call(
      {c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch, 0, c.dstXInBytes, c.dstY, 0},
      {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch, 0, c.srcXInBytes, c.srcY, 0},
      c.WidthInBytes, c.Height, 1);
}

copy_call describe(const CUDA_MEMCPY3D* copy) {
  if (copy == nullptr) return {};
  const CUDA_MEMCPY3D& c = *copy;
  copy_call call = box_call({c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch, c.dstHeight,
                             c.dstXInBytes, c.dstY, c.dstZ},
                            {c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch, c.srcHeight,
                             c.srcXInBytes, c.srcY, c.srcZ},
                            c.WidthInBytes, c.Height, c.Depth);
  call.regular = call.regular && c.srcLOD == 0 && c.dstLOD == 0 && c.reserved0 == nullptr &&
                 c.reserved1 == nullptr;
  return call;
}

#if CUDA_VERSION >= 12080

namespace {

// A copy that reads its source after the stream's earlier work and before it returns keeps to each
// of the three orders.
bool is_plain(CUmemcpySrcAccessOrder order, unsigned flags) {
  return order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY &&
         (flags & ~unsigned{CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE}) == 0;
}

bool has_plain_attributes(const batch_arguments& batch) {
  if (batch.attributes == nullptr || batch.attribute_starts == nullptr) return false;
  for (std::size_t i = 0; i < batch.attribute_count; ++i) {
    const std::size_t start = batch.attribute_starts[i];
    const bool in_order = i == 0 ? start == 0 : start > batch.attribute_starts[i - 1];
    if (!in_order || start >= batch.count ||
        !is_plain(batch.attributes[i].srcAccessOrder, batch.attributes[i].flags)) {
      return false;
    }
  }
  return batch.attribute_count != 0;
}

box_side operand_side(const CUmemcpy3DOperand& operand, const CUextent3D& extent) {
  const auto& linear = operand.op.ptr;
  return {CU_MEMORYTYPE_UNIFIED,
          nullptr,
          linear.ptr,
          linear.rowLength != 0 ? linear.rowLength : extent.width,
          linear.layerHeight != 0 ? linear.layerHeight : extent.height,
          0,
          0,
          0};
}

}  // namespace

std::vector<copy_call> describe(const batch_arguments& batch) {
  const bool plain = has_plain_attributes(batch);
  std::vector<copy_call> calls(batch.count);
  for (std::size_t i = 0, kind = 0; i < batch.count; ++i) {
    calls[i] = describe(batch.to[i], batch.from[i], batch.sizes[i]);
    calls[i].regular = plain && batch.sizes[i] != 0;
    if (!plain) continue;
    if (kind + 1 < batch.attribute_count && batch.attribute_starts[kind + 1] == i) ++kind;
    calls[i].reads_in_order =
        batch.attributes[kind].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  }
  return calls;
}

std::vector<copy_call> describe(const CUDA_MEMCPY3D_BATCH_OP* boxes, std::size_t count,
                                unsigned long long flags) {
  std::vector<copy_call> calls(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [from, to, extent, order, box_flags] = boxes[i];
    if (to.type != CU_MEMCPY_OPERAND_TYPE_POINTER || from.type != CU_MEMCPY_OPERAND_TYPE_POINTER) {
      return {};
    }
    copy_call& call = calls[i];
    call = box_call(operand_side(to, extent), operand_side(from, extent), extent.width,
                    extent.height, extent.depth);
    call.regular = call.regular && flags == 0 && is_plain(order, box_flags) && call.bytes() != 0;
    call.reads_in_order = order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  }
  return calls;
}

#endif

}  // namespace xferkit::preload
