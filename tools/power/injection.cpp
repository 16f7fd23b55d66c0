#include "power/injection.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "launch/launch.hpp"
#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::power {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

std::uint64_t key_of_uuid(std::string uuid) {
  uuid.erase(0, std::string_view("GPU-").size());
  uuid.erase(std::remove(uuid.begin(), uuid.end(), '-'), uuid.end());
  std::uint64_t key = 0;
  std::from_chars(uuid.data(), uuid.data() + std::min(uuid.size(), 2 * sizeof key), key, 16);
  return key;
}

constexpr std::pair<gap, const char*> gap_texts[] = {
    {gap::no_cupti,
     "a process was not counted, as libcupti was not found; name it in XFERKIT_CUPTI_LIBRARY"},
    {gap::other_subscriber,
     "a process was not counted, as another profiler uses CUPTI, which serves only one"},
    {gap::cupti_refused,
     "launches were missed, as CUPTI refused to watch a process; it may not suit this driver or "
     "GPU, and XFERKIT_CUPTI_LIBRARY names another"},
    {gap::no_copy_records, "CUPTI refused to record copies"},
    {gap::dropped_records, "CUPTI dropped records, so copies are missing"},
    {gap::opaque_graph,
     "the GPU decides which of a graph's kernels run; those in conditional nodes are not counted"},
};

}  // namespace

injection::injection() : library_(launch::find_own_library("libxferkit_inject.so")) {
  if (const auto other = detail::environment_text(injection_variable)) {
    obstacle_ = std::string(injection_variable) + " already names " + detail::quote(*other);
  } else if (library_.empty()) {
    obstacle_ = "libxferkit_inject.so is missing; it is built only where CUPTI's headers are found";
  }
}

std::vector<std::string> injection::environment() const {
  if (!obstacle_.empty()) return launch::environment_with({});
  return launch::environment_with(
      {{injection_variable, library_}, {counters_variable, counters_.path()}});
}

std::uint64_t injection::launches_on(const std::string& uuid) const {
  const std::uint64_t key = key_of_uuid(uuid);
  for (const gpu_counters& slot : counters_->gpus) {
    if (slot.key == key) return slot.launches;
  }
  return 0;
}

std::vector<std::string> injection::caveats() const {
  if (!obstacle_.empty()) return {"launches and copies were not counted: " + obstacle_};
  std::vector<std::string> texts;
  for (const auto& [cause, text] : gap_texts) {
    if (counters_->has(cause)) texts.emplace_back(text);
  }
  if (counters_->attached == 0 && texts.empty()) {
    texts.emplace_back(
        "nothing was counted: the program did not start CUDA, or ran it as another "
        "user, in a container or with a fresh environment");
  }
  if (counters_->flushed < counters_->attached && !counters_->has(gap::no_copy_records)) {
    texts.emplace_back(
        "a process crashed, skipped its exit handlers or is still running, so its "
        "last copies are missing");
  }
  return texts;
}

}  // namespace xferkit::power
