// The part of fmt that is not a template, which would otherwise be compiled for each of its users.
// Its symbols are weak, as in fmt's header-only form, so a program may link its own fmt too.

#include <fmt/format.h>

#undef FMT_FUNC
#define FMT_FUNC __attribute__((weak))
#include <fmt/format-inl.h>

namespace fmt {

using namespace detail;

template detail::dragonbox::decimal_fp<float> detail::dragonbox::to_decimal(float) noexcept;
template detail::dragonbox::decimal_fp<double> detail::dragonbox::to_decimal(double) noexcept;
template detail::thousands_sep_result<char> detail::thousands_sep_impl(locale_ref);
template char detail::decimal_point_impl(locale_ref);
template std::locale locale_ref::get<std::locale>() const;

}  // namespace fmt
