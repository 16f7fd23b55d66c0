#pragma once

#include <optional>
#include <string>

#include "doctor/gpu_code.hpp"

namespace xferkit::doctor {

/// Reads a file's GPU code without running it. Throws `errc::bad_file`, naming the file.
[[nodiscard]] gpu_code read_program(const std::string& path);

/// CUDA's GPU of this number, or the current one. Throws `errc::no_device`.
[[nodiscard]] target_gpu local_gpu(std::optional<int> device);

/// What `xferkit doctor PROGRAM` says.
struct program_check {
  std::string path;
  std::string arch;  ///< `sm_90`
  std::vector<std::string> images;
  code_verdict verdict;
  std::string summary;
  std::string flag;  ///< For nvcc, if the code is not native and some release compiles for the GPU.
  std::string toolkits;  ///< The releases that take the flag: `CUDA 9.0 to 12.9`.
  std::string remedy;
};

[[nodiscard]] program_check check_program(const std::string& path, const gpu_code& code,
                                          target_gpu gpu);

[[nodiscard]] std::string to_json_text(const program_check& check);

}  // namespace xferkit::doctor
