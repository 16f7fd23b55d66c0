#pragma once

#include <xferkit/job.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>

namespace xferkit::workloads {

/// A grid of layers: rows in two dimensions, planes in three.
struct heat_grid {
  std::size_t width = 4;   ///< A multiple of 4.
  std::size_t height = 1;  ///< Of a layer; 1 in two dimensions.

  [[nodiscard]] std::size_t layer_cells() const { return width * height; }
};

/// One step of the heat equation on `layers` layers: each cell becomes a quarter of itself, and an
/// eighth of each of its six neighbours. A cell at a layer's edge stands in for the neighbour that
/// it lacks. The layers before and after `now` must exist, and both pointers be 16-byte aligned.
void launch_heat(heat_grid grid, std::size_t layers, const float* now, float* next,
                 cudaStream_t stream);

/// The layers of a square or a cube of about this many bytes.
[[nodiscard]] heat_grid heat_grid_of(std::size_t bytes, int dimensions);

/// Steps on `count` cells, in place. The first and the last layer stay as they are.
[[nodiscard]] any_job heat_job(heat_grid grid, float* cells, std::size_t count, std::size_t steps);

}  // namespace xferkit::workloads
