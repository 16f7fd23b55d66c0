// What a job's function may rely on under every plan.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <thread>

#include "conformance/suite.hpp"

namespace xferkit::test {
namespace {

/// One call of a function. The host device calls on its own thread, where Catch2 cannot assert.
struct call {
  chunk part;
  std::thread::id thread;
  const void* input;
  const void* output;
};

template <class Input, class Output>
auto recording(std::vector<call>& calls, void (*kernel)(chunk, const Input*, Output*)) {
  return [&calls, kernel](chunk c, const Input* x, Output* y) {
    calls.push_back({c, std::this_thread::get_id(), x, y});
    kernel(c, x, y);
  };
}

void require_tiling(const std::vector<call>& calls, std::size_t items) {
  std::size_t next = 0;
  for (const call& seen : calls) {
    REQUIRE(seen.part.begin == next);
    REQUIRE(seen.part.size > 0);
    REQUIRE(seen.part.total == items);
    next += seen.part.size;
  }
  REQUIRE(next == items);
}

/// The largest power of two, up to 256, that divides the address.
std::uintptr_t alignment_of(const void* address) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) | 256U;
  return bits & (~bits + 1);
}

template <class T>
bool lies_in(const guarded_array<T>& array, const void* address) {
  return std::greater_equal<const void*>()(address, array.data()) &&
         std::less<const void*>()(address, array.data() + array.size());
}

template <class T>
void require_aligned(const guarded_array<T>& array, const void* address) {
  REQUIRE(alignment_of(address) >= (lies_in(array, address) ? alignment_of(array.data()) : 256));
}

DEVICE_CASE("Chunks cover the job once and in order", "") {
  for_each_setting(source, {0, 1, 1025, 5003}, [&](const setting& at) {
    auto x = at.array(seeded(at.items, 1));
    auto y = at.array(seeded(at.items, 2));
    std::vector<call> calls;
    const auto work = with_function(job("tiles", at.items, in(x).split(), out(y).split()),
                                    recording(calls, kernels::transform));
    for_each_plan([&](const entry& chosen) {
      calls.clear();
      at.run(work, chosen);
      require_tiling(calls, at.items);
      for (const call& seen : calls) {
        REQUIRE(seen.part.stream == at.device.stream());
        if (source.on_gpu()) REQUIRE(seen.thread == std::this_thread::get_id());
        if (at.where == placement::device) {
          REQUIRE(seen.input == x.data() + seen.part.begin);
          REQUIRE(seen.output == y.data() + seen.part.begin);
        }
      }
    });
  });
}

DEVICE_CASE("A small chunk setting really gives many chunks", "") {
  const auto x = seeded(8192, 1);
  std::vector<word> y(x.size());
  const setting at{source.next(), placement::pageable, x.size(), 0};
  std::vector<call> calls;
  const auto work = with_function(job("many", at.items, in(x).split(), out(y).split()),
                                  recording(calls, kernels::transform));
  for_each_plan([&](const entry& chosen) {
    if (chosen.text == nullptr || plan::parse(chosen.text).bytes("chunk").value_or(0) == 0) return;
    calls.clear();
    at.run(work, chosen);
    REQUIRE(calls.size() >= 8);
  });
}

DEVICE_CASE("Chunks begin at multiples of what the job asks for", "") {
  for_each_setting(source, {5, 7919}, [](const setting& at) {
    const auto input = seeded(at.items, 1);
    auto x = at.array(input);
    auto y = at.array(input);
    for (const std::size_t multiple : {7U, 1000U}) {
      CAPTURE(multiple);
      std::vector<call> calls;
      const auto work = with_function(
          job("multiples", at.items, in(x).split(), out(y).split()).multiple_of(multiple),
          recording(calls, kernels::transform));
      for_each_plan([&](const entry& chosen) {
        calls.clear();
        y.assign(input);
        at.run(work, chosen);
        require_tiling(calls, at.items);
        for (const call& seen : calls) REQUIRE(seen.part.begin % multiple == 0);
        REQUIRE(y.holds(transformed(input)));
      });
    }
  });
}

DEVICE_CASE("Chunk pointers are aligned", "") {
  // Four equal sizes meet all four offsets.
  for_each_setting(source, std::vector<std::size_t>(4, 3001), [](const setting& at) {
    auto x = at.array(seeded<std::uint8_t>(3 * at.items, 1));
    auto y = at.array(seeded<std::uint16_t>(5 * at.items, 2));
    std::vector<call> calls;
    const auto work = with_function(
        job("odd", at.items, in(x).split(3), inout(y).split(5)),
        recording<std::uint8_t, std::uint16_t>(calls, [](auto, const auto*, auto*) {}));
    for_each_plan([&](const entry& chosen) {
      calls.clear();
      at.run(work, chosen);
      require_tiling(calls, at.items);
      for (const call& seen : calls) {
        require_aligned(x, seen.input);
        require_aligned(y, seen.output);
      }
    });
  });
}

DEVICE_CASE("One chunk's work ends before the next one's starts", "") {
  for_each_setting(source, {3001}, [](const setting& at) {
    const auto input = seeded(at.items, 1);
    word expected_state = 0;
    std::vector<word> expected(at.items);
    auto x = at.array(input);
    auto y = at.array(expected);
    const guarded_array<word> state(at.device, placement::device, {0});
    const auto work = with_function(job("carry", at.items, in(x).split(), out(y).split()),
                                    [&](chunk c, const word* from, word* to) {
                                      kernels::running_hash(c, from, to, state.data());
                                    });
    for_each_plan([&](const entry& chosen) {
      kernels::running_hash(whole(at.items), input.data(), expected.data(), &expected_state);
      at.run(work, chosen);
      REQUIRE(y.holds(expected));
    });
  });
}

DEVICE_CASE("Scratch is aligned and lasts until the chunk's work ends", "[sanitize]") {
  for_each_setting(source, {3001}, [](const setting& at) {
    std::vector<const void*> taken;
    const auto three_steps = [&](chunk c, const word* x, word* y) {
      word* first = c.scratch<word>(c.size);
      kernels::transform(c, x, first);
      taken.push_back(c.scratch<char>(1));
      word* second = c.scratch<word>(c.size + c.begin);  // It grows from chunk to chunk.
      kernels::transform(c, first, second);
      kernels::transform(c, second, y);
      kernels::update(c, first, y);
      taken.insert(taken.end(), {first, second});
    };
    auto x = at.array(seeded(at.items, 0));
    auto y = at.array(seeded(at.items, 0));
    const auto work =
        with_function(job("scratch", at.items, in(x).split(), out(y).split()), three_steps);
    std::uint64_t seed = 0;
    for_each_plan([&](const entry& chosen) {
      const auto input = seeded(at.items, ++seed);
      const auto first = transformed(input);
      auto expected = transformed(transformed(first));
      kernels::update(whole(at.items), first.data(), expected.data());
      x.assign(input);
      taken.clear();
      at.run(work, chosen);
      REQUIRE(y.holds(expected));
      for (const void* address : taken) REQUIRE(alignment_of(address) == 256);
    });
  });
}

DEVICE_CASE("A no_mapping buffer is never seen in host memory", "") {
  for_each_setting(source, {3001}, [&](const setting& at) {
    const auto input = seeded(at.items, 1);
    auto expected = seeded(at.items, 2);
    auto x = at.array(input);
    auto y = at.array(expected);
    std::vector<call> calls;
    const auto work =
        with_function(job("atomics", at.items, in(x).split(), inout(y).split().no_mapping()),
                      recording(calls, kernels::update));
    const bool on_host = at.where != placement::managed && at.where != placement::device;
    for_each_plan([&](const entry& chosen) {
      calls.clear();
      try {
        at.device.run(work,
                      chosen.text != nullptr ? plan::parse(chosen.text) : at.device.plan_for(work));
        kernels::update(whole(at.items), input.data(), expected.data());
      } catch (const error& refusal) {
        CAPTURE(refusal.what());
        REQUIRE(refusal.code() == errc::unsupported);
        REQUIRE(plan::parse(refusal.details().plan).policy() == "zero_copy");
      }
      REQUIRE(y.holds(expected));
      for (const call& seen : calls) {
        if (on_host) REQUIRE_FALSE(lies_in(y, seen.output));
        if (!source.on_gpu()) continue;
        cudaPointerAttributes attributes{};
        REQUIRE(cudaPointerGetAttributes(&attributes, seen.output) == cudaSuccess);
        REQUIRE(attributes.type != cudaMemoryTypeHost);
      }
    });
  });
}

}  // namespace
}  // namespace xferkit::test
