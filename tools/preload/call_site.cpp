#include "preload/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>
#include <xxhash.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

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

std::string stack_text(const std::vector<void*>& frames) {
  const link_map* const own = object_at(reinterpret_cast<const void*>(&object_at));
  std::string text;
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
    if (kept++ == frames_kept || text.size() + line.size() >= sizeof(site_counters::stack)) break;
    text += line;
  }
  return text;
}

site_counters* claim_site(shared_counters& counters, const std::string& stack) {
  const std::uint64_t key = XXH3_64bits(stack.data(), stack.size()) | 1U;
  for (site_counters& site : counters.sites) {
    std::uint64_t found = 0;
    if (site.key.compare_exchange_strong(found, key)) {
      stack.copy(site.stack.data(), stack.size());
      site.ready = 1;
      return &site;
    }
    if (found == key) return &site;
  }
  return nullptr;
}

}  // namespace

site_counters* current_site(shared_counters& counters) {
  // Never destroyed: threads may copy while the process exits.
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::vector<void*>, site_counters*>;
  constexpr std::size_t most_known = 65536;

  std::vector<void*> frames(2 * frames_kept);
  frames.resize(::backtrace(frames.data(), static_cast<int>(frames.size())));
  std::unique_lock lock(*mutex);
  if (const auto found = known->find(frames); found != known->end()) return found->second;
  // The loader's lock must not be taken under this one: a library's constructor may copy.
  lock.unlock();
  site_counters* const site = claim_site(counters, stack_text(frames));
  lock.lock();
  if (known->size() < most_known) known->emplace(std::move(frames), site);
  return site;
}

}  // namespace xferkit::preload
