#include <array>

#include "workloads/catalogue.hpp"
#include "workloads/random.hpp"
#include "workloads/real_codes.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::size_t slab_halo = 3 * slab_radius;
constexpr auto blur_reach = static_cast<std::ptrdiff_t>(slab_radius);

void blur_on_cpu(slice_range wanted, slice_range volume, std::size_t width, const std::uint32_t* x,
                 std::uint32_t* y, cudaStream_t /*stream*/) {
  const auto pitch = static_cast<std::ptrdiff_t>(width);
  for (std::ptrdiff_t slice = wanted.first; slice < wanted.last; ++slice) {
    std::fill_n(y + slice * pitch, width, 0);
    for (std::ptrdiff_t from = std::max(slice - blur_reach, volume.first);
         from < std::min(slice + blur_reach + 1, volume.last); ++from) {
      const auto weight = static_cast<std::uint32_t>(from - slice + blur_reach + 1);
      for (std::ptrdiff_t i = 0; i < pitch; ++i)
        y[slice * pitch + i] += weight * x[from * pitch + i];
    }
  }
}

/// Three passes, each of which leaves the next its halo.
auto three_blurs(decltype(&launch_blur) blur, std::size_t width) {
  return [=](chunk c, const std::uint32_t* x, std::uint32_t* once, std::uint32_t* twice,
             std::uint32_t* y) {
    const slice_range volume{-static_cast<std::ptrdiff_t>(c.begin),
                             static_cast<std::ptrdiff_t>(c.total - c.begin)};
    const auto widened = [&](std::ptrdiff_t halo) {
      return slice_range{std::max(-halo, volume.first),
                         std::min(static_cast<std::ptrdiff_t>(c.size) + halo, volume.last)};
    };
    blur(widened(2 * blur_reach), volume, width, x, once, c.stream);
    blur(widened(blur_reach), volume, width, once, twice, c.stream);
    blur(widened(0), volume, width, twice, y, c.stream);
  };
}

class slabs_workload final : public workload {
 public:
  /// From 512 to 1023 slices, unless the volume is tiny.
  explicit slabs_workload(const request& wanted)
      : workload(wanted),
        width_(std::max<std::size_t>(detail::floor_power_of_two(parts_of(512 * 4)), 64)),
        slices_(parts_of(width_ * sizeof(std::uint32_t))),
        x_(allocate<std::uint32_t>(slices_ * width_)),
        y_(allocate<std::uint32_t>(x_.size())) {
    generate(x_, random_integers<std::uint32_t>(1));
  }

  any_job job() override {
    return xferkit::job("slabs", slices_, in(x_).split(width_).halo(slab_halo).named("x"),
                        temporary<std::uint32_t>(width_).halo(2 * slab_radius),
                        temporary<std::uint32_t>(width_).halo(slab_radius),
                        out(y_).split(width_).named("y"))
        .gpu(three_blurs(launch_blur, width_))
        .cpu(three_blurs(blur_on_cpu, width_));
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    std::vector<shares> all(slices_);
    for (std::size_t slice = 0; slice < slices_; ++slice) all[slice] = shares_in(slice);
    return compare(y_, [&](std::size_t i) {
      const shares& weights = all[i / width_];
      std::uint32_t sum = 0;
      for (std::size_t k = 0; k < weights.size(); ++k) {
        if (weights[k] != 0) sum += weights[k] * x_[i + k * width_ - slab_halo * width_];
      }
      return sum;
    });
  }

 private:
  using shares = std::array<std::uint32_t, 2 * slab_halo + 1>;

  /// What each slice of x within the halo gives to this one of y, over every path of three hops.
  [[nodiscard]] shares shares_in(std::size_t slice) const {
    shares now{};
    now[slab_halo] = 1;
    for (int pass = 0; pass < 3; ++pass) {
      shares next{};
      for (std::size_t k = slab_radius; k + slab_radius < now.size(); ++k) {
        for (std::uint32_t hop = 0; hop <= 2 * slab_radius; ++hop) {
          const std::size_t to = k + hop - slab_radius;
          if (slice + to - slab_halo < slices_) next[to] += (hop + 1) * now[k];
        }
      }
      now = next;
    }
    return now;
  }

  std::size_t width_;
  std::size_t slices_;
  array<std::uint32_t> x_;
  array<std::uint32_t> y_;
};

}  // namespace

recipe slabs_recipe() {
  return {"slabs", "three kernels on a volume, with two temporaries and a halo of 12 slices",
          make<slabs_workload>};
}

}  // namespace xferkit::workloads
