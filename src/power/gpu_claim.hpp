#pragma once

#include <string>

namespace xferkit::detail {

/// Keeps two controllers off one card: the second would take the first's cap for the original
/// limit. The claim is a name in the kernel, so it leaves no file and ends with its holders. A
/// process that is forked after construction holds it too.
class gpu_claim {
 public:
  gpu_claim();
  gpu_claim(const gpu_claim&) = delete;
  gpu_claim& operator=(const gpu_claim&) = delete;
  ~gpu_claim();

  /// False if another controller has the card. Call it once.
  [[nodiscard]] bool take(const std::string& uuid) const;

 private:
  int socket_;
};

}  // namespace xferkit::detail
