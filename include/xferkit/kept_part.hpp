#pragma once

#include <xferkit/buffer.hpp>
#include <xferkit/kept.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace xferkit {

/// A host array of which a part stays on the device, made by `context::keep_part`. Jobs declare it
/// with `in`, `out`, `inout` or `state`, and only the rest travels. A job that writes it leaves the
/// kept part on the device, and the rest in the host array.
///
/// It may outlive its context. The host array must live for as long as it is used.
template <class T>
class kept_part {
 public:
  /// Holds nothing, as after a move.
  kept_part() = default;

  /// The elements of the whole array.
  [[nodiscard]] std::size_t size() const noexcept { return copy_ ? count_ : 0; }
  /// How many of its bytes are on the device.
  [[nodiscard]] std::size_t kept_bytes() const noexcept { return copy_ ? copy_->kept_bytes() : 0; }

  /// Copies the kept part of the host array to the device again. Blocks, and throws `error`.
  void update() {
    if (copy_) copy_->update();
  }

  /// Copies the kept part into the host array, which then is whole. Blocks, and throws `error`.
  void fetch() {
    static_assert(!std::is_const_v<T>, "the host array is const");
    if (copy_) copy_->fetch();
  }

 private:
  friend class context;
  template <class U>
  friend buffer<const U*> in(const kept_part<U>& array);
  template <class U>
  friend buffer<U*> out(kept_part<U>& array);
  template <class U>
  friend buffer<U*> inout(kept_part<U>& array);
  template <class U>
  friend buffer<stepping<U>> state(kept_part<U>& array);

  kept_part(std::unique_ptr<detail::device_copy> copy, T* host, std::size_t count)
      : copy_(std::move(copy)), host_(host), count_(count) {}

  template <buffer_role Role>
  [[nodiscard]] detail::declaration declare() const {
    detail::declaration declared = detail::declare<Role>(host_, size());
    if (copy_) copy_->stand_for_host(declared);
    return declared;
  }

  std::unique_ptr<detail::device_copy> copy_;
  T* host_ = nullptr;
  std::size_t count_ = 0;
};

// The `kept_part` must outlive the job's runs.

template <class T>
buffer<const T*> in(const kept_part<T>& array) {
  return buffer<const T*>(array.template declare<buffer_role::in>());
}
template <class T>
void in(const kept_part<T>&&) = delete;

template <class T>
buffer<T*> out(kept_part<T>& array) {
  return buffer<T*>(array.template declare<buffer_role::out>());
}

template <class T>
buffer<T*> inout(kept_part<T>& array) {
  return buffer<T*>(array.template declare<buffer_role::inout>());
}

template <class T>
buffer<stepping<T>> state(kept_part<T>& array) {
  return detail::as_state<T>(array.template declare<buffer_role::inout>());
}

}  // namespace xferkit
