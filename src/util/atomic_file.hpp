#pragma once

#include <xferkit/export.hpp>

#include <string>
#include <string_view>

namespace xferkit::detail {

/// Makes `content` the file at `path`, by writing a hidden file beside it and renaming that.
///
/// Readers see the old content or the new. Any number of writers may race without locks, on NFS
/// too; one that is killed leaves at most a `.xferkit-*.tmp` file. A symbolic link is followed, and
/// permissions are kept. Devices and pipes are written in place. Throws `errc::bad_file`, with the
/// old file as it was.
XFERKIT_EXPORT void write_file_atomically(const std::string& path, std::string_view content);

}  // namespace xferkit::detail
