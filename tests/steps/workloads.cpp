#include "support/devices.hpp"
#include "support/model_cases.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::test::stepped {
namespace {

DEVICE_CASE("The workloads with steps are right, in the budget and past it", "") {
  for (const workloads::recipe& entry : workloads::stepping_catalogue()) {
    for (const auto& [bytes, room] :
         {std::pair<std::size_t, std::size_t>{1, 0}, {100'000, 0}, {200'000, 180 * kib}}) {
      CAPTURE(entry.name, bytes, room);
      budgets limits;
      limits.device = room;
      context device = fresh_context(source, limits);
      const auto made =
          workloads::find_recipe(entry.name).make({device, bytes, memory_kind::pageable});
      CHECK(made->check().has_value());
      device.run(made->job());
      CHECK(made->check().value_or("right") == "right");
    }
  }
}

}  // namespace
}  // namespace xferkit::test::stepped
