// Time steps of a rod that cools.

#include "example.h"

enum { points = 1000, steps = 50 };

int launch_cooling(size_t n, const double* now, double* next, xk_stream stream);

// [function]
static int cool_on_gpu(const xk_chunk* c, void* user) {
  (void)user;
  return launch_cooling(c->size, c->parts[0].data, c->next[0], c->stream);
}
// [function]

static int cool_on_cpu(const xk_chunk* c, void* user) {
  const double* now = c->parts[0].data;
  double* next = c->next[0];
  for (size_t i = 0; i < c->size; ++i) next[i] = ((now - 1)[i] + 2 * now[i] + now[i + 1]) / 4;
  (void)user;
  return 0;
}

int main(int argc, char** argv) {
  static double rod[points + 2];
  rod[points / 2] = 1;
  xk_context* device;
  check(xk_context_create(chosen_device(argc, argv), NULL, &device));

  // [job]
  const xk_buffer state = {.struct_size = sizeof state,
                           .role = XK_STATE,
                           .view = xk_array(rod, points + 2, XK_DOUBLE),
                           .split = 1,
                           .halo = {1, 1},
                           .ghosts = {1, 1}};
  const xk_job_description description = {.struct_size = sizeof description,
                                          .name = "rod",
                                          .items = points,
                                          .buffers = &state,
                                          .buffer_count = 1,
                                          .gpu = cool_on_gpu,
                                          .cpu = cool_on_cpu};
  xk_job* job;
  check(xk_job_create(&description, &job));
  check(xk_job_set_steps(job, steps));
  check(xk_run(device, job, NULL));
  // [job]
  xk_job_destroy(job);
  xk_context_destroy(device);

  // The heat has spread by one point in each step, and a quarter of it goes each way.
  double edge = 1;
  for (int i = 0; i < steps; ++i) edge /= 4;
  return rod[points / 2 + steps] == edge && rod[points / 2 + steps + 1] == 0 ? 0 : 1;
}
