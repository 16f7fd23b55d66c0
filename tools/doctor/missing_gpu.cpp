#include "doctor/findings.hpp"
#include "platform/fingerprint.hpp"
#include "util/text.hpp"

#include <fmt/format.h>

namespace xferkit::doctor {

finding explain_missing_gpu(const machine_facts& facts) {
  const std::string cuda_says = "CUDA says: " + facts.cuda_problem.value_or("nothing") + ".";
  const auto missing = [&cuda_says](const char* id, const char* summary,
                                    const std::string& evidence, const std::string& remedy) {
    return finding{id, severity::problem, summary, evidence + " " + cuda_says, remedy};
  };
  const std::string for_containers = " A container needs --gpus all (Docker) or --nv (Apptainer).";
  const bool no_module = !facts.kernel_driver.value_or(true);

  if (no_module && facts.nvidia_cards == 0U) {
    return missing("no_card", "This machine has no NVIDIA GPU",
                   "There is none on the PCI bus, and no NVIDIA driver is loaded.",
                   "Use a machine with a GPU; on a cluster, ask the batch system for one. Here, "
                   "'xferkit tune --device host' and 'xferkit doctor PROGRAM --arch sm_NN' work.");
  }
  if (no_module) {
    return missing("no_kernel_driver", "The NVIDIA kernel driver is not loaded",
                   facts.nvidia_cards
                       ? "There is an NVIDIA GPU on the PCI bus, but no driver."
                       : "The PCI bus cannot be read, so there may be no GPU either.",
                   "If the machine has a GPU, install NVIDIA's driver. If that is done, see dmesg: "
                   "a new kernel or Secure Boot may keep it from loading.");
  }
  if (facts.cuda_driver_version == 0U) {
    return missing("no_driver_library", "The driver's library is missing",
                   "The kernel driver is loaded, but libcuda.so.1 is absent or only a stub.",
                   "Install the driver's libraries, and keep the toolkit's stubs folder out of "
                   "LD_LIBRARY_PATH." +
                       for_containers);
  }
  // A driver runs every runtime of its own major version.
  const auto driver = static_cast<int>(facts.cuda_driver_version.value_or(0));
  const auto runtime = static_cast<int>(facts.cuda_runtime_version.value_or(0));
  if (driver > 0 && driver / 1000 < runtime / 1000) {
    return missing(
        "old_driver", "The driver is too old for this build",
        "It supports CUDA " + detail::cuda_version_text(driver) + ", and xferkit was built with " +
            detail::cuda_version_text(runtime) + ".",
        fmt::format("Update the driver, or build with a CUDA {} toolkit.", driver / 1000));
  }
  if (!facts.device_files.value_or(true)) {
    return missing("no_device_files", "This process may not open the GPU",
                   "/dev/nvidiactl is absent, or not readable and writable.",
                   "Check the owner and mode of /dev/nvidia*." + for_containers);
  }
  if (facts.visible_devices) {
    return missing("gpu_hidden", "CUDA_VISIBLE_DEVICES may hide the GPU",
                   "It is set to " + detail::quote(*facts.visible_devices) + ".",
                   "Unset it, or name a GPU that nvidia-smi -L lists. --device counts only the "
                   "visible ones, from 0.");
  }
  return missing("no_gpu", "CUDA cannot open the GPU",
                 facts.nvml_problem ? "NVML fails too: " + *facts.nvml_problem + "."
                                    : "The driver seems complete.",
                 "See in nvidia-smi whether the GPU exists, and whether another process holds it. "
                 "After a driver update, reboot.");
}

}  // namespace xferkit::doctor
