#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace xferkit::detail {

/// Throws `std::system_error` for a system call's negative result, and passes on any other.
template <class Result>
Result check_errno(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// An open file. Failures throw `std::system_error`.
class file_descriptor {
 public:
  file_descriptor(const std::string& path, int flags)
      : number_(check_errno(::open(path.c_str(), flags | O_CLOEXEC, 0666))) {}
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const noexcept { return number_; }

  /// NFS reports failed writes as late as here.
  void close() { check_errno(::close(std::exchange(number_, -1))); }

 private:
  int number_;
};

}  // namespace xferkit::detail
