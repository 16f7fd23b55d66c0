#pragma once

#include <xferkit/context.hpp>
#include <xferkit/export.hpp>

#include <mpi.h>

/// Contexts and tuning for programs with many ranks. Link `xferkit::mpi`.
///
/// A context starts threads, which never call MPI: start MPI with `MPI_Init_thread` and
/// `MPI_THREAD_FUNNELED` or higher. The level is not checked, so plain `MPI_Init` is accepted too.
///
/// Every function is collective over `ranks`, an intracommunicator, and calls MPI on the caller's
/// thread only. It returns on every rank or throws on every rank: a rank that failed throws its own
/// exception, and the others `errc::peer_failure` with that rank's number and message.
namespace xferkit::mpi {

/// A context on this rank's GPU, with its share of the node's cores and memory. Whatever `options`
/// or the environment sets is kept. Unless `options.device` is set, a node's ranks take the GPUs
/// that they see in turn, and each makes its own the current CUDA device.
[[nodiscard]] XFERKIT_EXPORT context make_context(MPI_Comm ranks,
                                                  const context_options& options = {});
/// The same on a host device.
[[nodiscard]] XFERKIT_EXPORT context make_context(MPI_Comm ranks, const host_device& device,
                                                  const context_options& options = {});

/// Like `context::tune`, but the ranks start every sample together and it counts as long as the
/// slowest one took. Ranks with like hardware form a group, and a group gets one winner.
/// The jobs may differ in size, but must have one name; the options must ask for the same search.
XFERKIT_EXPORT report tune(MPI_Comm ranks, context& device, const any_job& work,
                           const tune_options& options = {});
/// Tunes a group unless all of its ranks have stored the same decision, made by as many ranks.
XFERKIT_EXPORT report tune_once(MPI_Comm ranks, context& device, const any_job& work,
                                const tune_options& options = {});

}  // namespace xferkit::mpi
