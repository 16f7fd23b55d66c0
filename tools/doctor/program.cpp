#include "doctor/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "device/backend.hpp"
#include "doctor/bytes.hpp"
#include "doctor/toolkits.hpp"
#include "platform/fingerprint.hpp"
#include "util/text.hpp"

namespace xferkit::doctor {
namespace {

/// Libraries run to gigabytes, of which the reader touches little.
class mapped_file {
 public:
  explicit mapped_file(const std::string& path) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) refuse_file(std::generic_category().message(errno));
    const std::optional<std::string> failure = map(descriptor);
    ::close(descriptor);
    if (failure) refuse_file(*failure);
  }
  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;
  ~mapped_file() { ::munmap(data_, size_); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }

 private:
  std::optional<std::string> map(int descriptor) {
    struct stat status {};
    if (::fstat(descriptor, &status) != 0) return std::generic_category().message(errno);
    if (S_ISDIR(status.st_mode)) return "it is a folder";
    if (!S_ISREG(status.st_mode)) return "it is not a regular file";
    if (status.st_size == 0) return "it is empty";
    size_ = static_cast<std::size_t>(status.st_size);
    data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data_ == MAP_FAILED) return std::generic_category().message(errno);
    return std::nullopt;
  }

  void* data_ = nullptr;
  std::size_t size_ = 0;
};

std::string summarise(const code_verdict& verdict, const std::string& arch) {
  switch (verdict.fit) {
    case code_fit::native: return "It runs natively on " + arch + ".";
    case code_fit::jit:
      return "On " + arch +
             " it needs JIT compilation: the first start is slow, and the code may miss this GPU's "
             "features.";
    case code_fit::incompatible:
      if (verdict.needs_link && !verdict.driver_too_old) {
        return fmt::format(
            "It cannot run on {}: it has only LTO code for it, which the driver does not load.",
            arch);
      }
      return "It cannot run on " + arch +
             (verdict.driver_too_old ? ": its PTX is newer than this driver can compile."
                                     : ": launches fail with 'no kernel image is available'.");
    case code_fit::none: break;
  }
  return "It holds no GPU code. If it uses a GPU, check the libraries that it loads.";
}

std::string release_name(unsigned release) {
  return fmt::format("{}.{}", release / 1000, release % 1000 / 10);
}

/// Names a flag only together with the releases of nvcc that take it.
void add_remedy(program_check& check, unsigned gpu) {
  const std::optional<nvcc_target> target = nvcc_target_for(gpu);
  if (!target) {
    check.remedy = fmt::format(
        "xferkit knows no CUDA release that compiles for {}. If there is such a GPU, use a toolkit "
        "whose 'nvcc --list-gpu-code' names it.",
        check.arch);
    return;
  }
  check.flag = fmt::format("-gencode arch=compute_{0},code=sm_{0}", target->number);
  check.toolkits =
      fmt::format("CUDA {} {}", release_name(target->first_release),
                  target->last_release ? "to " + release_name(*target->last_release) : "or later");
  check.remedy =
      fmt::format("With {}, compile and link with nvcc {}, or add {} to CMAKE_CUDA_ARCHITECTURES.",
                  check.toolkits, check.flag, target->number);
  if (target->last_release) check.remedy += " Later releases reject that architecture.";
  if (target->number == 101) check.remedy += " CUDA 13 calls this GPU sm_110.";
  if (check.verdict.needs_link) {
    check.remedy += " Linking with -dlto and that option turns LTO code into machine code.";
  }
}

}  // namespace

gpu_code read_program(const std::string& path) {
  try {
    return read_gpu_code(mapped_file(path).bytes());
  } catch (const error& failure) {
    throw error(failure.code(), "cannot read " + detail::quote(path) + ": " + failure.cause());
  }
}

target_gpu local_gpu(std::optional<int> device) {
  const auto capability = detail::compute_capability(detail::open_cuda(device).description.ordinal);
  if (!capability) throw error(errc::no_device, "CUDA does not give the GPU's compute capability");
  return {static_cast<unsigned>(*capability), static_cast<unsigned>(detail::cuda_driver_version())};
}

program_check check_program(const std::string& path, const gpu_code& code, target_gpu gpu) {
  const std::string number = std::to_string(gpu.number);
  program_check check{path, "sm_" + number, code.image_names(), judge(code, gpu)};
  check.summary = summarise(check.verdict, check.arch);
  const code_verdict& verdict = check.verdict;
  const std::size_t running = verdict.native_modules + verdict.jit_modules;
  if (verdict.fit != code_fit::incompatible && verdict.incompatible_modules > 0) {
    check.summary += fmt::format(
        " It seems to pick among its modules, so the {} that cannot run here are taken to be "
        "variants for other GPUs.",
        verdict.incompatible_modules);
  } else if (verdict.fit == code_fit::incompatible && running > 0) {
    check.summary += fmt::format(" Only {} of its {} modules can run.", running,
                                 running + verdict.incompatible_modules);
  }
  if (check.verdict.fit < code_fit::jit) return check;

  add_remedy(check, gpu.number);
  if (check.verdict.driver_too_old) check.remedy += " A newer driver would do too.";
  return check;
}

}  // namespace xferkit::doctor
