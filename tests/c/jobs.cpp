#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "handles.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("A job is right under every policy", "") {
  const auto device = open_context(source.on_gpu());
  for (const char* plan : {static_cast<const char*>(nullptr), "pageable", "pinned", "zero_copy",
                           small_chunks, "hybrid:chunk=4KiB"}) {
    update_case data(100'003);
    data.parts.description.flags = XK_ALLOW_HYBRID;
    require_ok(xk_run(device.get(), data.parts.make().get(), plan));
    CHECK(data.is_right());
  }
}

DEVICE_CASE("An asynchronous run outlives its job", "") {
  const auto device = open_context(source.on_gpu());
  for (const char* plan : {static_cast<const char*>(nullptr), small_chunks}) {
    update_case data(20'003);
    require_ok(xk_run_async(device.get(), data.parts.make().get(), plan, nullptr));
    require_ok(xk_synchronize(device.get()));
    CHECK(data.is_right());
  }
}

DEVICE_CASE("Reductions combine their chunks in order", "") {
  const auto x = seeded(20'003, 1);
  counter sum = 5;
  std::array<counter, kernels::bins> histogram{};
  linear_map total{7, 7};
  const linear_map identity;
  job_parts parts(
      x.size(),
      {buffer_of(XK_IN, words_of(x)), buffer_of(XK_SUM, xk_array(&sum, 1, XK_UINT64), 0),
       buffer_of(XK_SUM, xk_array(histogram.data(), kernels::bins, XK_UINT64), 0),
       buffer_of(XK_REDUCE, xk_array(&total, 1, XK_BYTES(sizeof total)), 0)},
      [](const xk_chunk* c, void*) {
        kernels::tally(chunk_of(c), part(c, 0), part<counter>(c, 1), part<counter>(c, 2));
        kernels::compose(chunk_of(c), part(c, 0), part<linear_map>(c, 3));
        return launch_status(c);
      });
  parts.buffers[3].identity = &identity;
  parts.buffers[3].combine = [](void* so_far, const void* next, std::size_t, void*) {
    auto& map = *static_cast<linear_map*>(so_far);
    map = map.then(*static_cast<const linear_map*>(next));
  };
  require_ok(xk_run(open_context(source.on_gpu()).get(), parts.make().get(), small_chunks));

  linear_map expected;
  kernels::compose({0, x.size(), x.size()}, x.data(), &expected);
  CHECK(sum == std::accumulate(x.begin(), x.end(), counter{0}));
  CHECK(std::accumulate(histogram.begin(), histogram.end(), counter{0}) == x.size());
  CHECK((total.scale == expected.scale && total.shift == expected.shift));
}

TEST_CASE("Minima and maxima start from the ends of their types, and keep a NaN") {
  const auto x = seeded(20'003, 1);
  std::array<double, 3> least{};
  std::array<std::int32_t, 2> most{};
  const job_parts parts(
      x.size(),
      {buffer_of(XK_IN, words_of(x)), buffer_of(XK_MIN, xk_array(least.data(), 3, XK_DOUBLE), 0),
       buffer_of(XK_MAX, xk_array(most.data(), 2, XK_INT32), 0)},
      [](const xk_chunk* c, void*) {
        *part<double>(c, 1) = *std::min_element(part(c, 0), part(c, 0) + c->size);
        part<double>(c, 1)[2] = c->begin == 0 || c->begin + c->size == c->total ? 1 : NAN;
        *part<std::int32_t>(c, 2) = -1 - static_cast<std::int32_t>(c->begin);
        return 0;
      });
  require_ok(xk_run(open_context().get(), parts.make().get(), small_chunks));
  CHECK(least[0] == *std::min_element(x.begin(), x.end()));
  CHECK(least[1] == INFINITY);
  CHECK(std::isnan(least[2]));
  CHECK(most == std::array{-1, INT32_MIN});
}

TEST_CASE("Halos, ghosts, views, scratch and copies reach the function") {
  constexpr std::size_t n = 10'000;
  const auto x = seeded(n + 3, 1);
  const auto work = seeded(n, 2);
  const std::vector<word> y(2 * n);
  const std::ptrdiff_t every_other = 2 * sizeof(word);
  job_parts parts(n,
                  {buffer_of(XK_IN, words_of(x)), buffer_of(XK_COPY_OF, words_of(work)),
                   buffer_of(XK_OUT, xk_box(y.data(), 1, &n, &every_other, XK_UINT32))},
                  [](const xk_chunk* c, void*) {
                    void* room = nullptr;
                    if (c->begin % 7 != 0 || c->part_count != 3) return 1;
                    if (xk_scratch(c, c->size * sizeof(word), &room) != XK_OK) return 2;
                    auto* const before = static_cast<word*>(room);
                    std::copy_n(part(c, 0) - 1, c->size, before);
                    for (std::size_t i = 0; i < c->size; ++i) {
                      part(c, 2)[i] = part(c, 1)[i] += before[i] + part(c, 0)[i + 2];
                    }
                    return 0;
                  });
  parts.buffers[0].halo[0] = parts.buffers[0].ghosts[0] = 1;
  parts.buffers[0].halo[1] = parts.buffers[0].ghosts[1] = 2;
  parts.description.multiple_of = 7;
  require_ok(xk_run(open_context().get(), parts.make().get(), small_chunks));

  std::vector<word> expected(2 * n);
  for (std::size_t i = 0; i < n; ++i) expected[2 * i] = work[i] + x[i] + x[i + 3];
  CHECK((y == expected && work == seeded(n, 2)));
}

TEST_CASE("Items of any length give any number of results") {
  std::vector<int> starts{0};
  for (int i = 0; i < 5000; ++i) starts.push_back(starts.back() + i % 5);
  const auto x = seeded(starts.back(), 1);
  std::vector<word> odd(x.size());
  std::size_t found = 0;
  job_parts parts(5000, {buffer_of(XK_IN, words_of(x), 0), buffer_of(XK_APPEND, words_of(odd), 0)},
                  [](const xk_chunk* c, void* user) {
                    if (c->parts[0].first != 0U + static_cast<int*>(user)[c->begin]) return 1;
                    const appender<word> kept{part(c, 1), c->parts[1].appended, c->parts[1].count};
                    for (std::size_t i = 0; i < c->parts[0].count; ++i) {
                      if (part(c, 0)[i] % 2 == 1) kept.push(part(c, 0)[i]);
                    }
                    return 0;
                  });
  parts.description.user = starts.data();
  parts.buffers[0].split_at = xk_array(starts.data(), starts.size(), XK_INT32);
  parts.buffers[1].appended = &found;
  parts.buffers[1].at_most = 4;
  const auto device = open_context();
  require_ok(xk_run(device.get(), parts.make().get(), small_chunks));

  std::vector<word> expected;
  std::copy_if(x.begin(), x.end(), std::back_inserter(expected), [](word v) { return v % 2 == 1; });
  REQUIRE(found == expected.size());
  CHECK(std::equal(expected.begin(), expected.end(), odd.begin()));

  parts.buffers[1].view = xk_array(odd.data(), 10, XK_UINT32);
  check_fails(xk_run(device.get(), parts.make().get(), small_chunks), "buffer 2", XK_OVERFLOW);
}

TEST_CASE("A chunk gets its own offsets and the next one") {
  std::vector<word> starts{0};
  for (word i = 0; i < 5000; ++i) starts.push_back(starts.back() + i % 5);
  const auto values = seeded(starts.back(), 1);
  std::vector<word> sums(5000);
  job_parts parts(sums.size(),
                  {buffer_of(XK_IN, words_of(starts)), buffer_of(XK_IN, words_of(values), 0),
                   buffer_of(XK_OUT, words_of(sums))},
                  [](const xk_chunk* c, void*) {
                    for (std::size_t i = 0; i < c->size; ++i) {
                      part(c, 2)[i] = 0;
                      for (word k = part(c, 0)[i]; k < part(c, 0)[i + 1]; ++k) {
                        part(c, 2)[i] += part(c, 1)[k - c->parts[1].first];
                      }
                    }
                    return 0;
                  });
  parts.buffers[0].halo[1] = parts.buffers[0].ghosts[1] = 1;
  parts.buffers[1].split_at = words_of(starts);
  require_ok(xk_run(open_context().get(), parts.make().get(), small_chunks));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    REQUIRE(sums[i] ==
            std::accumulate(values.data() + starts[i], values.data() + starts[i + 1], word{0}));
  }
}

TEST_CASE("A job takes many buffers") {
  std::array<word, 40> values{};
  std::vector<xk_buffer> buffers;
  buffers.reserve(values.size());
  for (const word& each : values)
    buffers.push_back(buffer_of(XK_OUT, xk_array(&each, 1, XK_UINT32)));
  const job_parts parts(1, buffers, [](const xk_chunk* c, void*) {
    for (word i = 0; i < c->part_count; ++i) *part(c, i) = i;
    return 0;
  });
  require_ok(xk_run(open_context().get(), parts.make().get(), nullptr));
  for (word i = 0; i < values.size(); ++i) CHECK(values[i] == i);
}

DEVICE_CASE("A function's failure ends the call, and the context works again", "") {
  xk_context_options options = without_cache();
  options.device_limit = 64 << 20;
  const auto owner = open_context(source.on_gpu(), options);
  xk_context* const device = owner.get();
  const auto job_with = [&, x = seeded(20'000, 1)](xk_function* function) {
    job_parts parts(x.size(), {buffer_of(XK_IN, words_of(x))}, function);
    parts.description.user = device;
    return parts.make();
  };

  const auto failing =
      job_with([](const xk_chunk* c, void*) { return c->begin + c->size == c->total ? 42 : 0; });
  check_fails(xk_run(device, failing.get(), small_chunks), "returned 42", XK_FUNCTION_FAILED);
  CHECK(xk_last_error()->code == 42);
  CHECK(xk_last_error()->outputs_partly_written == 1);
  const std::string message = xk_last_error()->message;
  CHECK(message.substr(message.find(';')) == "; the outputs may be partly written");
  check_fails(xk_tune(device, failing.get(), nullptr, nullptr), "job 'job'", XK_FUNCTION_FAILED);
  // The host device calls the function later.
  const xk_status queued = xk_run_async(device, failing.get(), small_chunks, nullptr);
  check_fails(queued != XK_OK ? queued : xk_synchronize(device), "42", XK_FUNCTION_FAILED);

  const auto greedy = job_with([](const xk_chunk* c, void*) -> int {
    void* room = nullptr;
    return xk_scratch(c, std::size_t{1} << 30, &room);
  });
  check_fails(xk_run(device, greedy.get(), "pinned"), "budget", XK_OUT_OF_MEMORY);

  const auto throwing =
      job_with([](const xk_chunk*, void*) -> int { throw std::runtime_error("thrown"); });
  check_fails(xk_run(device, throwing.get(), nullptr), "thrown", XK_OTHER_FAILURE);

  const auto reentering = job_with([](const xk_chunk*, void* own) -> int {
    return xk_synchronize(static_cast<xk_context*>(own));
  });
  check_fails(xk_run(device, reentering.get(), nullptr), "returned 1", XK_FUNCTION_FAILED);

  update_case data(20'000);
  require_ok(xk_run(device, data.parts.make().get(), small_chunks));
  CHECK(data.is_right());
}

}  // namespace
}  // namespace xferkit::test
