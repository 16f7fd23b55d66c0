// libFuzzer's entry point. The ordinary tests call it too, with damaged copies of real files.

#include <xferkit/error.hpp>

#include <cstdint>
#include <cstdlib>

#include "doctor/gpu_code.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace xferkit::doctor;
  try {
    const gpu_code code = read_gpu_code({reinterpret_cast<const char*>(data), size});
    if (code.image_names().empty() != code.modules.empty()) std::abort();
    for (const unsigned gpu : {75U, 90U, 103U}) {
      if ((judge(code, {gpu, 12080}).fit == code_fit::none) != code.modules.empty()) std::abort();
    }
  } catch (const xferkit::error& refusal) {
    if (refusal.code() != xferkit::errc::bad_file) std::abort();
  }
  return 0;
}
