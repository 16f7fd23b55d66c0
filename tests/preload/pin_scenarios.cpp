// Programs that copy the same arrays again and again, and change their pages in between.

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "reused_array.hpp"

namespace driver_program {
namespace {

constexpr std::size_t page_multiple = 65536;
constexpr std::size_t usual_room = 3 * mib;

CUstream new_stream() {
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_NON_BLOCKING});
  return stream;
}

void map_over(char* data, std::size_t bytes) {
  note_new_pages(data, bytes);
  expect(map_pages(bytes, data, MAP_FIXED) == data, "mapping over an array");
}

/// The child must see the array as it was.
void fork_and_wait(char* data, std::size_t bytes) {
  std::memset(data, 5, bytes);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(data[0] == 5 && std::memcmp(data, data + 1, bytes - 1) == 0 ? 0 : 1);
  note_new_pages(data, bytes);
  std::memset(data, 6, bytes);
  int status = -1;
  expect(::waitpid(child, &status, 0) == child && status == 0, "a child's view of an array");
}

class changing_program {
 public:
  explicit changing_program(std::uint64_t seed) : array_(seed, new_stream()) { map_anew(nullptr); }

  void round() {
    if (array_.below(4) != 0) array_.reuse();
    array_.check_queries();
    for (int i = 0; i < 2; ++i) array_.check_random_copy();
    change();
    array_.check_whole();
    array_.check_random_copy();
    array_.check_queries();
    if (array_.below(2) == 0) call("cuCtxSynchronize");
  }

 private:
  void map_anew(char* near) {
    room_ = page_multiple * (16 + array_.below(reused_array::most_room / page_multiple - 16));
    memory_ = map_pages(room_, near);
    array_.place(memory_, room_);
  }

  void change() {
    char* const part = memory_ + page_multiple * array_.below(room_ / page_multiple);
    const std::size_t way = array_.below(7);
    if (way == 0) {
      map_over(part, page_multiple);
    } else if (way == 1) {
      note_new_pages(part, page_multiple);
      ::madvise(part, page_multiple, MADV_DONTNEED);
    } else if (way == 2) {
      fork_and_wait(array_.data(), array_.bytes());
    } else if (way == 3) {
      call("cuMemHostRegister_v2", part, page_multiple, 0U);
      call("cuMemHostUnregister", part);
    } else if (way == 4) {
      note_new_pages(memory_, room_);
      void* const moved =
          ::mremap(memory_, room_, room_, MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(room_));
      // It fails if the array lies in several mappings.
      if (moved == MAP_FAILED) ::munmap(memory_, room_);
      memory_ = map_pages(room_, memory_);
      array_.place(memory_, room_);
    } else {
      note_new_pages(memory_, room_);
      ::munmap(memory_, room_);
      if (way == 5) static_cast<void>(allocate(room_));
      map_anew(memory_);
    }
  }

  reused_array array_;
  char* memory_ = nullptr;
  std::size_t room_ = 0;
};

void random_changes() {
  const auto number = [](const char* name) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : 0;
  };
  const std::uint64_t seed = number("SCENARIO_SEED") * 100 + number("OMPI_COMM_WORLD_RANK") * 10;
  std::vector<std::thread> threads(3);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([seed, i] {
      use_primary(0);
      changing_program program(seed + i);
      for (int round = 0; round < 14; ++round) program.round();
    });
  }
  for (std::thread& each : threads) each.join();
}

// Open MPI may hook the calls that change pages, for a cache of registrations of its own.
void random_changes_in_a_rank() {
  void* const library = ::dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  expect(library != nullptr, "loading Open MPI");
  reinterpret_cast<int (*)(int*, char***)>(::dlsym(library, "MPI_Init"))(nullptr, nullptr);
  random_changes();
  reinterpret_cast<int (*)()>(::dlsym(library, "MPI_Finalize"))();
}

/// A reused array in a mapping of its own.
struct mapped_array : reused_array {
  explicit mapped_array(CUstream stream, std::size_t room = usual_room) : reused_array(1, stream) {
    memory = map_pages(room);
    place(memory, room);
    reuse();
  }

  char* memory = nullptr;
};

// Each change meets an array that has just been pinned.
void each_change() {
  CUstream stream = new_stream();
  for (int way = 0; way < 5; ++way) {
    mapped_array array(stream);
    char* const part = array.memory + mib;
    if (way != 2) note_new_pages(part, page_multiple);
    if (way == 0) map_over(part, page_multiple);
    if (way == 1) ::madvise(part, page_multiple, MADV_DONTNEED);
    if (way == 2) fork_and_wait(array.data(), array.bytes());
    if (way == 3) ::munmap(array.memory, usual_room);
    if (way == 4) {
      expect(::mremap(array.memory, usual_room, 2 * usual_room, MREMAP_MAYMOVE | MREMAP_FIXED,
                      map_pages(2 * usual_room)) != MAP_FAILED,
             "moving an array");
    }
    if (way >= 3) map_over(array.memory, usual_room);
    array.check_whole();
  }
}

void moving_break() {
  // The allocator must not move the break meanwhile.
  ::mallopt(M_MMAP_THRESHOLD, 4096);
  ::mallopt(M_TOP_PAD, 32 * mib);
  ::mallopt(M_TRIM_THRESHOLD, 1024 * mib);
  reused_array array(1, new_stream());
  std::vector<std::vector<char>> padding(1000, std::vector<char>(1000));
  padding.clear();
  auto* const memory = static_cast<char*>(::sbrk(usual_room));
  array.place(memory, usual_room);
  array.reuse();
  expect(::sbrk(0) == memory + usual_room, "an unmoved break");
  note_new_pages(memory, usual_room);
  expect(::brk(memory) == 0 && ::brk(memory + usual_room) == 0, "moving the break");
  array.check_whole();
}

// What `--pin` must prevent: this program fails, on any driver.
void stale_by_hand() {
  reused_array array(1, new_stream());
  char* const memory = map_pages(usual_room);
  array.place(memory, usual_room);
  call("cuMemHostRegister_v2", memory, usual_room, 0U);
  map_over(memory, usual_room);
  array.check_whole();
}

// Work on a stream waits for this thread, which meanwhile uses a pinned array and a stale one.
void stalled_stream() {
  CUstream stalled = new_stream();
  CUstream other = new_stream();
  const mapped_array live(other, mib);
  mapped_array stale(other);
  const CUdeviceptr device = allocate(mib);
  const auto fetch = [&](char* to) {
    return CUDA_VERSION < 12080 ||
           try_batch({{reinterpret_cast<CUdeviceptr>(to), device, live.bytes()}}, 1, stalled) ==
               CUDA_SUCCESS;
  };
  while_stalled(stalled, [&] {
    std::memset(live.data(), 3, live.bytes());
    copy("cuMemcpyHtoDAsync", device, live.data(), live.bytes(), stalled);
    std::memset(live.data(), 4, live.bytes());
    map_over(stale.memory, usual_room);
    stale.reuse();
    stale.check_queries();
    expect(fetch(live.data()) && fetch(stale.data()), "batches on a stalled stream");
  });
  expect(CUDA_VERSION < 12080 ||
             (live.data()[0] == 3 && std::memcmp(live.data(), stale.data(), live.bytes()) == 0),
         "the bytes of stalled batches");
  copy("cuMemcpyDtoH", live.data(), device, live.bytes());
  expect(std::vector<char>(live.data(), live.data() + live.bytes()) ==
             std::vector<char>(live.bytes(), 3),
         "a queued upload's bytes");
  stale.reuse();
  stale.check_whole();
}

// Two threads are given the addresses of a stale pin, and unpinning it takes a while.
void allocations_on_a_stale_pin() {
  CUstream stream = new_stream();
  std::atomic<int> ready{0};
  std::atomic<bool> unmapped{false};
  std::array<std::thread, 2> threads;
  for (std::thread& each : threads) {
    each = std::thread([&] {
      use_primary(0);
      for (++ready; !unmapped;) ::usleep(1000);
      static_cast<void>(allocate(usual_room));
    });
  }
  while (ready < 2) ::usleep(1000);
  const mapped_array array(stream);
  while_stalled(stream, [&] {
    ::munmap(array.memory, usual_room);
    // Linux takes the highest gap that fits, so those above the array's are filled.
    char* next = nullptr;
    while ((next = map_pages(usual_room)) >= array.memory + usual_room) continue;
    ::munmap(next, usual_room);
    unmapped = true;
    ::usleep(100'000);
  });
  for (std::thread& each : threads) each.join();
}

std::size_t mapped_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<std::size_t>(::getpagesize());
}

void batches_in_a_pin() {
  constexpr int in_order = 1;
  constexpr int any_order = 3;
  CUstream stream = new_stream();
  const mapped_array array(stream);
  const auto host = reinterpret_cast<CUdeviceptr>(array.data());
  const CUdeviceptr device = allocate(mib);
  std::vector<batch_piece> pieces(1000);
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {device + i * 512, host + i * 512, 256};
  const std::size_t queries = queries_so_far();
  expect(try_batch(pieces, in_order, stream) == CUDA_SUCCESS && queries_so_far() < queries + 20,
         "few queries about pieces of one pin");

  int elsewhere = 0;
  const batch_piece down{reinterpret_cast<CUdeviceptr>(&elsewhere), device, 4, in_order};
  while_stalled(stream, [&] {
    const std::size_t before = mapped_bytes();
    for (int i = 0; i < 100; ++i)
      expect(try_batch({pieces[1], down}, any_order, stream) == CUDA_SUCCESS, "a mixed batch");
    expect(mapped_bytes() < before + 64 * mib, "little memory for small queued batches");
  });
}

// Linux maps downwards, so an allocation soon lies just before an array.
void overrun_into_a_pin() {
  char* memory = nullptr;
  CUdeviceptr end = 1;
  for (int tries = 0; end != reinterpret_cast<CUdeviceptr>(memory); ++tries) {
    expect(tries < 50, "adjoining addresses");
    memory = map_pages(mib);
    end = allocate(mib) + mib;
  }
  reused_array array(1, new_stream());
  array.place(memory, mib);
  array.reuse();
  std::vector<char> back(mib / 2);
  expect(try_copy("cuMemcpy", reinterpret_cast<CUdeviceptr>(back.data()), end - 8, back.size()) ==
             CUDA_ERROR_INVALID_VALUE,
         "refusing an overrun");
}

// The stream's earlier work gives the source other pages, after the copy has been called.
void late_change() {
  CUstream stream = new_stream();
  mapped_array array(stream);
  const CUdeviceptr device = allocate(array.bytes());
  const CUhostFn change = [](void* memory) {
    ::usleep(20'000);
    ::madvise(memory, usual_room, MADV_DONTNEED);
  };
  std::memset(array.memory, 1, usual_room);
  note_new_pages(array.memory, usual_room);
  call("cuLaunchHostFunc", stream, change, static_cast<void*>(array.memory));
  copy("cuMemcpyHtoDAsync", device, array.data(), array.bytes(), stream);
  std::vector<char> back(array.bytes(), 1);
  copy("cuMemcpyDtoHAsync", back.data(), device, back.size(), stream);
  expect(back.back() == 0, "an upload of pages that earlier work dropped");
}

// A graph reads pageable memory when it runs, whichever pages that has by then.
void captured_copy() {
  CUstream stream = new_stream();
  mapped_array array(stream);
  const CUdeviceptr device = allocate(array.bytes());
  CUgraph graph = nullptr;
  CUgraphExec runnable = nullptr;
  call("cuStreamBeginCapture_v2", stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  copy("cuMemcpyHtoDAsync", device, array.data(), array.bytes(), stream);
  call("cuStreamEndCapture", stream, &graph);
  array.reuse();
  call("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL);
  map_over(array.memory, usual_room);
  const std::vector<char> sent = random_bytes(array.bytes(), 7);
  std::memcpy(array.data(), sent.data(), sent.size());
  call("cuGraphLaunch", runnable, stream);
  std::vector<char> back(sent.size());
  copy("cuMemcpyDtoHAsync", back.data(), device, back.size(), stream);
  expect(back == sent, "a graph's upload");
}

// With no stream of its own, a download shows that the card is idle.
void one_array_after_another() {
  for (int phase = 0; phase < 4; ++phase) mapped_array(nullptr, mib).check_whole();
}

void short_lived_buffers() {
  const CUdeviceptr device = allocate(usual_room);
  for (int i = 0; i < 20; ++i) {
    char* const data = map_pages(usual_room);
    copy("cuMemcpyHtoD", device, data, usual_room);
    copy("cuMemcpyDtoH", data, device, usual_room);
    ::munmap(data, usual_room);
  }
}

void shared_array() {
  reused_array array(1, new_stream());
  void* const memory =
      ::mmap(nullptr, mib, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  array.place(static_cast<char*>(memory), mib);
  array.reuse();
  array.check_whole();
}

void pin_across_a_reset() {
  const mapped_array first(new_stream());
  call("cuDevicePrimaryCtxReset_v2", CUdevice{0});
  use_primary(0);
  reused_array again(2, new_stream());
  again.place(first.memory, usual_room);
  again.check_whole();
  again.reuse();
  again.check_whole();
}

}  // namespace

void add_pin_scenarios(scenario_table& scenarios) {
  scenarios.insert({{"random_changes", random_changes},
                    {"rank", random_changes_in_a_rank},
                    {"each_change", each_change},
                    {"moving_break", moving_break},
                    {"late_change", late_change},
                    {"stale_by_hand", stale_by_hand},
                    {"stalled_stream", stalled_stream},
                    {"stale_addresses", allocations_on_a_stale_pin},
                    {"batches_in_a_pin", batches_in_a_pin},
                    {"overrun", overrun_into_a_pin},
                    {"captured_copy", captured_copy},
                    {"phases", one_array_after_another},
                    {"short_lived", short_lived_buffers},
                    {"shared_array", shared_array},
                    {"pin_reset", pin_across_a_reset}});
}

}  // namespace driver_program
