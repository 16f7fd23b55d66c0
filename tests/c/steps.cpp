// Time steps, work space, bounds on chunks, kept arrays, and cancellation.

#include <pthread.h>

#include <algorithm>
#include <cstddef>

#include "handles.hpp"

namespace xferkit::test {
namespace {

using kept_handle = std::unique_ptr<xk_kept, decltype(&xk_kept_destroy)>;

xk_context_options with_device_limit(std::size_t bytes) {
  xk_context_options options = without_cache();
  options.device_limit = bytes;
  return options;
}

/// Each item becomes a mixture of the step, itself and the item before it, by way of work space.
int shift_and_mix(const xk_chunk* c, void* /*user*/) {
  auto* const next = static_cast<word*>(c->next[0]);
  std::copy_n(part(c, 0) - 1, c->size + 1, part(c, 1) - 1);
  std::copy_n(part(c, 0), c->size, next);
  kernels::update(chunk_of(c), part(c, 1) - 1, next);
  next[0] += c->begin == 0 ? static_cast<word>(c->step) : 0;
  return c->next[1] == nullptr && c->size <= 500 ? 0 : 1;
}

struct stepping_case {
  stepping_case()
      : parts(u.size() - 1,
              {buffer_of(XK_STATE, words_of(u)),
               buffer_of(XK_TEMPORARY, xk_array(nullptr, 0, XK_UINT32))},
              shift_and_mix) {
    parts.buffers[0].halo[0] = parts.buffers[0].ghosts[0] = parts.buffers[1].halo[0] = 1;
    parts.description.chunk_items[1] = 500;
  }

  [[nodiscard]] bool is_after(std::size_t steps) const {
    std::vector<word> expected = seeded(u.size(), 1);
    for (std::size_t step = 0; step < steps; ++step) {
      const std::vector<word> before = expected;
      kernels::update({0, u.size() - 1, u.size() - 1}, before.data(), &expected[1]);
      expected[1] += static_cast<word>(step);
    }
    return u == expected;
  }

  std::vector<word> u = seeded(20'001, 1);
  job_parts parts;
};

TEST_CASE("A state takes one step, or as many as are set, past the device limit") {
  const auto device = open_context(false, with_device_limit(32'000));
  for (const std::size_t steps : {0U, 1U, 17U}) {
    stepping_case data;
    const job_handle job = data.parts.make();
    if (steps != 1) require_ok(xk_job_set_steps(job.get(), steps));
    require_ok(xk_run(device.get(), job.get(), nullptr));
    CHECK(data.is_after(steps));
  }
}

TEST_CASE("A state that is kept in part is stepped where its values are") {
  for (const std::size_t limit : {0U, 64'000U}) {
    const auto device = open_context(false, with_device_limit(limit));
    stepping_case data;
    xk_kept* kept = nullptr;
    require_ok(xk_keep_part(device.get(), words_of(data.u), 30'000, &kept));
    const kept_handle owner(kept, xk_kept_destroy);
    data.parts.buffers[0].view = xk_kept_view(kept);
    const job_handle job = data.parts.make();
    require_ok(xk_job_set_steps(job.get(), 9));
    require_ok(xk_tune(device.get(), job.get(), nullptr, nullptr));
    require_ok(xk_run(device.get(), job.get(), "pipelined:fuse=2"));
    CHECK(!data.is_after(9));
    require_ok(xk_kept_fetch(kept));
    CHECK(data.is_after(9));
  }
}

TEST_CASE("Progress is told, and may stop the run") {
  stepping_case data;
  std::size_t told = 0;
  data.parts.description.user = &told;
  data.parts.description.progress = [](std::size_t done, std::size_t steps, void* latest) {
    *static_cast<std::size_t*>(latest) = done;
    return 2 * done >= steps ? 7 : 0;
  };
  const job_handle job = data.parts.make();
  require_ok(xk_job_set_steps(job.get(), 20));
  check_fails(xk_run(open_context(false, with_device_limit(32'000)).get(), job.get(), nullptr),
              "progress returned 7", XK_FUNCTION_FAILED);
  CHECK((told >= 10 && told < 20));
}

TEST_CASE("A description from the first release, without the later members, still works") {
  update_case data(100);
  data.parts.description.struct_size = offsetof(xk_job_description, chunk_items);
  data.parts.description.chunk_items[0] = 9;
  data.parts.description.chunk_items[1] = 1;
  require_ok(xk_run(open_context().get(), data.parts.make().get(), nullptr));
  CHECK(data.is_right());
}

TEST_CASE("Wrong steps, work space and kept arrays are refused") {
  stepping_case data;
  check_fails(xk_job_set_steps(data.parts.make().get(), static_cast<std::size_t>(-1)), "negative");
  check_fails(xk_job_set_steps(nullptr, 1), "the job is null");
  data.parts.buffers[1].view = words_of(data.u);
  xk_job* job = nullptr;
  check_fails(xk_job_create(&data.parts.description, &job), "a view without elements");

  const auto device = open_context();
  const std::size_t two = 2;
  const std::ptrdiff_t apart = 8;
  xk_kept* kept = nullptr;
  check_fails(xk_keep(device.get(), xk_box(data.u.data(), 1, &two, &apart, XK_UINT32), &kept),
              "lie together");
  check_fails(xk_kept_fetch(nullptr), "is null");
  check_fails(xk_copy(device.get(), xk_kept_view(nullptr), words_of(data.u)), "is null");
}

DEVICE_CASE("A kept array is computed on where it is, wholly or in part", "") {
  const auto device = open_context(source.on_gpu(), with_device_limit(1'500'000));
  for (const std::size_t count : {10'003U, 1'000'003U}) {
    const bool fits = count * sizeof(word) < 1'000'000;
    update_case data(count);
    data.y.assign(count, 0);
    xk_kept* made = nullptr;
    require_ok(fits ? xk_keep(device.get(), words_of(data.y), &made)
                    : xk_keep_part(device.get(), words_of(data.y), XK_WHAT_FITS, &made));
    const kept_handle kept(made, xk_kept_destroy);
    CHECK((xk_kept_data(made) != nullptr) == fits);
    CHECK(xk_kept_bytes(made) >= std::min<std::size_t>(count * sizeof(word), 500'000));

    std::copy_n(seeded(count, 2).begin(), count, data.y.begin());
    require_ok(xk_kept_update(made));
    data.parts.buffers[1].view = xk_kept_view(made);
    require_ok(xk_run(device.get(), data.parts.make().get(), nullptr));
    CHECK(!data.is_right());
    require_ok(xk_kept_fetch(made));
    CHECK(data.is_right());

    const xk_status copied = xk_copy(device.get(), xk_kept_view(made), words_of(data.x));
    if (fits) CHECK(data.x == data.expected);
    if (!fits) check_fails(copied, "kept in part");
  }
}

TEST_CASE("A thread that is cancelled ends after its calls, not in one") {
  struct progress {
    update_case data{20'003};
    xk_context_options options = without_cache();
    bool ended_its_calls = false;
  } state;
  const auto work = [](void* given) -> void* {
    auto& mine = *static_cast<progress*>(given);
    ::pthread_cancel(::pthread_self());
    xk_context* device = nullptr;
    xk_job* job = nullptr;
    xk_kept* kept = nullptr;
    const bool ok = xk_context_create(XK_HOST_DEVICE, &mine.options, &device) == XK_OK &&
                    xk_job_create(&mine.data.parts.description, &job) == XK_OK &&
                    xk_keep(device, words_of(mine.data.x), &kept) == XK_OK &&
                    xk_run_async(device, job, small_chunks, nullptr) == XK_OK;
    xk_job_destroy(job);
    xk_context_destroy(device);
    xk_kept_destroy(kept);
    mine.ended_its_calls = ok;
    ::pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  REQUIRE(::pthread_create(&thread, nullptr, work, &state) == 0);
  REQUIRE(::pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
  CHECK(state.ended_its_calls);
  CHECK(state.data.is_right());
}

}  // namespace
}  // namespace xferkit::test
