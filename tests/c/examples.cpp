#include "programs.hpp"
#include "support/devices.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("The C examples are right", "") {
  source.next();
  for (const char* name : {"example-c-saxpy", "example-c-copies", "example-c-steps"}) {
    check_program(name, source.on_gpu() ? "" : "--host");
    check_program(name, "", 77, "CUDA_VISIBLE_DEVICES=");
  }
}

}  // namespace
}  // namespace xferkit::test
