#include "workspace.hpp"

#include <stdexcept>
#include <string>

namespace xferkit::bench {
namespace {

std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) {
  void* data = nullptr;
  check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped));
  return {static_cast<std::byte*>(data), cudaFreeHost};
}

}  // namespace

void check(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next variant would be blamed for it too.
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " +
                           cudaGetErrorString(status));
}

std::shared_ptr<std::byte> allocate_device(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes));
  return {static_cast<std::byte*>(data), cudaFree};
}

std::byte* mapped(std::byte* pinned) {
  void* address = nullptr;
  check(cudaHostGetDevicePointer(&address, pinned, 0));
  return static_cast<std::byte*>(address);
}

event::event() {
  cudaEvent_t created = nullptr;
  check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming));
  handle_.reset(created, cudaEventDestroy);
}

void event::record(cudaStream_t stream) const {
  check(cudaEventRecord(handle_.get(), stream));
}

void event::hold_back(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, handle_.get(), 0));
}

bool event::happened() const {
  const cudaError_t status = cudaEventQuery(handle_.get());
  if (status == cudaErrorNotReady) return false;
  check(status);
  return true;
}

std::byte* workspace::pool::take(std::size_t bytes) {
  if (taken_ == blocks_.size()) blocks_.emplace_back();
  block& next = blocks_[taken_];
  if (next.capacity < bytes) {
    next = {};
    next = {allocate_(bytes), bytes};
  }
  next.used = bytes;
  ++taken_;
  return next.data.get();
}

workspace::workspace()
    : upload_(make_stream()),
      compute_(make_stream()),
      download_(make_stream()),
      device_(allocate_device),
      pinned_(allocate_pinned) {}

std::byte* workspace::device(std::size_t bytes) {
  return device_.take(bytes);
}

std::byte* workspace::pinned(std::size_t bytes) {
  return pinned_.take(bytes);
}

void workspace::rewind() {
  check(cudaDeviceSynchronize());
  device_.rewind();
  pinned_.rewind();
}

void workspace::poison() const {
  const auto fill = [](std::byte* data, std::size_t bytes) {
    check(cudaMemset(data, 0xFF, bytes));
  };
  device_.for_each_taken(fill);
  pinned_.for_each_taken([&](std::byte* data, std::size_t bytes) { fill(mapped(data), bytes); });
  check(cudaDeviceSynchronize());
}

}  // namespace xferkit::bench
