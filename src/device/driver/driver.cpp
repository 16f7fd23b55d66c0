#include "device/driver/driver.hpp"

namespace xferkit::detail {

const driver_functions& driver() {
  static const driver_functions functions;
  return functions;
}

}  // namespace xferkit::detail
