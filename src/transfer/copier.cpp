#include "transfer/copier.hpp"

#include <driver_types.h>

#include <algorithm>
#include <cstring>

#include "platform/host_copy.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Below this, even threads that are awake save little.
constexpr std::size_t threaded_copy_bytes = 1 * mib;
constexpr std::size_t bytes_per_thread = 128 * kib;
constexpr std::size_t most_copy_threads = 16;

}  // namespace

copier::copier(const backend& device, executor& runner, team& workers)
    : device_(device), executor_(runner), workers_(workers) {
  source_.items = 1;
  source_.buffers.resize(1);
  job_.source = &source_;
  job_.items = 1;
}

// Waking the workers takes as long as copying a few mebibytes, so it must pay within this copy, or
// within the loop of copies that this one seems to be part of.
bool copier::is_worth_threads(std::size_t bytes) const {
  if (bytes < threaded_copy_bytes) return false;
  return bytes >= (workers_.size() >= 4 ? 4 * mib : 16 * mib) || workers_.is_awake() ||
         (since_plain_copy_ && since_plain_copy_->seconds() < 100e-6);
}

void copier::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (!is_worth_threads(bytes)) {
    try {
      device_.queues->copy_now(to, from, bytes);
      if (bytes >= threaded_copy_bytes) since_plain_copy_.emplace();
      return;
    } catch (const error& failure) {
      // This is how CUDA refuses memory that is only partly pinned.
      if (failure.details().cuda_status != cudaErrorInvalidValue) throw;
    }
  }
  copy_any_size(static_cast<std::byte*>(to), static_cast<std::byte*>(const_cast<void*>(from)),
                bytes);
}

void copier::copy_any_size(std::byte* to, std::byte* from, std::size_t bytes) {
  const auto kind_of = [&](const std::byte* data) {
    const address_facts facts = device_.memory->probe(data);
    const bool partly_pinned = facts.kind == memory_kind::pinned && facts.pinned_ahead < bytes;
    return partly_pinned ? memory_kind::pageable : facts.kind;
  };
  const memory_kind source = kind_of(from);
  const memory_kind target = kind_of(to);
  if (source == memory_kind::pageable && target == memory_kind::device) {
    return copy_as_job(from, to, bytes, buffer_role::in);
  }
  if (source == memory_kind::device && target == memory_kind::pageable) {
    return copy_as_job(to, from, bytes, buffer_role::out);
  }
  const auto is_on_host = [](memory_kind kind) {
    return kind == memory_kind::pageable || kind == memory_kind::pinned;
  };
  if (!is_on_host(source) || !is_on_host(target)) return copy_by_ranges(to, from, bytes);
  device_.queues->wait_for_default_streams();
  workers_.parallel_for(bytes, bytes_per_thread, [=](std::size_t first, std::size_t count) {
    std::memcpy(to + first, from + first, count);
  });
}

void copier::copy_by_ranges(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes;) {
    std::size_t length = bytes - at;
    for (const std::byte* side : {static_cast<const std::byte*>(to), from}) {
      if (const std::size_t pinned = device_.memory->probe(side + at).pinned_ahead)
        length = std::min(length, pinned);
    }
    device_.queues->copy_now(to + at, from + at, length);
    at += length;
  }
}

void copier::copy_as_job(std::byte* host, std::byte* device, std::size_t bytes, buffer_role role) {
  source_.buffers.front().role = role;
  bound_buffer buffer;
  buffer.declared = &source_.buffers.front();
  buffer.rows.base = host;
  buffer.bytes = bytes;
  buffer.given_window = device;
  job_.buffers.assign(1, buffer);

  schedule_.threads =
      std::min({workers_.size(), most_copy_threads, divide_up(bytes, bytes_per_thread)});
  schedule_.block_bytes = std::clamp(floor_power_of_two(bytes / 4), 256 * kib, 4 * mib);
  schedule_.depth = 10;
  schedule_.cache = usual_staging_cache(bytes, schedule_.threads);
  schedule_.ramp = bytes >= 8 * mib;
  schedule_.routes.assign(1, {schedule_.threads > 1 ? host_access::staged : host_access::direct});

  try {
    executor_.run(job_, schedule_, plan());
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory || executor_.started()) throw;
    schedule_.routes.front().host = host_access::direct;
    executor_.run(job_, schedule_, plan());
  }
}

}  // namespace xferkit::detail
