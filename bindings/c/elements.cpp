#include "elements.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "calls.hpp"

namespace xferkit::c {
namespace {

using shared_reduction = std::shared_ptr<const detail::reduction>;

/// Calls `use` with a zero of the type, if that is a number type.
template <class Use>
bool with_number(xk_type type, const Use& use) {
  switch (type) {
    case XK_INT8: use(std::int8_t{}); return true;
    case XK_INT16: use(std::int16_t{}); return true;
    case XK_INT32: use(std::int32_t{}); return true;
    case XK_INT64: use(std::int64_t{}); return true;
    case XK_UINT8: use(std::uint8_t{}); return true;
    case XK_UINT16: use(std::uint16_t{}); return true;
    case XK_UINT32: use(std::uint32_t{}); return true;
    case XK_UINT64: use(std::uint64_t{}); return true;
    case XK_FLOAT: use(float{}); return true;
    case XK_DOUBLE: use(double{}); return true;
    case XK_FLOAT_COMPLEX: use(std::complex<float>{}); return true;
    case XK_DOUBLE_COMPLEX: use(std::complex<double>{}); return true;
    default: return false;
  }
}

template <class T, class Operation>
shared_reduction reduce_by(T identity, Operation operation) {
  return std::make_shared<detail::typed_reduction<T, Operation>>(identity, operation);
}

/// Integers wrap around, as a kernel's do.
template <class T>
shared_reduction sum_of() {
  return reduce_by(T{}, [](T total, T partial) {
    if constexpr (std::is_integral_v<T>) {
      __builtin_add_overflow(total, partial, &total);
      return total;
    } else {
      return total + partial;
    }
  });
}

/// A partial result that is NaN stays, as it would if the job were one chunk.
template <class T>
shared_reduction extreme_of(bool least) {
  using limits = std::numeric_limits<T>;
  const T highest = limits::has_infinity ? limits::infinity() : limits::max();
  const T lowest = limits::has_infinity ? static_cast<T>(-highest) : limits::lowest();
  return reduce_by(least ? highest : lowest, [least](T total, T partial) {
    return std::isnan(partial) || (least ? partial < total : partial > total) ? partial : total;
  });
}

class user_reduction final : public detail::reduction {
 public:
  user_reduction(const xk_buffer& buffer, std::size_t size, void* user)
      : identity_(static_cast<const std::byte*>(buffer.identity),
                  static_cast<const std::byte*>(buffer.identity) + size),
        combine_(buffer.combine),
        user_(user) {}

  [[nodiscard]] const void* identity() const override { return identity_.data(); }
  void combine(void* total, const void* partial, std::size_t count) const override {
    combine_(total, partial, count, user_);
  }

 private:
  std::vector<std::byte> identity_;
  decltype(xk_buffer::combine) combine_;
  void* user_;
};

}  // namespace

bool is_type(xk_type type) noexcept {
  constexpr std::size_t largest = std::size_t{1} << 32;
  const std::size_t size = size_of(type);
  return with_number(type, [](auto) {}) || (type == XK_BYTES(size) && size != 0 && size < largest);
}

bool is_signed_integer(xk_type type) noexcept {
  return type == XK_INT8 || type == XK_INT16 || type == XK_INT32 || type == XK_INT64;
}

bool is_integer(xk_type type) noexcept {
  return is_signed_integer(type) || type == XK_UINT8 || type == XK_UINT16 || type == XK_UINT32 ||
         type == XK_UINT64;
}

std::string name_of(xk_type type) {
  const std::string size = std::to_string(size_of(type)) + "-byte ";
  if (is_integer(type)) return size + (is_signed_integer(type) ? "integers" : "unsigned integers");
  if (type == XK_FLOAT || type == XK_DOUBLE) return size + "floating-point numbers";
  return size + (type == XK_BYTES(size_of(type)) ? "untyped elements" : "complex numbers");
}

// An unknown element may hold floating-point numbers and padding, and be as aligned as a double.
detail::element_type element_of(xk_type type) {
  const std::size_t size = size_of(type);
  detail::element_type element{size, std::min(size & -size, alignof(double)), size == 1, true};
  with_number(type, [&](auto zero) { element = detail::describe_element<decltype(zero)>(); });
  return element;
}

detail::tolerance tolerance_of(xk_type type, double relative, double absolute) {
  detail::tolerance result;
  if (relative == 0 && absolute == 0) return result;
  const bool is_number = with_number(type, [&](auto zero) {
    using scalar = typename detail::scalar_of<decltype(zero)>::type;
    result = {relative, absolute, sizeof(scalar), &detail::read_scalar<scalar>};
  });
  if (!is_number) refuse("a tolerance needs a number type, such as XK_FLOAT");
  return result;
}

shared_reduction reduction_of(const xk_buffer& buffer, xk_type type, void* user) {
  if (buffer.role == XK_REDUCE) {
    if (buffer.identity == nullptr || buffer.combine == nullptr) {
      refuse("XK_REDUCE needs identity and combine");
    }
    return std::make_shared<user_reduction>(buffer, size_of(type), user);
  }
  shared_reduction result;
  with_number(type, [&](auto zero) {
    using number = decltype(zero);
    if (buffer.role == XK_SUM) {
      result = sum_of<number>();
    } else if constexpr (std::is_arithmetic_v<number>) {
      result = extreme_of<number>(buffer.role == XK_MIN);
    }
  });
  if (!result) refuse("XK_SUM needs a number type, and XK_MIN and XK_MAX one that is not complex");
  return result;
}

}  // namespace xferkit::c
