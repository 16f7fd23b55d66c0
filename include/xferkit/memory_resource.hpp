#pragma once

// Lets a context take its device memory from a memory resource of RMM or CCCL. This header includes
// neither, so include the resource's own.

#include <xferkit/detail/contiguity.hpp>
#include <xferkit/device_allocator.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace xferkit {
namespace detail {

inline constexpr std::size_t resource_alignment = 256;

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

/// An allocator for `context_options::allocator` that draws on a stream-ordered resource. A named
/// one is held by reference, and must outlive the context and its `kept` objects. A temporary, such
/// as RMM's reference to its current resource, is moved in.
template <class Resource>
[[nodiscard]] device_allocator allocator_from(Resource&& resource) {
  if constexpr (std::is_lvalue_reference_v<Resource>) {
    return detail::adapt(resource, detail::preference<2>{});
  } else {
    const auto held = std::make_shared<Resource>(std::forward<Resource>(resource));
    const device_allocator calls = detail::adapt(*held, detail::preference<2>{});
    return {
        [held, calls](std::size_t bytes, stream_t stream) { return calls.allocate(bytes, stream); },
        [held, calls](void* data, std::size_t bytes, stream_t stream) {
          calls.deallocate(data, bytes, stream);
        }};
  }
}

}  // namespace xferkit
