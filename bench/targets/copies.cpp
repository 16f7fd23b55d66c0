// `context::copy` against `cudaMemcpy`.

#include <xferkit/memory.hpp>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "workloads/random.hpp"

namespace xferkit::targets {
namespace {

using detail::kib;
using detail::mib;
using word = std::uint32_t;

enum class way { up, down };

struct copy_case {
  way direction;
  bool idle;
  std::size_t bytes;
};

/// Dense where the library changes from one method to the next.
std::vector<std::size_t> copy_sizes(std::size_t largest) {
  std::vector<std::size_t> sizes{4,         64,        kib,        4 * kib,    16 * kib,
                                 64 * kib,  128 * kib, 256 * kib,  384 * kib,  512 * kib,
                                 768 * kib, mib,       1280 * kib, 1536 * kib, 2 * mib,
                                 3 * mib,   4 * mib,   8 * mib,    16 * mib,   64 * mib};
  sizes.erase(std::lower_bound(sizes.begin(), sizes.end(), largest), sizes.end());
  sizes.push_back(largest);
  return sizes;
}

/// A device array, with a pageable array on the host and another that holds what both should.
class copy_bench {
 public:
  copy_bench(const setup& chosen, const copy_case& wanted)
      : on_host_(chosen.on_host),
        up_(wanted.direction == way::up),
        owner_(chosen.open()),
        expected_(detail::divide_up(wanted.bytes, sizeof(word))),
        pageable_(expected_.size()),
        device_(owner_.keep(pageable_)) {
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      expected_[i] = static_cast<word>(workloads::random_bits(1, i));
    }
  }

  [[nodiscard]] action by_xferkit() {
    return verified(pageable_.data(),
                    [this](word* to, word* from) { owner_.copy(from, expected_.size(), to); });
  }
  [[nodiscard]] action by_cuda() { return by_cuda(pageable_.data()); }
  [[nodiscard]] action by_cuda_from_pinned() {
    pinned_ = pinned_words(expected_.size(), pinned_allocator<word>(owner_));
    return by_cuda(pinned_.data());
  }

 private:
  using pinned_words = std::vector<word, pinned_allocator<word>>;

  [[nodiscard]] std::size_t bytes() const { return expected_.size() * sizeof(word); }

  action by_cuda(word* host) {
    return verified(host, [this](word* to, word* from) { plain_copy(to, from, up_); });
  }

  /// Gives a copy in this bench's direction, once it has moved the right bytes.
  template <class Copy>
  action verified(word* host, Copy copy) {
    word* device = device_.data();
    action run = [this, copy, host, device] {
      if (!up_) return copy(host, device);
      copy(device, host);
      // Either upload may return before its bytes have arrived, so both are timed until they have.
      if (!on_host_) detail::check_cuda(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    };
    std::memset(host, 0xFF, bytes());
    plain_copy(device, up_ ? host : expected_.data(), true);
    if (up_) std::memcpy(host, expected_.data(), bytes());
    run();
    if (up_) {
      std::memset(host, 0, bytes());
      plain_copy(host, device, false);
    }
    if (!std::equal(expected_.begin(), expected_.end(), host)) {
      throw std::runtime_error("the copy differs from its source");
    }
    return run;
  }

  void plain_copy(word* to, const word* from, bool up) const {
    if (on_host_) {
      std::memcpy(to, from, bytes());
    } else {
      const cudaMemcpyKind kind = up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
      detail::check_cuda(cudaMemcpy(to, from, bytes(), kind), "cudaMemcpy");
    }
  }

  bool on_host_;
  bool up_;
  context owner_;
  std::vector<word> expected_;
  std::vector<word> pageable_;
  pinned_words pinned_;
  kept<word> device_;
};

figures measure_copy(const copy_case& wanted, const setup& chosen, scoreboard& board) {
  copy_bench bench(chosen, wanted);
  const auto timed = wanted.idle ? after_pause : warm;
  std::vector<turn> contestants{timed(bench.by_xferkit()), timed(bench.by_cuda())};
  const bool against_pinned = wanted.bytes == chosen.large_bytes && !wanted.idle;
  if (against_pinned) contestants.push_back(timed(bench.by_cuda_from_pinned()));
  const std::vector<double> seconds =
      interleave(contestants, against_pinned ? 9 : 5, wanted.idle ? 0.1 : 0.05);

  const double ratio = seconds[0] / seconds[1];
  const double rate = static_cast<double>(wanted.bytes) / seconds[0] / 1e9;
  figures found{seconds[0],
                {{"cudaMemcpy_us", seconds[1] * 1e6}, {"ratio", ratio}, {"GBps", rate}}};

  const std::string name = wanted.direction == way::up ? "copy up" : "copy down";
  const std::string size = detail::readable_size(wanted.bytes);
  board.add({name + (wanted.idle ? " after a pause" : "") + ": time / cudaMemcpy's",
             claim::bound::at_most, std::max(1.05, 1 + 1e-6 / seconds[1]), "x"},
            ratio, size);
  if (against_pinned) {
    found.counters["pinned_us"] = seconds[2] * 1e6;
    board.add({name + ": share of the pinned rate", claim::bound::at_least, 88, "%"},
              100 * seconds[2] / seconds[0], size + ", " + detail::fixed_point(rate, 1) + " GB/s");
  }
  return found;
}

}  // namespace

std::vector<experiment> copy_experiments(const setup& chosen) {
  std::vector<experiment> all;
  for (const bool idle : {false, true}) {
    for (const way direction : {way::up, way::down}) {
      const std::string family = std::string("copy/") + (direction == way::up ? "up/" : "down/") +
                                 (idle ? "idle/" : "warm/");
      for (const std::size_t bytes : copy_sizes(chosen.large_bytes)) {
        if (idle && (bytes < 512 * kib || bytes > 16 * mib)) continue;
        const copy_case wanted{direction, idle, bytes};
        all.push_back(
            {family + detail::exact_size(bytes), [wanted](const setup& given, scoreboard& board) {
               return measure_copy(wanted, given, board);
             }});
      }
    }
  }
  return all;
}

}  // namespace xferkit::targets
