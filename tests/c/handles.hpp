#pragma once

#include <xferkit/xferkit.h>

#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/devices.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {

using context_handle = std::unique_ptr<xk_context, decltype(&xk_context_destroy)>;
using job_handle = std::unique_ptr<xk_job, decltype(&xk_job_destroy)>;

inline void require_ok(xk_status status) {
  INFO(xk_last_error()->message);
  REQUIRE(status == XK_OK);
}

inline void check_fails(xk_status status, const std::string& words,
                        xk_status expected = XK_INVALID_ARGUMENT) {
  const std::string message = xk_last_error()->message;
  CAPTURE(words, message);
  CHECK(status == expected);
  CHECK(xk_last_error()->status == expected);
  CHECK(message.find(words) != std::string::npos);
}

inline xk_context_options without_cache() {
  xk_context_options options{sizeof options};
  options.cache_dir = "";
  return options;
}

/// Skips the case if it wants a GPU and there is none.
inline context_handle open_context(bool on_gpu = false,
                                   const xk_context_options& options = without_cache()) {
  xk_context* made = nullptr;
  const xk_status status =
      xk_context_create(on_gpu ? XK_CURRENT_DEVICE : XK_HOST_DEVICE, &options, &made);
  if (status == XK_NO_DEVICE) SKIP(xk_last_error()->message);
  require_ok(status);
  return {made, xk_context_destroy};
}

inline xk_view words_of(const std::vector<word>& words) {
  return xk_array(words.data(), words.size(), XK_UINT32);
}

/// Describes a job with one function for both kinds of device.
struct job_parts {
  job_parts(std::size_t items, std::vector<xk_buffer> given, xk_function* function)
      : buffers(std::move(given)),
        description{sizeof description, "job",    items,   buffers.data(),
                    buffers.size(),     function, function} {}
  job_parts(const job_parts&) = delete;

  [[nodiscard]] job_handle make() const {
    xk_job* made = nullptr;
    require_ok(xk_job_create(&description, &made));
    return {made, xk_job_destroy};
  }

  std::vector<xk_buffer> buffers;
  xk_job_description description;
};

inline xk_buffer buffer_of(int role, xk_view view, std::size_t split = 1) {
  return {sizeof(xk_buffer), role, view, split};
}

template <class T = word>
T* part(const xk_chunk* c, std::size_t index) {
  return static_cast<T*>(c->parts[index].data);
}

inline chunk chunk_of(const xk_chunk* c) {
  return {c->begin, c->size, c->total, c->stream};
}

inline int launch_status(const xk_chunk* c) {
  return c->stream == nullptr ? 0 : cudaGetLastError();
}

inline int update_chunk(const xk_chunk* c, void* /*user*/) {
  kernels::update(chunk_of(c), part(c, 0), part(c, 1));
  return launch_status(c);
}

/// The data of `kernels::update`, and what one run makes of it.
struct update_case {
  explicit update_case(std::size_t count)
      : x(seeded(count, 1)),
        y(seeded(count, 2)),
        expected(y),
        parts(count, {buffer_of(XK_IN, words_of(x)), buffer_of(XK_INOUT, words_of(y))},
              update_chunk) {
    kernels::update({0, count, count}, x.data(), expected.data());
  }

  [[nodiscard]] bool is_right() const { return y == expected; }
  [[nodiscard]] bool is_untouched() const { return y == seeded(y.size(), 2); }

  std::vector<word> x;
  std::vector<word> y;
  std::vector<word> expected;
  job_parts parts;
};

inline constexpr const char* small_chunks = "pipelined:chunk=4KiB";

}  // namespace xferkit::test
