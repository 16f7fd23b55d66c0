#include "power/gpu_claim.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace xferkit::detail {

gpu_claim::gpu_claim() : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {}

gpu_claim::~gpu_claim() {
  if (socket_ >= 0) ::close(socket_);
}

bool gpu_claim::take(const std::string& uuid) const {
  // An abstract address, which starts with a zero byte. Nothing listens on it.
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const std::size_t length =
      ("xferkit-power-" + uuid).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return ::bind(socket_, reinterpret_cast<const sockaddr*>(&address), size) == 0 ||
         errno != EADDRINUSE;
}

}  // namespace xferkit::detail
