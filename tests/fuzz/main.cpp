// libFuzzer's entry points. It leaves arguments that start with two dashes to the program.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "targets.hpp"

namespace {

xferkit::fuzz::target chosen_target = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const auto& [name, target] : xferkit::fuzz::targets()) {
    for (int i = 1; i < *argc; ++i) {
      if ((*argv)[i] == "--target=" + std::string(name)) chosen_target = target;
    }
  }
  if (chosen_target != nullptr) return 0;

  std::cerr << "usage: xferkit-fuzz --target=NAME [ARGUMENT OF libFuzzer...]\ntargets:";
  for (const auto& entry : xferkit::fuzz::targets()) std::cerr << ' ' << entry.first;
  std::cerr << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
