#pragma once

#include <xferkit/export.hpp>
#include <xferkit/report.hpp>

#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit {

class context;

/// What a result file holds. docs/formats.md describes the file and its limits.
struct results {
  /// Where the reports were measured. `backend` is `cuda`, or `host` for the host device.
  std::map<std::string, std::string> environment;
  std::vector<report> reports;
};

/// The facts about a context's device and machine that bear on its timings.
[[nodiscard]] XFERKIT_EXPORT std::map<std::string, std::string> describe_environment(
    const context& where);

// Everything below throws `error` with `errc::bad_file`, naming the file and the cause.

/// Writes JSON in UTF-8. Bytes of a name that are not UTF-8 become U+FFFD.
XFERKIT_EXPORT void write_results(std::ostream& stream, const results& value);
/// Replaces the file in one step: a reader sees the old file or the new one, never a part.
XFERKIT_EXPORT void write_results(const std::string& path, const results& value);

[[nodiscard]] XFERKIT_EXPORT results read_results(const std::string& path);
/// Reads a result file's text. Errors call it `name`.
[[nodiscard]] XFERKIT_EXPORT results read_results(std::string_view text, const std::string& name);

}  // namespace xferkit
