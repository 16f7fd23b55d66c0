// Views, untuned, against whole arrays and hand-written gathering.

#include <cuda_runtime_api.h>
#include <xferkit/memory.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>

#include "cycling_data.hpp"
#include "experiment.hpp"
#include "workloads/kernels.hpp"

namespace xferkit::targets {
namespace {

using detail::gib;
using detail::kib;
using detail::mib;
using pinned_floats = std::vector<float, pinned_allocator<float>>;

void require_equal(const void* found, const void* expected, std::size_t bytes) {
  if (std::memcmp(found, expected, bytes) != 0)
    throw std::runtime_error("a view's bytes are wrong");
}

void copy_by_cuda(void* to, const void* from, std::size_t bytes, stream_t stream = nullptr) {
  if (cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream) != cudaSuccess)
    throw std::runtime_error("cudaMemcpyAsync failed");
}

template <class Input, class Output>
any_job map_job(const Input& x, const Output& y) {
  return job("map", x.size(), in(x).split(), out(y).split())
      .gpu([](chunk c, const float* from, float* to) {
        workloads::launch_map(c.size, from, to, c.stream);
      });
}

figures measure_list(const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  std::mt19937 random(1);
  std::vector<std::vector<float>> x;
  std::vector<std::vector<float>> y;
  std::vector<float> one_x;
  std::uniform_real_distribution<float> value;  // One value throughout would be packed.
  for (int i = 0; i < 2000; ++i) {
    std::vector<float>& added = x.emplace_back(1024 + random() % 6145);
    std::generate(added.begin(), added.end(), [&] { return value(random); });
    one_x.insert(one_x.end(), added.begin(), added.end());
    y.emplace_back(added.size());
  }
  std::vector<float> one_y(one_x.size());
  const auto seconds =
      interleave({warm([&] { owner.run(map_job(list(x), list(y))); }),
                  warm([&] { owner.run(map_job(one_x, array_ref(one_y.data(), one_y.size()))); })},
                 21, 0);
  const float* expected = one_y.data();
  for (const auto& each : y) {
    require_equal(each.data(), expected, each.size() * sizeof(float));
    expected += each.size();
  }
  board.add({"2,000 arrays in and out: time / one array's", claim::bound::at_most, 1.5, "x"},
            seconds[0] / seconds[1]);
  return {seconds[0], {{"one_array_us", seconds[1] * 1e6}}};
}

/// The OpenMP team gathers a block into pinned memory while the one before it travels.
void gather_by_hand(const float* table, std::size_t width, array_ref<const int> picks,
                    float* pinned, float* device, stream_t stream) {
  const std::size_t block = std::min(picks.size() / 2, 4 * mib / sizeof(float) / width);
#ifdef _OPENMP
#pragma omp parallel
#endif
  for (std::size_t first = 0; first < picks.size(); first += block) {
#ifdef _OPENMP
#pragma omp for schedule(static)
#endif
    for (std::size_t i = first; i < first + block; ++i) {
      const auto row = [&](std::size_t at) {
        return table +
               static_cast<std::size_t>(picks.data()[std::min(at, picks.size() - 1)]) * width;
      };
      for (std::size_t k = 0; k < 128; k += 16) __builtin_prefetch(row(i + 4) + k);
      std::memcpy(pinned + i * width, row(i), width * sizeof(float));
    }
#ifdef _OPENMP
#pragma omp master
#endif
    cudaMemcpyAsync(device + first * width, pinned + first * width, block * width * sizeof(float),
                    cudaMemcpyDefault, stream);
  }
  wait_for(stream);
}

figures measure_rows(std::size_t bytes, std::size_t row_bytes, double target_seconds,
                     const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const map_buffers memory = next_buffers(1 * gib);
  const array_ref<const float> table(memory.x, memory.count);
  const std::size_t width = row_bytes / sizeof(float);
  const std::size_t count = bytes / row_bytes;
  std::mt19937 random(1);
  std::vector<int> picks(4 * mib);
  for (int& pick : picks) pick = static_cast<int>(random() % (table.size() / width));
  const auto fresh_picks = [&] {
    return array_ref<const int>(&picks[random() % (picks.size() - count)], count);
  };
  const plain_map plain(bytes);
  const array_ref on_device(plain.input(), count * width);
  pinned_floats staging(on_device.size(), pinned_allocator<float>(owner));
  const auto stream = non_blocking_stream();

  const auto checked = fresh_picks();
  owner.copy(rows(table, width, checked), on_device);
  owner.copy(on_device.data(), on_device.size(), memory.y);
  gather_by_hand(table.data(), width, checked, staging.data(), on_device.data(), stream.get());
  require_equal(memory.y, staging.data(), bytes);

  const turn by_hand = warm([&] {
    gather_by_hand(table.data(), width, fresh_picks(), staging.data(), on_device.data(),
                   stream.get());
  });
  const turn by_hand_then_rest = [&] {
    const double seconds = by_hand();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Its team spins on for a while.
    return seconds;
  };
  const auto seconds = interleave(
      {warm([&] { owner.copy(rows(table, width, fresh_picks()), on_device); }), by_hand_then_rest},
      15, 0);
  board.add({detail::exact_size(bytes) + " of pageable rows of " + detail::exact_size(row_bytes),
             claim::bound::at_most, target_seconds * 1e3, " ms"},
            seconds[0] * 1e3);
  return {seconds[0], {{"by_hand_us", seconds[1] * 1e6}}};
}

figures measure_pinned_pieces(bool up, const setup& chosen, scoreboard& board) {
  constexpr std::size_t count = 16384;
  constexpr std::size_t width = 4 * kib / sizeof(float);
  context owner = chosen.open();
  pinned_floats table(4 * count * width, pinned_allocator<float>(owner));
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i % 1000003);
  const plain_map plain(count * 4 * kib);
  const array_ref on_device(plain.input(), count * width);
  std::vector<int> order(4 * count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  std::vector<array_ref<float>> pieces;
  pieces.reserve(order.size());
  for (const int row : order)
    pieces.emplace_back(&table[static_cast<std::size_t>(row) * width], width);

  std::vector<float> found(on_device.size());
  owner.copy(list(array_ref(pieces.data(), count)), on_device);
  owner.copy(on_device, found);
  for (std::size_t i = 0; i < count; ++i)
    require_equal(&found[i * width], pieces[i].data(), 4 * kib);

  std::size_t start = 0;
  const auto move = [&](const view<float>& on_host) {
    start = (start + count - 1) % (3 * count);
    up ? owner.copy(on_host, on_device) : owner.copy(on_device, on_host);
  };
  const auto seconds =
      interleave({warm([&] { move(rows(table, width, array_ref(&order[start], count))); }),
                  warm([&] { move(list(array_ref(&pieces[start], count))); }), warm([&] {
                    copy_by_cuda(up ? on_device.data() : table.data(),
                                 up ? table.data() : on_device.data(), count * 4 * kib);
                    wait_for(nullptr);
                  })},
                 21, 0);
  const claim promised{"16,384 pinned pieces: share of the link", claim::bound::at_least, 85, "%"};
  board.add(promised, 100 * seconds[2] / seconds[0], up ? "rows up" : "rows down");
  board.add(promised, 100 * seconds[2] / seconds[1], up ? "list up" : "list down");
  return {seconds[0], {{"list_us", seconds[1] * 1e6}, {"one_piece_us", seconds[2] * 1e6}}};
}

struct particle {
  float position[3];
  float velocity[3];
  float rest[10];
};

figures measure_fields(bool both_ways, const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const map_buffers memory = next_buffers(chosen.large_bytes);
  const array_ref particles(reinterpret_cast<particle*>(memory.y),
                            chosen.large_bytes / sizeof(particle));
  const array_ref whole(memory.y, memory.count);
  owner.copy(memory.x, memory.count, memory.y);
  const plain_map plain(chosen.large_bytes);
  const auto positions = field(particles, &particle::position);
  const auto velocities = field(particles, &particle::velocity);
  const auto step = [](chunk c, float* x, float* v) {
    workloads::launch_map(3 * c.size, v, x, c.stream);
  };
  const auto step_whole = [](chunk c, float* all) {
    workloads::launch_map(c.size, all, all, c.stream);
  };
  const action by_fields = [&] {
    if (!both_ways) return owner.copy(positions, array_ref(plain.input(), positions.size()));
    owner.run(job("fields", particles.size(), inout(positions).split(3), inout(velocities).split(3))
                  .gpu(step));
  };
  const action by_structs = [&] {
    if (!both_ways) return owner.copy(whole.data(), whole.size(), plain.input());
    owner.run(job("structs", whole.size(), inout(whole).split()).gpu(step_whole));
  };
  const auto seconds = interleave({warm(by_fields), warm(by_structs)}, 11, 0);
  board.add(both_ways ? claim{"two fields in and out: speed-up on whole structs",
                              claim::bound::at_least, 1, "x"}
                      : claim{"one field up: speed-up on whole structs", claim::bound::at_least,
                              1.5, "x"},
            seconds[1] / seconds[0]);
  return {seconds[0], {{"whole_structs_us", seconds[1] * 1e6}}};
}

figures measure_faces(const setup& chosen, scoreboard& board) {
  constexpr std::size_t n = 512;
  context owner = chosen.open();
  const plain_map plain(n * n * n * sizeof(float));
  float* const u = plain.input();
  std::vector<view<float>> faces;
  for (const std::size_t side : {std::size_t{0}, n - 1}) {
    faces.push_back(box(u + side * n * n, {n, n}, {n, 1}));
    faces.push_back(box(u + side * n, {n, n}, {n * n, 1}));
    faces.push_back(box(u + side, {n, n}, {n * n, n}));
  }
  pinned_floats on_host(faces.size() * n * n, pinned_allocator<float>(owner));
  const std::array streams{non_blocking_stream(), non_blocking_stream(), non_blocking_stream()};
  const auto& stream = streams.front();
  const auto by_views = [&](std::size_t stream_count) {
    return warm([&, stream_count] {
      for (const bool up : {false, true}) {
        for (std::size_t i = 0; i < faces.size(); ++i) {
          const array_ref packed(&on_host[i * n * n], n * n);
          stream_t on = streams.at(i % stream_count).get();
          up ? owner.copy_async(packed, faces[i], on) : owner.copy_async(faces[i], packed, on);
        }
        for (std::size_t i = 0; i < stream_count; ++i) wait_for(streams.at(i).get());
      }
    });
  };
  const auto unpacked = [&] {
    copy_by_cuda(on_host.data(), plain.output(), on_host.size() * sizeof(float), stream.get());
    wait_for(stream.get());
    copy_by_cuda(plain.output(), on_host.data(), on_host.size() * sizeof(float), stream.get());
    wait_for(stream.get());
  };
  const auto seconds = interleave({by_views(1), by_views(3), warm(unpacked)}, 51, 0);
  const claim promised{"six faces of a 512^3 array, down and up", claim::bound::at_most, 0.35,
                       " ms"};
  board.add(promised, seconds[0] * 1e3, "one stream");
  board.add(promised, seconds[1] * 1e3, "three streams");
  return {seconds[0],
          {{"three_streams_us", seconds[1] * 1e6}, {"dense_bytes_us", seconds[2] * 1e6}}};
}

figures measure_scaling(const setup& chosen, scoreboard& board) {
  constexpr std::size_t most = 1'000'000;
  constexpr std::size_t width = 16;
  context owner = chosen.open();
  const map_buffers memory = next_buffers(2 * most * width * sizeof(float));
  const plain_map plain(most * width * sizeof(float));
  const auto copying = [&](std::size_t count) {
    std::vector<array_ref<float>> pieces;
    pieces.reserve(count);
    for (std::size_t i = 0; i < count; ++i) pieces.emplace_back(memory.y + 2 * i * width, width);
    std::shuffle(pieces.begin(), pieces.end(), std::mt19937(1));
    return warm(
        [&, pieces, count] { owner.copy(array_ref(plain.input(), count * width), list(pieces)); });
  };
  const auto seconds = interleave({copying(most), copying(most / 10)}, 5, 0);
  board.add({"a million written pieces: time / 100,000's", claim::bound::at_most, 11, "x"},
            seconds[0] / seconds[1]);
  return {seconds[0], {{"tenth_us", seconds[1] * 1e6}}};
}

}  // namespace

std::vector<experiment> view_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  const auto with = [](auto measure, auto... arguments) {
    return
        [=](const setup& given, scoreboard& board) { return measure(arguments..., given, board); };
  };
  return {{"views/list", measure_list},
          {"views/rows/1MiB", with(measure_rows, 1 * mib, std::size_t{512}, 0.1e-3)},
          {"views/rows/64MiB", with(measure_rows, 64 * mib, std::size_t{512}, 64 * mib / 20e9)},
          {"views/rows/256MiB", with(measure_rows, 256 * mib, 4 * kib, 256 * mib / 38e9)},
          {"views/pinned/up", with(measure_pinned_pieces, true)},
          {"views/pinned/down", with(measure_pinned_pieces, false)},
          {"views/field/up", with(measure_fields, false)},
          {"views/field/both", with(measure_fields, true)},
          {"views/faces", measure_faces},
          {"views/scaling", measure_scaling}};
}

}  // namespace xferkit::targets
