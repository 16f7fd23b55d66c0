#include "copy_team.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace xferkit::bench {
namespace {

void pause_briefly() {
#ifdef __SSE2__
  _mm_pause();
#endif
}

void copy_streaming(copy_block part) {
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  const std::size_t head =
      std::min(part.bytes, -reinterpret_cast<std::uintptr_t>(part.target) % line);
  std::memcpy(part.target, part.source, head);
  std::size_t done = head;
  for (; done + line <= part.bytes; done += line) {
    const auto* source = reinterpret_cast<const __m128i*>(part.source + done);
    auto* target = reinterpret_cast<__m128i*>(part.target + done);
    for (int i = 0; i < 4; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
  }
  std::memcpy(part.target + done, part.source + done, part.bytes - done);
  _mm_sfence();
#else
  std::memcpy(part.target, part.source, part.bytes);
#endif
}

}  // namespace

copy_queue::copy_queue(const std::vector<copy_block>& blocks, bool streaming)
    : progress_(blocks.size()), streaming_(streaming) {
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const copy_block& block = blocks[index];
    const std::size_t step = block.bytes >= (2U << 20U) ? 128U << 10U : 32U << 10U;
    for (std::size_t offset = 0; offset < block.bytes; offset += step) {
      const std::size_t bytes = std::min(step, block.bytes - offset);
      pieces_.push_back({{block.target + offset, block.source + offset, bytes}, index});
      ++progress_[index].pieces;
    }
  }
}

void copy_queue::open(std::size_t block) {
  progress_[block].unfinished.store(progress_[block].pieces, std::memory_order_relaxed);
  opened_.fetch_add(progress_[block].pieces, std::memory_order_release);
}

bool copy_queue::finished(std::size_t block) const {
  return progress_[block].unfinished.load(std::memory_order_acquire) == 0;
}

bool copy_queue::help() {
  std::size_t next = claimed_.load(std::memory_order_relaxed);
  do {
    if (next >= opened_.load(std::memory_order_acquire)) return false;
  } while (!claimed_.compare_exchange_weak(next, next + 1, std::memory_order_relaxed));

  const piece& mine = pieces_[next % pieces_.size()];
  if (streaming_) {
    copy_streaming(mine.part);
  } else {
    std::memcpy(mine.part.target, mine.part.source, mine.part.bytes);
  }
  progress_[mine.block].unfinished.fetch_sub(1, std::memory_order_release);
  return true;
}

void copy_queue::copy_all() {
  for (std::size_t block = 0; block < blocks(); ++block) open(block);
  for (std::size_t block = 0; block < blocks(); ++block) {
    while (!finished(block)) {
      if (!help()) pause_briefly();
    }
  }
}

copy_team::copy_team(std::size_t workers, copy_queue& first, copy_queue& second) {
  const auto work = [this, &first, &second] {
    while (!stopping_.load(std::memory_order_relaxed)) {
      if (!first.help() && !second.help()) pause_briefly();
    }
  };
  try {
    while (threads_.size() < workers) threads_.emplace_back(work);
  } catch (...) {
    stop();
    throw;
  }
}

copy_team::~copy_team() {
  stop();
}

void copy_team::stop() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace xferkit::bench
