#pragma once

#include <map>
#include <string_view>

namespace xferkit::fuzz {

/// Aborts, or lets an exception escape, if the library mishandles the input.
using target = void (*)(std::string_view input);

[[nodiscard]] const std::map<std::string_view, target>& targets();

}  // namespace xferkit::fuzz
