#include <xferkit/context.hpp>
#include <xferkit/results.hpp>
#include <xferkit/version.hpp>

namespace xferkit {

std::map<std::string, std::string> describe_environment(const context& where) {
  const device_info& device = where.device();
  const bool on_gpu = device.ordinal >= 0;
  return {{"backend", on_gpu ? "cuda" : "host"},
          {"gpu", on_gpu ? device.name : "none"},
          {"threads", std::to_string(device.threads)},
          {"xferkit", XFERKIT_VERSION_STRING}};
}

}  // namespace xferkit
