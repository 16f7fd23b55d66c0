#pragma once

#include <xferkit/error.hpp>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace xferkit::doctor {

// The only ways in which the readers touch a file's bytes. What is out of range throws
// `errc::bad_file`, naming `what` was being read.

[[noreturn]] inline void refuse_file(const std::string& cause) {
  throw error(errc::bad_file, cause);
}

[[nodiscard]] inline bool starts_with(std::string_view bytes, std::string_view prefix) {
  return bytes.substr(0, prefix.size()) == prefix;
}

[[nodiscard]] inline std::string_view slice(std::string_view bytes, std::uint64_t offset,
                                            std::uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    refuse_file(std::string("it is truncated or damaged: ") + what + " is out of bounds");
  return bytes.substr(offset, size);
}

template <class Record>
[[nodiscard]] Record load(std::string_view bytes, std::uint64_t offset, const char* what) {
  static_assert(std::is_trivially_copyable_v<Record>);
  Record record;
  std::memcpy(&record, slice(bytes, offset, sizeof record, what).data(), sizeof record);
  return record;
}

}  // namespace xferkit::doctor
