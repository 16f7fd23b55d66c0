// Data in pieces: the same kernel on a list of arrays, rows of a table and a field of structs, and
// a copy of one face of a 3-D array.

#include <algorithm>

#include "square.cuh"

namespace {

struct particle {
  float mass;
  unsigned cell[3];
  unsigned energy[3];
};

bool square_patches(xk::context& gpu) {
  std::vector<std::vector<unsigned>> patches(100);
  for (unsigned i = 0; i < patches.size(); ++i) patches[i] = numbers(1000 + 50 * i, i);
  std::vector<std::vector<unsigned>> results = patches;
  // [list]
  gpu.run(square_job(xk::list(patches), xk::list(results)));
  // [list]
  return std::equal(patches.begin(), patches.end(), results.begin(), are_squares);
}

bool look_up_rows(xk::context& gpu) {
  const std::vector<unsigned> table = numbers(128 * 1000, 0);
  std::vector<unsigned> found(128 * 3);
  xk::kept<unsigned> on_device = gpu.keep(found);
  // [rows]
  const std::vector<int> wanted{7, 999, 7};
  gpu.copy(xk::rows(table, 128, wanted), on_device);  // only these rows travel
  // [rows]
  on_device.fetch();
  return std::equal(found.begin() + 128, found.begin() + 256, table.end() - 128);
}

bool square_a_field(xk::context& gpu) {
  std::vector<particle> particles(10000, {1.5F, {1, 2, 3}, {}});
  // [field]
  const auto cells = xk::field(particles, &particle::cell);
  gpu.run(square_job(cells, xk::field(particles, &particle::energy)));
  // [field]
  return std::all_of(particles.begin(), particles.end(),
                     [](const particle& each) { return each.mass == 1.5F && each.energy[2] == 9; });
}

bool fetch_a_face(xk::context& gpu) {
  const unsigned n = 64;
  std::vector<unsigned> cube = numbers(n * n * n, 0);
  const xk::kept<unsigned> u = gpu.keep(cube);
  // [box]
  std::vector<unsigned> face(n * n);
  gpu.copy(xk::box(u.data() + (n - 1), {n, n}, {n * n, n}), face);  // u[z][y][n - 1]
  // [box]
  return face.front() == cube[n - 1] && face.back() == cube.back();
}

bool example(xk::context& gpu) {
  return square_patches(gpu) && look_up_rows(gpu) && square_a_field(gpu) && fetch_a_face(gpu);
}

}  // namespace

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
