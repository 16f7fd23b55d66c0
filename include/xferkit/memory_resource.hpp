#pragma once

// Lets a context take its device memory from a memory resource of RMM or CCCL. This header includes
// neither, so include the resource's own.

#include <xferkit/device_allocator.hpp>

#include <cstddef>

namespace xferkit {
namespace detail {

inline constexpr std::size_t resource_alignment = 256;

/// Overloads with a higher rank are tried first.
template <int Rank>
struct preference : preference<Rank - 1> {};
template <>
struct preference<0> {};

// CCCL from 3.1 on, and the RMM that is built on it.
template <class Resource>
auto adapt(Resource& resource, preference<2> /*rank*/)
    -> decltype(resource.allocate(stream_t{}, std::size_t{}, std::size_t{}), device_allocator{}) {
  return {[&resource](std::size_t bytes, stream_t stream) {
            return resource.allocate(stream, bytes, resource_alignment);
          },
          [&resource](void* data, std::size_t bytes, stream_t stream) {
            resource.deallocate(stream, data, bytes, resource_alignment);
          }};
}

// Earlier releases of both.
template <class Resource>
auto adapt(Resource& resource, preference<1> /*rank*/)
    -> decltype(resource.allocate_async(std::size_t{}, std::size_t{}, stream_t{}),
                device_allocator{}) {
  return {[&resource](std::size_t bytes, stream_t stream) {
            return resource.allocate_async(bytes, resource_alignment, stream);
          },
          [&resource](void* data, std::size_t bytes, stream_t stream) {
            resource.deallocate_async(data, bytes, resource_alignment, stream);
          }};
}

template <class Resource>
device_allocator adapt(Resource& /*resource*/, preference<0> /*rank*/) {
  static_assert(sizeof(Resource) == 0,
                "pass a stream-ordered memory resource of RMM or CCCL, not a pointer to one");
  return {};
}

}  // namespace detail

/// An allocator for `context_options::allocator` that draws on a stream-ordered resource. It holds
/// a reference, so the resource must outlive the context and its `kept` objects.
template <class Resource>
[[nodiscard]] device_allocator allocator_from(Resource& resource) {
  return detail::adapt(resource, detail::preference<2>{});
}

}  // namespace xferkit
