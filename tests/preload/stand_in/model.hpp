#pragma once

// A CUDA driver made of host memory, with two GPUs. Queued work runs as late as it may, and device
// addresses cannot be read, so a missing wait or a confused pointer shows.
//
//   STAND_IN_FAIL=NAME:N    the Nth call of that function fails
//   STAND_IN_SLOW=pageable  such copies take long; or `pinned`
//   STAND_IN_PINNED=BYTES   abort if a GPU's contexts register more
//   STAND_IN_UNPIN=idle     abort if memory is unpinned while work is queued. With `any`, never;
//                           unset, whenever memory is unpinned
//   STAND_IN_COHERENT=1     the GPUs say that they can read pageable memory
//   STAND_IN_LEGACY_ONLY=1  abort if the per-thread stream is named

#include <cuda.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace stand_in {

inline unsigned long long last_id = 0;

/// Each gives false while it has to wait for a flag.
using action_list = std::deque<std::function<bool()>>;

struct work {
  std::vector<std::shared_ptr<work>> after;
  action_list actions;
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
  action_list captured;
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
  std::shared_ptr<double> time;  ///< When the work reached it, by `link_seconds`.
};
struct memory_range {
  std::size_t bytes = 0;
  context* owner = nullptr;
  std::vector<char> backing;  ///< Empty for registered host memory.
  unsigned long long id = ++last_id;
  /// Where copies go once a registration's addresses have other pages. Null until then.
  std::shared_ptr<std::vector<char>> old_pages;
};

inline std::mutex driver_mutex;
inline std::array<context, 2> primaries;
inline std::map<CUdeviceptr, memory_range> ranges;
/// A clock that only copies advance, by a nanosecond for each byte.
inline double link_seconds = 0;
inline thread_local context* current = nullptr;

[[noreturn]] inline void object_to(const char* misuse) {
  std::fprintf(stderr, "stand-in driver: %s\n", misuse);
  std::abort();
}

inline std::string setting(const char* name) {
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

/// Runs as much of the work as can run now, and says whether it has ended.
inline bool advance(const work_ptr& step) {
  if (!step || step->done) return true;
  for (const work_ptr& earlier : step->after) {
    if (!advance(earlier)) return false;
  }
  for (; !step->actions.empty(); step->actions.pop_front()) {
    if (!step->actions.front()()) return false;
  }
  *step = {{}, {}, true, true};
  return true;
}

/// Other threads are served while it waits.
inline void finish(
    work_ptr step) {  // NOLINT(performance-unnecessary-value-param): they replace it.
  while (!advance(step)) {
    driver_mutex.unlock();
    std::this_thread::yield();
    driver_mutex.lock();
  }
}

inline CUresult poll_work(const work_ptr& step) {
  const bool ended = !step || (std::exchange(step->asked, true) && advance(step));
  return ended ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

inline stream& stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return current->legacy;
  if (handle != CU_STREAM_PER_THREAD) return *reinterpret_cast<stream*>(handle);
  if (!setting("STAND_IN_LEGACY_ONLY").empty()) object_to("the per-thread stream was named");
  return current->per_thread.try_emplace(std::this_thread::get_id(), stream{current}).first->second;
}

/// The stream, for a use that would destroy a capture.
inline stream& uncaptured(CUstream handle) {
  stream& used = stream_of(handle);
  for (const stream& each : used.owner->streams) {
    const bool affected = &each == &used || (each.blocking && &used == &used.owner->legacy);
    if (affected && each.capture != 0) object_to("a capture was destroyed");
  }
  return used;
}

template <class Action>
action_list without_waiting(const Action& action) {
  return {[action] {
    action();
    return true;
  }};
}

/// Null if the stream is being captured.
inline work_ptr add_work(stream& on, action_list actions) {
  if (on.capture != 0) {
    on.captured.insert(on.captured.end(), actions.begin(), actions.end());
    return nullptr;
  }
  auto step = std::make_shared<work>(work{{on.last}, std::move(actions)});
  if (on.blocking) step->after.push_back(on.owner->legacy.last);
  if (&on == &on.owner->legacy) {
    for (const auto& [thread, each] : on.owner->per_thread) step->after.push_back(each.last);
    for (const stream& each : on.owner->streams) {
      if (each.blocking) step->after.push_back(each.last);
    }
  }
  return on.last = step;
}

/// A graph is a stream that is captured for good.
inline CUstream as_stream(const void* graph) {
  return static_cast<CUstream>(const_cast<void*>(graph));
}

inline std::pair<const CUdeviceptr, memory_range>* range_at(CUdeviceptr address) {
  auto found = ranges.upper_bound(address);
  if (found == ranges.begin()) return nullptr;
  --found;
  return address - found->first < found->second.bytes ? &*found : nullptr;
}

inline bool overlaps_a_range(CUdeviceptr address, std::size_t bytes) {
  const auto next = ranges.lower_bound(address);
  return range_at(address) != nullptr || (next != ranges.end() && next->first - address < bytes);
}

template <class Visit>
void for_each_stream(context& owner, Visit visit) {
  visit(owner.legacy);
  for (auto& [thread, each] : owner.per_thread) visit(each);
  for (stream& each : owner.streams) visit(each);
}

inline void begin_life(context& place, int device) {
  for (auto each = ranges.begin(); each != ranges.end();) {
    each = each->second.owner == &place ? ranges.erase(each) : std::next(each);
  }
  place = {device, ++last_id, stream{&place}};
}

}  // namespace stand_in
