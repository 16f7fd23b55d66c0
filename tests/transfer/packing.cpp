#include <xferkit/xferkit.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cuda_runtime_api.h>

#include <cstring>
#include <random>
#include <vector>

#include "support/array.hpp"
#include "support/devices.hpp"
#include "transfer/pack.hpp"

namespace xferkit::detail {
namespace {

template <class Word>
std::vector<Word> tile_of(Word least, Word range, std::mt19937_64& random) {
  std::vector<Word> words(tile_bytes / sizeof(Word));
  for (Word& word : words)
    word = least + (range == Word(-1) ? Word(random()) : Word(random()) % (range + 1));
  words[words.size() / 2] = least;
  words.back() = least + range;
  return words;
}

template <class Word>
std::uint32_t packed_width(const std::vector<Word>& words) {
  std::vector<std::byte> packed(tile_bytes);
  packed_tile tile{};
  pack_tiles(packed.data(), reinterpret_cast<const std::byte*>(words.data()), &tile, 1,
             sizeof(Word));
  return tile.packed_bytes;
}

TEST_CASE("a tile is packed as narrow as its range allows") {
  std::mt19937_64 random(1);
  CHECK(packed_width(tile_of<std::uint32_t>(0, 0, random)) == 0);
  CHECK(packed_width(tile_of<std::uint32_t>(0, 255, random)) == 1);
  CHECK(packed_width(tile_of<std::uint32_t>(-100, 255, random)) == 1);
  CHECK(packed_width(tile_of<std::uint32_t>(1'000'003, 256, random)) == 2);
  CHECK(packed_width(tile_of<std::uint32_t>(7, 65'536, random)) == 4);
  CHECK(packed_width(tile_of<std::uint64_t>(1ULL << 50, 0xffff'ffff, random)) == 4);
  CHECK(packed_width(tile_of<std::uint64_t>(0, 1ULL << 32, random)) == 8);

  std::vector<std::uint32_t> one_stray(tile_bytes / 4);
  one_stray.back() = 1U << 31;
  CHECK(packed_width(one_stray) == 4);
}

/// Tiles of every width and of none, with bases that wrap around, and a ragged end.
template <class Word>
std::vector<std::uint32_t> assorted_tiles(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::vector<Word> ranges{0, 1, 255, 256, 65'535, 65'536, Word(0xffff'ffff), Word(-1)};
  const std::vector<Word> bases{0, Word(-3), Word(-1) / 2 - 100, Word(random())};
  std::vector<std::uint32_t> data;
  for (int i = 0; i < 90; ++i) {
    const auto tile =
        tile_of(bases[random() % bases.size()], ranges[random() % ranges.size()], random);
    data.resize(data.size() + tile_bytes / 4);
    std::memcpy(&*(data.end() - tile_bytes / 4), tile.data(), tile_bytes);
  }
  data.resize(data.size() - 2 * (1 + random() % 1000));
  return data;
}

template <class Word>
void require_lossless(context& device, std::uint64_t seed, test::placement where,
                      const char* text) {
  CAPTURE(seed, where, text, sizeof(Word));
  const std::vector<std::uint32_t> data = assorted_tiles<Word>(seed);
  const test::guarded_array<std::uint32_t> x(device, where, data, 2 * (seed % 3));
  const test::guarded_array<std::uint32_t> y(device, where,
                                             std::vector<std::uint32_t>(data.size()));
  const std::size_t count = data.size() * 4 / sizeof(Word);
  device.run(job("copy", count, in(reinterpret_cast<const Word*>(x.data()), count).split(),
                 out(reinterpret_cast<Word*>(y.data()), count).split())
                 .cpu([](chunk c, const Word* from, Word* to) {
                   std::memcpy(to, from, c.size * sizeof(Word));
                 })
                 .gpu([](chunk c, const Word* from, Word* to) {
                   cudaMemcpyAsync(to, from, c.size * sizeof(Word), cudaMemcpyDefault, c.stream);
                 }),
             plan::parse(text));
  CHECK(y.holds(data));
  CHECK(x.holds(data));
}

DEVICE_CASE("packing never alters data", "[sanitize]") {
  std::uint64_t seed = 0;
  for (const char* text :
       {"pinned:pack=1", "pinned:pack=1,block=100000,cache=demote", "pipelined:pack=1,chunk=200KiB",
        "mixed:pack=1,chunk=64KiB,routes=copy/map,cache=bypass"}) {
    for (const test::placement where : {test::placement::pageable, test::placement::pinned}) {
      require_lossless<std::uint32_t>(source.next(), ++seed, where, text);
      require_lossless<std::uint64_t>(source.next(), ++seed, where, text);
    }
  }
}

TEST_CASE("tune tries packing only on inputs that pack") {
  context device(host_device{}, test::isolated());
  std::mt19937 random(1);
  std::vector<std::uint32_t> narrow(1 << 18);
  std::vector<std::uint32_t> wide(narrow.size());
  for (std::uint32_t& value : narrow) value = random() % 200;
  for (std::uint32_t& value : wide) value = static_cast<std::uint32_t>(random());
  std::uint64_t dot = 0;
  tune_options options;
  options.exhaustive = true;
  const report tuned = device.tune(
      job("dot", wide.size(), in(wide).split(), in(narrow).split(), reduce(dot, 0, std::plus<>()))
          .cpu([](chunk c, const std::uint32_t* a, const std::uint32_t* b, std::uint64_t* sum) {
            for (std::size_t i = 0; i < c.size; ++i) *sum += std::uint64_t{a[i]} * b[i];
          }),
      options);
  int packed = 0;
  for (const candidate& raced : tuned.candidates) {
    if (!raced.plan.setting("pack")) continue;
    ++packed;
    CHECK(raced.plan.setting("pack") == "2");
    CHECK(raced.status == status::ok);
  }
  CHECK(packed > 0);
}

}  // namespace
}  // namespace xferkit::detail
