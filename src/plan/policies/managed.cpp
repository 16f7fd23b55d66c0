#include <algorithm>

#include "plan/policies/builtin.hpp"
#include "plan/policies/settings.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// The kernel sees managed memory, which is prefetched to the device and back: the user's own, or
/// the library's with a copy on each side.
class managed_policy final : public policy {
 public:
  [[nodiscard]] std::string name() const override { return "managed"; }

  [[nodiscard]] offer propose(const job_shape& shape, const device_info& device) const override {
    if (!device.capabilities.managed) return {{}, "the device has no managed memory"};
    const bool advisable =
        device.capabilities.concurrent_managed &&
        std::any_of(shape.buffers.begin(), shape.buffers.end(), [](const buffer_shape& buffer) {
          return moves(buffer) && buffer.memory == memory_kind::managed &&
                 buffer.role == buffer_role::in;
        });
    offer made{{plan(name())}, {}};
    if (advisable) made.plans.push_back(plan(name()).with_number("advise", 0));
    return made;
  }

  [[nodiscard]] schedule arrange(const plan& chosen, const job_shape& shape,
                                 const device_info& device) const override {
    chosen.allow_only({"advise", "chunk", "depth", "threads"});
    // Managed windows take the place of staging, whatever kind the user's memory is.
    job_shape copied = shape;
    bool copies_parts = false;
    for (buffer_shape& buffer : copied.buffers) {
      const bool in_place = buffer.memory == memory_kind::managed;
      buffer.memory = in_place ? memory_kind::pinned : memory_kind::pageable;
      copies_parts = copies_parts || (buffer.split && needs_staging(buffer));
    }
    const bool chunked = copies_parts && shape.why_whole.empty() &&
                         device.capabilities.concurrent_managed &&
                         shape.split_bytes > 4 * usual_chunk;
    schedule planned =
        read_schedule(chosen, shape, device, kernel_view::managed, chunked ? usual_chunk : 0);
    planned.threads = std::min(chosen.number("threads").value_or(default_threads(copied, device)),
                               device.threads);
    planned.ramp = false;
    const bool advise = read_switch(chosen, "advise", true);
    for (route& way : planned.routes) way.read_mostly = advise;
    return planned;
  }

 private:
  static constexpr std::size_t usual_chunk = 8 * mib;
};

}  // namespace

std::shared_ptr<const policy> make_managed_policy() {
  return std::make_shared<managed_policy>();
}

}  // namespace xferkit::detail
