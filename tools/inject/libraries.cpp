#include "inject/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace xferkit::power {
namespace {

constexpr int open_flags = RTLD_LAZY | RTLD_LOCAL;

template <class Function>
bool bind_symbol(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  return function != nullptr;
}

std::string loaded_cupti_path() {
  std::string path;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (object->dlpi_name == nullptr) return 0;
        if (std::strstr(object->dlpi_name, "/libcupti.so") == nullptr) return 0;
        *static_cast<std::string*>(found) = object->dlpi_name;
        return 1;
      },
      &path);
  return path;
}

std::vector<std::string> cupti_candidates() {
  const char* named = std::getenv("XFERKIT_CUPTI_LIBRARY");
  if (named != nullptr && *named != '\0') return {named};
  if (std::string loaded = loaded_cupti_path(); !loaded.empty()) return {loaded};

  std::vector<std::string> folders{""};  // The loader's own search.
  const char* home = std::getenv("CUDA_HOME");
  for (const char* root : {home, XFERKIT_CUDA_ROOT, "/usr/local/cuda"}) {
    if (root == nullptr || *root != '/') continue;
    for (const char* part : {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"}) {
      folders.push_back(std::string(root) + part);
    }
  }
  // The release that this library was built with is known to suit the driver as well as xferkit
  // does.
  const std::string own_release = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  std::vector<std::string> paths;
  for (const char* name :
       {own_release.c_str(), "libcupti.so.13", "libcupti.so.12", "libcupti.so"}) {
    for (const std::string& folder : folders) paths.push_back(folder + name);
  }
  return paths;
}

}  // namespace

std::optional<cupti_functions> load_cupti() {
  for (const std::string& path : cupti_candidates()) {
    void* library = ::dlopen(path.c_str(), open_flags);
    cupti_functions api;
    if (library != nullptr && bind_symbol(library, "cuptiGetVersion", api.version) &&
        bind_symbol(library, "cuptiSubscribe", api.subscribe) &&
        bind_symbol(library, "cuptiEnableCallback", api.enable_callback) &&
        bind_symbol(library, "cuptiActivityRegisterCallbacks", api.register_buffers) &&
        bind_symbol(library, "cuptiActivityEnable", api.enable_activity) &&
        bind_symbol(library, "cuptiActivityGetNextRecord", api.next_record) &&
        bind_symbol(library, "cuptiActivityGetNumDroppedRecords", api.dropped_records) &&
        bind_symbol(library, "cuptiActivityFlushAll", api.flush)) {
      return api;
    }
  }
  return std::nullopt;
}

std::optional<driver_functions> load_driver() {
  void* library = ::dlopen("libcuda.so.1", open_flags | RTLD_NOLOAD);
  driver_functions api;
  // The first version of cuDeviceGetUuid names the whole card under MIG, as NVML's energy does.
  if (library != nullptr && bind_symbol(library, "cuCtxGetDevice", api.current_device) &&
      bind_symbol(library, "cuDeviceGetUuid", api.device_uuid) &&
      bind_symbol(library, "cuStreamIsCapturing", api.is_capturing) &&
      bind_symbol(library, "cuGraphGetNodes", api.graph_nodes) &&
      bind_symbol(library, "cuGraphNodeGetType", api.node_type) &&
      bind_symbol(library, "cuGraphChildGraphNodeGetGraph", api.child_graph)) {
    return api;
  }
  return std::nullopt;
}

}  // namespace xferkit::power
