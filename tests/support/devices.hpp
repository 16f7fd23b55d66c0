#pragma once

#include <xferkit/context.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <optional>

namespace xferkit::test {

/// Options under which no stored decision is read or written.
[[nodiscard]] context_options isolated();

/// The context that a program's GPU cases share. Skips the case if there is no GPU.
context& shared_gpu();

/// Gives a test body its contexts, so that one body serves both kinds of device.
class devices {
 public:
  enum class kind { host, gpu };

  /// Skips the case if it is for a GPU and there is none. A skip from inside an assertion would
  /// count as a failure.
  explicit devices(kind chosen);

  /// The shared GPU, or a new host device with the next seed, which replaces the last one.
  context& next();

  [[nodiscard]] bool on_gpu() const { return kind_ == kind::gpu; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }

 private:
  kind kind_;
  std::uint64_t seed_ = 0;
  std::optional<context> host_;
};

/// Fails the case if a GPU context has left a CUDA error pending on this thread.
void require_no_pending_error(const context& device);

}  // namespace xferkit::test

/// Like TEST_CASE, but makes a case for the host device and one for the GPU, which also gets
/// `gpu_tags`. The body sees `xferkit::test::devices& source`. Use it in an unnamed namespace.
#define DEVICE_CASE(name, gpu_tags) DEVICE_CASE_AT(name, gpu_tags, __COUNTER__)
#define DEVICE_CASE_AT(name, gpu_tags, number) DEVICE_CASE_NUMBERED(name, gpu_tags, number)
#define DEVICE_CASE_NUMBERED(name, gpu_tags, number)                   \
  void device_case_##number(xferkit::test::devices& source);           \
  TEST_CASE(name " (host device)") {                                   \
    xferkit::test::devices source(xferkit::test::devices::kind::host); \
    device_case_##number(source);                                      \
  }                                                                    \
  TEST_CASE(name " (GPU)", "[gpu]" gpu_tags) {                         \
    xferkit::test::devices source(xferkit::test::devices::kind::gpu);  \
    device_case_##number(source);                                      \
  }                                                                    \
  void device_case_##number(xferkit::test::devices& source)
