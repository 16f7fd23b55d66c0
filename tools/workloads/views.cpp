// The map workload's function on each kind of view.

#include <xferkit/views.hpp>

#include <algorithm>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

/// Arrays of 4 to 28 KiB, taken from the last to the first.
class patches_layout {
 public:
  static constexpr const char* name = "patches";
  static constexpr std::size_t unit = 1;

  explicit patches_layout(array<float> x) {
    for (std::size_t end = x.size(); end != 0; end -= patches_.back().size()) {
      const std::size_t length = std::min(1024 + random_bits(2, end) % 6145, end);
      patches_.emplace_back(&x[end - length], length);
      starts_.push_back(x.size() - end);
    }
    first_ = x.data();
  }
  [[nodiscard]] view<float> elements() const { return list(patches_); }
  [[nodiscard]] std::size_t position(std::size_t i) const {
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), i);
    const auto patch = static_cast<std::size_t>(after - starts_.begin()) - 1;
    return static_cast<std::size_t>(patches_[patch].data() - first_) + i - starts_[patch];
  }

 private:
  std::vector<array_ref<float>> patches_;
  std::vector<std::size_t> starts_;
  const float* first_;
};

/// A random sixteenth of a table's rows of 512 bytes.
class lookup_layout {
 public:
  static constexpr const char* name = "lookup";
  static constexpr std::size_t unit = 128;

  explicit lookup_layout(array<float> x) : x_(x), picks_(detail::divide_up(x.size() / unit, 16)) {
    for (std::size_t i = 0; i < picks_.size(); ++i)
      picks_[i] = random_bits(2, i) % (x.size() / unit);
  }
  [[nodiscard]] view<float> elements() const { return rows(x_, unit, picks_); }
  [[nodiscard]] std::size_t position(std::size_t i) const {
    return picks_[i / unit] * unit + i % unit;
  }

 private:
  array<float> x_;
  std::vector<std::size_t> picks_;
};

/// 12 bytes of each struct of 64.
class particles_layout {
 public:
  static constexpr const char* name = "particles";
  static constexpr std::size_t unit = 16;

  explicit particles_layout(array<float> x)
      : particles_(reinterpret_cast<particle*>(x.data()), x.size() / unit) {}
  [[nodiscard]] view<float> elements() const { return field(particles_, &particle::position); }
  [[nodiscard]] static std::size_t position(std::size_t i) { return i / 3 * unit + i % 3; }

 private:
  struct particle {
    float position[3];
    float rest[unit - 3];
  };

  array<particle> particles_;
};

/// Each plane of 32 by 128 elements without its border.
class interior_layout {
 public:
  static constexpr const char* name = "interior";
  static constexpr std::size_t height = 32;
  static constexpr std::size_t width = 128;
  static constexpr std::size_t unit = height * width;

  explicit interior_layout(array<float> x) : x_(x) {}
  [[nodiscard]] view<float> elements() const {
    // GCC 8 cannot deduce the rank from braces.
    return box<float, 3>(&x_[width + 1], {x_.size() / unit, height - 2, width - 2},
                         {unit, width, 1});
  }
  [[nodiscard]] static std::size_t position(std::size_t i) {
    const std::size_t row = i / (width - 2);
    return row / (height - 2) * unit + (row % (height - 2) + 1) * width + i % (width - 2) + 1;
  }

 private:
  array<float> x_;
};

template <class Layout>
class view_workload final : public workload {
 public:
  explicit view_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<float>(parts_of(Layout::unit * sizeof(float)) * Layout::unit)),
        layout_(x_),
        y_(allocate<float>(layout_.elements().size())) {
    generate(x_, random_floats(1));
  }

  any_job job() override {
    return xferkit::job(Layout::name, y_.size(), in(layout_.elements()).split().named("x"),
                        out(y_).split().named("y"))
        .gpu([](chunk c, const float* x, float* y) { launch_map(c.size, x, y, c.stream); })
        .cpu([](chunk c, const float* x, float* y) {
          for (std::size_t i = 0; i < c.size; ++i) y[i] = x[i] * (1 - x[i]);
        });
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const auto expected = [this, x_at = random_floats(1)](std::size_t i) {
      const double x = x_at(layout_.position(i));
      return x - x * x;
    };
    return compare(y_, expected, 1e-7);
  }

 private:
  array<float> x_;
  Layout layout_;
  array<float> y_;
};

template <class Layout>
recipe view_recipe(const char* description) {
  return {Layout::name, description, make<view_workload<Layout>>};
}

}  // namespace

recipe patches_recipe() {
  return view_recipe<patches_layout>("map on a list of arrays of 4 to 28 KiB");
}

recipe lookup_recipe() {
  return view_recipe<lookup_layout>("map on 1/16 of a table's rows, by index");
}

recipe particles_recipe() {
  return view_recipe<particles_layout>("map on a field of 12 bytes in structs of 64");
}

recipe interior_recipe() {
  return view_recipe<interior_layout>("map on a box: a 3-D array without its borders");
}

}  // namespace xferkit::workloads
