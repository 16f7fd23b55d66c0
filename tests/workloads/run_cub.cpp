#include <xferkit/context.hpp>
#include <xferkit/detail/run_cub.hpp>
#include <xferkit/error.hpp>

#include <catch2/catch_test_macros.hpp>

#include <functional>
#include <utility>
#include <vector>

#include "support/devices.hpp"
#include "support/errors.hpp"

namespace {

void run_as_cub(const std::function<cudaError_t(void*, std::size_t&)>& algorithm) {
  xferkit::context device(xferkit::host_device{}, xferkit::test::isolated());
  std::vector<int> x(1);
  const auto function = [&](xferkit::chunk c, const int* /*x*/) { xferkit::run_cub(c, algorithm); };
  device.run(xferkit::job("cub", 1, xferkit::in(x)).cpu(function), xferkit::plan("pageable"));
}

}  // namespace

TEST_CASE("run_cub asks for the size, then passes storage, even if none is needed") {
  for (const std::size_t needed : {0, 1000}) {
    std::vector<void*> storages;
    std::size_t given = 1;
    run_as_cub([&](void* storage, std::size_t& bytes) {
      storages.push_back(storage);
      given = std::exchange(bytes, needed);
      return cudaSuccess;
    });
    REQUIRE(storages.size() == 2);
    CHECK(storages[0] == nullptr);
    CHECK(storages[1] != nullptr);
    CHECK(given == needed);
  }
}

TEST_CASE("run_cub throws the status of either call") {
  for (const int failing_call : {1, 2}) {
    int calls = 0;
    const auto algorithm = [&](void* /*storage*/, std::size_t& /*bytes*/) {
      return ++calls == failing_call ? cudaErrorInvalidValue : cudaSuccess;
    };
    const auto failure = xferkit::test::require_error(xferkit::errc::device_failure, {"CUB"},
                                                      [&] { run_as_cub(algorithm); });
    CHECK(failure.details().cuda_status == cudaErrorInvalidValue);
    CHECK(calls == failing_call);
  }
}
