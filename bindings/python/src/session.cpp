#include "session.hpp"

#include <xferkit/memory.hpp>

#include <cuda_runtime_api.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "context/copies.hpp"
#include "platform/backoff.hpp"
#include "platform/host_limits.hpp"
#include "transfer/profile.hpp"
#include "views.hpp"

namespace xferkit::python {
namespace {

using namespace nb::literals;
using mark = detail::stream_order::mark;

std::string place_of(int device) {
  return device == array::on_host ? "the host device" : "GPU " + std::to_string(device);
}

void open_session(session* made, bool on_host, std::optional<int> device, std::size_t threads,
                  std::size_t pinned_limit, std::size_t device_limit, std::size_t pageable_limit,
                  std::optional<std::string> cache_dir) {
  context_options options;
  options.device = device;
  options.threads = threads;
  options.budgets.pinned = pinned_limit;
  options.budgets.device = device_limit;
  options.cache_dir = std::move(cache_dir);
  new (made) session(
      in_engine([&] { return on_host ? context(host_device{}, options) : context(options); }),
      pageable_limit != 0 ? pageable_limit : detail::usable_memory() / 8);
}

/// For the host device, whose memory NumPy can use.
memory_block allocate_on_device(session& self, std::size_t bytes) {
  using block = std::unique_ptr<void, std::function<void(void*)>>;
  const auto source = detail::source_of(self.engine());
  auto taken = std::make_unique<block>(
      in_engine([&] { return detail::allocate(source.get(), memory_kind::device, bytes, 1); }),
      [=](void* data) { detail::deallocate(source.get(), memory_kind::device, data, bytes); });
  void* const data = taken->get();
  const auto end = [](void* held) noexcept { delete static_cast<block*>(held); };
  return {data, {bytes}, nb::capsule(taken.release(), end)};
}

registration pin_bytes(session& self, std::uintptr_t address, std::size_t bytes) {
  const auto* const data = reinterpret_cast<const std::byte*>(address);
  return in_engine([&] { return registration(self.engine(), data, bytes); });
}

int current_device() {
  const without_gil released;
  int device = 0;  // Opening it will say what is wrong.
  if (cudaGetDevice(&device) != cudaSuccess) static_cast<void>(cudaGetLastError());
  return device;
}

/// Without the GIL, which it takes now and then to look for Ctrl-C.
void await_mark(context& engine, const mark& end, const std::function<bool()>& enough = nullptr) {
  detail::backoff idle(detail::eager);
  for (double looked = 0; !detail::has_passed(engine, end); idle.pause()) {
    if (enough && enough()) return;
    if (idle.waited_seconds() < looked + 0.02) continue;
    looked = idle.waited_seconds();
    const with_gil held;
    check_signals();
  }
}

}  // namespace

struct session::request {
  std::vector<detail::copy_pair> pairs;
  std::vector<stream_t> streams;  ///< Whose earlier work it follows.
};

session::~session() {
  std::vector<mark> ends;
  ends.reserve(in_flight_.size());
  for (auto& [number, each] : in_flight_) ends.push_back(std::move(each.end));
  const without_gil released;
  // A thread of the parent may have held the lock that a mark takes as it ends.
  if (process_.forked()) static_cast<void>(new (std::nothrow) std::vector<mark>(std::move(ends)));
  ends.clear();
  engine_.reset();  // This waits for the copies.
}

void session::require_reachable(const array& used) const {
  const int mine = engine_->device().ordinal;
  if (used.device == array::on_host || used.device == mine) return;
  throw error(errc::invalid_argument, "an array is on " + place_of(used.device) +
                                          ", but the context is for " + place_of(mine));
}

session::request session::request_for(const nb::list& sides) const {
  request made;
  for (std::size_t i = 0; i + 1 < sides.size(); i += 2) {
    const auto& source = nb::cast<const array&>(sides[i]);
    const auto& destination = nb::cast<const array&>(sides[i + 1]);
    for (const array* side : {&destination, &source}) {
      require_reachable(*side);
      add_streams(made.streams, side->streams);
    }
    add_copy(source, destination, made.pairs);
  }
  // One kernel takes small arrays that follow each other, and a model has them between large ones.
  std::stable_partition(made.pairs.begin(), made.pairs.end(), [](const detail::copy_pair& each) {
    return detail::product_of(each.source.count, each.source.element_size) <
           detail::host_profile().bytes_worth_an_engine;
  });
  return made;
}

void session::copy(const nb::list& sides, nb::handle progress) {
  request asked = request_for(sides);
  stream_t on = nullptr;
  if (!asked.streams.empty()) {
    on = asked.streams.front();
    asked.streams.erase(asked.streams.begin());
  }
  in_engine([&] {
    if (!asked.streams.empty()) detail::follow_streams(*engine_, on, asked.streams);
    detail::copy_on(*engine_, asked.pairs, on, true, [&](std::size_t done) {
      const with_gil held;
      progress.is_none() ? check_signals() : static_cast<void>(call(progress, done));
    });
  });
}

void session::send(const nb::list& sides) {
  const request asked = request_for(sides);
  const auto is_dense = [](const detail::view_spec& side) {
    return side.kind == detail::view_spec::form::box && side.rank == 0;
  };
  const bool is_simple = std::all_of(asked.pairs.begin(), asked.pairs.end(), [&](const auto& each) {
    return is_dense(each.source) && is_dense(each.destination);
  });
  if (!is_simple || asked.streams != std::vector<stream_t>{nullptr}) return copy(sides, nb::none());
  wait_for_streams(asked.streams);
  in_engine([&] {
    for (const auto& [from, to] : asked.pairs) {
      engine_->copy(static_cast<const std::byte*>(from.data), from.count * from.element_size,
                    static_cast<std::byte*>(to.data));
    }
  });
}

std::size_t session::queue_copy(const nb::list& sides, std::uintptr_t stream, nb::object kept) {
  request asked = request_for(sides);
  auto* const on = reinterpret_cast<stream_t>(stream);
  auto& earlier = asked.streams;
  earlier.erase(std::remove(earlier.begin(), earlier.end(), on), earlier.end());
  std::function<bool()> has_read_source;
  mark end = in_engine([&] {
    if (!earlier.empty()) detail::follow_streams(*engine_, on, earlier);
    has_read_source = detail::copy_on(*engine_, asked.pairs, on, false);
    return detail::mark_end_of(*engine_, on);
  });
  in_flight_.emplace(++queued_,
                     queued_copy{on, std::move(end), std::move(kept), std::move(has_read_source)});
  return queued_;
}

bool session::release_ended() {
  if (in_flight_.empty() || process_.forked()) return false;
  // Other threads may change the map while this one is without the GIL, or drops an array.
  std::map<stream_t, std::vector<std::pair<std::size_t, mark>>> by_stream;
  for (const auto& [number, each] : in_flight_)
    by_stream[each.stream].emplace_back(number, each.end);
  std::vector<std::size_t> ended;
  in_engine([&] {
    for (const auto& [stream, copies] : by_stream) {
      for (const auto& [number, end] : copies) {
        if (!detail::has_passed(*engine_, end)) break;
        ended.push_back(number);
      }
    }
  });
  for (const std::size_t number : ended) static_cast<void>(in_flight_.extract(number));
  return !in_flight_.empty();
}

bool session::is_reading(std::size_t copy) {
  if (!release_ended()) return false;
  const auto found = in_flight_.find(copy);
  return found != in_flight_.end() &&
         !(found->second.has_read_source && found->second.has_read_source());
}

void session::wait_until_read(std::size_t copy) {
  const auto found = in_flight_.find(copy);
  if (found == in_flight_.end() || process_.forked()) return;
  const mark end = found->second.end;
  const std::function<bool()> has_read_source = found->second.has_read_source;
  in_engine([&] { await_mark(*engine_, end, has_read_source); });
}

void session::wait_for_copy(std::size_t copy) {
  const auto found = in_flight_.find(copy);
  if (found == in_flight_.end() || process_.forked()) return;
  const mark end = found->second.end;
  in_engine([&] { await_mark(*engine_, end); });
  static_cast<void>(in_flight_.extract(copy));
}

void session::wait_for_streams(const std::vector<stream_t>& streams) {
  in_engine([&] {
    for (stream_t each : streams) {
      detail::follow_streams(*engine_, each, {each});  // This refuses one that is being captured.
      await_mark(*engine_, detail::mark_end_of(*engine_, each));
    }
  });
}

void session::synchronize() {
  const std::size_t last = queued_;
  while (!process_.forked() && !in_flight_.empty() && in_flight_.begin()->first <= last)
    wait_for_copy(in_flight_.begin()->first);
  in_engine([&] { engine_->synchronize(); });
}

void define_session(nb::module_& module) {
  nb::class_<registration>(module, "Pin").def("release", [](registration& self) {
    in_engine([&] { self = {}; });
  });
  nb::class_<session>(module, "Session")
      .def("__init__", open_session, "on_host"_a, "device"_a.none(), "threads"_a, "pinned_limit"_a,
           "device_limit"_a, "pageable_limit"_a, "cache_dir"_a.none())
      .def("copy", &session::copy, "sides"_a, "progress"_a.none() = nb::none())
      .def("send", &session::send)
      .def("queue_copy", &session::queue_copy)
      .def("release_ended", &session::release_ended)
      .def("is_reading", &session::is_reading)
      .def("wait_until_read", &session::wait_until_read)
      .def("wait_for_copy", &session::wait_for_copy)
      .def("wait_for_array",
           [](session& self, const array& used) { self.wait_for_streams(used.streams); })
      .def("synchronize", &session::synchronize)
      .def("allocate_on_device", allocate_on_device)
      .def("allocate_result",
           [](session& self, std::size_t bytes) { return self.results().take(bytes); })
      .def("pin", pin_bytes)
      .def("held",
           [](session& self, bool pinned) {
             const memory_kind kind = pinned ? memory_kind::pinned : memory_kind::device;
             return in_engine([&] { return self.engine().held(kind); });
           })
      .def("release_memory",
           [](session& self) {
             self.results().shrink_to(0);
             in_engine([&] { self.engine().release_memory(); });
           })
      .def_prop_ro("idle_result_bytes", [](session& self) { return self.results().idle_bytes(); })
      .def_prop_ro("device", [](session& self) { return self.engine().device().ordinal; })
      .def_prop_ro("device_limit",
                   [](session& self) { return self.engine().device().budgets.device; })
      .def_prop_ro("name", [](session& self) { return self.engine().device().name; })
      .def_prop_ro("stream", [](session& self) {
        return reinterpret_cast<std::uintptr_t>(self.engine().stream());
      });
  module.def("current_device", current_device);
}

}  // namespace xferkit::python
