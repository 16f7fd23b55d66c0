#pragma once

#include "device/device_steps.hpp"
#include "device/driver/driver.hpp"

namespace xferkit::detail {

/// A launch of a kernel with one argument.
struct kernel_launch {
  CUfunction kernel = nullptr;
  unsigned blocks = 1;
  unsigned threads = 1;
  void* argument = nullptr;  ///< It is read at once.
  unsigned rows_of_blocks = 1;
};

/// Takes steps in the driver's terms. Failures throw `error`.
class step_sink {
 public:
  virtual void add(const handshake& step) = 0;
  virtual void add(const engine_copy& step) = 0;
  virtual void add(const kernel_launch& step) = 0;

 protected:
  ~step_sink() = default;
};

/// Queues each step by a call of its own.
class stream_sink final : public step_sink {
 public:
  explicit stream_sink(CUstream stream) : stream_(stream) {}

  void add(const handshake& step) override;
  void add(const engine_copy& step) override;
  void add(const kernel_launch& step) override;

 private:
  CUstream stream_;
};

/// Chains steps into a graph, whose launch is one step of a stream. That takes neither device
/// memory nor a multiprocessor, and works with one hardware queue. The graph is built node by node:
/// while a stream is being captured, other threads cannot call `cudaDeviceSynchronize`.
class graph_sink final : public step_sink {
 public:
  explicit graph_sink(CUcontext context);
  graph_sink(const graph_sink&) = delete;
  graph_sink& operator=(const graph_sink&) = delete;
  /// A graph that has been launched runs to its end all the same. None is kept for reuse: with
  /// kept instances, driver 580 blocks the caller once many streams are stalled.
  ~graph_sink();

  void add(const handshake& step) override;
  void add(const engine_copy& step) override;
  void add(const kernel_launch& step) override;
  void launch(CUstream stream);

 private:
  template <class Function, class... Arguments>
  void append(const Function& add_node, Arguments... arguments);

  CUcontext context_;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
  CUgraphNode last_ = nullptr;
};

}  // namespace xferkit::detail
