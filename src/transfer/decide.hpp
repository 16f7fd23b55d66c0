#pragma once

// The one decision about a copy, whoever asked for it. It is pure, so any machine can be tested.

#include <xferkit/schedule.hpp>

#include "platform/chooser.hpp"
#include "transfer/profile.hpp"

namespace xferkit::detail {

/// What is to be copied by threads, if they copy it.
struct copy_facts {
  std::size_t bytes = 0;
  std::size_t piece_bytes = 0;  ///< The mean stretch on the host; 0 if the bytes lie together.
  bool needs_ring = true;       ///< False between two places on the host.
  bool is_one_call = true;      ///< For the driver, and one that is not known to be slow.
  bool queued = false;          ///< So the driver, which would wait, is no choice.
  bool in_loop = false;         ///< It follows another closely, so helpers would be awake.
  bool has_many_legs = false;
  bool goes_down = false;
};

/// What there is to copy it with.
struct copy_means {
  std::size_t threads = 1;
  std::size_t pinned_budget = 0;
  std::size_t bytes_seen = 0;    ///< In copies that might have been staged, this one included.
  std::size_t busy_streams = 0;  ///< Other streams that hold a ring.
};

/// That a copy is staged, or why it is left to the driver.
enum class copy_way { staged, small, early, compared, driver_faster, no_memory };

struct copy_decision {
  copy_way way = copy_way::staged;
  bool is_timed = false;  ///< The chooser wants its time.
  bool is_helped = false;
  schedule staging;  ///< Its threads, blocks and cache.
};

/// What to believe of such copies before any has been timed.
[[nodiscard]] chooser first_belief(const copy_facts& copy, std::size_t threads,
                                   const profile& host);

[[nodiscard]] copy_decision decide(const copy_facts& copy, const copy_means& means,
                                   const chooser& history, const profile& host);

/// The pinned memory to take for a ring of `bytes`. Outgrown rings stay, so there are few sizes.
[[nodiscard]] std::size_t ring_size_class(std::size_t bytes, const copy_means& means,
                                          const profile& host);

}  // namespace xferkit::detail
