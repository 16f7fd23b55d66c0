// Allocations, registrations, and questions about addresses.

#include <sys/mman.h>

#include "model.hpp"

using namespace stand_in;

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses): the names are NVIDIA's.
extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return serve(__func__, [&] {
    void* const place = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = reinterpret_cast<CUdeviceptr>(place);
    // A registration keeps its addresses from allocations, even once they have been unmapped.
    if (overlaps_a_range(*address, bytes)) {
      ::munmap(place, bytes);
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
    ranges[*address] = {bytes, current, std::vector<char>(bytes)};
    return CUDA_SUCCESS;
  });
}
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned) {
  return cuMemAlloc(address, bytes);
}
CUresult cuMemHostRegister(void* data, size_t bytes, unsigned) {
  return serve(__func__, [&] {
    const auto first = reinterpret_cast<CUdeviceptr>(data);
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (overlaps_a_range(first, bytes)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    ranges[first] = {bytes, current};
    std::size_t pinned = 0;
    for (const auto& [address, range] : ranges) {
      if (range.backing.empty() && range.owner->device == current->device) pinned += range.bytes;
    }
    const std::string most = setting("STAND_IN_PINNED");
    if (!most.empty() && pinned > std::stoull(most)) object_to("too much memory was pinned");
    return CUDA_SUCCESS;
  });
}
CUresult cuMemHostUnregister(void* data) {
  return serve(__func__, [&] {
    const auto found = ranges.find(reinterpret_cast<CUdeviceptr>(data));
    if (found == ranges.end()) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    const std::string allowed = setting("STAND_IN_UNPIN");
    for_each_stream(*found->second.owner, [&](stream& each) {
      const bool is_busy = each.last && !each.last->done;
      if (allowed.empty() || (allowed == "idle" && is_busy)) {
        object_to("unpinning waits for all work on the card");
      }
      finish(each.last);
    });
    ranges.erase(found);
    return CUDA_SUCCESS;
  });
}

/// Not the driver's: a program calls it when it has given these addresses other pages. A real
/// registration would keep the old ones, and so does one here from then on.
void stand_in_note_new_pages(void* data, size_t bytes) {
  const std::lock_guard lock(driver_mutex);
  const auto first = reinterpret_cast<CUdeviceptr>(data);
  for (auto& [address, range] : ranges) {
    if (range.backing.empty() && address < first + bytes && first < address + range.bytes) {
      range.old_pages = std::make_shared<std::vector<char>>(range.bytes, '?');
    }
  }
}

/// Not the driver's: how often it has been asked about an address.
std::size_t stand_in_queries = 0;

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  return serve(__func__, [&] {
    ++stand_in_queries;
    const auto* const found = range_at(address);
    for (unsigned i = 0; i < count && found != nullptr; ++i) {
      const auto put = [&](CUpointer_attribute name, auto value) {
        if (names[i] == name) std::memcpy(values[i], &value, sizeof value);
      };
      put(CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
          found->second.backing.empty() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      put(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, found->second.owner->device);
      put(CU_POINTER_ATTRIBUTE_HOST_POINTER, found->second.backing.empty() ? address : 0);
      put(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address);
      put(CU_POINTER_ATTRIBUTE_BUFFER_ID, found->second.id);
      put(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, found->first);
      put(CU_POINTER_ATTRIBUTE_RANGE_SIZE, found->second.bytes);
    }
  });
}

}  // extern "C"
// NOLINTEND(readability-*, bugprone-macro-parentheses)
