// Copies, and the lookup of their functions.

#include <algorithm>
#include <chrono>

#include "model.hpp"

using namespace stand_in;

namespace {

struct side {
  CUdeviceptr address;
  std::size_t pitch = 0;
  std::size_t height = 0;
};

struct box_copy {
  side to;
  side from;
  std::array<std::size_t, 3> size;
  int order = 0;  ///< In a batch, of access to the source; 1 is the stream's.

  [[nodiscard]] std::size_t bytes() const { return size[0] * size[1] * size[2]; }
  [[nodiscard]] std::size_t extent(const side& end) const {
    return ((size[2] - 1) * end.height + size[1] - 1) * end.pitch + size[0];
  }
};

/// Where the card finds a side's bytes.
struct resolved_side {
  char* data = nullptr;  ///< Null if the side is refused.
  bool pageable = false;
  bool on_device = false;
  std::shared_ptr<std::vector<char>> kept;
};

resolved_side resolve(const box_copy& shape, const side& end) {
  if (end.address == 0 || (shape.size[1] > 1 && end.pitch < shape.size[0])) return {};
  auto* const found = range_at(end.address);
  if (found == nullptr) {
    if (overlaps_a_range(end.address, shape.extent(end))) return {};
    return {reinterpret_cast<char*>(end.address), true};
  }
  memory_range& range = found->second;
  const std::size_t offset = end.address - found->first;
  if (offset + shape.extent(end) > range.bytes) return {};
  if (range.old_pages) return {range.old_pages->data() + offset, false, false, range.old_pages};
  if (range.backing.empty()) return {reinterpret_cast<char*>(end.address)};
  return {range.backing.data() + offset, false, true};
}

void move_box(const box_copy& shape, char* target, const char* source) {
  for (std::size_t z = 0; z < shape.size[2]; ++z) {
    for (std::size_t y = 0; y < shape.size[1]; ++y) {
      std::memcpy(target + (z * shape.to.height + y) * shape.to.pitch,
                  source + (z * shape.from.height + y) * shape.from.pitch, shape.size[0]);
    }
  }
  link_seconds += static_cast<double>(shape.bytes()) * 1e-9;
}

/// When a call with pageable memory returns, as with the real driver.
enum class pace {
  blocking,  ///< It reads a small upload at once and returns, and waits for any other copy.
  queued,    ///< The same, but more counts as small.
  batch,     ///< It waits for a source that must be read in the stream's order, and reads others.
};

/// As one step of the stream.
CUresult copy_boxes(const char* name, const std::vector<box_copy>& boxes, CUstream handle,
                    pace how) {
  const bool blocking = how == pace::blocking;
  const bool is_batch = how == pace::batch;
  std::size_t bytes = 0;
  for (const box_copy& each : boxes) bytes += each.bytes();
  bool pageable = false;
  const CUresult result = serve(name, [&] {
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    const bool captured = stream_of(handle).capture != 0;
    const bool is_small = bytes <= (blocking ? 64U << 10 : 2U << 20);
    bool waits = false;
    std::vector<std::pair<resolved_side, resolved_side>> ends;
    for (const box_copy& each : boxes) {
      auto& [to, from] = ends.emplace_back(resolve(each, each.to), resolve(each, each.from));
      if (to.data == nullptr || from.data == nullptr) return CUDA_ERROR_INVALID_VALUE;
      pageable = pageable || to.pageable || from.pageable;
      if (from.pageable && to.on_device && (is_batch ? each.order != 1 : is_small) && !captured) {
        from.kept =
            std::make_shared<std::vector<char>>(from.data, from.data + each.extent(each.from));
        from.data = from.kept->data();
      } else {
        waits = waits || blocking || (to.pageable && !is_batch) || from.pageable;
      }
    }
    const auto action = [boxes, ends] {
      for (std::size_t i = 0; i < boxes.size(); ++i) {
        move_box(boxes[i], ends[i].first.data, ends[i].second.data);
      }
    };
    const work_ptr step =
        add_work(captured ? stream_of(handle) : uncaptured(handle), without_waiting(action));
    if (waits) finish(step);
    return CUDA_SUCCESS;
  });
  static const std::string slow = setting("STAND_IN_SLOW");
  if (result == CUDA_SUCCESS && slow == (pageable ? "pageable" : "pinned")) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(5 * bytes));
  }
  return result;
}

template <class To, class From>
CUresult copy_any(const char* name, CUstream on, bool blocking, To to, From from, size_t bytes) {
  return copy_boxes(name, {{{CUdeviceptr(to)}, {CUdeviceptr(from)}, {bytes, 1, 1}}}, on,
                    blocking ? pace::blocking : pace::queued);
}

template <class Box>
CUresult copy_any(const char* name, CUstream on, bool blocking, const Box* box) {
  const auto origin = [](CUmemorytype type, const void* host, CUdeviceptr device) {
    return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
  };
  side to{origin(box->dstMemoryType, box->dstHost, box->dstDevice), box->dstPitch};
  side from{origin(box->srcMemoryType, box->srcHost, box->srcDevice), box->srcPitch};
  to.address += box->dstY * to.pitch + box->dstXInBytes;
  from.address += box->srcY * from.pitch + box->srcXInBytes;
  std::size_t slices = 1;
  if constexpr (std::is_same_v<Box, CUDA_MEMCPY3D>) {
    slices = box->Depth;
    to.height = box->dstHeight;
    from.height = box->srcHeight;
    to.address += box->dstZ * to.height * to.pitch;
    from.address += box->srcZ * from.height * from.pitch;
  }
  return copy_boxes(name, {{to, from, {box->WidthInBytes, box->Height, slices}}}, on,
                    blocking ? pace::blocking : pace::queued);
}

#if CUDA_VERSION >= 12080
CUresult copy_batch(const char* name, const std::vector<box_copy>& boxes, CUstream on) {
  if (boxes[0].order == 0 || on == nullptr || on == CU_STREAM_LEGACY)
    return CUDA_ERROR_INVALID_VALUE;
  return copy_boxes(name, boxes, on, pace::batch);
}

CUresult copy_any(const char* name, CUstream on, bool /*blocking*/, const CUdeviceptr* to,
                  const CUdeviceptr* from, const size_t* sizes, size_t count,
                  const CUmemcpyAttributes* how, const size_t* starts, size_t kinds) {
  std::vector<box_copy> boxes(count);
  for (size_t i = 0, kind = 0; i < count; ++i) {
    if (kind + 1 < kinds && starts[kind + 1] == i) ++kind;
    boxes[i] = {{to[i]}, {from[i]}, {sizes[i], 1, 1}, kinds != 0 ? how[kind].srcAccessOrder : 0};
  }
  return copy_batch(name, boxes, on);
}

CUresult copy_any(const char* name, CUstream on, bool /*blocking*/, size_t count,
                  const CUDA_MEMCPY3D_BATCH_OP* given) {
  std::vector<box_copy> boxes(count);
  for (size_t i = 0; i < count; ++i) {
    const CUextent3D size = given[i].extent;
    const auto side_of = [size](const CUmemcpy3DOperand& end) {
      return side{end.op.ptr.ptr, std::max(end.op.ptr.rowLength, size.width),
                  std::max(end.op.ptr.layerHeight, size.height)};
    };
    boxes[i] = {side_of(given[i].dst),
                side_of(given[i].src),
                {size.width, size.height, size.depth},
                given[i].srcAccessOrder};
  }
  return copy_batch(name, boxes, on);
}
#endif

CUstream or_per_thread(CUstream handle) {
  return handle != nullptr ? handle : CU_STREAM_PER_THREAD;
}

template <int Number>
CUresult later_function() {
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses): the names are NVIDIA's.
#undef cuGetProcAddress
#define LIST(...) __VA_ARGS__
#define BLOCKING(name, parameters, arguments)                           \
  CUresult name parameters {                                            \
    return copy_any(#name, nullptr, true, LIST arguments);              \
  }                                                                     \
  CUresult name##_ptds parameters {                                     \
    return copy_any(#name, CU_STREAM_PER_THREAD, true, LIST arguments); \
  }
#define QUEUED(name, parameters, arguments)                           \
  CUresult name(LIST parameters, CUstream on) {                       \
    return copy_any(#name, on, false, LIST arguments);                \
  }                                                                   \
  CUresult name##_ptsz(LIST parameters, CUstream on) {                \
    return copy_any(#name, or_per_thread(on), false, LIST arguments); \
  }

extern "C" {

BLOCKING(cuMemcpy, (CUdeviceptr a, CUdeviceptr b, size_t n), (a, b, n))
BLOCKING(cuMemcpyHtoD_v2, (CUdeviceptr a, const void* b, size_t n), (a, b, n))
BLOCKING(cuMemcpyDtoH_v2, (void* a, CUdeviceptr b, size_t n), (a, b, n))
BLOCKING(cuMemcpy2D_v2, (const CUDA_MEMCPY2D* box), (box))
BLOCKING(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D* box), (box))
BLOCKING(cuMemcpy3D_v2, (const CUDA_MEMCPY3D* box), (box))
QUEUED(cuMemcpyAsync, (CUdeviceptr a, CUdeviceptr b, size_t n), (a, b, n))
QUEUED(cuMemcpyHtoDAsync_v2, (CUdeviceptr a, const void* b, size_t n), (a, b, n))
QUEUED(cuMemcpyDtoHAsync_v2, (void* a, CUdeviceptr b, size_t n), (a, b, n))
QUEUED(cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D* box), (box))
QUEUED(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D* box), (box))

#if CUDA_VERSION >= 12080
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
#define BATCH                                                                       \
  CUdeviceptr *a, CUdeviceptr *b, size_t *n, size_t count, CUmemcpyAttributes *how, \
      size_t *starts, size_t kinds
#define BOXES size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes
QUEUED(cuMemcpyBatchAsync_v2, (BATCH), (a, b, n, count, how, starts, kinds))
QUEUED(cuMemcpy3DBatchAsync_v2, (BOXES, unsigned long long), (count, boxes))
QUEUED(cuMemcpyBatchAsync, (BATCH, size_t*), (a, b, n, count, how, starts, kinds))
QUEUED(cuMemcpy3DBatchAsync, (BOXES, size_t*, unsigned long long), (count, boxes))
#endif

CUresult cuGraphAddMemcpyNode(CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t,
                              const CUDA_MEMCPY3D* box, CUcontext) {
  return copy_any(__func__, as_stream(graph), false, box);
}

// From version 99000 on, cuMemcpy stands for a function with other arguments, and there is a new
// one.
CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags) {
#define FORMS(name, suffix)                                \
  {#name, reinterpret_cast<void*>(name)}, {                \
#name #suffix, reinterpret_cast < void*>(name##suffix) \
  }
  static const std::map<std::string, void*> symbols {
#if CUDA_VERSION >= 12080
    FORMS(cuMemcpyBatchAsync, _ptsz), FORMS(cuMemcpyBatchAsync_v2, _ptsz),
        FORMS(cuMemcpy3DBatchAsync, _ptsz), FORMS(cuMemcpy3DBatchAsync_v2, _ptsz),
#endif
        FORMS(cuGetProcAddress, _v2), FORMS(cuMemcpy, _ptds), FORMS(cuMemcpyHtoD_v2, _ptds),
        FORMS(cuMemcpyDtoH_v2, _ptds), FORMS(cuMemcpy2D_v2, _ptds),
        FORMS(cuMemcpy2DUnaligned_v2, _ptds), FORMS(cuMemcpy3D_v2, _ptds),
        FORMS(cuMemcpyAsync, _ptsz), FORMS(cuMemcpyHtoDAsync_v2, _ptsz),
        FORMS(cuMemcpyDtoHAsync_v2, _ptsz), FORMS(cuMemcpy2DAsync_v2, _ptsz),
        FORMS(cuMemcpy3DAsync_v2, _ptsz)
  };
#define ONE(name) \
  { #name, reinterpret_cast < void*>(name) }
  // clang-format off
  static const std::map<std::string, void*> others{
      ONE(cuCtxGetCurrent), ONE(cuCtxSetCurrent), ONE(cuCtxGetId), ONE(cuCtxGetFlags),
      ONE(cuCtxGetDevice), ONE(cuDeviceGetAttribute), ONE(cuDeviceGetPCIBusId),
      ONE(cuThreadExchangeStreamCaptureMode), ONE(cuMemHostRegister), ONE(cuMemHostUnregister),
      ONE(cuPointerGetAttributes), ONE(cuStreamGetCtx), ONE(cuStreamIsCapturing),
      ONE(cuStreamQuery), ONE(cuStreamSynchronize), ONE(cuStreamBatchMemOp), ONE(cuEventCreate),
      ONE(cuEventRecord), ONE(cuEventQuery), ONE(cuEventSynchronize), ONE(cuEventElapsedTime),
      ONE(cuEventDestroy), ONE(cuGraphCreate), ONE(cuGraphAddMemcpyNode),
      ONE(cuGraphAddBatchMemOpNode), ONE(cuGraphInstantiateWithFlags), ONE(cuGraphLaunch),
      ONE(cuGraphDestroy), ONE(cuLaunchHostFunc)};
  // clang-format on
  if (others.count(name) != 0) {
    *found = others.at(name);
    return CUDA_SUCCESS;
  }
  std::string symbol = name;
  const bool copies = symbol.rfind("cuMemcpy", 0) == 0;
  const bool is_batch = symbol.find("Batch") != std::string::npos;
  const bool has_one_version = symbol == "cuMemcpy" || symbol == "cuMemcpyAsync";
  if (!has_one_version && version >= (is_batch ? 13000 : copies ? 0 : 12000)) symbol += "_v2";
  if (copies && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    symbol += symbol.find("Async") != std::string::npos ? "_ptsz" : "_ptds";
  }
  *found = symbols.count(symbol) != 0 ? symbols.at(symbol) : nullptr;
  if (version >= 99000 && symbol == "cuMemcpy") *found = reinterpret_cast<void*>(later_function<0>);
  if (symbol == "cuMemcpyNovel_v2") *found = reinterpret_cast<void*>(later_function<1>);
  return *found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
CUresult cuGetProcAddress_v2(const char* name, void** found, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  if (status != nullptr) *status = CU_GET_PROC_ADDRESS_SUCCESS;
  return cuGetProcAddress(name, found, version, flags);
}

}  // extern "C"
// NOLINTEND(readability-*, bugprone-macro-parentheses)
