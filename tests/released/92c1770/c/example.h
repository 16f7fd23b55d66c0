#pragma once

// What the C examples share. Each runs on the current GPU or, given `--host`, on the host device.
// The exit status is 0 if its result is right, 1 if not, and 77 without a GPU.

#include <xferkit/xferkit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// [check]
static void check(xk_status status) {
  if (status == XK_OK) return;
  fprintf(stderr, "%s\n", xk_last_error()->message);
  exit(status == XK_NO_DEVICE ? 77 : 1);
}
// [check]

static int chosen_device(int argc, char** argv) {
  return argc == 2 && strcmp(argv[1], "--host") == 0 ? XK_HOST_DEVICE : XK_CURRENT_DEVICE;
}
