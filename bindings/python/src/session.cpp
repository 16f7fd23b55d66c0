#include "session.hpp"

#include <xferkit/memory.hpp>

#include <cuda_runtime_api.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "context/copies.hpp"
#include "platform/backoff.hpp"

namespace xferkit::python {
namespace {

using namespace nb::literals;
using bytes_view = view<std::byte>;

/// Whether `cudaMemcpy`'s ordering is enough. It may return before a device array has been read or
/// written, which is safe only if that array's framework works on the default stream.
bool is_on_default_stream(const array& side) {
  return side.streams.empty() ? side.device == array::on_host
                              : side.streams.size() == 1 && side.streams[0] == nullptr;
}

std::string place_of(int device) {
  return device == array::on_host ? "the host device" : "GPU " + std::to_string(device);
}

void open_session(session* made, bool on_host, std::optional<int> device, std::size_t threads,
                  std::size_t pinned_limit, std::size_t device_limit,
                  std::optional<std::string> cache_dir) {
  context_options options;
  options.device = device;
  options.threads = threads;
  options.budgets.pinned = pinned_limit;
  options.budgets.device = device_limit;
  options.cache_dir = std::move(cache_dir);
  new (made) session(
      in_engine([&] { return on_host ? context(host_device{}, options) : context(options); }));
}

/// For the host device, whose memory NumPy can use.
nb::ndarray<nb::numpy, std::uint8_t> allocate_on_device(session& self, std::size_t bytes) {
  using block = std::unique_ptr<void, std::function<void(void*)>>;
  const auto source = detail::source_of(self.engine());
  auto taken = std::make_unique<block>(
      in_engine([&] { return detail::allocate(source.get(), memory_kind::device, bytes, 1); }),
      [=](void* data) { detail::deallocate(source.get(), memory_kind::device, data, bytes); });
  void* const data = taken->get();
  const auto end = [](void* held) noexcept { delete static_cast<block*>(held); };
  return {data, {bytes}, nb::capsule(taken.release(), end)};
}

int current_device() {
  const without_gil released;
  int device = 0;  // Opening it will say what is wrong.
  if (cudaGetDevice(&device) != cudaSuccess) static_cast<void>(cudaGetLastError());
  return device;
}

}  // namespace

session::~session() {
  std::list<nb::object> kept;
  for (queued_copy& each : in_flight_) kept.push_back(std::move(each.kept));
  const without_gil released;
  // A thread of the parent may have held the lock that a mark takes as it ends.
  if (process_.forked())
    static_cast<void>(new (std::nothrow) std::list<queued_copy>(std::move(in_flight_)));
  in_flight_.clear();
  engine_.reset();  // This waits for the copies.
}

void session::require_reachable(const array& used) const {
  const int mine = engine_->device().ordinal;
  if (used.device == array::on_host || used.device == mine) return;
  throw error(errc::invalid_argument, "an array is on " + place_of(used.device) +
                                          ", but the context is for " + place_of(mine));
}

void session::release_ended() {
  if (in_flight_.empty()) return;
  std::list<queued_copy> asked;
  std::list<queued_copy> ended;
  asked.swap(in_flight_);  // Other threads may use the list meanwhile.
  const auto ask = [&] {
    std::vector<stream_t> busy;
    for (auto next = asked.begin(); next != asked.end();) {
      const auto each = next++;
      if (std::find(busy.begin(), busy.end(), each->stream) != busy.end()) continue;
      if (detail::has_passed(*engine_, each->end)) {
        ended.splice(ended.end(), asked, each);
      } else {
        busy.push_back(each->stream);
      }
    }
  };
  try {
    in_engine(ask);
  } catch (const error&) {
    // The call that follows meets the same failure, and says so.
  }
  in_flight_.splice(in_flight_.begin(), asked);
}

void session::copy(const array& source, const array& destination, nb::handle progress) {
  for (const array* side : {&source, &destination}) require_reachable(*side);
  const auto views = pair_up(source, destination);
  release_ended();
  in_engine([&] {
    const auto& [from, to] = views;
    if (source.bytes() <= detail::copy_slice_bytes && is_on_default_stream(source) &&
        is_on_default_stream(destination)) {
      if (!is_dense(from) || !is_dense(to)) return engine_->copy(bytes_view(from), bytes_view(to));
      return engine_->copy(static_cast<const std::byte*>(from.data), source.bytes(),
                           static_cast<std::byte*>(to.data));
    }
    std::vector<stream_t> earlier = source.streams;
    add_streams(earlier, destination.streams);
    if (earlier.empty()) earlier.push_back(nullptr);
    detail::wait_for_streams(*engine_, earlier);
    detail::copy_in_slices(*engine_, from, to, [&](std::size_t done) {
      const with_gil held;
      call(progress, done);
    });
  });
}

void session::copy_async(const array& source, const array& destination, std::uintptr_t handle,
                         nb::handle stream) {
  for (const array* side : {&source, &destination}) require_reachable(*side);
  const auto views = pair_up(source, destination);
  release_ended();
  auto* const on = reinterpret_cast<stream_t>(handle);
  std::vector<stream_t> earlier = source.streams;
  add_streams(earlier, destination.streams);
  std::list<queued_copy> added{{on, {}, nb::make_tuple(source.owner, destination.owner, stream)}};
  added.front().end = in_engine([&] {
    detail::follow_streams(*engine_, on, earlier);
    engine_->copy_async(bytes_view(views.first), bytes_view(views.second), on);
    return detail::mark_end_of(*engine_, on);
  });
  in_flight_.splice(in_flight_.end(), added);
}

void session::synchronize() {
  std::vector<detail::stream_order::mark> ends;
  for (const queued_copy& each : in_flight_) ends.push_back(each.end);
  in_engine([&] {
    engine_->synchronize();
    // The marks come just behind the copies.
    for (const auto& end : ends) {
      for (detail::backoff idle(detail::eager); !detail::has_passed(*engine_, end);) idle.pause();
    }
  });
  release_ended();
}

void define_session(nb::module_& module) {
  nb::class_<session>(module, "Session")
      .def("__init__", open_session)
      .def("copy", &session::copy, "source"_a, "destination"_a, "progress"_a.none())
      .def("copy_async", &session::copy_async)
      .def("synchronize", &session::synchronize)
      .def("allocate_on_device", allocate_on_device)
      .def("held",
           [](session& self, bool pinned) {
             const memory_kind kind = pinned ? memory_kind::pinned : memory_kind::device;
             return in_engine([&] { return self.engine().held(kind); });
           })
      .def("release_memory",
           [](session& self) { in_engine([&] { self.engine().release_memory(); }); })
      .def_prop_ro("has_work_in_flight", &session::has_work_in_flight)
      .def_prop_ro("device", [](session& self) { return self.engine().device().ordinal; })
      .def_prop_ro("name", [](session& self) { return self.engine().device().name; })
      .def_prop_ro("stream", [](session& self) {
        return reinterpret_cast<std::uintptr_t>(self.engine().stream());
      });
  module.def("current_device", current_device);
  module.attr("SLICE_BYTES") = detail::copy_slice_bytes;
}

}  // namespace xferkit::python
