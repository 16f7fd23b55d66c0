#include "preload/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "preload/script_frames.hpp"
#include "preload/tally.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::preload {
namespace {

// A static CUDA runtime takes up to five of them.
constexpr std::size_t frames_kept = 12;

const link_map* object_at(const void* address) {
  Dl_info unused{};
  void* object = nullptr;
  return ::dladdr1(address, &unused, &object, RTLD_DL_LINKMAP) != 0
             ? static_cast<const link_map*>(object)
             : nullptr;
}

std::string stack_text(std::string text, const std::vector<void*>& frames) {
  const link_map* const own = object_at(reinterpret_cast<const void*>(&object_at));
  std::size_t kept = 0;
  for (const void* frame : frames) {
    const link_map* const object = object_at(frame);
    if (object == nullptr || object == own) continue;
    const std::string file = *object->l_name != '\0'
                                 ? std::string(object->l_name)
                                 : std::filesystem::read_symlink("/proc/self/exe").string();
    // One byte before the return address lies within the call.
    const std::string line =
        fmt::format("{:x} {}\n", detail::address_of(frame) - object->l_addr - 1, file);
    if (kept++ == frames_kept || text.size() + line.size() >= sizeof(site_counters::text)) break;
    text += line;
  }
  return text;
}

}  // namespace

site_counters* current_site(shared_counters& counters) {
  // Never destroyed: threads may copy while the process exits.
  static auto* const mutex = new std::mutex;
  static auto* const known =
      new std::map<std::pair<std::string, std::vector<void*>>, site_counters*>;
  constexpr std::size_t most_known = 65536;

  std::vector<void*> frames(2 * frames_kept);
  frames.resize(::backtrace(frames.data(), static_cast<int>(frames.size())));
  std::pair key(script_frames(), std::move(frames));
  std::unique_lock lock(*mutex);
  if (const auto found = known->find(key); found != known->end()) return found->second;
  // The loader's lock must not be taken under this one: a library's constructor may copy.
  lock.unlock();
  site_counters* const site = slot_for(counters.sites, stack_text(key.first, key.second));
  lock.lock();
  if (known->size() < most_known) known->emplace(std::move(key), site);
  return site;
}

}  // namespace xferkit::preload
