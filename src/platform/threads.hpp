#pragma once

#include <functional>
#include <thread>
#include <vector>

namespace xferkit::detail {

/// Confines a thread to these CPUs, if there are any. Best effort.
void confine(std::thread& thread, const std::vector<int>& cpus);
void confine_this_thread(const std::vector<int>& cpus);

/// Starts a thread of the library's. It takes none of the program's signals, and runs on `cpus`
/// even if its creator is bound to one core. Throws `std::system_error`.
[[nodiscard]] std::thread start_thread(const std::vector<int>& cpus, std::function<void()> body);

}  // namespace xferkit::detail
