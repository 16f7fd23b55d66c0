// submit leaves the caller free: here it prepares the next batch while the GPU works on this one.

#include "square.cuh"

bool example(xk::context& gpu) {
  const unsigned size = 1 << 20;
  std::vector<unsigned> batch = numbers(size);
  std::vector<unsigned> squares(size);

  for (unsigned round = 1; round <= 4; ++round) {
    // [submit]
    xk::submission running = gpu.submit(square_job(batch, squares));
    std::vector<unsigned> next = numbers(size, round * size);  // CPU or MPI work goes here
    running.wait();                                            // throws what run would have thrown
    // [submit]
    if (!are_squares(batch, squares)) return false;
    batch = std::move(next);
  }
  return true;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
