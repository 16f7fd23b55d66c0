#include "chunked_problem.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace xferkit::bench {
namespace {

/// A ramp starts and ends with small chunks, which shortens the time with only one direction busy.
std::vector<std::size_t> chunk_lengths(std::size_t items, std::size_t full, bool ramp) {
  std::vector<std::size_t> rising;
  if (ramp && items >= 4 * full) rising = {full / 8, full / 4, full / 2};
  std::vector<std::size_t> lengths = rising;
  const std::size_t ramps = 2 * std::accumulate(rising.begin(), rising.end(), std::size_t{0});
  // What does not fill a chunk joins the last one, so that all chunks start aligned.
  const std::size_t odd = rising.empty() ? 0 : (items - ramps) % rising.front();
  for (std::size_t left = items - ramps - odd; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(full, left));
  }
  lengths.insert(lengths.end(), rising.rbegin(), rising.rend());
  lengths.back() += odd;
  return lengths;
}

}  // namespace

chunked_problem::chunked_problem(const resources& given, std::size_t chunk_bytes, bool ramp,
                                 std::size_t transfer_limit)
    : task_(given.task), space_(given.space), transfer_limit_(transfer_limit) {
  addresses device{};
  std::size_t widest = 1;
  for (std::size_t i = 0; i < task_.operands.size(); ++i) {
    device[i] = space_.device(task_.operands[i].host.bytes);
    widest = std::max(widest, task_.operands[i].offset_of(task_.items) / task_.items);
  }
  const auto lengths = task_.splits ? chunk_lengths(task_.items, chunk_bytes / widest, ramp)
                                    : std::vector<std::size_t>{task_.items};
  if (task_.operands.back().used == operand::use::total) {
    partials_ = space_.pinned(lengths.size() * sizeof(std::uint64_t));
  }
  std::size_t begin = 0;
  for (const std::size_t length : lengths) {
    add_chunk(begin, length, device);
    begin += length;
  }
}

void chunked_problem::upload(const transfer& up, const std::byte* source) const {
  check(cudaMemcpyAsync(up.device, source, up.bytes, cudaMemcpyHostToDevice, space_.upload()));
}

void chunked_problem::launch(std::size_t index, const event& uploaded) const {
  const part& chunk = chunks_[index];
  uploaded.hold_back(space_.compute());
  task_.launch(chunk.begin, chunk.count, chunk.at, space_.compute());
  check(cudaGetLastError());
  if (!downloads_.empty()) chunk.computed.record(space_.compute());
}

void chunked_problem::download(const transfer& down, std::byte* target) const {
  chunks_[down.chunk].computed.hold_back(space_.download());
  check(
      cudaMemcpyAsync(target, down.device, down.bytes, cudaMemcpyDeviceToHost, space_.download()));
}

void chunked_problem::finish() const {
  check(cudaStreamSynchronize(downloads_.empty() ? space_.compute() : space_.download()));
  if (partials_ == nullptr) return;
  const auto* sums = reinterpret_cast<const std::uint64_t*>(partials_);
  const std::uint64_t total = std::accumulate(sums, sums + chunks_.size(), std::uint64_t{0});
  std::memcpy(task_.operands.back().host.data, &total, sizeof total);
}

void chunked_problem::add_chunk(std::size_t begin, std::size_t count, const addresses& device) {
  const std::size_t index = chunks_.size();
  addresses at{};
  for (std::size_t i = 0; i < task_.operands.size(); ++i) {
    const operand& each = task_.operands[i];
    const std::size_t offset = each.offset_of(begin);
    at[i] = device[i] + offset;
    if (each.used == operand::use::total) {
      at[i] = mapped(partials_) + index * sizeof(std::uint64_t);
    } else if (each.item_bytes > 0) {
      // What a kernel reads beyond its items is sent with them, and not again.
      const auto ahead = [&](std::size_t item) {
        return std::min(each.offset_of(item) + each.lookahead_bytes, each.host.bytes);
      };
      const std::size_t from = begin == 0 ? 0 : ahead(begin);
      const transfer slice{each.host.data + from, device[i] + from, ahead(begin + count) - from,
                           index};
      if (each.goes_up()) add_transfers(uploads_, slice);
      if (each.comes_down()) add_transfers(downloads_, slice);
    } else {
      const transfer whole{each.host.data, at[i], each.host.bytes, index};
      if (each.goes_up() && begin == 0) add_transfers(uploads_, whole);
      if (each.comes_down() && begin + count == task_.items) add_transfers(downloads_, whole);
    }
  }
  chunks_.push_back({begin, count, at, uploads_.size(), {}});
}

void chunked_problem::add_transfers(std::vector<transfer>& list, const transfer& whole) const {
  for (std::size_t done = 0; done < whole.bytes; done += list.back().bytes) {
    list.push_back({whole.host + done, whole.device + done,
                    std::min(transfer_limit_, whole.bytes - done), whole.chunk});
  }
}

}  // namespace xferkit::bench
