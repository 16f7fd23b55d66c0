#pragma once

#include <exception>
#include <vector>

#include "memory/budget.hpp"
#include "transfer/block_ring.hpp"

namespace xferkit::detail {

/// What the mover must know of a transfer before it starts.
struct transfer_shape {
  std::size_t parts = 1;
  std::size_t slots = 1;  ///< Parts in flight.
  std::size_t threads = 1;
  ring_layout up;
  ring_layout down;
  by_kind<std::size_t> need;  ///< The memory that it works in, rings included.
  bool computes = false;
  bool counts_results = false;    ///< A part's downloads are known only once it has been computed.
  bool finishes_on_host = false;  ///< It has work for the host beside the rings' blocks.
  /// A part may upload what the parts `slots` or more before it have brought down.
  bool reads_own_results = false;
};

/// Bytes to be moved, in parts: a plain copy has one, and a run has one for each chunk. A part goes
/// up, is computed on, and comes down; any of the three may be empty. Parts are known by tickets,
/// which count from 0. The transfer says what must move, and the mover decides when.
class transfer {
 public:
  virtual ~transfer() = default;

  [[nodiscard]] virtual const transfer_shape& shape() const = 0;

  /// Starts on a part, and lists what must go up. False if no part is left.
  virtual bool open_part(std::size_t ticket, std::vector<segment>& uploads) = 0;
  /// Adds the part's work to the compute queue.
  virtual void compute(std::size_t /*ticket*/) {}
  virtual void list_downloads(std::size_t ticket, std::vector<segment>& downloads) = 0;
  /// Called in order, once a part's downloads have ended. In a queued transfer that is on another
  /// thread, and only if it `finishes_on_host` or stages its downloads.
  virtual void finish_part(std::size_t /*ticket*/) {}

  /// Called before the application's memory is first written.
  virtual void note_writing() {}
  /// Called around the queueing of each block's device steps.
  virtual void entering(direction /*way*/, queue /*on*/, std::size_t /*ticket*/) {}
  virtual void leaving(direction /*way*/, queue /*on*/) {}

  /// Called around all host steps of a queued transfer. The first says how many threads share them.
  [[nodiscard]] virtual std::size_t begin_host_steps() { return shape().threads; }
  virtual void end_host_steps(double /*seconds*/) {}

  /// What went wrong in a queued transfer after the call that queued it. Thread-safe.
  [[nodiscard]] virtual std::exception_ptr late_failure() const { return nullptr; }
  /// The same failure, naming what it belongs to.
  [[nodiscard]] virtual error explain(const error& failure) const { return failure; }
};

}  // namespace xferkit::detail
