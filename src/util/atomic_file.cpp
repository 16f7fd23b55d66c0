#include "util/atomic_file.hpp"

#include <xferkit/error.hpp>

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "util/file_descriptor.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

namespace fs = std::filesystem;

void write_all(const file_descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno == EINTR) continue;
    content.remove_prefix(static_cast<std::size_t>(check_errno(written)));
  }
}

/// Such a name may lead to a regular file, but renaming would cut that off from its descriptor.
bool names_a_descriptor(std::string_view path) {
  const auto starts_with = [&](std::string_view start) { return path.rfind(start, 0) == 0; };
  return starts_with("/dev/std") || starts_with("/dev/fd/") || starts_with("/proc/self/fd/");
}

/// The end of a chain of links, which need not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == most_links) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Random, because process ids repeat across the machines that share a folder.
std::string temporary_name() {
  std::random_device random;
  return fmt::format(".xferkit-{}-{}-{}.tmp", random(), random(), random());
}

void replace_file(const fs::path& target, std::string_view content, const struct stat* old) {
  const fs::path temporary = target.parent_path() / temporary_name();
  file_descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL);
  try {
    // Some file systems have no permissions, so this may fail.
    if (old != nullptr) ::fchmod(file.get(), old->st_mode & 0777U);
    write_all(file, content);
    if (::fsync(file.get()) != 0 && errno != EINVAL) check_errno(-1);
    file.close();
    check_errno(std::rename(temporary.c_str(), target.c_str()));
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

void write_file_atomically(const std::string& path, std::string_view content) {
  const auto refusal = [&](const std::string& cause) {
    return error(errc::bad_file, "cannot write " + quote(path) + ": " + cause);
  };
  if (path.empty() || path.find('\0') != std::string::npos) throw refusal("it is not a file name");
  try {
    struct stat old {};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
      file_descriptor file(path, O_WRONLY | O_APPEND);
      write_all(file, content);
      file.close();
      return;
    }
    if (exists && (old.st_mode & 0222U) == 0) throw refusal("it is read-only");
    replace_file(follow_links(path), content, exists ? &old : nullptr);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::no_such_file_or_directory) {
      throw refusal("its folder does not exist");
    }
    throw refusal(failure.code().message());
  }
}

}  // namespace xferkit::detail
