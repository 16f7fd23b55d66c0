#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace xferkit {

class context;

namespace detail {

class context_state;

/// `kept` without its element type.
class XFERKIT_EXPORT device_copy {
 public:
  device_copy(std::shared_ptr<context_state> owner, const void* host, std::size_t count,
              std::size_t element_size);
  device_copy(const device_copy&) = delete;
  device_copy& operator=(const device_copy&) = delete;
  ~device_copy();

  void update();
  void fetch();
  [[nodiscard]] void* data() const noexcept { return device_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  std::shared_ptr<context_state> owner_;
  void* host_;
  std::size_t bytes_;
  void* device_ = nullptr;
};

}  // namespace detail

/// A device copy of a host array, made by `context::keep`. It is a range of device memory at a
/// stable address, so jobs declare it like any other and it passes through them unmoved.
/// It may outlive its context. The host array must live for as long as it is updated or fetched.
template <class T>
class kept {
 public:
  /// Holds nothing, as after a move.
  kept() = default;

  /// A device address.
  [[nodiscard]] T* data() noexcept { return copy_ ? static_cast<T*>(copy_->data()) : nullptr; }
  [[nodiscard]] const T* data() const noexcept {
    return copy_ ? static_cast<const T*>(copy_->data()) : nullptr;
  }
  [[nodiscard]] std::size_t size() const noexcept { return copy_ ? copy_->bytes() / sizeof(T) : 0; }

  /// Copies the host array to the device again. Blocks.
  void update() {
    if (copy_) copy_->update();
  }

  /// Copies the device's data into the host array that it was made from. Blocks.
  void fetch() {
    static_assert(!std::is_const_v<T>, "the host array is const");
    if (copy_) copy_->fetch();
  }

 private:
  friend class context;
  explicit kept(std::unique_ptr<detail::device_copy> copy) : copy_(std::move(copy)) {}

  std::unique_ptr<detail::device_copy> copy_;
};

}  // namespace xferkit
