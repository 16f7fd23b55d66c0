// Copies parts of arrays to the device and back. It needs neither nvcc nor CUDA's headers.

#include "example.h"

enum { n = 64 };

static double u[n][n][n];
static double face[n][n];

int main(int argc, char** argv) {
  xk_context* gpu;
  check(xk_context_create(chosen_device(argc, argv), NULL, &gpu));
  for (int i = 0; i < n * n * n; ++i) u[i / (n * n)][i / n % n][i % n] = i;

  // [copy]
  void* memory;  // cudaMalloc's would do as well
  check(xk_allocate(gpu, XK_DEVICE, sizeof face, &memory));
  const xk_view on_device = xk_array(memory, n * n, XK_DOUBLE);

  const size_t extents[] = {n, n};
  const ptrdiff_t strides[] = {sizeof u[0], sizeof u[0][0]};
  check(xk_copy(gpu, xk_box(&u[0][0][1], 2, extents, strides, XK_DOUBLE), on_device));

  check(xk_copy_async(gpu, on_device, xk_array(face, n * n, XK_DOUBLE), NULL));
  check(xk_synchronize(gpu));  // face[z][y] is u[z][y][1]
  check(xk_free(memory));
  // [copy]
  xk_context_destroy(gpu);

  for (int i = 0; i < n * n; ++i) {
    if (face[i / n][i % n] != u[i / n][i % n][1]) return 1;
  }
  return 0;
}
