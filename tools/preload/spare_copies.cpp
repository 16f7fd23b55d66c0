#include "preload/spare_copies.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "device/driver/driver_memory.hpp"
#include "preload/driver.hpp"
#include "transfer/located_view.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

// New pages cost more than the copy. Only those that have been used take memory.
constexpr std::size_t kept_spare_bytes = 64 * detail::mib;
// A spare side is as far from such a boundary as the program's, since some copies check that.
constexpr std::size_t spare_alignment = 512;

class mapping {
 public:
  explicit mapping(std::size_t size)
      : bytes(size),
        data(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data == MAP_FAILED) throw std::bad_alloc();
  }
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;
  ~mapping() { ::munmap(data, bytes); }

  const std::size_t bytes;
  void* const data;
};

/// Memory that touches no pin. The last two mappings are kept, for batches in both directions.
class spare_memory {
 public:
  spare_memory(pin_cache& pins, std::size_t bytes) {
    for (std::atomic<mapping*>& each : kept) {
      if (bytes > kept_spare_bytes || (memory_ && memory_->bytes >= bytes)) break;
      memory_.reset(each.exchange(nullptr));
    }
    // New memory may lie where a stale pin does. Holding on to it makes the next lie elsewhere.
    std::size_t size = bytes < kept_spare_bytes ? 2 * detail::floor_power_of_two(bytes) : bytes;
    for (std::vector<std::unique_ptr<mapping>> unfit;; size *= 2) {
      if (!memory_ || memory_->bytes < bytes) memory_ = std::make_unique<mapping>(size);
      claim_.emplace(pins, std::vector{address_range::of(address(), bytes)},
                     pin_cache::purpose::question);
      if (!claim_->touches_pins()) return;
      unfit.push_back(std::move(memory_));
    }
  }
  spare_memory(const spare_memory&) = delete;
  spare_memory& operator=(const spare_memory&) = delete;
  ~spare_memory() {
    if (memory_->bytes > kept_spare_bytes) return;
    for (std::atomic<mapping*>& each : kept) {
      if (memory_) memory_.reset(each.exchange(memory_.release()));
    }
  }

  [[nodiscard]] std::uintptr_t address() const { return detail::address_of(memory_->data); }
  /// Once the driver has been given the addresses. The destructor then takes no lock.
  void end_claim() { claim_.reset(); }

 private:
  static inline std::array<std::atomic<mapping*>, 2> kept{};

  std::unique_ptr<mapping> memory_;
  std::optional<pin_cache::claim> claim_;
};

/// Copies the rows of one side to or from a place of the same layout.
void copy_rows(const copy_call& call, const copy_side& side, std::uintptr_t to_shift,
               std::uintptr_t from_shift) {
  for (std::size_t slice = 0; slice < call.slices; ++slice) {
    for (std::size_t row = 0; row < call.rows; ++row) {
      const std::uintptr_t at =
          detail::address_of(side.base) + slice * side.slice_pitch + row * side.pitch;
      std::memcpy(reinterpret_cast<void*>(at + to_shift), reinterpret_cast<void*>(at + from_shift),
                  call.row_bytes);
    }
  }
}

/// False if the driver will refuse the side as it is, so that its rows must not be touched.
bool can_walk(const copy_call& call, const copy_side& side) {
  return (call.rows == 1 || side.pitch >= call.row_bytes) &&
         (side.inside_pin || is_mapped(side.base, call.extent(side)));
}

bool goes_to_host(const copy_call& call) try {
  if (call.to.concealed || call.to.type == CU_MEMORYTYPE_HOST) return true;
  return call.to.type == CU_MEMORYTYPE_UNIFIED &&
         detail::is_on_host(detail::probe_address(call.to.base, 0).kind);
} catch (const error&) {
  return false;
}

/// What is left to do when the driver has made the copies.
struct spare_use {
  spare_use(pin_cache& pins, const copy_list& list, std::size_t bytes)
      : memory(pins, bytes), calls(list.begin(), list.end()) {}

  static void finish(void* released) {
    const std::unique_ptr<spare_use> use(static_cast<spare_use*>(released));
    for (std::size_t i = 0; i < use->calls.size(); ++i) {
      const copy_call& call = use->calls[i];
      if (call.to.concealed) copy_rows(call, call.to, 0, use->shifts[i].to);
    }
  }

  spare_memory memory;
  std::vector<copy_call> calls;
  std::vector<shift> shifts;
};

}  // namespace

CUresult copy_through_spare(pin_cache& pins, const copy_list& calls, original_call original) {
  std::size_t bytes = 0;
  for (const copy_call& call : calls) {
    for (const copy_side* side : {&call.to, &call.from}) {
      if (!side->concealed) continue;
      if (!can_walk(call, *side)) return original();
      bytes = detail::saturating_add(bytes, call.extent(*side) + spare_alignment);
    }
  }
  if (bytes == 0) return original();
  auto use = std::make_unique<spare_use>(pins, calls, bytes);
  std::uintptr_t next = use->memory.address();
  const auto shift_of = [&next](const copy_call& call, const copy_side& side) -> std::uintptr_t {
    if (!side.concealed) return 0;
    const std::uintptr_t own = detail::address_of(side.base);
    const std::uintptr_t place = next + (own - next) % spare_alignment;
    next = place + call.extent(side);
    return place - own;
  };
  std::vector<shift>& shifts = use->shifts;
  for (const copy_call& call : calls) {
    shifts.push_back({shift_of(call, call.to), shift_of(call, call.from)});
  }

  // Earlier work may write the source. If the wait fails, so will the call.
  const bool has_source = std::any_of(calls.begin(), calls.end(), [](const copy_call& each) {
    return each.from.concealed && each.reads_in_order;
  });
  if (has_source &&
      (!calls.return_early(heading::up) || (!calls.is_batch && goes_to_host(*calls.first)))) {
    static_cast<void>(wait_for_stream(calls.stream));
  }
  for (std::size_t i = 0; i < calls.count; ++i) {
    const copy_call& call = calls.first[i];
    if (call.from.concealed) copy_rows(call, call.from, shifts[i].from, 0);
  }
  CUresult result = original(shifts.data());
  use->memory.end_claim();
  if (result != CUDA_SUCCESS) return result;

  // The driver may make a batch in the background.
  spare_use* const pending = use.release();
  if (calls.is_batch) {
    if (driver().launch_on_host(calls.stream, spare_use::finish, pending) == CUDA_SUCCESS)
      return result;
    result = wait_for_stream(calls.stream);
  }
  spare_use::finish(pending);
  return result;
}

}  // namespace xferkit::preload
