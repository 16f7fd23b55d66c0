// A sparse matrix times a vector. An item is a row, and chunks have about equal bytes, not rows.

#include <vector>

#include "example.hpp"

// [row]
__host__ __device__ float row_times(std::size_t row, const int* starts,
                                    xk::ragged<const int> columns, xk::ragged<const float> values,
                                    const float* x) {
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  return sum;
}
// [row]

__global__ void spmv_kernel(std::size_t rows, const int* starts, xk::ragged<const int> columns,
                            xk::ragged<const float> values, const float* x, float* y) {
  const std::size_t row = thread_index();
  if (row < rows) y[row] = row_times(row, starts, columns, values, x);
}

bool example(xk::context& gpu) {
  const int rows = 200000;
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<float> values;
  std::vector<float> x(rows);
  std::vector<float> y(rows);
  std::vector<float> expected(rows);
  for (int row = 0; row < rows; ++row) x[row] = static_cast<float>(row % 5);
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < (row == 1234 ? 50000 : row % 12); ++k) {
      columns.push_back((row + 97 * k) % rows);
      values.push_back(static_cast<float>(k % 7));  // Small whole numbers add up exactly.
      expected[row] += values.back() * x[columns.back()];
    }
    starts.push_back(static_cast<int>(columns.size()));
  }

  // [spmv]
  auto spmv = xk::job("spmv", rows, xk::in(starts).split_offsets(),  // c.size + 1 offsets
                      xk::in(columns).split_at(starts), xk::in(values).split_at(starts),
                      xk::in(x),  // any row may read any element
                      xk::out(y).split());
  // [spmv]
  spmv.gpu([](xk::chunk c, auto... buffers) {
    spmv_kernel<<<blocks_for(c.size), 256, 0, c.stream>>>(c.size, buffers...);
  });
  spmv.cpu([](xk::chunk c, const int* starts, auto columns, auto values, const float* x, float* y) {
    for (std::size_t row = 0; row < c.size; ++row) {
      y[row] = row_times(row, starts, columns, values, x);
    }
  });

  gpu.run(spmv);
  return y == expected;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
