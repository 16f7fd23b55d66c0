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
struct declaration;

/// `kept` and `kept_part` without their element type.
class XFERKIT_EXPORT device_copy {
 public:
  /// How much to keep, if not a number of bytes.
  static constexpr std::size_t everything = static_cast<std::size_t>(-1);
  static constexpr std::size_t what_fits = everything - 1;

  device_copy(std::shared_ptr<context_state> owner, const void* host, std::size_t count,
              std::size_t element_size, std::size_t most_bytes = everything);
  device_copy(const device_copy&) = delete;
  device_copy& operator=(const device_copy&) = delete;
  ~device_copy();

  void update();
  void fetch();
  [[nodiscard]] void* data() const noexcept { return device_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  /// How many of the host array's bytes are on the device.
  [[nodiscard]] std::size_t kept_bytes() const noexcept;
  /// Makes a declaration of the host array one of this copy.
  void stand_for_host(declaration& declared) const noexcept;

 private:
  void copy(bool to_device);

  std::shared_ptr<context_state> owner_;
  void* host_;
  std::size_t count_;
  std::size_t element_size_;
  std::size_t bytes_ = 0;  ///< Of device memory.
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

  /// Copies the host array to the device again. Blocks, and throws as `context::copy` does.
  void update() {
    if (copy_) copy_->update();
  }

  /// Copies the device's data into the host array that it was made from. Blocks, and throws as
  /// `context::copy` does.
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
