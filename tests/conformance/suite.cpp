#include "conformance/suite.hpp"

#include <array>
#include <string>

namespace xferkit::test {

const std::vector<entry>& small_plans() {
  static const std::vector<entry> plans{
      {nullptr, needs::nothing},
      {"pageable", needs::nothing},
      {"pageable:chunk=4KiB", needs::splitting},
      {"pinned", needs::nothing},
      {"pinned:via=staged,block=4KiB,threads=3", needs::nothing},
      {"pinned:via=registered", needs::nothing},
      {"zero_copy", needs::nothing},
      {"zero_copy:via=registered,chunk=0", needs::nothing},
      {"zero_copy:via=staged,chunk=4KiB,depth=2,threads=2", needs::splitting},
      {"managed", needs::nothing},
      {"managed:advise=0", needs::nothing},
      {"managed:advise=1,chunk=4KiB,threads=2", needs::splitting},
      {"pipelined", needs::splitting},
      {"pipelined:chunk=1000B,depth=3", needs::splitting},
      {"pipelined:chunk=4KiB,depth=1,threads=1,ramp=0", needs::splitting},
      {"pipelined:chunk=4KiB,depth=2,threads=2,ramp=0,via=staged", needs::splitting},
      {"pipelined:chunk=4KiB,depth=5,threads=4,ramp=1", needs::splitting},
      {"pipelined:chunk=3000B,via=registered", needs::splitting},
      {"pipelined:chunk=4KiB,pack=1", needs::splitting},
      {"mixed", needs::nothing},
      {"mixed:chunk=4KiB,depth=2", needs::splitting},
  };
  return plans;
}

const std::vector<entry>& large_plans() {
  static const std::vector<entry> plans{
      {nullptr, needs::nothing},
      {"pageable", needs::nothing},
      {"pinned", needs::nothing},
      {"pinned:via=staged,block=256KiB,threads=16", needs::nothing},
      {"pinned:via=registered", needs::nothing},
      {"zero_copy", needs::nothing},
      {"zero_copy:via=staged,chunk=1MiB,threads=8", needs::splitting},
      {"managed", needs::nothing},
      {"managed:chunk=2MiB,threads=8", needs::splitting},
      {"pipelined", needs::splitting},
      {"pipelined:chunk=256KiB,depth=2,threads=16,via=staged", needs::splitting},
      {"pipelined:chunk=1MiB,depth=8,threads=7,ramp=1", needs::splitting},
      {"pipelined:chunk=16MiB,depth=2,threads=5,ramp=0", needs::splitting},
      {"pipelined:chunk=1MiB,pack=1", needs::splitting},
      {"mixed", needs::nothing},
  };
  return plans;
}

const std::vector<entry>& hybrid_plans() {
  static const std::vector<entry> plans{
      {"hybrid", needs::nothing},
      {"hybrid:cpu=all,chunk=4KiB,threads=4", needs::splitting},
      {"hybrid:cpu=1,chunk=4KiB,threads=2", needs::splitting},
      {"hybrid:cpu=3,chunk=1KiB,threads=6", needs::splitting},
  };
  return plans;
}

std::vector<std::size_t> awkward_sizes() {
  return {0, 1, 2, 63, 64, 65, 1021, 1023, 1024, 1025, 2048, 3073, 7919};
}

std::vector<std::size_t> few_sizes() {
  return {7, 5003};
}

void setting::run(const any_job& work, const entry& chosen) const {
  if (chosen.text == nullptr) {
    REQUIRE_NOTHROW(device.run(work));
  } else {
    REQUIRE_NOTHROW(device.run(work, plan::parse(chosen.text)));
  }
  require_no_pending_error(device);
}

void for_each_setting(devices& source, const std::vector<std::size_t>& sizes,
                      const std::function<void(const setting&)>& body) {
  constexpr std::array<std::size_t, 4> offsets{0, 1, 4, 37};
  for (const placement where : all_placements) {
    std::size_t turn = static_cast<std::size_t>(where);
    for (const std::size_t items : sizes) {
      const std::size_t offset = offsets.at(turn++ % offsets.size());
      context& device = source.next();
      CAPTURE(where, items, offset, source.seed());
      body({device, where, items, offset});
    }
  }
}

void for_each_plan(const std::function<void(const entry&)>& body, const std::vector<entry>& plans) {
  for (const entry& chosen : plans) {
    INFO("plan " << (chosen.text != nullptr ? chosen.text : "(the default)"));
    body(chosen);
  }
}

}  // namespace xferkit::test
