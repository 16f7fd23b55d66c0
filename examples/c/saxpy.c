// Tunes and runs a CUDA kernel from C.

#include "example.h"

int launch_saxpy(size_t n, float a, const float* x, float* y, xk_stream stream);

// [function]
static int saxpy_on_gpu(const xk_chunk* c, void* a) {
  return launch_saxpy(c->size, *(float*)a, c->parts[0].data, c->parts[1].data, c->stream);
}
// [function]

static int saxpy_on_cpu(const xk_chunk* c, void* a) {
  const float* x = c->parts[0].data;
  float* y = c->parts[1].data;
  for (size_t i = 0; i < c->size; ++i) y[i] += *(float*)a * x[i];
  return 0;
}

int main(int argc, char** argv) {
  const int device = chosen_device(argc, argv);
  const size_t n = device == XK_HOST_DEVICE ? 1 << 14 : 1 << 24;
  float a = 2;
  float* x = malloc(n * sizeof *x);
  float* y = malloc(n * sizeof *y);
  if (x == NULL || y == NULL) abort();
  for (size_t i = 0; i < n; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }

  // [saxpy]
  xk_context* gpu;
  check(xk_context_create(device, NULL, &gpu));  // 0, XK_CURRENT_DEVICE or XK_HOST_DEVICE

  const xk_buffer buffers[] = {
      {sizeof(xk_buffer), XK_IN, xk_array(x, n, XK_FLOAT), .split = 1},
      {sizeof(xk_buffer), XK_INOUT, xk_array(y, n, XK_FLOAT), .split = 1},
  };
  const xk_job_description description = {.struct_size = sizeof description,
                                          .name = "saxpy",
                                          .items = n,
                                          .buffers = buffers,
                                          .buffer_count = 2,
                                          .gpu = saxpy_on_gpu,
                                          .cpu = saxpy_on_cpu,  // for the host device
                                          .user = &a};
  xk_job* saxpy;
  check(xk_job_create(&description, &saxpy));

  xk_report* report;
  check(xk_tune(gpu, saxpy, NULL, &report));  // finds and checks the best plan; y is unchanged
  fputs(report->text, stdout);
  check(xk_run(gpu, saxpy, NULL));  // once, by the winner

  xk_report_destroy(report);
  xk_job_destroy(saxpy);
  xk_context_destroy(gpu);
  // [saxpy]

  size_t wrong = 0;
  for (size_t i = 0; i < n; ++i) wrong += y[i] != a * x[i] + 1;
  free(x);
  free(y);
  return wrong == 0 ? 0 : 1;
}
