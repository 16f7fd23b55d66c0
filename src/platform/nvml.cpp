#include "platform/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>
#include <vector>

#include "util/process.hpp"

namespace xferkit::detail {
namespace {

using nvml_status = nvml_api::status;

template <class Function, class... Arguments>
nvml_status call_nvml(Function* function, Arguments... arguments) {
  return function != nullptr ? function(arguments...) : nvml_status::function_not_found;
}

/// For a function whose last parameter receives the answer.
template <class Value, class Function, class... Arguments>
std::optional<Value> ask_nvml(Function* function, Arguments... arguments) {
  Value value{};
  if (call_nvml(function, arguments..., &value) != nvml_status::success) return std::nullopt;
  return value;
}

template <class Function, class... Arguments>
std::optional<std::string> ask_nvml_text(Function* function, Arguments... arguments) {
  std::array<char, nvml_api::longest_text + 1> text{};
  const auto status = call_nvml(function, arguments..., text.data(), nvml_api::longest_text);
  if (status != nvml_status::success || text.front() == '\0') return std::nullopt;
  return text.data();
}

std::string why_nvml_did_not_start(nvml_status status) {
  switch (status) {
    case nvml_status::driver_not_loaded: return "the NVIDIA kernel driver is not loaded";
    case nvml_status::no_permission: return "this user may not open the GPUs";
    case nvml_status::version_mismatch:
      return "the library and the loaded kernel driver are of different releases";
    case nvml_status::function_not_found: return "the file is not NVML";
    default: return "NVML error " + std::to_string(static_cast<unsigned>(status));
  }
}

}  // namespace

/// One start of NVML, which counts them. The file stays mapped, as it may have threads of its own.
class nvml_library {
 public:
  explicit nvml_library(const std::string& path) {
    // An empty path would open the program itself.
    if (!path.empty()) handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle_ == nullptr) {
      const char* cause = path.empty() ? nullptr : ::dlerror();
      problem = cause != nullptr ? cause : "no library was named";
      return;
    }
#define XFERKIT_NVML_LOAD(member, name, parameters) \
  api.member = reinterpret_cast<decltype(api.member)>(symbol(#name));
    XFERKIT_NVML_FUNCTIONS(XFERKIT_NVML_LOAD)
#undef XFERKIT_NVML_LOAD
    if (const auto status = call_nvml(api.init); status != nvml_status::success) {
      problem = path + ": " + why_nvml_did_not_start(status);
      api = {};
    }
  }
  nvml_library(const nvml_library&) = delete;
  nvml_library& operator=(const nvml_library&) = delete;
  ~nvml_library() {
    if (handle_ == nullptr || process_.forked()) return;
    call_nvml(api.shutdown);
    ::dlclose(handle_);
  }

  [[nodiscard]] void* symbol(const char* name) const {
    return handle_ != nullptr ? ::dlsym(handle_, name) : nullptr;
  }

  nvml_api::functions api;
  std::string problem;

 private:
  void* handle_ = nullptr;
  process_mark process_;
};

bool settings_are_read_only() {
  return environment_text("XFERKIT_READ_ONLY").value_or("0") != "0";
}

nvml::nvml() : nvml(environment_text("XFERKIT_NVML_LIBRARY").value_or("libnvidia-ml.so.1")) {}

nvml::nvml(const std::string& path) : library_(std::make_shared<nvml_library>(path)) {}

const std::string& nvml::problem() const {
  return library_->problem;
}

void* nvml::symbol(const char* name) const {
  return library_->symbol(name);
}

std::optional<std::string> nvml::driver_version() const {
  return ask_nvml_text(library_->api.driver_version);
}

std::optional<nvml_gpu> nvml::find(const std::string& uuid, const std::string& pci_id) const {
  using nvml_api::device;
  const nvml_api::functions& api = library_->api;
  const bool prefixed = uuid.rfind("GPU-", 0) == 0 || uuid.rfind("MIG-", 0) == 0;
  const std::string bare = prefixed ? uuid.substr(4) : uuid;

  std::optional<device> card;
  if (!bare.empty()) {
    card = ask_nvml<device>(api.by_uuid, ("GPU-" + bare).c_str());
    if (!card) {
      if (const auto instance = ask_nvml<device>(api.by_uuid, ("MIG-" + bare).c_str()))
        card = ask_nvml<device>(api.parent_of_mig, *instance);
    }
  }
  if (!card && !pci_id.empty()) card = ask_nvml<device>(api.by_pci_id, pci_id.c_str());
  if (!card) return std::nullopt;
  return nvml_gpu(library_, *card);
}

nvml_gpu::nvml_gpu(std::shared_ptr<const nvml_library> library, nvml_api::device device)
    : library_(std::move(library)), device_(device) {}

const nvml_api::functions& nvml_gpu::api() const {
  return library_->api;
}

std::optional<std::string> nvml_gpu::name() const {
  return ask_nvml_text(api().name, device_);
}

std::optional<std::string> nvml_gpu::uuid() const {
  return ask_nvml_text(api().uuid, device_);
}

std::optional<std::string> nvml_gpu::vbios() const {
  return ask_nvml_text(api().vbios, device_);
}

std::optional<bool> nvml_gpu::ecc_enabled() const {
  nvml_api::state now{};
  if (!ask_nvml<nvml_api::state>(api().ecc_mode, device_, &now)) return std::nullopt;
  return now == nvml_api::state::enabled;
}

std::optional<bool> nvml_gpu::mig_enabled() const {
  unsigned now = 0;
  if (!ask_nvml<unsigned>(api().mig_mode, device_, &now)) return std::nullopt;
  return now == nvml_api::mig_enabled;
}

std::optional<std::uint64_t> nvml_gpu::energy_millijoules() const {
  return ask_nvml<unsigned long long>(api().energy, device_);
}

std::optional<unsigned> nvml_gpu::limit_milliwatts() const {
  return ask_nvml<unsigned>(api().limit, device_);
}

std::optional<unsigned> nvml_gpu::enforced_limit_milliwatts() const {
  return ask_nvml<unsigned>(api().enforced_limit, device_);
}

std::optional<unsigned> nvml_gpu::default_limit_milliwatts() const {
  return ask_nvml<unsigned>(api().default_limit, device_);
}

std::optional<power_range> nvml_gpu::limit_range() const {
  unsigned lowest = 0;
  const auto highest = ask_nvml<unsigned>(api().limit_range, device_, &lowest);
  if (!highest) return std::nullopt;
  return power_range{lowest, *highest};
}

limit_change nvml_gpu::set_power_limit(unsigned milliwatts) const {
  if (settings_are_read_only()) return limit_change::read_only;
  switch (call_nvml(api().set_limit, device_, milliwatts)) {
    case nvml_status::success: return limit_change::done;
    case nvml_status::no_permission: return limit_change::no_permission;
    case nvml_status::invalid_argument: return limit_change::out_of_range;
    case nvml_status::not_supported:
    case nvml_status::function_not_found: return limit_change::unsupported;
    default: return limit_change::failed;
  }
}

std::optional<clock_reasons> nvml_gpu::reasons() const {
  // Drivers before release 535 have only the older name.
  const auto read = api().event_reasons != nullptr ? api().event_reasons : api().throttle_reasons;
  const auto bits = ask_nvml<unsigned long long>(read, device_);
  if (!bits) return std::nullopt;
  return clock_reasons{*bits};
}

std::optional<unsigned> nvml_gpu::clock_megahertz(nvml_api::clock which) const {
  return ask_nvml<unsigned>(api().clock_now, device_, which);
}

std::optional<unsigned> nvml_gpu::max_clock_megahertz(nvml_api::clock which) const {
  return ask_nvml<unsigned>(api().clock_max, device_, which);
}

std::optional<unsigned> nvml_gpu::link_generation() const {
  return ask_nvml<unsigned>(api().link_generation, device_);
}

std::optional<unsigned> nvml_gpu::link_width() const {
  return ask_nvml<unsigned>(api().link_width, device_);
}

std::optional<unsigned> nvml_gpu::max_link_generation() const {
  return ask_nvml<unsigned>(api().max_link_generation, device_);
}

std::optional<unsigned> nvml_gpu::max_link_width() const {
  return ask_nvml<unsigned>(api().max_link_width, device_);
}

std::optional<unsigned> nvml_gpu::card_link_generation() const {
  return ask_nvml<unsigned>(api().card_link_generation, device_);
}

std::optional<unsigned> nvml_gpu::compute_processes() const {
  // Asking with no room gives only an estimate. Some drivers write longer records than they
  // declare, hence twice the room.
  unsigned count = 256;
  std::vector<nvml_api::process_info> records(2 * count);
  const auto status = call_nvml(api().compute_processes, device_, &count, records.data());
  if (status != nvml_status::success && status != nvml_status::insufficient_size)
    return std::nullopt;
  return count;
}

}  // namespace xferkit::detail
