// Diffusion around a ring, of which each rank holds one stretch in host memory.
//
//   mpirun -n 4 example-mpi-halo [--host]

#include <xferkit/mpi.hpp>
#include <xferkit/xferkit.hpp>

#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xk = xferkit;

namespace {

using cell = std::uint32_t;
using field = std::vector<cell>;  // A ghost cell, this rank's cells, and another ghost cell.

constexpr int steps = 4;

__host__ __device__ cell blend(const cell* at) {
  return (at[-1] + 2 * at[0] + at[1]) / 4;
}

__global__ void diffuse_kernel(std::size_t n, const cell* now, cell* next) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < n) next[i] = blend(now + i);
}

xk::any_job diffuse(const field& now, field& next) {
  return xk::job("diffuse", now.size() - 2, xk::in(now).split().ghosts(1).halo(1),
                 xk::out(next).split().ghosts(1))
      .gpu([](xk::chunk c, const cell* from, cell* to) {
        diffuse_kernel<<<(c.size + 255) / 256, 256, 0, c.stream>>>(c.size, from, to);
      })
      .cpu([](xk::chunk c, const cell* from, cell* to) {
        for (std::size_t i = 0; i < c.size; ++i) to[i] = blend(from + i);
      });
}

void exchange_ghosts(field& cells, int rank, int ranks) {
  const int left = (rank + ranks - 1) % ranks;
  const int right = (rank + 1) % ranks;
  MPI_Sendrecv(&cells[1], 1, MPI_UINT32_T, left, 0, &cells.back(), 1, MPI_UINT32_T, right, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&cells[cells.size() - 2], 1, MPI_UINT32_T, right, 1, &cells.front(), 1, MPI_UINT32_T,
               left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/// The ring's first state, from `margin` cells before a rank's stretch to as many after it.
field first_state(std::size_t cells, std::size_t margin, int rank, int ranks) {
  const std::size_t ring = cells * ranks;
  field state(cells + 2 * margin);
  for (std::size_t i = 0; i < state.size(); ++i) {
    state[i] = (ring + rank * cells + i - margin) % ring * 2654435761U % 1000003;
  }
  return state;
}

/// A rank's cells at the end, found without any exchange: each step uses up a cell of the margin.
field last_state(std::size_t cells, int rank, int ranks) {
  field state = first_state(cells, steps, rank, ranks);
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i + 2 < state.size(); ++i) state[i] = blend(&state[i + 1]);
    state.resize(state.size() - 2);
  }
  return state;
}

bool simulate(bool on_host, int rank, int ranks) {
  const std::size_t cells = on_host ? 1 << 14 : 1 << 22;
  field now = first_state(cells, 1, rank, ranks);
  field next(now.size());

  // [halo]
  xk::context gpu = on_host ? xk::mpi::make_context(MPI_COMM_WORLD, xk::host_device{})
                            : xk::mpi::make_context(MPI_COMM_WORLD);
  const xk::report found = xk::mpi::tune_once(MPI_COMM_WORLD, gpu, diffuse(now, next));
  if (rank == 0) std::cout << found;

  for (int step = 0; step < steps; ++step) {
    exchange_ghosts(now, rank, ranks);
    gpu.run(diffuse(now, next));  // by the winner; not collective
    std::swap(now, next);
  }
  // [halo]

  int right = field(now.begin() + 1, now.end() - 1) == last_state(cells, rank, ranks) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (rank == 0)
    std::cout << "The cells of " << ranks << " ranks are " << (right ? "right\n" : "wrong\n");
  return right != 0;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  int status = 1;
  try {
    status = simulate(argc > 1 && std::string_view(argv[1]) == "--host", rank, ranks) ? 0 : 1;
  } catch (const xk::error& failure) {
    std::cerr << std::string(failure.what()) + '\n';
    status = failure.code() == xk::errc::no_device ? 77 : 1;
    // `run` fails on its own rank only, and the neighbours would wait for its ghost cells.
    if (ranks > 1) MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
  return status;
}
