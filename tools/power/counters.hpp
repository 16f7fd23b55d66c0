#pragma once

// What the injected library and the command share. Every process of the watched program maps the
// same `shared_counters`, so it holds only lock-free atomics, and starts as zero bytes.

#include <array>
#include <cstddef>
#include <cstdint>

#include "launch/counter.hpp"

namespace xferkit::power {

/// Names the file to map.
inline constexpr const char* counters_variable = "XFERKIT_POWER_COUNTERS";

using launch::copy_counters;
using launch::counter;

enum class copy_kind { pageable_upload, pageable_download, pinned_upload, pinned_download };
inline constexpr std::size_t copy_kind_count = 4;

/// Why some figure is incomplete.
enum class gap {
  no_cupti,
  other_subscriber,
  cupti_refused,
  no_copy_records,
  dropped_records,
  opaque_graph,
};

struct gpu_counters {
  counter key;  ///< The first 8 bytes of the UUID, big-endian; 0 while the slot is free.
  counter launches;
};

struct shared_counters {
  /// Changes with the layout.
  static constexpr std::uint64_t expected_signature = 0x78'6b'70'6f'77'65'72'01;

  counter signature;
  counter attached;  ///< Processes in which counting began.
  counter flushed;   ///< Those of them that handed in their last copies.
  counter gaps;      ///< A bit for each `gap`.
  counter launches;
  std::array<copy_counters, copy_kind_count> copies;
  std::array<gpu_counters, 64> gpus;

  void note(gap cause) { gaps |= std::uint64_t{1} << static_cast<int>(cause); }
  [[nodiscard]] bool has(gap cause) const { return (gaps >> static_cast<int>(cause) & 1) != 0; }

  /// Finds or claims a GPU's slot; null if there is none left.
  [[nodiscard]] gpu_counters* slot_for(std::uint64_t key) {
    for (gpu_counters& slot : gpus) {
      std::uint64_t found = 0;
      if (slot.key.compare_exchange_strong(found, key) || found == key) return &slot;
    }
    return nullptr;
  }
};

}  // namespace xferkit::power
