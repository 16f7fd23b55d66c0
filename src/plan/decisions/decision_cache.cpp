#include "plan/decisions/decision_cache.hpp"

#include <xferkit/error.hpp>

#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "util/atomic_file.hpp"
#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view decision_prefix = "decision-";
constexpr std::string_view findings_prefix = "findings-";
constexpr std::string_view machine_prefix = "machine-";
constexpr std::uint64_t calibration_life_seconds = std::uint64_t{24} * 3600;

std::string entry_name(std::string_view prefix, const std::string& identity) {
  return std::string(prefix) + hex_text(XXH3_64bits(identity.data(), identity.size())) + ".json";
}

/// Only regular files are opened, since a pipe would block.
bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// What `read` makes of an entry, or an empty value if it is missing or damaged. A missing one
/// throws nothing on the way: a process's first exception can take longer than a job's first run.
template <class Read>
auto read_entry(const std::string& path, const Read& read)
    -> decltype(read(json_value::read(path))) try {
  if (!is_file(path)) return {};
  return read(json_value::read(path));
} catch (const error&) {
  return {};
}

bool is_from_the_future(const std::string& path) {
  return read_entry(path, has_newer_format);
}

}  // namespace

std::string default_cache_folder() {
  if (const auto chosen = environment_text("XFERKIT_CACHE_DIR")) return *chosen;
  const auto base = environment_text("XDG_CACHE_HOME");
  if (base && base->front() == '/') return *base + "/xferkit";
  const auto home = environment_text("HOME");
  return home ? *home + "/.cache/xferkit" : "";
}

std::uint64_t seconds_since_1970() {
  return static_cast<std::uint64_t>(
      std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
}

std::string decision_cache::path_of(std::string_view prefix, const decision_key& key) const {
  const std::string identity = join({key.job, key.tag, key.declarations, key.objective, key.backend,
                                     key.gpu, key.driver, std::to_string(key.threads), key.build},
                                    std::string_view("\0", 1));
  return folder_ + "/" + entry_name(prefix, identity);
}

std::string decision_cache::path_of(const std::string& machine) const {
  return folder_ + "/" + entry_name(machine_prefix, machine);
}

void decision_cache::write(const std::string& path, const std::string& content) const {
  if (folder_.empty() || is_from_the_future(path)) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  try {
    write_file_atomically(path, content);
  } catch (const error& failure) {
    warn_once(folder_, "decisions will not outlast this process (" + failure.cause() +
                           "); set XFERKIT_CACHE_DIR to a folder that can be written");
  }
}

std::optional<decision> decision_cache::load(const decision_key& key) const {
  if (folder_.empty()) return std::nullopt;
  for (decision& found : read_entry(path_of(decision_prefix, key), read_decisions)) {
    if (found.key.all() != as_stored(key).all()) continue;
    found.key = key;
    return found;
  }
  return std::nullopt;
}

void decision_cache::store(const decision& made) const {
  write(path_of(decision_prefix, made.key), decisions_text({made}));
}

void decision_cache::mark_stale(const decision& drifted) const {
  std::optional<decision> held = load(drifted.key);
  const auto identity = [](const decision& made) {
    return std::tie(made.plan, made.seconds, made.tuned_at);
  };
  if (!held || identity(*held) != identity(drifted)) return;
  held->stale = true;
  store(*held);
}

job_findings decision_cache::load_findings(const decision_key& key) const {
  if (folder_.empty()) return {};
  return read_entry(path_of(findings_prefix, key), read_findings);
}

void decision_cache::store_findings(const decision_key& key, const job_findings& found) const try {
  if (folder_.empty()) return;
  write(path_of(findings_prefix, key), findings_text(key, found));
  const auto job_of = [](const decision_key& some) {
    return std::tie(some.job, some.tag, some.backend, some.build);
  };
  const decision_key stored = as_stored(key);
  for (decision& made : list().decisions) {
    if (job_of(made.key) != job_of(stored) || !made.is_disproved_by(found)) continue;
    made.key.job = key.job;
    made.key.tag = key.tag;
    mark_stale(made);
  }
} catch (const error&) {
  // A folder that cannot be listed cannot be exported either.
}

std::optional<machine_rates> decision_cache::load_rates(const std::string& machine) const {
  if (folder_.empty()) return std::nullopt;
  const calibration found = read_entry(path_of(machine), read_calibration);
  const bool fresh = seconds_since_1970() - found.measured_at < calibration_life_seconds;
  return found.machine == machine && fresh ? std::optional(found.rates) : std::nullopt;
}

void decision_cache::store_rates(const std::string& machine, const machine_rates& rates) const {
  write(path_of(machine), calibration_text({machine, seconds_since_1970(), rates}));
}

std::vector<std::string> decision_cache::files(std::string_view prefix,
                                               std::string_view suffix) const {
  std::vector<std::string> paths;
  std::error_code failure;
  for (fs::directory_iterator next(folder_, failure), end; !failure && next != end;
       next.increment(failure)) {
    const std::string name = next->path().filename().string();
    if (name.size() <= prefix.size() + suffix.size() || name.rfind(prefix, 0) != 0 ||
        name.compare(name.size() - suffix.size(), suffix.size(), suffix) != 0) {
      continue;
    }
    const bool is_entry =
        name.find_first_not_of("0123456789abcdef", prefix.size()) == prefix.size() + 16;
    if (is_entry || suffix == ".tmp") paths.push_back(next->path().string());
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw error(errc::bad_file, "cannot read " + quote(folder_) + ": " + failure.message());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

decision_cache::listing decision_cache::list() const {
  listing found;
  for (const std::string& path : files(decision_prefix, ".json")) {
    try {
      if (!is_file(path)) throw error(errc::bad_file, quote(path) + " is not a file");
      for (decision& made : read_decisions(json_value::read(path)))
        found.decisions.push_back(std::move(made));
    } catch (const error& failure) {
      found.problems.push_back(failure.cause());
    }
  }
  std::stable_sort(found.decisions.begin(), found.decisions.end(),
                   [](const decision& a, const decision& b) {
                     return std::tie(a.key.job, b.tuned_at) < std::tie(b.key.job, a.tuned_at);
                   });
  return found;
}

std::size_t decision_cache::clear() const {
  const auto remove_all = [](const std::vector<std::string>& paths) {
    std::size_t removed = 0;
    for (const std::string& path : paths) {
      std::error_code failure;
      if (!is_from_the_future(path) && fs::remove(path, failure)) ++removed;
      if (failure)
        throw error(errc::bad_file, "cannot remove " + quote(path) + ": " + failure.message());
    }
    return removed;
  };
  remove_all(files(findings_prefix, ".json"));
  remove_all(files(machine_prefix, ".json"));
  remove_all(files(".xferkit-", ".tmp"));
  return remove_all(files(decision_prefix, ".json"));
}

}  // namespace xferkit::detail
