#include "reused_array.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <array>
#include <cstring>

namespace driver_program {
namespace {

using page_note = void (*)(void*, std::size_t);

/// Null on a real driver.
page_note stand_in_page_note() {
  static void* const found = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), "stand_in_note_new_pages");
  return reinterpret_cast<page_note>(found);
}

}  // namespace

bool is_stand_in() {
  return stand_in_page_note() != nullptr;
}

void note_new_pages(void* data, std::size_t bytes) {
  if (is_stand_in()) stand_in_page_note()(data, bytes);
}

char* map_pages(std::size_t bytes, void* at, int flags) {
  void* const data =
      ::mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  expect(data != MAP_FAILED, "mapping memory");
  return static_cast<char*>(data);
}

reused_array::reused_array(std::uint64_t seed, CUstream stream) : random_(seed), stream_(stream) {}

void reused_array::place(char* memory, std::size_t room) {
  memory_ = memory;
  room_ = room;
}

void reused_array::wait() const {
  call("cuStreamSynchronize", stream_);
  call("cuStreamSynchronize", CU_STREAM_LEGACY);
}

// The tests make the stand-in's copies slow, so that few are needed.
void reused_array::reuse() {
  const int copies = is_stand_in() ? 10 : 600;
  for (int i = 0; i < copies; ++i) copy("cuMemcpyDtoHAsync", data(), device_, bytes(), stream_);
}

void reused_array::issue(char* host, std::size_t bytes, bool up, bool blocking, form how) {
  const auto make = [&](const std::string& name, auto... arguments) {
    blocking ? copy(name, arguments...) : copy(name + "Async", arguments..., stream_);
  };
  const auto near = reinterpret_cast<CUdeviceptr>(host);
  const CUdeviceptr to = up ? device_ : near;
  const CUdeviceptr from = up ? near : device_;
  if (how == form::batch && CUDA_VERSION >= 12080 && bytes > 1) {
    const std::size_t half = bytes / 2;
    const int order = up && blocking ? 3 : 1;  // Any, or the stream's.
    expect(try_batch({{to, from, half}, {to + half, from + half, bytes - half}}, order, stream_) ==
               CUDA_SUCCESS,
           "a batch");
    wait();
  } else if (how == form::rows && bytes % 16 == 0) {
    CUDA_MEMCPY2D rows{};  // NOLINT(bugprone-invalid-enum-default-initialization)
    rows.srcMemoryType = up ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    rows.dstMemoryType = up ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    rows.srcHost = rows.dstHost = host;
    rows.srcDevice = rows.dstDevice = device_;
    rows.srcPitch = rows.dstPitch = rows.WidthInBytes = bytes / 16;
    rows.Height = 16;
    make(blocking ? "cuMemcpy2DUnaligned" : "cuMemcpy2D", &rows);
  } else if (how == form::unified) {
    make("cuMemcpy", to, from, bytes);
  } else {
    up ? make("cuMemcpyHtoD", device_, host, bytes) : make("cuMemcpyDtoH", host, device_, bytes);
  }
}

void reused_array::check_copy(std::size_t offset, std::size_t bytes, bool up, bool blocking,
                              form how) {
  const std::string what = std::string(up ? "an upload" : "a download") + " of " +
                           std::to_string(bytes) + " bytes at " + std::to_string(offset);
  const std::vector<char> moved = random_bytes(bytes, random_());
  std::vector<char> expected(room_, static_cast<char>(random_()));
  std::memcpy(memory_, expected.data(), room_);
  if (up) {
    std::memcpy(memory_ + offset, moved.data(), bytes);
    issue(memory_ + offset, bytes, up, blocking, how);
    // Pageable memory may be reused as soon as the call returns.
    std::memset(memory_ + offset, 0, bytes);
    wait();
    std::vector<char> back(bytes);
    copy("cuMemcpyDtoHAsync", back.data(), device_, bytes, stream_);
    expect(back == moved, what);
  } else {
    copy("cuMemcpyHtoDAsync", device_, moved.data(), bytes, stream_);
    if (blocking) wait();
    issue(memory_ + offset, bytes, up, blocking, how);
    std::memcpy(&expected[offset], moved.data(), bytes);
    expect(std::memcmp(memory_, expected.data(), room_) == 0, what);
  }
}

void reused_array::check_whole() {
  for (const bool up : {true, false}) check_copy(margin, bytes(), up, below(2) == 0, form::stated);
}

void reused_array::check_random_copy() {
  const std::array<std::size_t, 4> starts{margin, below(margin), margin + below(bytes()),
                                          margin + bytes() - below(100)};
  const std::size_t offset = starts[below(starts.size())];
  const std::size_t most = std::min(room_ - offset, below(3) == 0 ? std::size_t{margin} : room_);
  std::size_t length = 1 + below(most);
  if (length > 16 && below(2) == 0) length -= length % 16;
  const bool up = below(2) == 0;
  const bool blocking = below(2) == 0;
  check_copy(offset, length, up, blocking, static_cast<form>(below(4)));
}

void reused_array::check_queries() {
  char* const asked = data() + below(bytes());
  unsigned type = 0;
  unsigned long long id = 0;
  void* on_host = nullptr;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_BUFFER_ID,
                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, 3> values{&type, &id, static_cast<void*>(&on_host)};
  call("cuPointerGetAttributes", 3U, names.data(), values.data(),
       reinterpret_cast<CUdeviceptr>(asked));
  expect(type == 0 && id == 0 && (on_host == nullptr || on_host == asked),
         "a pointer's attributes");
  const auto unregister =
      reinterpret_cast<CUresult (*)(void*)>(driver_symbol("cuMemHostUnregister"));
  expect(unregister(data()) == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
         "unregistering pageable memory");
}

}  // namespace driver_program
