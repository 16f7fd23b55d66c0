#pragma once

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <string>

#include "util/file_descriptor.hpp"

namespace xferkit::launch {

/// The path by which descendants open one of this process's files. They may have closed the
/// descriptors that they inherited.
[[nodiscard]] inline std::string path_for_descendants(int file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file);
}

/// Counters that every process of a watched program maps. They have no name to leave behind.
template <class Counters>
class shared_memory {
 public:
  shared_memory() : file_(detail::check_errno(::memfd_create("xferkit", MFD_CLOEXEC))) {
    detail::check_errno(::ftruncate(file_, sizeof(Counters)));
    void* memory = ::mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    counters_ = static_cast<Counters*>(memory);
    counters_->signature = Counters::expected_signature;
  }
  shared_memory(const shared_memory&) = delete;
  shared_memory& operator=(const shared_memory&) = delete;
  ~shared_memory() {
    ::munmap(counters_, sizeof(Counters));
    ::close(file_);
  }

  [[nodiscard]] Counters& operator*() const { return *counters_; }
  [[nodiscard]] Counters* operator->() const { return counters_; }
  [[nodiscard]] std::string path() const { return path_for_descendants(file_); }

 private:
  int file_;
  Counters* counters_;
};

}  // namespace xferkit::launch
