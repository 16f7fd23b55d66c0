#include "support/array.hpp"

#include <xferkit/memory.hpp>

#include <algorithm>
#include <cstring>
#include <new>
#include <ostream>
#include <stdexcept>

namespace xferkit::test {
namespace {

using byte = unsigned char;

constexpr std::size_t guard_size = 512;
constexpr byte guard_value = 0x6b;

/// Whole pages, so that registering one array never touches another.
std::shared_ptr<byte> allocate_pages(std::size_t bytes) {
  constexpr std::size_t page = 65536;
  constexpr std::align_val_t alignment{page};
  return {static_cast<byte*>(::operator new((bytes / page + 1) * page, alignment)),
          [](byte* data) { ::operator delete(data, alignment); }};
}

template <class Allocator>
std::shared_ptr<byte> allocate_with(Allocator allocator, std::size_t bytes) {
  return {allocator.allocate(bytes),
          [allocator, bytes](byte* data) mutable { allocator.deallocate(data, bytes); }};
}

std::shared_ptr<byte> allocate_host_side(context& device, placement where, std::size_t bytes) {
  if (where == placement::pinned) return allocate_with(pinned_allocator<byte>(device), bytes);
  if (where == placement::managed) return allocate_with(managed_allocator<byte>(device), bytes);
  return allocate_pages(bytes);
}

bool is_guard(const byte* first, std::size_t count) {
  return std::all_of(first, first + count, [](byte value) { return value == guard_value; });
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, placement where) {
  constexpr std::array<const char*, 5> names{"pageable", "pinned", "registered", "managed",
                                             "device"};
  return stream << names.at(static_cast<std::size_t>(where));
}

std::ostream& operator<<(std::ostream& stream, const comparison& result) {
  return stream << (result ? "the same" : result.difference);
}

comparison compare_bytes(const void* found, std::size_t found_bytes, const void* expected,
                         std::size_t expected_bytes) {
  using std::to_string;
  if (found_bytes != expected_bytes) {
    return {to_string(found_bytes) + " bytes, not " + to_string(expected_bytes)};
  }
  if (found_bytes == 0 || std::memcmp(found, expected, found_bytes) == 0) return {};
  const auto* first = static_cast<const byte*>(found);
  const auto [is, wanted] =
      std::mismatch(first, first + found_bytes, static_cast<const byte*>(expected));
  if (is == first + found_bytes) return {"the bytes changed while they were compared"};
  return {"byte " + to_string(is - first) + " of " + to_string(found_bytes) + " is " +
          to_string(*is) + ", not " + to_string(*wanted)};
}

struct guarded_bytes::storage {
  std::shared_ptr<byte> host;  // For device memory, its mirror.
  registration pin;
  kept<byte> on_device;
};

guarded_bytes::guarded_bytes(context& device, placement where, std::size_t bytes,
                             std::size_t offset)
    : start_(guard_size + offset), bytes_(bytes), storage_(std::make_unique<storage>()) {
  const std::size_t total = start_ + bytes + guard_size;
  storage_->host = allocate_host_side(device, where, total);
  byte* host = storage_->host.get();
  std::memset(host, guard_value, total);
  if (where == placement::registered) storage_->pin = registration(device, host, total);
  if (where == placement::device) storage_->on_device = device.keep(host, total);
}

guarded_bytes::~guarded_bytes() = default;

void* guarded_bytes::data() const {
  byte* on_device = storage_->on_device.data();
  return (on_device != nullptr ? on_device : storage_->host.get()) + start_;
}

void guarded_bytes::assign(const void* values, std::size_t bytes) {
  if (bytes != bytes_) throw std::length_error("a guarded array keeps its size");
  std::copy_n(static_cast<const byte*>(values), bytes, storage_->host.get() + start_);
  storage_->on_device.update();
}

comparison guarded_bytes::holds(const void* expected, std::size_t bytes) const {
  storage_->on_device.fetch();
  const byte* host = storage_->host.get();
  // The values come first: the sooner they are read, the likelier a late copy is noticed.
  if (comparison values = compare_bytes(host + start_, bytes_, expected, bytes); !values) {
    return values;
  }
  if (!is_guard(host, start_)) return {"bytes before the array were written"};
  if (!is_guard(host + start_ + bytes_, guard_size)) return {"bytes after the array were written"};
  return {};
}

}  // namespace xferkit::test
