// A CUDA driver made of host memory, with two GPUs. Queued work runs as late as it may, and device
// addresses cannot be read, so a missing wait or a confused pointer shows.
//
//   STAND_IN_FAIL=NAME:N    the Nth call of that function fails
//   STAND_IN_SLOW=pageable  such copies take long; or `pinned`
//   STAND_IN_PINNED=BYTES   abort if a GPU's contexts register more
//   STAND_IN_LEGACY_ONLY=1  abort if the per-thread stream is named

#include <cuda.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

struct work {
  std::vector<std::shared_ptr<work>> after;
  std::function<void()> action;
  bool asked = false;
  bool done = false;
};
using work_ptr = std::shared_ptr<work>;

struct context;
struct stream {
  context* owner = nullptr;
  bool blocking = true;
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  work_ptr last;
};
struct context {
  int device = 0;
  unsigned long long id = 0;
  stream legacy;
  std::map<std::thread::id, stream> per_thread;
  std::list<stream> streams;
};
struct marker {
  unsigned long long context_id = 0;
  work_ptr recorded;
};
struct memory_range {
  std::size_t bytes = 0;
  context* owner = nullptr;
  std::vector<char> backing;  ///< Empty for registered host memory.
};

std::mutex driver_mutex;
std::array<context, 2> primaries;
std::map<CUdeviceptr, memory_range> ranges;
unsigned long long last_id = 0;
thread_local context* current = nullptr;

[[noreturn]] void object_to(const char* misuse) {
  std::fprintf(stderr, "stand-in driver: %s\n", misuse);
  std::abort();
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

template <class Body>
CUresult serve(const char* name, Body body) {
  static const std::string failing = setting("STAND_IN_FAIL");
  static std::map<std::string, int> calls;
  const std::lock_guard lock(driver_mutex);
  if (failing == name + (':' + std::to_string(++calls[name]))) return CUDA_ERROR_UNKNOWN;
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body();
  }
}

void finish(const work_ptr& step) {
  if (!step || step->done) return;
  for (const work_ptr& earlier : step->after) finish(earlier);
  if (step->action) step->action();
  *step = {{}, {}, true, true};
}

CUresult poll_work(const work_ptr& step) {
  if (step && !std::exchange(step->asked, true)) return CUDA_ERROR_NOT_READY;
  finish(step);
  return CUDA_SUCCESS;
}

stream& stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return current->legacy;
  if (handle != CU_STREAM_PER_THREAD) return *reinterpret_cast<stream*>(handle);
  if (!setting("STAND_IN_LEGACY_ONLY").empty()) object_to("the per-thread stream was named");
  return current->per_thread.try_emplace(std::this_thread::get_id(), stream{current}).first->second;
}

/// The stream, for a use that would destroy a capture.
stream& uncaptured(CUstream handle) {
  stream& used = stream_of(handle);
  for (const stream& each : used.owner->streams) {
    const bool affected = &each == &used || (each.blocking && &used == &used.owner->legacy);
    if (affected && each.capture != 0) object_to("a capture was destroyed");
  }
  return used;
}

work_ptr add_work(stream& on, std::function<void()> action) {
  auto step = std::make_shared<work>(work{{on.last}, std::move(action)});
  if (on.blocking) step->after.push_back(on.owner->legacy.last);
  if (&on == &on.owner->legacy) {
    for (const auto& [thread, each] : on.owner->per_thread) step->after.push_back(each.last);
    for (const stream& each : on.owner->streams) {
      if (each.blocking) step->after.push_back(each.last);
    }
  }
  return on.last = step;
}

std::pair<const CUdeviceptr, memory_range>* range_at(CUdeviceptr address) {
  auto found = ranges.upper_bound(address);
  if (found == ranges.begin()) return nullptr;
  --found;
  return address - found->first < found->second.bytes ? &*found : nullptr;
}

void begin_life(context& place, int device) {
  for (auto each = ranges.begin(); each != ranges.end();) {
    each = each->second.owner == &place ? ranges.erase(each) : std::next(each);
  }
  place = {device, ++last_id, stream{&place}};
}

struct side {
  CUdeviceptr address;
  std::size_t pitch = 0;
  std::size_t height = 0;
};

CUresult copy_box(const char* name, side to, side from, std::array<std::size_t, 3> size,
                  CUstream handle, bool blocking) {
  const auto [width, rows, slices] = size;
  bool pageable = false;
  const auto resolve = [&, w = width, r = rows, s = slices](const side& end) -> char* {
    if (end.address == 0 || (r > 1 && end.pitch < w)) return nullptr;
    auto* const range = range_at(end.address);
    pageable = pageable || range == nullptr;
    const std::size_t extent = ((s - 1) * end.height + r - 1) * end.pitch + w;
    if (range && end.address - range->first + extent > range->second.bytes) return nullptr;
    if (!range || range->second.backing.empty()) return reinterpret_cast<char*>(end.address);
    return range->second.backing.data() + (end.address - range->first);
  };
  const CUresult result = serve(name, [&] {
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    char* const target = resolve(to);
    const char* const source = resolve(from);
    if (target == nullptr || source == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (stream_of(handle).capture != 0) return CUDA_SUCCESS;
    const work_ptr step = add_work(uncaptured(handle), [=] {
      for (std::size_t z = 0; z < size[2]; ++z) {
        for (std::size_t y = 0; y < size[1]; ++y) {
          std::memcpy(target + (z * to.height + y) * to.pitch,
                      source + (z * from.height + y) * from.pitch, size[0]);
        }
      }
    });
    if (blocking || pageable) finish(step);
    return CUDA_SUCCESS;
  });
  if (result == CUDA_SUCCESS && setting("STAND_IN_SLOW") == (pageable ? "pageable" : "pinned")) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(5 * width * rows * slices));
  }
  return result;
}

template <class To, class From>
CUresult copy_any(const char* name, CUstream on, bool blocking, To to, From from, size_t bytes) {
  return copy_box(name, {CUdeviceptr(to)}, {CUdeviceptr(from)}, {bytes, 1, 1}, on, blocking);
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
  return copy_box(name, to, from, {box->WidthInBytes, box->Height, slices}, on, blocking);
}

CUstream or_per_thread(CUstream handle) {
  return handle != nullptr ? handle : CU_STREAM_PER_THREAD;
}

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

// From version 99000 on, cuMemcpy stands for a function with other arguments.
CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags) {
#define FORMS(name, suffix)                                \
  {#name, reinterpret_cast<void*>(name)}, {                \
#name #suffix, reinterpret_cast < void*>(name##suffix) \
  }
  static const std::map<std::string, void*> symbols{
      FORMS(cuGetProcAddress, _v2),       FORMS(cuMemcpy, _ptds),
      FORMS(cuMemcpyHtoD_v2, _ptds),      FORMS(cuMemcpyDtoH_v2, _ptds),
      FORMS(cuMemcpy2D_v2, _ptds),        FORMS(cuMemcpy2DUnaligned_v2, _ptds),
      FORMS(cuMemcpy3D_v2, _ptds),        FORMS(cuMemcpyAsync, _ptsz),
      FORMS(cuMemcpyHtoDAsync_v2, _ptsz), FORMS(cuMemcpyDtoHAsync_v2, _ptsz),
      FORMS(cuMemcpy2DAsync_v2, _ptsz),   FORMS(cuMemcpy3DAsync_v2, _ptsz)};
  std::string symbol = name;
  const bool copies = symbol.rfind("cuMemcpy", 0) == 0;
  if (copies ? symbol != "cuMemcpy" && symbol != "cuMemcpyAsync" : version >= 12000)
    symbol += "_v2";
  if (copies && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    symbol += symbol.find("Async") != std::string::npos ? "_ptsz" : "_ptds";
  }
  *found = symbols.count(symbol) != 0 ? symbols.at(symbol) : nullptr;
  if (symbol == "cuMemcpy" && version >= 99000) *found = reinterpret_cast<void*>(later_function);
  return *found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
CUresult cuGetProcAddress_v2(const char* name, void** found, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  if (status != nullptr) *status = CU_GET_PROC_ADDRESS_SUCCESS;
  return cuGetProcAddress(name, found, version, flags);
}

CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) {
  return serve(__func__, [&] { *count = primaries.size(); });
}
CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  return serve(__func__, [&] { std::snprintf(text, size, "FFFF:%02X:00.0", device); });
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* made, CUdevice device) {
  return serve(__func__, [&] {
    if (primaries[device].id == 0) begin_life(primaries[device], device);
    *made = reinterpret_cast<CUcontext>(&primaries[device]);
  });
}
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return serve(__func__, [&] { begin_life(primaries[device], device); });
}
CUresult cuCtxCreate_v2(CUcontext* made, unsigned, CUdevice device) {
  return serve(__func__, [&] {
    current = new context;
    begin_life(*current, device);
    *made = reinterpret_cast<CUcontext>(current);
  });
}
CUresult cuCtxDestroy(CUcontext ended) {
  return serve(__func__, [&] {
    begin_life(*reinterpret_cast<context*>(ended), -1);
    current = nullptr;
  });
}
CUresult cuCtxSetCurrent(CUcontext chosen) {
  return serve(__func__, [&] { current = reinterpret_cast<context*>(chosen); });
}
CUresult cuCtxGetCurrent(CUcontext* found) {
  return serve(__func__, [&] { *found = reinterpret_cast<CUcontext>(current); });
}
CUresult cuCtxGetId(CUcontext asked, unsigned long long* id) {
  return serve(__func__, [&] {
    if (reinterpret_cast<context*>(asked)->device < 0) object_to("a destroyed context was used");
    *id = reinterpret_cast<context*>(asked)->id;
  });
}
CUresult cuCtxGetFlags(unsigned* flags) {
  return serve(__func__, [&] { *flags = 0; });
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return serve(__func__, [&] { *device = current->device; });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return serve(__func__, [&] {
    *address = reinterpret_cast<CUdeviceptr>(
        ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ranges[*address] = {bytes, current, std::vector<char>(bytes)};
  });
}
CUresult cuMemHostRegister(void* data, size_t bytes, unsigned) {
  return serve(__func__, [&] {
    ranges[reinterpret_cast<CUdeviceptr>(data)] = {bytes, current};
    std::size_t pinned = 0;
    for (const auto& [address, range] : ranges) {
      if (range.backing.empty() && range.owner->device == current->device) pinned += range.bytes;
    }
    const std::string most = setting("STAND_IN_PINNED");
    if (!most.empty() && pinned > std::stoull(most)) object_to("too much memory was pinned");
  });
}
CUresult cuMemHostUnregister(void*) {
  object_to("unpinning waits for all work on the card");
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  return serve(__func__, [&] {
    const auto* const found = range_at(address);
    for (unsigned i = 0; i < count && found != nullptr; ++i) {
      const auto put = [&](CUpointer_attribute name, auto value) {
        if (names[i] == name) std::memcpy(values[i], &value, sizeof value);
      };
      put(CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
          found->second.backing.empty() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      put(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, found->second.owner->device);
      put(CU_POINTER_ATTRIBUTE_HOST_POINTER, found->second.backing.empty() ? address : 0);
      put(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, found->first);
      put(CU_POINTER_ATTRIBUTE_RANGE_SIZE, found->second.bytes);
    }
  });
}
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream on) {
  return serve(__func__, [&] {
    auto* const range = range_at(address);
    char* const data = range->second.backing.data() + (address - range->first);
    add_work(uncaptured(on), [=] { std::memset(data, value, bytes); });
  });
}
CUresult cuLaunchHostFunc(CUstream on, CUhostFn function, void* argument) {
  return serve(__func__, [&] { add_work(uncaptured(on), [=] { function(argument); }); });
}

CUresult cuStreamCreate(CUstream* made, unsigned flags) {
  return serve(__func__, [&] {
    current->streams.push_back({current, flags == CU_STREAM_DEFAULT});
    *made = reinterpret_cast<CUstream>(&current->streams.back());
  });
}
CUresult cuStreamGetCtx(CUstream on, CUcontext* owner) {
  return serve(__func__, [&] { *owner = reinterpret_cast<CUcontext>(stream_of(on).owner); });
}
CUresult cuStreamQuery(CUstream on) {
  return serve(__func__, [&] { return poll_work(uncaptured(on).last); });
}
CUresult cuStreamSynchronize(CUstream on) {
  return serve(__func__, [&] { finish(uncaptured(on).last); });
}
CUresult cuStreamBeginCapture(CUstream on, CUstreamCaptureMode) {
  return serve(__func__, [&] { stream_of(on).capture = CU_STREAM_CAPTURE_STATUS_ACTIVE; });
}
CUresult cuStreamEndCapture(CUstream on, CUgraph*) {
  return serve(__func__, [&] { stream_of(on).capture = CU_STREAM_CAPTURE_STATUS_NONE; });
}
CUresult cuStreamIsCapturing(CUstream on, CUstreamCaptureStatus* capture) {
  return serve(__func__, [&] {
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *capture = stream_of(on).capture;
    return CUDA_SUCCESS;
  });
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode held = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return serve(__func__, [&] { std::swap(held, *mode); });
}

CUresult cuEventCreate(CUevent* made, unsigned) {
  return serve(__func__, [&] { *made = reinterpret_cast<CUevent>(new marker{current->id}); });
}
CUresult cuEventDestroy(CUevent ended) {
  return serve(__func__, [&] { delete reinterpret_cast<marker*>(ended); });
}
CUresult cuEventRecord(CUevent handle, CUstream on) {
  return serve(__func__, [&] {
    marker& used = *reinterpret_cast<marker*>(handle);
    if (used.context_id != stream_of(on).owner->id) object_to("an event of another context");
    used.recorded = add_work(uncaptured(on), {});
  });
}
CUresult cuEventQuery(CUevent handle) {
  return serve(__func__, [&] { return poll_work(reinterpret_cast<marker*>(handle)->recorded); });
}
CUresult cuEventSynchronize(CUevent handle) {
  return serve(__func__, [&] { finish(reinterpret_cast<marker*>(handle)->recorded); });
}

}  // extern "C"
// NOLINTEND(readability-*, bugprone-macro-parentheses)
