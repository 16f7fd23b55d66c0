#pragma once

// What every C call does with its arguments and its failures.

#include <xferkit/xferkit.h>
#include <xferkit/context.hpp>
#include <xferkit/error.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "util/process.hpp"

struct xk_context {
  xferkit::context impl;
  bool is_host_device;
};

struct xk_job {
  xferkit::any_job impl;
};

namespace xferkit::c {

/// Carries the result of a user's function through the engine, which passes it on as it is and
/// so does not say what has been written.
class function_failure : public std::runtime_error {
 public:
  function_failure(const std::string& cause, int result, bool has_steps = false)
      : std::runtime_error(cause + (has_steps ? "; the state may be partly advanced"
                                              : "; the outputs may be partly written")),
        result_(result) {}

  [[nodiscard]] int result() const noexcept { return result_; }

 private:
  int result_;
};

/// Makes the exception that is being handled this thread's last error.
xk_status record_failure() noexcept;

template <class Body>
xk_status guarded(const Body& body) noexcept {
  const detail::uncancellable whole_call;
  try {
    body();
    return XK_OK;
  } catch (...) {
    return record_failure();
  }
}

/// A destructor may wait, or join a thread.
template <class T>
void destroy(T* handle) noexcept {
  const detail::uncancellable whole_call;
  delete handle;
}

[[noreturn]] inline void refuse(const std::string& cause) {
  throw error(errc::invalid_argument, cause);
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(std::string(name) + " is null");
  return *pointer;
}

/// Where a call hands a pointer back. It stays null if the call fails.
template <class T>
T*& cleared(T** result, const char* name) {
  return required(result, name) = nullptr;
}

inline context& context_of(xk_context* handle) {
  return required(handle, "the context").impl;
}

/// Refuses a job that lacks the device's function. The engine would ask for it in C++'s words.
const any_job& job_of(const xk_job* handle, const xk_context* context);

inline std::string text_or_empty(const char* text) {
  return text == nullptr ? "" : text;
}

/// C converts a negative number to a size without a word.
inline void refuse_negative(std::initializer_list<std::size_t> sizes, const char* names) {
  if (std::max(sizes) > PTRDIFF_MAX) refuse(std::string(names) + " cannot be negative");
}

/// A struct from the header of any release, as today's. In the first, each one ended with `flags`.
template <class Struct>
Struct read_struct(const Struct* given, const char* name, std::uint64_t known_flags) {
  constexpr std::size_t first_size = offsetof(Struct, flags) + sizeof(Struct::flags);
  constexpr std::size_t largest_size = 4096;
  Struct read{};
  if (given == nullptr) return read;

  const std::size_t size = given->struct_size;
  if (size < first_size || size > largest_size || size % alignof(Struct) != 0) {
    refuse(std::string("struct_size is ") + std::to_string(size) + ", not sizeof(" + name + ")");
  }
  const std::size_t known = std::min(size, sizeof read);
  std::memcpy(&read, given, known);
  const auto* const bytes = reinterpret_cast<const char*>(given);
  if ((read.flags & ~known_flags) != 0 ||
      std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    refuse(std::string("the ") + name + " sets a flag or member that xferkit " + xk_version() +
           " does not know");
  }
  return read;
}

}  // namespace xferkit::c
