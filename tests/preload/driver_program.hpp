#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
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

/// By `cuGetProcAddress`, for that version of CUDA.
[[nodiscard]] void* queried_function(const std::string& name, int version);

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

struct batch_piece {
  CUdeviceptr to;
  CUdeviceptr from;
  std::size_t bytes;
  int order = 0;  ///< If it is not the batch's.
};
/// `order` is a `CUmemcpySrcAccessOrder`.
[[nodiscard]] CUresult try_batch(const std::vector<batch_piece>& pieces, int order, CUstream stream,
                                 int version = CUDA_VERSION);

CUcontext use_primary(CUdevice device);
[[nodiscard]] CUdeviceptr allocate(std::size_t bytes);
[[nodiscard]] std::vector<char> random_bytes(std::size_t bytes, std::uint64_t seed);

/// How often the stand-in driver has been asked about an address.
[[nodiscard]] std::size_t queries_so_far();

/// Work on the stream waits until `work` has returned. Then this waits for the context.
void while_stalled(CUstream stream, const std::function<void()>& work);

/// Makes copies of every form on many streams, and checks each against a model on the host.
void random_copies(std::uint64_t seed, int steps);
void random_batches(bool boxes);
void stalled_batches();
void odd_batches();
void batches_left_alone();
void batches_in_the_background();
void batches_with_a_stray_piece();

using scenario_table = std::map<std::string, void (*)()>;
void add_waste_scenarios(scenario_table& scenarios);

}  // namespace driver_program
