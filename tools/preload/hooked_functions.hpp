#pragma once

// The driver's functions that this library stands in for.

#include "preload/copy_hooks.hpp"
#include "preload/other_hooks.hpp"

namespace xferkit::preload {

// clang-format off
template <bool P> using any_copy = hook_set<blocking_copy<P, CUdeviceptr, CUdeviceptr, size_t>>;
template <bool P> using up_copy = hook_set<blocking_copy<P, CUdeviceptr, const void*, size_t>>;
template <bool P> using down_copy = hook_set<blocking_copy<P, void*, CUdeviceptr, size_t>>;
template <bool P> using rows_copy = hook_set<blocking_copy<P, const CUDA_MEMCPY2D*>>;
template <bool P> using box_copy = hook_set<blocking_copy<P, const CUDA_MEMCPY3D*>>;
template <bool P> using any_async = hook_set<queued_copy<P, CUdeviceptr, CUdeviceptr, size_t>>;
template <bool P> using up_async = hook_set<queued_copy<P, CUdeviceptr, const void*, size_t>>;
template <bool P> using down_async = hook_set<queued_copy<P, void*, CUdeviceptr, size_t>>;
template <bool P> using rows_async = hook_set<queued_copy<P, const CUDA_MEMCPY2D*>>;
template <bool P> using box_async = hook_set<queued_copy<P, const CUDA_MEMCPY3D*>>;

using unknown_hooks = hook_set<any_arguments<unknown_call>, 48>;
using graph_hooks = hook_set<any_arguments<graph_edit>, 24>;
using launch_hooks = hook_set<any_arguments<kernel_launch>, 24>;
using stream_hooks = hook_set<any_arguments<stream_creation>, 12>;
using current_wait = hook_set<context_wait<>>;
using named_wait = hook_set<context_wait<CUcontext>>;
using device_alloc = hook_set<allocation<overhead::allocating, CUdeviceptr>>;
using managed_alloc = hook_set<allocation<overhead::managed, CUdeviceptr, unsigned>>;
using plain_host_alloc = hook_set<allocation<overhead::pinning, void*>>;
using host_alloc = hook_set<allocation<overhead::pinning, void*, unsigned>>;
using attribute_query = hook_set<pointer_query<void*, CUpointer_attribute>>;
using extent_query = hook_set<pointer_query<CUdeviceptr*, size_t*>>;
using mapping_query = hook_set<host_query<CUdeviceptr, void*, unsigned>>;
using flags_query = hook_set<host_query<unsigned, void*>>;

// Each list calls X(hooks, name, since, form, symbol, parameters, arguments). `name` is that for
// cuGetProcAddress, which gives this function from version `since` on.

// NOLINTBEGIN(bugprone-macro-parentheses): `hooks` is a template.
#define XFERKIT_STREAM_FORMS(X, hooks, name, since, symbol, suffix, parameters, arguments) \
  X(hooks<false>, name, since, legacy, symbol, parameters, arguments) \
  X(hooks<true>, name, since, per_thread, symbol##suffix, parameters, arguments)
// NOLINTEND(bugprone-macro-parentheses)
#define XFERKIT_UNREAD(X, hooks, name, symbol) \
  X(hooks, name, 0, only, symbol, \
    (word a, word b, word c, word d, word e, word f, word g, word h, \
     word i, word j, word k, word l, word m, word n, word o, word p), \
    (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p))
#define XFERKIT_UNREAD_FORMS(X, hooks, name, symbol, suffix) \
  XFERKIT_UNREAD(X, hooks, name, symbol) XFERKIT_UNREAD(X, hooks, name, symbol##suffix)

#define XFERKIT_SINGLE_COPIES(X) \
  XFERKIT_STREAM_FORMS(X, any_copy, "cuMemcpy", 3020, cuMemcpy, _ptds, \
    (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes)) \
  XFERKIT_STREAM_FORMS(X, up_copy, "cuMemcpyHtoD", 3020, cuMemcpyHtoD_v2, _ptds, \
    (CUdeviceptr to, const void* from, size_t bytes), (to, from, bytes)) \
  XFERKIT_STREAM_FORMS(X, down_copy, "cuMemcpyDtoH", 3020, cuMemcpyDtoH_v2, _ptds, \
    (void* to, CUdeviceptr from, size_t bytes), (to, from, bytes)) \
  XFERKIT_STREAM_FORMS(X, rows_copy, "cuMemcpy2D", 3020, cuMemcpy2D_v2, _ptds, \
    (const CUDA_MEMCPY2D* copy), (copy)) \
  XFERKIT_STREAM_FORMS(X, rows_copy, "cuMemcpy2DUnaligned", 3020, cuMemcpy2DUnaligned_v2, _ptds, \
    (const CUDA_MEMCPY2D* copy), (copy)) \
  XFERKIT_STREAM_FORMS(X, box_copy, "cuMemcpy3D", 3020, cuMemcpy3D_v2, _ptds, \
    (const CUDA_MEMCPY3D* copy), (copy)) \
  XFERKIT_STREAM_FORMS(X, any_async, "cuMemcpyAsync", 3020, cuMemcpyAsync, _ptsz, \
    (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  XFERKIT_STREAM_FORMS(X, up_async, "cuMemcpyHtoDAsync", 3020, cuMemcpyHtoDAsync_v2, _ptsz, \
    (CUdeviceptr to, const void* from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  XFERKIT_STREAM_FORMS(X, down_async, "cuMemcpyDtoHAsync", 3020, cuMemcpyDtoHAsync_v2, _ptsz, \
    (void* to, CUdeviceptr from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  XFERKIT_STREAM_FORMS(X, rows_async, "cuMemcpy2DAsync", 3020, cuMemcpy2DAsync_v2, _ptsz, \
    (const CUDA_MEMCPY2D* copy, CUstream on), (copy, on)) \
  XFERKIT_STREAM_FORMS(X, box_async, "cuMemcpy3DAsync", 3020, cuMemcpy3DAsync_v2, _ptsz, \
    (const CUDA_MEMCPY3D* copy, CUstream on), (copy, on))

#if CUDA_VERSION >= 12080
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
template <bool P> using first_batch = hook_set<linear_batch<P, size_t*>>;
template <bool P> using second_batch = hook_set<linear_batch<P>>;
template <bool P> using first_boxes = hook_set<box_batch<P, size_t*>>;
template <bool P> using second_boxes = hook_set<box_batch<P>>;

#define XFERKIT_BATCHES(X) \
  XFERKIT_STREAM_FORMS(X, first_batch, "cuMemcpyBatchAsync", 12080, cuMemcpyBatchAsync, _ptsz, \
    (CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count, CUmemcpyAttributes* how, \
     size_t* starts, size_t kinds, size_t* failed, CUstream on), \
    (to, from, sizes, count, how, starts, kinds, failed, on)) \
  XFERKIT_STREAM_FORMS(X, second_batch, "cuMemcpyBatchAsync", 13000, cuMemcpyBatchAsync_v2, _ptsz, \
    (CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count, CUmemcpyAttributes* how, \
     size_t* starts, size_t kinds, CUstream on), \
    (to, from, sizes, count, how, starts, kinds, on)) \
  XFERKIT_STREAM_FORMS(X, first_boxes, "cuMemcpy3DBatchAsync", 12080, cuMemcpy3DBatchAsync, _ptsz, \
    (size_t count, CUDA_MEMCPY3D_BATCH_OP* boxes, size_t* failed, unsigned long long flags, \
     CUstream on), (count, boxes, failed, flags, on)) \
  XFERKIT_STREAM_FORMS(X, second_boxes, "cuMemcpy3DBatchAsync", 13000, cuMemcpy3DBatchAsync_v2, \
    _ptsz, (size_t count, CUDA_MEMCPY3D_BATCH_OP* boxes, unsigned long long flags, CUstream on), \
    (count, boxes, flags, on))
#else
#define XFERKIT_BATCHES(X) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyBatchAsync, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyBatchAsync_v2, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpy3DBatchAsync, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpy3DBatchAsync_v2, _ptsz)
#endif

// Any other copy function is noticed when it is looked up. These are also noticed when linked.
#define XFERKIT_UNCOUNTED_COPIES(X) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyHtoA_v2, _ptds) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyAtoH_v2, _ptds) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyHtoAAsync_v2, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyAtoHAsync_v2, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpy3DPeer, _ptds) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpy3DPeerAsync, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpyWithAttributesAsync, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, unknown_hooks, "", cuMemcpy3DWithAttributesAsync, _ptsz)

#define XFERKIT_WORK_FUNCTIONS(X) \
  XFERKIT_UNREAD_FORMS(X, launch_hooks, "cuLaunchKernel", cuLaunchKernel, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, launch_hooks, "cuLaunchKernelEx", cuLaunchKernelEx, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, launch_hooks, "cuLaunchCooperativeKernel", cuLaunchCooperativeKernel, _ptsz) \
  XFERKIT_UNREAD_FORMS(X, launch_hooks, "cuGraphLaunch", cuGraphLaunch, _ptsz) \
  XFERKIT_UNREAD(X, stream_hooks, "cuStreamCreate", cuStreamCreate) \
  XFERKIT_UNREAD(X, stream_hooks, "cuStreamCreateWithPriority", cuStreamCreateWithPriority) \
  XFERKIT_UNREAD(X, stream_hooks, "cuGreenCtxStreamCreate", cuGreenCtxStreamCreate) \
  XFERKIT_UNREAD(X, graph_hooks, "cuGraphAddMemcpyNode", cuGraphAddMemcpyNode) \
  XFERKIT_UNREAD(X, graph_hooks, "cuGraphMemcpyNodeSetParams", cuGraphMemcpyNodeSetParams) \
  XFERKIT_UNREAD(X, graph_hooks, "cuGraphExecMemcpyNodeSetParams", cuGraphExecMemcpyNodeSetParams) \
  XFERKIT_UNREAD_FORMS(X, graph_hooks, "cuGraphAddNode", cuGraphAddNode, _v2) \
  XFERKIT_UNREAD(X, graph_hooks, "cuGraphNodeSetParams", cuGraphNodeSetParams) \
  XFERKIT_UNREAD(X, graph_hooks, "cuGraphExecNodeSetParams", cuGraphExecNodeSetParams) \
  X(current_wait, "cuCtxSynchronize", 0, only, cuCtxSynchronize, (), ()) \
  X(named_wait, "cuCtxSynchronize", 13000, only, cuCtxSynchronize_v2, (CUcontext which), (which))
#undef cuGraphAddNode

#define XFERKIT_MEMORY_FUNCTIONS(X) \
  X(device_alloc, "cuMemAlloc", 3020, only, cuMemAlloc_v2, \
    (CUdeviceptr* address, size_t bytes), (address, bytes)) \
  X(hook_set<pitched_allocation>, "cuMemAllocPitch", 3020, only, cuMemAllocPitch_v2, \
    (CUdeviceptr* address, size_t* pitch, size_t width, size_t rows, unsigned element), \
    (address, pitch, width, rows, element)) \
  X(managed_alloc, "cuMemAllocManaged", 0, only, cuMemAllocManaged, \
    (CUdeviceptr* address, size_t bytes, unsigned flags), (address, bytes, flags)) \
  X(plain_host_alloc, "cuMemAllocHost", 3020, only, cuMemAllocHost_v2, \
    (void** data, size_t bytes), (data, bytes)) \
  X(host_alloc, "cuMemHostAlloc", 0, only, cuMemHostAlloc, \
    (void** data, size_t bytes, unsigned flags), (data, bytes, flags)) \
  X(hook_set<deallocation<CUdeviceptr>>, "cuMemFree", 3020, only, cuMemFree_v2, \
    (CUdeviceptr address), (address)) \
  X(hook_set<deallocation<void*>>, "cuMemFreeHost", 0, only, cuMemFreeHost, (void* data), (data)) \
  X(hook_set<registration>, "cuMemHostRegister", 0, only, cuMemHostRegister_v2, \
    (void* data, size_t bytes, unsigned flags), (data, bytes, flags)) \
  X(hook_set<unregistration>, "cuMemHostUnregister", 0, only, cuMemHostUnregister, \
    (void* data), (data)) \
  X(hook_set<attributes_query>, "cuPointerGetAttributes", 0, only, cuPointerGetAttributes, \
    (unsigned count, CUpointer_attribute* names, void** values, CUdeviceptr address), \
    (count, names, values, address)) \
  X(attribute_query, "cuPointerGetAttribute", 0, only, cuPointerGetAttribute, \
    (void* value, CUpointer_attribute name, CUdeviceptr address), (value, name, address)) \
  X(extent_query, "cuMemGetAddressRange", 3020, only, cuMemGetAddressRange_v2, \
    (CUdeviceptr* first, size_t* bytes, CUdeviceptr address), (first, bytes, address)) \
  X(mapping_query, "cuMemHostGetDevicePointer", 3020, only, cuMemHostGetDevicePointer_v2, \
    (CUdeviceptr* address, void* data, unsigned flags), (address, data, flags)) \
  X(flags_query, "cuMemHostGetFlags", 0, only, cuMemHostGetFlags, \
    (unsigned* flags, void* data), (flags, data))
// clang-format on

}  // namespace xferkit::preload
