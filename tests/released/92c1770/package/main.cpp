// Tunes and runs a job through the installed package. The argument, "static" or "shared", says
// which CUDA runtime the program should have been linked with.

#include <xferkit/xferkit.hpp>

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string_view>
#include <vector>

namespace xk = xferkit;

namespace {

bool triples_its_input() {
  std::vector<int> x(100'000);
  std::vector<int> y(x.size());
  std::iota(x.begin(), x.end(), 0);

  const auto triple = xk::job("triple", x.size(), xk::in(x).split(), xk::out(y).split())
                          .cpu([](xk::chunk c, const int* in, int* out) {
                            for (std::size_t i = 0; i < c.size; ++i) out[i] = 3 * in[i];
                          });
  xk::context sim{xk::host_device{}};
  std::cout << sim.tune(triple);
  sim.run(triple);

  for (int& value : x) value *= 3;
  return x == y;
}

std::string_view linked_runtime() {
  int version = 0;
  if (cudaRuntimeGetVersion(&version) != cudaSuccess) return "broken";
  // The static runtime exports no symbols.
  return dlsym(RTLD_DEFAULT, "cudaRuntimeGetVersion") != nullptr ? "shared" : "static";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || linked_runtime() != argv[1]) {
    std::cerr << "unexpected CUDA runtime: " << linked_runtime() << '\n';
    return EXIT_FAILURE;
  }
  if (!triples_its_input()) {
    std::cerr << "the job gave a wrong result\n";
    return EXIT_FAILURE;
  }
}
