#include "device/driver/step_sinks.hpp"

#include <algorithm>
#include <array>

#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// NOLINTBEGIN(bugprone-invalid-enum-default-initialization): the driver wants unused fields zero.

struct flag_operations {
  explicit flag_operations(const handshake& step) {
    if (step.raised != nullptr) {
      auto& write = list[count++].writeValue;
      write.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
      write.address = address_of(step.raised);
      write.value = step.raised_to;
    }
    if (step.awaited != nullptr) {
      auto& wait = list[count++].waitValue;
      wait.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
      wait.address = address_of(step.awaited);
      wait.value = step.awaited_value;
      wait.flags = CU_STREAM_WAIT_VALUE_GEQ;
    }
  }

  std::array<CUstreamBatchMemOpParams, 2> list{};
  unsigned count = 0;
};

template <class Parameters>
Parameters rows_of(const engine_copy& step) {
  Parameters copy{};
  copy.dstMemoryType = copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = address_of(step.to.data);
  copy.dstPitch = step.to.pitch;
  copy.srcDevice = address_of(step.from.data);
  copy.srcPitch = step.from.pitch;
  copy.WidthInBytes = step.row_bytes;
  copy.Height = step.rows;
  return copy;
}

// NOLINTEND(bugprone-invalid-enum-default-initialization)

CUDA_MEMCPY3D slices_of(const engine_copy& step) {
  auto copy = rows_of<CUDA_MEMCPY3D>(step);
  copy.dstHeight = step.to.rows_a_slice;
  copy.srcHeight = step.from.rows_a_slice;
  copy.Depth = step.slices;
  return copy;
}

}  // namespace

void stream_sink::add(const handshake& step) {
  flag_operations operations(step);
  driver().use_flags.checked(stream_, operations.count, operations.list.data(), 0);
}

void stream_sink::add(const engine_copy& step) {
  if (step.slices > 1) {
    const CUDA_MEMCPY3D copy = slices_of(step);
    driver().copy_slices.checked(&copy, stream_);
  } else if (step.rows > 1) {
    const auto copy = rows_of<CUDA_MEMCPY2D>(step);
    driver().copy_rows.checked(&copy, stream_);
  } else {
    driver().copy.checked(address_of(step.to.data), address_of(step.from.data), step.row_bytes,
                          stream_);
  }
}

void stream_sink::add(const kernel_launch& step) {
  void* argument = step.argument;
  driver().launch.checked(step.kernel, step.blocks, step.rows_of_blocks, 1, step.threads, 1, 1, 0,
                          stream_, &argument, nullptr);
}

graph_sink::graph_sink(CUcontext context) : context_(context) {
  driver().create_graph.checked(&graph_, 0);
}

graph_sink::~graph_sink() {
  if (instance_ != nullptr) driver().destroy_instance(instance_);
  driver().destroy_graph(graph_);
}

template <class Function, class... Arguments>
void graph_sink::append(const Function& add_node, Arguments... arguments) {
  CUgraphNode before = last_;
  add_node.checked(&last_, graph_, &before, before != nullptr ? 1 : 0, arguments...);
}

void graph_sink::add(const handshake& step) {
  flag_operations operations(step);
  const CUDA_BATCH_MEM_OP_NODE_PARAMS node{context_, operations.count, operations.list.data(), 0};
  append(driver().add_flags_node, &node);
}

// A node is a 3-D copy, whose rows must be shorter than the largest pitch.
void graph_sink::add(const engine_copy& step) {
  const std::size_t longest = step.rows == 1 && step.slices == 1 ? gib : step.row_bytes;
  for (std::size_t done = 0; done < step.row_bytes; done += longest) {
    CUDA_MEMCPY3D node = slices_of(step);
    node.dstDevice += done;
    node.srcDevice += done;
    node.WidthInBytes = std::min(longest, step.row_bytes - done);
    append(driver().add_copy_node, &node, context_);
  }
}

void graph_sink::add(const kernel_launch& step) {
  void* argument = step.argument;
  const CUDA_KERNEL_NODE_PARAMS node{
      step.kernel, step.blocks, step.rows_of_blocks, 1, step.threads, 1, 1, 0, &argument};
  append(driver().add_kernel_node, &node);
}

void graph_sink::launch(CUstream stream) {
  driver().instantiate_graph.checked(&instance_, graph_, 0);
  driver().launch_graph.checked(instance_, stream);
}

}  // namespace xferkit::detail
