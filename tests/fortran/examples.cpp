#include "c/programs.hpp"
#include "support/devices.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("The Fortran examples are right", "") {
  source.next();
  for (const char* name : {"example-fortran-saxpy", "example-fortran-sections"}) {
    check_program(name, source.on_gpu() ? "" : "--host");
    check_program(name, "", 77, "CUDA_VISIBLE_DEVICES=");
  }
}

}  // namespace
}  // namespace xferkit::test
