#include "bench/blocks.hpp"

#include <xferkit/memory.hpp>

#include <utility>

#include "device/cuda/cuda_check.hpp"
#include "memory/pages.hpp"

namespace xferkit::microbench {
namespace {

using detail::check_cuda;
using detail::ignore_cuda;

template <class Allocator>
block allocate_with(std::size_t bytes) {
  return {Allocator().allocate(bytes),
          [bytes](std::byte* data) { Allocator().deallocate(data, bytes); }};
}

block allocate_pageable(std::size_t bytes) {
  block made = allocate_with<std::allocator<std::byte>>(bytes);
  detail::touch_pages(made.get(), bytes, 1);
  return made;
}

block allocate_pinned(std::size_t bytes, unsigned flags) {
  void* data = nullptr;
  check_cuda(cudaHostAlloc(&data, bytes, cudaHostAllocMapped | flags), "cudaHostAlloc");
  return {static_cast<std::byte*>(data), [](void* held) { ignore_cuda(cudaFreeHost(held)); }};
}

block allocate_device(std::size_t bytes) {
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, bytes), "cudaMalloc");
  return {static_cast<std::byte*>(data), [](void* held) { ignore_cuda(cudaFree(held)); }};
}

}  // namespace

std::string_view to_string(memory kind) {
  switch (kind) {
    case memory::pageable: return "pageable";
    case memory::pinned: return "pinned";
    case memory::write_combined: return "write_combined";
    case memory::registered: return "registered";
    case memory::managed: return "managed";
    case memory::device: break;
  }
  return "device";
}

block allocate(memory kind, std::size_t bytes) {
  switch (kind) {
    case memory::pageable: return allocate_pageable(bytes);
    case memory::pinned: return allocate_pinned(bytes, 0);
    case memory::write_combined: return allocate_pinned(bytes, cudaHostAllocWriteCombined);
    case memory::registered: return register_pages(allocate_whole_pages(bytes), bytes);
    case memory::managed: return allocate_with<managed_allocator<std::byte>>(bytes);
    case memory::device: break;
  }
  return allocate_device(bytes);
}

block allocate_whole_pages(std::size_t bytes) {
  block made(detail::map_pages(bytes), [bytes](void* data) { detail::unmap_pages(data, bytes); });
  detail::touch_pages(made.get(), bytes, 1);
  return made;
}

block register_pages(block pages, std::size_t bytes) {
  std::byte* data = pages.get();
  check_cuda(cudaHostRegister(data, bytes, cudaHostRegisterMapped), "cudaHostRegister");
  return {data, [pages = std::move(pages)](void* held) { ignore_cuda(cudaHostUnregister(held)); }};
}

std::byte* mapped_address(std::byte* host) {
  void* address = nullptr;
  check_cuda(cudaHostGetDevicePointer(&address, host, 0), "cudaHostGetDevicePointer");
  return static_cast<std::byte*>(address);
}

std::byte* reused_block::get(memory kind, std::size_t bytes) {
  if (!held_ || kind != kind_ || bytes > bytes_) {
    held_.reset();
    held_ = allocate(kind, bytes);
    kind_ = kind;
    bytes_ = bytes;
  }
  return held_.get();
}

}  // namespace xferkit::microbench
