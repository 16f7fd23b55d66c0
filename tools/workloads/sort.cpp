#include "workloads/sort.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "workloads/catalogue.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

/// A stable counting sort by one byte of the keys.
void sort_by_byte(unsigned byte, std::size_t count, const std::uint32_t* from, std::uint32_t* to) {
  const auto digit = [byte](std::uint32_t key) { return (key >> (8 * byte)) & 0xFFU; };
  std::array<std::size_t, 256> next{};
  for (std::size_t i = 0; i < count; ++i) ++next[digit(from[i])];
  std::size_t start = 0;
  for (std::size_t& each : next) start += std::exchange(each, start);
  for (std::size_t i = 0; i < count; ++i) to[next[digit(from[i])]++] = from[i];
}

void sort_on_cpu(chunk c, const std::uint32_t* keys, std::uint32_t* sorted) {
  auto* spare = c.scratch<std::uint32_t>(c.size);
  sort_by_byte(0, c.size, keys, spare);
  sort_by_byte(1, c.size, spare, sorted);
  sort_by_byte(2, c.size, sorted, spare);
  sort_by_byte(3, c.size, spare, sorted);
}

/// The keys stay as they are, so that repeated runs all sort random data.
class sort_workload final : public workload {
 public:
  explicit sort_workload(const request& wanted)
      : workload(wanted),
        keys_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        sorted_(allocate<std::uint32_t>(keys_.size())) {
    generate(keys_, random_integers<std::uint32_t>(1));
    fingerprint_ = fingerprint(keys_);
  }

  any_job job() override {
    // Each pass of a radix sort scatters all the keys, which is far too slow across the link.
    return xferkit::job("sort", keys_.size(), in(keys_).named("keys"),
                        out(sorted_).no_mapping().named("sorted"))
        .gpu(sort_on_gpu)
        .cpu(sort_on_cpu);
  }

  void reset() override { poison(sorted_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const std::uint64_t descents = add_up(
        sorted_.size() - 1, [y = sorted_](std::size_t i) { return y[i] > y[i + 1] ? 1U : 0U; });
    if (descents != 0) {
      return fmt::format("keys above the next one: {}, expected none", descents);
    }
    if (fingerprint(sorted_) != fingerprint_)
      return "the keys are in order, but not those expected";
    return std::nullopt;
  }

 private:
  /// A hash that does not depend on the order.
  [[nodiscard]] std::uint64_t fingerprint(array<std::uint32_t> keys) const {
    return add_up(keys.size(), [keys](std::size_t i) { return random_bits(2, keys[i]); });
  }

  array<std::uint32_t> keys_;
  array<std::uint32_t> sorted_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace

recipe sort_recipe() {
  return {"sort", "sorts 32-bit keys with Thrust: the job cannot be split", make<sort_workload>};
}

}  // namespace xferkit::workloads
