// The tests read what nvcc makes of this file, and never run it.

static __global__ void store(int* value) {
  *value = 1;
}

void LAUNCHER(int* value) {
  store<<<1, 1>>>(value);
}
