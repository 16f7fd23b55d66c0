// Usage: fake_program SCENARIO [CARD]
// Runs one of scenarios.cpp's programs. The fake CUDA is loaded by path, so that the real one can
// never take its place.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  if (argc < 2) return EXIT_FAILURE;
  const std::string program = argv[0];
  const std::string path = program.substr(0, program.rfind('/')) + "/fake_cuda.so";
  ::setenv("XFERKIT_CUPTI_LIBRARY", path.c_str(), 0);
  void* library = ::dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", ::dlerror());
    return EXIT_FAILURE;
  }
  const auto run =
      reinterpret_cast<int (*)(const char*, std::size_t)>(::dlsym(library, "run_scenario"));
  return run(argv[1], argc > 2 ? std::stoul(argv[2]) : 0);
}
