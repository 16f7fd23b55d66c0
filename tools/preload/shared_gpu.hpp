#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "platform/team.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::preload {

inline constexpr std::size_t usual_pinned_limit = 128 * detail::mib;

/// What the contexts of one GPU share. Its threads help one copy at a time.
struct shared_gpu {
  explicit shared_gpu(const std::string& pci_id)
      : cpus(detail::process_cpus()),
        near(detail::locate(pci_id, cpus)),
        pinned_limit(detail::environment_size("XFERKIT_PINNED_LIMIT").value_or(usual_pinned_limit)),
        helpers(detail::environment_count("XFERKIT_THREADS").value_or(detail::usable_threads(cpus)),
                {cpus, near.cpus, true}) {}

  std::vector<int> cpus;
  detail::locality near;
  std::size_t pinned_limit;
  std::atomic<std::size_t> pinned_bytes{0};
  std::timed_mutex helpers_mutex;
  detail::team helpers;
};

/// A share of a GPU's pinned limit.
class pinned_share {
 public:
  pinned_share(shared_gpu& gpu, std::size_t bytes) : gpu_(gpu), bytes_(bytes) {
    if (gpu_.pinned_bytes.fetch_add(bytes_) + bytes_ <= gpu_.pinned_limit) return;
    gpu_.pinned_bytes -= bytes_;
    throw error(errc::out_of_memory, "the GPU's pinned limit has no room for another ring");
  }
  pinned_share(const pinned_share&) = delete;
  pinned_share& operator=(const pinned_share&) = delete;
  ~pinned_share() { gpu_.pinned_bytes -= bytes_; }

 private:
  shared_gpu& gpu_;
  std::size_t bytes_;
};

}  // namespace xferkit::preload
