#pragma once

// What the examples share: their main function, and launch arithmetic.

#include <xferkit/xferkit.hpp>

#include <cstddef>
#include <iostream>
#include <string_view>

namespace xk = xferkit;

/// Runs an example on the current GPU or, given `--host`, on the host device. The exit status is 0
/// if its result is right, 1 if not, 2 for bad usage and 77 without a GPU.
inline int example_main(int argc, char** argv, bool (*example)(xk::context&)) try {
  const bool on_host = argc == 2 && std::string_view(argv[1]) == "--host";
  if (argc > 1 && !on_host) {
    std::cerr << "usage: " << argv[0] << " [--host]\n";
    return 2;
  }
  xk::context device = on_host ? xk::context(xk::host_device{}) : xk::context();
  const bool right = example(device);
  std::cout << (right ? "The result is right.\n" : "The result is wrong.\n");
  return right ? 0 : 1;
} catch (const xk::error& failure) {
  std::cerr << failure.what() << '\n';
  return failure.code() == xk::errc::no_device ? 77 : 1;
}

#ifdef __CUDACC__
/// The blocks of 256 threads that give each of `count` elements a thread.
inline unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>((count + 255) / 256);
}

__device__ inline std::size_t thread_index() {
  return blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
}
#endif
