// Batches of both versions, in every order of access.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <random>

#include "reused_array.hpp"

namespace driver_program {

#if CUDA_VERSION >= 12080

namespace {

void* batch_function(const std::string& name, int version) {
  const std::string symbol = name + (version >= 13000 ? "_v2" : "") + (per_thread ? "_ptsz" : "");
  if (reach == "link") return ::dlsym(RTLD_DEFAULT, symbol.c_str());
  return reach == "dlsym" ? driver_symbol(symbol.c_str()) : queried_function(name, version);
}

template <class... Arguments>
CUresult call_at(void* function, Arguments... arguments) {
  expect(function != nullptr, "a batch function");
  return reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...);
}

CUresult try_boxes(std::vector<CUDA_MEMCPY3D_BATCH_OP> boxes, CUstream stream, int version) {
  void* const function = batch_function("cuMemcpy3DBatchAsync", version);
  std::size_t failed = 0;
  return version >= 13000 ? call_at(function, boxes.size(), boxes.data(), 0ULL, stream)
                          : call_at(function, boxes.size(), boxes.data(), &failed, 0ULL, stream);
}

constexpr std::size_t batch_bytes = 24 * mib;

/// Pieces are `joined` if they adjoin on the device.
enum class layout { apart, joined, boxes };

/// Pieces of one buffer, which go to other places in another.
struct scattering {
  struct piece {
    std::size_t near, far, width, rows, slices, pitch, height;
  };
  std::vector<piece> pieces;

  scattering(std::size_t count, layout kind, std::mt19937_64& random) {
    const std::size_t room = batch_bytes / count;
    for (std::size_t i = 0; i < count; ++i) {
      piece made{i * room + random() % 64,
                 (count - 1 - i) * room + random() % 64,
                 room - 64 - random() % (room / 4),
                 1,
                 1,
                 0,
                 0};
      if (kind == layout::joined && i != 0) made.far = pieces.back().far - made.width;
      if (kind == layout::boxes) {
        made.pitch = 4096;
        made.width = 3000 + random() % 1000;
        made.slices = 2;
        made.height = (room - 64) / 2 / made.pitch;
        made.rows = made.height - random() % 2;
      }
      pieces.push_back(made);
    }
  }

  /// The device's side is tightly packed.
  void model(char* near, char* far, bool up) const {
    for (const piece& each : pieces) {
      for (std::size_t row = 0; row < each.rows * each.slices; ++row) {
        char* const a =
            near + each.near + (row / each.rows * each.height + row % each.rows) * each.pitch;
        char* const b = far + each.far + row * each.width;
        std::memcpy(up ? b : a, up ? a : b, each.width);
      }
    }
  }

  CUresult make(char* host, CUdeviceptr device, bool up, int order, CUstream stream,
                int version) const {
    std::vector<batch_piece> linear;
    std::vector<CUDA_MEMCPY3D_BATCH_OP> boxes;
    for (const piece& each : pieces) {
      CUmemcpy3DOperand near{CU_MEMCPY_OPERAND_TYPE_POINTER, {}};
      CUmemcpy3DOperand far = near;
      near.op.ptr = {reinterpret_cast<CUdeviceptr>(host) + each.near, each.pitch, each.height, {}};
      far.op.ptr.ptr = device + each.far;
      const CUmemcpy3DOperand& to = up ? far : near;
      const CUmemcpy3DOperand& from = up ? near : far;
      linear.push_back({to.op.ptr.ptr, from.op.ptr.ptr, each.width});
      boxes.push_back(
          {from, to, {each.width, each.rows, each.slices}, CUmemcpySrcAccessOrder(order), 0});
    }
    return pieces.front().pitch != 0 ? try_boxes(boxes, stream, version)
                                     : try_batch(linear, order, stream, version);
  }
};

void check_batch(std::size_t count, layout kind, int order, int version, CUstream stream) {
  static std::mt19937_64 random(1);
  static const CUdeviceptr device = allocate(batch_bytes);
  static std::vector<char> on_device(batch_bytes);
  std::vector<char> host = random_bytes(batch_bytes, random());
  std::vector<char> model = host;

  const scattering up(count, kind, random);
  if (order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM) {
    const CUhostFn write_late = [](void* data) {
      ::usleep(5000);
      std::memset(data, 2, 1000);
    };
    call("cuLaunchHostFunc", stream, write_late, host.data());
    std::memset(model.data(), 2, 1000);
  }
  call("cuMemsetD8Async", device, std::uint8_t{0}, batch_bytes, stream);
  std::memset(on_device.data(), 0, batch_bytes);
  expect(up.make(host.data(), device, true, order, stream, version) == CUDA_SUCCESS, "a batch up");
  up.model(model.data(), on_device.data(), true);
  // Driver 580 reads a large source after the call, whatever the order.
  if (order != CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL || !is_stand_in())
    call("cuStreamSynchronize", stream);
  host = model = random_bytes(batch_bytes, random());

  const scattering down(count, kind, random);
  expect(down.make(host.data(), device, false, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream,
                   version) == CUDA_SUCCESS,
         "a batch down");
  down.model(model.data(), on_device.data(), false);
  call("cuStreamSynchronize", stream);
  expect(host == model, "the bytes of a batch of " + std::to_string(count));
}

constexpr std::size_t small_piece = 4096;
constexpr std::size_t small_piece_count = batch_bytes / 2 / small_piece;

std::vector<batch_piece> small_pieces(CUdeviceptr to, CUdeviceptr from, std::size_t gap) {
  std::vector<batch_piece> pieces(small_piece_count);
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {to + i * (small_piece + gap), from + i * (small_piece + gap), small_piece};
  return pieces;
}

}  // namespace

CUresult try_batch(const std::vector<batch_piece>& pieces, int order, CUstream stream,
                   int version) {
  std::vector<CUdeviceptr> to;
  std::vector<CUdeviceptr> from;
  std::vector<std::size_t> sizes;
  std::vector<CUmemcpyAttributes> kinds;
  std::vector<std::size_t> starts;
  for (const batch_piece& each : pieces) {
    const auto own = CUmemcpySrcAccessOrder(each.order != 0 ? each.order : order);
    if (kinds.empty() || kinds.back().srcAccessOrder != own) {
      kinds.push_back({own, {}, {}, 0});
      starts.push_back(to.size());
    }
    to.push_back(each.to);
    from.push_back(each.from);
    sizes.push_back(each.bytes);
  }
  std::size_t failed = 0;
  const auto make = [&](auto... last) {
    return call_at(batch_function("cuMemcpyBatchAsync", version), to.data(), from.data(),
                   sizes.data(), sizes.size(), kinds.data(), starts.data(), kinds.size(), last...);
  };
  return version >= 13000 ? make(stream) : make(&failed, stream);
}

void random_batches(bool boxes) {
  CUstream stream = CU_STREAM_PER_THREAD;
  if (!per_thread) call("cuStreamCreate", &stream, unsigned{CU_STREAM_NON_BLOCKING});
  using shape = std::pair<std::size_t, layout>;
  const std::vector<shape> lines{{1, layout::apart}, {400, layout::apart}, {1000, layout::joined}};
  int turn = 0;
  for (const int version : {12080, CUDA_VERSION}) {
    for (const auto& [count, kind] : boxes ? std::vector<shape>{{5, layout::boxes}} : lines) {
      check_batch(count, kind, 1 + turn++ % 3, version, stream);
    }
    ++turn;
  }
}

// The driver returns from these, so the stream's work may wait for this thread.
void stalled_batches() {
  const std::vector<char> sent = random_bytes(batch_bytes, 1);
  std::vector<char> back(batch_bytes);
  const CUdeviceptr device = allocate(batch_bytes);
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_NON_BLOCKING});
  const batch_piece up{device, reinterpret_cast<CUdeviceptr>(sent.data()), batch_bytes};
  const batch_piece down{reinterpret_cast<CUdeviceptr>(back.data()), device, batch_bytes};
  while_stalled(stream, [&] {
    expect(try_batch({up}, CU_MEMCPY_SRC_ACCESS_ORDER_ANY, stream) == CUDA_SUCCESS &&
               try_batch({down}, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream) == CUDA_SUCCESS,
           "batches on a stalled stream");
  });
  expect(back == sent, "the bytes of stalled batches");
}

void odd_batches() {
  const std::vector<char> sent = random_bytes(batch_bytes, 1);
  std::vector<char> back(batch_bytes);
  const auto from = reinterpret_cast<CUdeviceptr>(sent.data());
  const auto to = reinterpret_cast<CUdeviceptr>(back.data());
  const CUdeviceptr first = allocate(batch_bytes);
  const CUdeviceptr second = allocate(batch_bytes);
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_DEFAULT});
  copy("cuMemcpyHtoD", first, sent.data(), batch_bytes);
  const batch_piece up{second, from, batch_bytes};
  for (const CUresult result : {try_batch({up}, 0, stream), try_batch({up}, 1, nullptr),
                                try_batch({{second + 1, from, batch_bytes}}, 1, stream),
                                try_batch({up, {to, first, batch_bytes}}, 1, stream)}) {
    std::printf("%d\n", result);
  }
  call("cuStreamSynchronize", stream);
  expect(back == sent, "a batch that goes both ways");
}

// None of these is staged. The stand-in counts the queries.
void batches_left_alone() {
  std::vector<char> pageable(batch_bytes);
  char* const pinned = map_pages(batch_bytes);
  call("cuMemHostRegister_v2", pinned, batch_bytes, 0U);
  const auto host = reinterpret_cast<CUdeviceptr>(pageable.data());
  const CUdeviceptr device = allocate(batch_bytes);
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_NON_BLOCKING});
  const auto check = [&](CUdeviceptr to, CUdeviceptr from, std::size_t gap, const char* what) {
    const std::size_t before = queries_so_far();
    expect(try_batch(small_pieces(to, from, gap), CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream) ==
                   CUDA_SUCCESS &&
               queries_so_far() - before < small_piece_count / 10,
           std::string("few queries about ") + what);
  };
  check(device, host, 0, "a first batch, which cannot pay for a ring");
  check(device, host, 64, "a scattered upload");
  check(device, reinterpret_cast<CUdeviceptr>(pinned), 0, "pinned pieces");
  check(device, allocate(batch_bytes), 0, "pieces within the GPU");
  while_stalled(stream, [&] { check(host, device, 64, "a download on a busy stream"); });
}

void batches_with_a_stray_piece() {
  const std::vector<char> sent = random_bytes(batch_bytes, 1);
  const CUdeviceptr source = allocate(batch_bytes);
  const CUdeviceptr target = allocate(batch_bytes);
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_DEFAULT});
  copy("cuMemcpyHtoD", source, sent.data(), batch_bytes);

  std::vector<batch_piece> up = small_pieces(target, reinterpret_cast<CUdeviceptr>(sent.data()), 0);
  up[1].from = source + small_piece;
  expect(try_batch(up, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream) == CUDA_SUCCESS, "a batch up");
  call("cuStreamSynchronize", stream);

  std::vector<char> back(batch_bytes / 2);
  std::vector<batch_piece> down =
      small_pieces(reinterpret_cast<CUdeviceptr>(back.data()), target, 0);
  down[2].from = reinterpret_cast<CUdeviceptr>(sent.data()) + 2 * small_piece;
  expect(try_batch(down, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream) == CUDA_SUCCESS,
         "a batch down");
  call("cuStreamSynchronize", stream);
  expect(std::equal(back.begin(), back.end(), sent.begin()), "the bytes beside a stray piece");

  // Only a piece that is not pageable keeps to the stream's order, so the driver does not wait.
  up[1].order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  while_stalled(stream, [&] {
    expect(try_batch(up, CU_MEMCPY_SRC_ACCESS_ORDER_ANY, stream) == CUDA_SUCCESS,
           "a batch with an ordered piece");
  });
}

// Prints how many had arrived when their call returned. The stand-in works as late as it may.
void batches_in_the_background() {
  std::vector<char> host(4 * mib);
  const CUdeviceptr device = allocate(host.size());
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_NON_BLOCKING});
  int arrived = 0;
  for (std::uint8_t round = 1; round <= 12; ++round) {
    call("cuMemsetD8Async", device, round, host.size(), stream);
    call("cuStreamSynchronize", stream);
    expect(try_batch({{reinterpret_cast<CUdeviceptr>(host.data()), device, host.size()}},
                     CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream) == CUDA_SUCCESS,
           "a batch down");
    arrived += host.back() == static_cast<char>(round) ? 1 : 0;
    call("cuStreamSynchronize", stream);
    expect(host.back() == static_cast<char>(round), "the bytes of a batch in the background");
  }
  std::printf("%d\n", arrived);
}

#else

CUresult try_batch(const std::vector<batch_piece>& /*pieces*/, int /*order*/, CUstream /*stream*/,
                   int /*version*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
void random_batches(bool /*boxes*/) {}
void stalled_batches() {}
void odd_batches() {}
void batches_left_alone() {}
void batches_in_the_background() {}
void batches_with_a_stray_piece() {}

#endif

}  // namespace driver_program
