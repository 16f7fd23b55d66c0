#pragma once

// What the hooks of the copy functions do. Each describes its call, and can make it again with
// other addresses on the host.

#include <new>
#include <vector>

#include "preload/dispatch.hpp"
#include "preload/hook_set.hpp"

namespace xferkit::preload {

template <bool PerThread>
CUstream explicit_stream(CUstream stream) {
  return stream != nullptr ? stream : PerThread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <class Forward, class To, class From>
CUresult forward_shifted(Forward forward, shift by, To to, From from, std::size_t bytes) {
  const std::uintptr_t target = std::uintptr_t(to) + by.to;
  const std::uintptr_t source = std::uintptr_t(from) + by.from;
  return forward(To(target), From(source), bytes);
}

template <class Forward, class Box>
CUresult forward_shifted(Forward forward, shift by, const Box* box) {
  Box moved = *box;
  moved.dstHost = reinterpret_cast<void*>(detail::address_of(box->dstHost) + by.to);
  moved.dstDevice += by.to;
  moved.srcHost = reinterpret_cast<void*>(detail::address_of(box->srcHost) + by.from);
  moved.srcDevice += by.from;
  return forward(&moved);
}

template <class Forward, class... Arguments>
CUresult handle_single(bool blocking, CUstream stream, Forward forward, Arguments... arguments) {
  copy_call call = describe(arguments...);
  auto original = [&](const shift* by) {
    return by == nullptr ? forward(arguments...) : forward_shifted(forward, *by, arguments...);
  };
  return dispatch({&call, 1, blocking, stream}, original_call(original));
}

template <bool PerThread, class... Arguments>
struct blocking_copy {
  static CUresult run(driver_function<Arguments...> target, Arguments... arguments) {
    return handle_single(true, explicit_stream<PerThread>(nullptr), target, arguments...);
  }
};

template <bool PerThread, class... Arguments>
struct queued_copy {
  static CUresult run(driver_function<Arguments..., CUstream> target, Arguments... arguments,
                      CUstream stream) {
    const auto forward = [&](Arguments... given) { return target(given..., stream); };
    return handle_single(false, explicit_stream<PerThread>(stream), forward, arguments...);
  }
};

#if CUDA_VERSION >= 12080

/// `describe` gives the batch's copies, or none if it cannot tell them.
template <bool PerThread, class Describe, class Original>
CUresult handle_batch(const char* name, CUstream stream, Describe describe, Original original) {
  std::vector<copy_call> calls;
  try {
    calls = describe();
  } catch (const std::bad_alloc&) {
    calls.clear();
  }
  if (calls.empty()) {
    lose_sight_of(name);
    return original(nullptr);
  }
  const bool is_refused = stream == nullptr || stream == CU_STREAM_LEGACY;
  for (copy_call& each : calls) each.regular = each.regular && !is_refused;
  return dispatch({calls.data(), calls.size(), false, explicit_stream<PerThread>(stream), true},
                  original_call(original));
}

/// Before CUDA 13, `Failed` is a pointer for the index of a refused copy.
template <bool PerThread, class... Failed>
struct linear_batch {
  using function =
      driver_function<CUdeviceptr*, CUdeviceptr*, std::size_t*, std::size_t, CUmemcpyAttributes*,
                      std::size_t*, std::size_t, Failed..., CUstream>;

  static CUresult run(function target, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes,
                      std::size_t count, CUmemcpyAttributes* attributes, std::size_t* starts,
                      std::size_t attribute_count, Failed... failed, CUstream stream) {
    const auto forward = [&](CUdeviceptr* targets, CUdeviceptr* sources) {
      return target(targets, sources, sizes, count, attributes, starts, attribute_count, failed...,
                    stream);
    };
    if (to == nullptr || from == nullptr || sizes == nullptr || count == 0) {
      return forward(to, from);
    }
    return handle_batch<PerThread>(
        target.name, stream,
        [&] {
          return describe({to, from, sizes, count, attributes, starts, attribute_count});
        },
        [&](const shift* by) {
          if (by == nullptr) return forward(to, from);
          std::vector<CUdeviceptr> targets(to, to + count);
          std::vector<CUdeviceptr> sources(from, from + count);
          for (std::size_t i = 0; i < count; ++i) {
            targets[i] += by[i].to;
            sources[i] += by[i].from;
          }
          return forward(targets.data(), sources.data());
        });
  }
};

template <bool PerThread, class... Failed>
struct box_batch {
  using function = driver_function<std::size_t, CUDA_MEMCPY3D_BATCH_OP*, Failed...,
                                   unsigned long long, CUstream>;

  static CUresult run(function target, std::size_t count, CUDA_MEMCPY3D_BATCH_OP* boxes,
                      Failed... failed, unsigned long long flags, CUstream stream) {
    if (boxes == nullptr || count == 0) return target(count, boxes, failed..., flags, stream);
    return handle_batch<PerThread>(
        target.name, stream, [&] { return describe(boxes, count, flags); },
        [&](const shift* by) {
          if (by == nullptr) return target(count, boxes, failed..., flags, stream);
          std::vector<CUDA_MEMCPY3D_BATCH_OP> moved(boxes, boxes + count);
          for (std::size_t i = 0; i < count; ++i) {
            moved[i].dst.op.ptr.ptr += by[i].to;
            moved[i].src.op.ptr.ptr += by[i].from;
          }
          return target(count, moved.data(), failed..., flags, stream);
        });
  }
};

#endif

}  // namespace xferkit::preload
