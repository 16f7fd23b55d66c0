#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/decisions/decision_file.hpp"

namespace xferkit::detail {

/// `XFERKIT_CACHE_DIR`, else `xferkit` in the XDG cache folder; empty if there is no home.
[[nodiscard]] std::string default_cache_folder();

[[nodiscard]] std::uint64_t seconds_since_1970();

/// Decisions, findings and calibrations in a folder that any number of processes and machines may
/// share.
///
/// Each entry is a file of its own, replaced in one step, so nothing is ever locked. Loading and
/// storing never throw: a damaged entry is a miss, an entry of a newer format is left alone, and a
/// folder that cannot be written gives one warning.
class decision_cache {
 public:
  /// With an empty path it holds nothing.
  explicit decision_cache(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<decision> load(const decision_key& key) const;
  void store(const decision& made) const;
  /// Does nothing unless the folder holds this very decision, and not a later one or none.
  void mark_stale(const decision& drifted) const;

  /// By a `findings_key`.
  [[nodiscard]] job_findings load_findings(const decision_key& key) const;
  /// Also marks as stale the job's decisions that these findings cast doubt on.
  void store_findings(const decision_key& key, const job_findings& found) const;

  /// Nothing once the measurement is a day old: machines change.
  [[nodiscard]] std::optional<machine_rates> load_rates(const std::string& machine) const;
  void store_rates(const std::string& machine, const machine_rates& rates) const;

  struct listing {
    std::vector<decision> decisions;    ///< By job, and the newest first.
    std::vector<std::string> problems;  ///< Why each of the other entries cannot be read.
  };
  /// These two throw `errc::bad_file` if the folder is there and cannot be read, or emptied.
  [[nodiscard]] listing list() const;
  /// Removes xferkit's own files, except those of a newer format. Returns how many decisions went.
  std::size_t clear() const;

  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  [[nodiscard]] std::string path_of(std::string_view prefix, const decision_key& key) const;
  [[nodiscard]] std::string path_of(const std::string& machine) const;
  [[nodiscard]] std::vector<std::string> files(std::string_view prefix,
                                               std::string_view suffix) const;
  void write(const std::string& path, const std::string& content) const;

  std::string folder_;
};

}  // namespace xferkit::detail
