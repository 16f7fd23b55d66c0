// Functions that call, own or outlive their context.

#include <unistd.h>

#include <cstdlib>
#include <future>

#include "support/cases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("No call from inside a function hangs") {
  context device(host_device{}, isolated());
  transform_case inner;
  transform_case outer;
  const std::vector<std::function<void()>> calls{
      [&] { device.submit(inner.work()).wait(); }, [&] { device.run_async(inner.work(), nullptr); },
      [&] { device.copy_async(inner.x, inner.y, nullptr); }, [&] { device.synchronize(); }};
  for (const auto& call : calls) {
    const any_job work = outer.work([&](chunk, const word*, word*) { call(); });
    require_error(errc::invalid_argument, {"own context"}, [&] { device.run(work); });
    require_error(errc::invalid_argument, {"own context"}, [&] { device.submit(work).wait(); });
    require_error(errc::invalid_argument, {"own context"},
                  [&] { device.run_async(work, nullptr), device.synchronize(); });
  }
}

TEST_CASE("A submitted function may hold the last reference to its owner") {
  struct owner {
    explicit owner(std::promise<bool>& ending) : ended(ending) {}
    owner(const owner&) = delete;
    owner& operator=(const owner&) = delete;
    ~owner() {
      second.wait();
      device.reset();
      ended.set_value(later.right() && data.right());
    }

    std::promise<bool>& ended;
    transform_case data;
    transform_case later;
    std::optional<context> device{std::in_place, host_device{}, isolated()};
    kept<word> table = device->keep(data.x);
    submission first;
    submission second;
  };
  std::promise<bool> ended;
  std::promise<void> let_go;
  auto self = std::make_shared<owner>(ended);
  self->first = self->device->submit(
      self->data.work([self, alone = let_go.get_future().share()](chunk c, const word* x, word* y) {
        alone.wait();
        kernels::transform(c, x, y);
      }));
  self->second = self->device->submit(self->later.work());
  self.reset();
  let_go.set_value();
  CHECK(ended.get_future().get());
}

TEST_CASE("child: a function ends the process", "[.]") {
  static context device(host_device{}, isolated());
  static transform_case data;
  static kept<word> table = device.keep(data.x);
  static submission running;
  std::promise<void> stored;
  running =
      device.submit(data.work([ready = stored.get_future().share()](chunk, const word*, word*) {
        ready.wait();
        std::exit(7);
      }));
  stored.set_value();
  ::pause();
}

TEST_CASE("A submitted function may end the process") {
  CHECK(run_case_in_child("child: a function ends the process").status == 7);
}

}  // namespace
}  // namespace xferkit::test
