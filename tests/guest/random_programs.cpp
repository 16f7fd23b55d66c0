// Seeded programs that mix the application's own kernels and copies, on every kind of stream, with
// the library's blocking and asynchronous calls. Each adds only the waits that CUDA's rules demand,
// and must give what the same program gives with `cudaMemcpy`.

#include <random>

#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

using stream_kind = application::stream_kind;

class random_program {
 public:
  /// With `plain`, `cudaMemcpy` and a kernel take the place of each of the library's calls.
  random_program(context& device, std::uint64_t seed, std::vector<std::size_t> sizes, bool plain)
      : device_(device), random_(seed), sizes_(std::move(sizes)), plain_(plain) {
    const std::size_t most = sizes_.back() / sizeof(word) + 1;
    for (const placement where : {placement::pageable, placement::pageable, placement::pageable,
                                  placement::pinned, placement::device, placement::device}) {
      arrays_.push_back(
          {std::make_unique<guarded_array<word>>(device, where, seeded(most, arrays_.size())),
           where});
    }
    const std::vector<word> zeros(plain ? most : 0);
    for (kept<const word>& each : spare_) each = device.keep(zeros);
    app_ = application::beside(device);
    for (const stream_kind kind : all_stream_kinds) streams_.push_back({app_->stream(kind), kind});
    streams_.push_back({app_->stream(stream_kind::non_blocking), stream_kind::non_blocking});
  }

  std::vector<word> run(int steps) {
    for (int step = 0; step < steps; ++step) take_step();
    device_.synchronize();
    app_->wait_for_all();
    std::vector<word> all;
    for (const array& each : arrays_) {
      all.resize(all.size() + each.memory->size());
      app_->copy(&*(all.end() - static_cast<std::ptrdiff_t>(each.memory->size())), each.data(),
                 each.memory->size());
    }
    return all;
  }

 private:
  struct stream {
    stream_t handle;
    stream_kind kind;
  };
  struct array {
    std::unique_ptr<guarded_array<word>> memory;
    placement where;
    const stream* last_on = nullptr;

    [[nodiscard]] word* data() const { return memory->data(); }
  };

  std::size_t draw(std::size_t count) { return random_() % count; }

  /// Puts work on `on` after the arrays' last use, unless CUDA does that by itself.
  void order_after(const stream& on, array& x, array& y) {
    for (array* each : {&x, &y}) {
      const stream* last = std::exchange(each->last_on, &on);
      if (last == nullptr || last == &on) continue;
      const bool implicit = (last->kind == stream_kind::legacy || on.kind == stream_kind::legacy) &&
                            last->kind != stream_kind::non_blocking &&
                            on.kind != stream_kind::non_blocking;
      if (!implicit) app_->follow(on.handle, last->handle);
    }
  }

  void plain_update(const word* x, word* y, std::size_t count) {
    word* const device_x = const_cast<word*>(spare_[0].data());
    word* const device_y = const_cast<word*>(spare_[1].data());
    app_->copy(device_x, x, count);
    app_->copy(device_y, y, count);
    app_->update_late(nullptr, device_x, device_y, count);
    app_->copy(y, device_y, count);
    app_->wait_for(nullptr);
  }

  void take_step() {
    array& x = arrays_[draw(arrays_.size())];
    array& y = arrays_[draw(arrays_.size())];
    const stream& on = streams_[draw(streams_.size())];
    const std::size_t count =
        std::max<std::size_t>(sizes_[draw(sizes_.size())] / sizeof(word) + draw(3), 2) - 1;
    const plan chosen(std::array{"pageable", "pipelined", "zero_copy", "pinned:pack=1",
                                 "pinned:via=registered"}[draw(5)]);
    const bool named = draw(2) == 0;
    const std::size_t call = draw(7);
    if (&x == &y) return;
    const any_job work = with_function(
        job("update", count, in(x.data(), count).split(), inout(y.data(), count).split()),
        kernels::update);

    const bool replaces_memcpy = call <= 1;
    order_after(replaces_memcpy ? streams_.front() : on, x, y);
    if (plain_ && call >= 3) app_->wait_for(on.handle);
    if (call == 0 || (call == 1 && plain_)) {
      // Between host arrays, cudaMemcpy does not promise to wait.
      if (x.where != placement::device && y.where != placement::device) app_->wait_for(nullptr);
      app_->copy(y.data(), x.data(), count);
    } else if (call == 1) {
      device_.copy(x.data(), count, y.data());
    } else if (call == 2) {
      if (x.where != placement::pageable && y.where != placement::pageable)
        app_->update_late(on.handle, x.data(), y.data(), count);
    } else if (call == 3) {
      plain_ ? (app_->copy(y.data(), x.data(), count), app_->wait_for(nullptr))
             : device_.copy_async(x.data(), count, y.data(), on.handle);
    } else if (plain_) {
      plain_update(x.data(), y.data(), count);
    } else if (call == 4) {
      named ? device_.run_async(work, chosen, on.handle) : device_.run_async(work, on.handle);
    } else {
      const after earlier{on.kind == stream_kind::per_thread ? nullptr : on.handle};
      if (call == 6) return device_.submit(work, earlier).wait();
      named ? device_.run(work, chosen, earlier) : device_.run(work, earlier);
    }
  }

  context& device_;
  std::mt19937_64 random_;
  std::vector<std::size_t> sizes_;
  bool plain_;
  std::vector<array> arrays_;
  std::array<kept<const word>, 2> spare_;
  std::vector<stream> streams_;
  std::unique_ptr<application> app_;
};

void require_same_as_plain(context& device, std::uint64_t seed,
                           const std::vector<std::size_t>& sizes, int steps) {
  CAPTURE(seed);
  const std::vector<word> expected = random_program(device, seed, sizes, true).run(steps);
  CHECK(same(random_program(device, seed, sizes, false).run(steps), expected));
}

TEST_CASE("Random programs give what they give with cudaMemcpy (host device)") {
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    context_options options = isolated();
    // Room for one or two calls at a time.
    if (seed % 4 == 1) options.budgets.pinned = 400 * kib;
    context device(host_device{seed}, options);
    if (seed % 3 == 0) share_one_hardware_queue(device);
    require_same_as_plain(device, seed, {4, 4 * kib, 16 * kib, 32 * kib, 96 * kib}, 60);
  }
  context device(host_device{}, isolated());
  require_same_as_plain(device, 99, {256 * kib, mib}, 40);
}

FRESH_GPU_CASE_ON_ANY_QUEUES("Random programs give what they give with cudaMemcpy") {
  context device(isolated());
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    std::vector<std::size_t> sizes{4, 16 * kib, 32 * kib, 256 * kib, mib, 2 * mib, 4 * mib};
    if (seed % 6 == 0) sizes.insert(sizes.end(), {8 * mib, 16 * mib, 32 * mib, 40 * mib});
    require_same_as_plain(device, seed, sizes, 100);
  }
}

}  // namespace
}  // namespace xferkit::test
