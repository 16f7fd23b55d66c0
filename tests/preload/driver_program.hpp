#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace driver_program {

inline constexpr std::size_t mib = std::size_t{1} << 20;

/// How copy functions are found: `link`, `dlsym`, `query` or `first_query`.
inline std::string reach;
inline bool per_thread = false;

[[nodiscard]] void* driver_symbol(const char* symbol);
/// By its name for `cuGetProcAddress`.
[[nodiscard]] void* copy_function(const std::string& name);

/// Ends the program with a message unless the condition holds.
void expect(bool holds, const std::string& what);

template <class... Arguments>
[[nodiscard]] CUresult try_copy(const std::string& name, Arguments... arguments) {
  return reinterpret_cast<CUresult (*)(Arguments...)>(copy_function(name))(arguments...);
}

template <class... Arguments>
void copy(const std::string& name, Arguments... arguments) {
  expect(try_copy(name, arguments...) == CUDA_SUCCESS, name);
}

/// The arguments must have the very types of the function's parameters.
template <class... Arguments>
void call(const char* symbol, Arguments... arguments) {
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(driver_symbol(symbol));
  expect(function(arguments...) == CUDA_SUCCESS, symbol);
}

[[nodiscard]] CUdeviceptr allocate(std::size_t bytes);
[[nodiscard]] std::vector<char> random_bytes(std::size_t bytes, std::uint64_t seed);

/// Makes copies of every form on many streams, and checks each against a model on the host.
void random_copies(std::uint64_t seed, int steps);

}  // namespace driver_program
