// Reaches into the installed component without starting MPI, which the component must notice.

#include <xferkit/error.hpp>
#include <xferkit/mpi.hpp>

int main() try {
  xferkit::context device{xferkit::host_device{}};
  xferkit::mpi::tune(MPI_COMM_WORLD, device, {});
  return 1;
} catch (const xferkit::error& failure) {
  return failure.cause().find("MPI_Init") == std::string::npos ? 1 : 0;
}
