#include "array.hpp"

#include <cuda_runtime_api.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdlib>

namespace xferkit::python {
namespace {

using detail::view_spec;
using namespace nb::literals;

struct axis {
  std::size_t extent;
  std::ptrdiff_t stride;
};

/// Runs of `width` elements on a grid with as few axes as will do, the slowest first.
struct grid {
  std::size_t width = 1;
  std::vector<axis> axes;

  grid(const sizes& shape, const sizes& strides, std::size_t element_size) {
    for (std::size_t i = shape.size(); i-- != 0;) {
      const auto extent = static_cast<std::size_t>(shape[i]);
      if (extent == 1) continue;
      std::size_t& inner = axes.empty() ? width : axes.front().extent;
      const auto step = axes.empty() ? element_size : static_cast<std::size_t>(axes.front().stride);
      if (static_cast<std::size_t>(strides[i]) == inner * step) {
        inner = detail::product_of(inner, extent);
      } else {
        axes.insert(axes.begin(), {extent, strides[i]});
      }
    }
  }

  void list_runs(std::byte* first, detail::array_list& runs, std::size_t level = 0) const {
    if (level == axes.size()) {
      runs.starts.push_back(first);
      runs.offsets.push_back(runs.offsets.back() + width);
      return;
    }
    for (std::size_t i = 0; i < axes[level].extent; ++i)
      list_runs(first + static_cast<std::ptrdiff_t>(i) * axes[level].stride, runs, level + 1);
  }
};

view_spec list_of(std::shared_ptr<const detail::array_list> runs, std::size_t element_size) {
  view_spec spec;
  spec.kind = view_spec::form::list;
  spec.element_size = element_size;
  spec.count = runs->offsets.back();
  spec.arrays = std::move(runs);
  return spec;
}

view_spec view_of(std::byte* data, const grid& laid, std::size_t element_size) {
  if (laid.axes.size() > view_spec::most_dimensions) {
    const auto runs = std::make_shared<detail::array_list>();
    laid.list_runs(data, *runs);
    return list_of(runs, element_size);
  }
  view_spec spec;
  spec.data = data;
  spec.element_size = element_size;
  spec.count = spec.width = laid.width;
  for (const axis& each : laid.axes) spec.add_dimension(each.extent, each.stride);
  return spec;
}

/// The view of `seen` when both sides of a copy are taken in the order of `leader`'s addresses.
view_spec view_in_order_of(const array& leader, const array& seen) {
  std::vector<std::size_t> order(leader.shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  // An axis that only repeats counts as the slowest.
  const auto length = [&](std::size_t i) {
    return static_cast<std::size_t>(std::abs(leader.strides[i])) - 1;
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return length(a) > length(b); });
  std::byte* first = seen.data;
  sizes shape;
  sizes strides;
  for (const std::size_t i : order) {
    const bool backwards = leader.strides[i] < 0;
    if (backwards) first += (seen.shape[i] - 1) * seen.strides[i];
    shape.push_back(seen.shape[i]);
    strides.push_back(backwards ? -seen.strides[i] : seen.strides[i]);
  }
  return view_of(first, grid(shape, strides, seen.element_size), seen.element_size);
}

nb::tuple shape_of(const array& described) {
  return nb::tuple(nb::cast(described.shape));
}

template <class... Arguments>
[[noreturn]] void refuse(PyObject* kind, const char* format, const Arguments&... arguments) {
  PyErr_SetObject(kind, nb::str(format).format(arguments...).ptr());
  throw nb::python_error();
}

bool have_one_type(const array& a, const array& b) {
  return a.element_size == b.element_size && (a.dtype.is(b.dtype) || a.dtype.equal(b.dtype));
}

array make_array(nb::object owner, std::uintptr_t address, sizes shape,
                 std::optional<sizes> strides, nb::object dtype, std::size_t element_size,
                 bool writable, int device, std::optional<std::uintptr_t> stream) {
  if ((strides && strides->size() != shape.size()) ||
      std::any_of(shape.begin(), shape.end(), [](std::ptrdiff_t extent) { return extent < 0; })) {
    throw nb::value_error("the array's shape and strides make no sense");
  }
  if (element_size == 0) refuse(PyExc_TypeError, "elements of type {} have no bytes", dtype);
  if (!strides) {
    strides.emplace(shape.size());
    std::size_t step = element_size;
    for (std::size_t i = shape.size(); i-- != 0; step *= static_cast<std::size_t>(shape[i]))
      (*strides)[i] = static_cast<std::ptrdiff_t>(step);
  }
  array made{std::move(owner), std::move(dtype), element_size, std::move(shape), writable, device};
  if (stream) made.streams.push_back(reinterpret_cast<stream_t>(*stream));
  made.data = reinterpret_cast<std::byte*>(address);
  made.strides = std::move(*strides);
  return made;
}

// Unless it is asked for a format, NumPy gives a buffer for any type, bfloat16 and dates included.
array from_numpy(const nb::object& given, nb::handle /*stream*/) {
  nb::object dtype = given.attr("dtype");
  if (nb::cast<bool>(dtype.attr("hasobject")))
    refuse(PyExc_TypeError, "an array of type {} holds Python objects, which cannot move", dtype);
  Py_buffer buffer;
  if (PyObject_GetBuffer(given.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> released(&buffer, PyBuffer_Release);
  return make_array(given, reinterpret_cast<std::uintptr_t>(buffer.buf),
                    sizes(buffer.shape, buffer.shape + buffer.ndim),
                    sizes(buffer.strides, buffer.strides + buffer.ndim), std::move(dtype),
                    static_cast<std::size_t>(buffer.itemsize), buffer.readonly == 0, array::on_host,
                    std::nullopt);
}

array from_dlpack(const nb::capsule& exported, const nb::callable& dtype_for, bool may_write,
                  int device, std::optional<std::uintptr_t> stream) {
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> tensor;
  if (nb::try_cast(exported, writable, false)) {
    tensor = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(exported, tensor, false)) {
    throw nb::type_error("the array's __dlpack__ gave no tensor that can be read");
  }
  const nb::dlpack::dtype type = tensor.dtype();
  nb::object dtype = dtype_for(type.code, type.bits, type.lanes);
  sizes strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (std::ptrdiff_t& each : strides) each *= type.bits / 8;
  const auto end = [](void* held) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(held); };
  return make_array(nb::capsule(new nb::ndarray<nb::ro>(tensor), end),
                    reinterpret_cast<std::uintptr_t>(tensor.data()),
                    sizes(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
                    std::move(strides), std::move(dtype), type.bits / 8,
                    may_write && writable.is_valid(), device, stream);
}

nb::ndarray<> to_dlpack(std::uintptr_t address, const std::vector<std::size_t>& shape,
                        std::pair<std::uint8_t, std::uint8_t> type, int device, nb::handle owner) {
  return nb::ndarray<>(reinterpret_cast<void*>(address), shape.size(), shape.data(), owner, nullptr,
                       {type.first, type.second, 1}, nb::device::cuda::value, device);
}

array joined(const nb::list& members) {
  if (members.empty()) throw nb::value_error("an empty list of arrays has no element type");
  const auto& first = nb::cast<const array&>(members[0]);
  array all{members, first.dtype, first.element_size, first.shape, true};
  const auto runs = std::make_shared<detail::array_list>();
  bool rows_agree = !first.shape.empty();
  std::ptrdiff_t rows = 0;
  for (const nb::handle member : members) {
    const auto& each = nb::cast<const array&>(member);
    if (each.pieces) throw nb::type_error("a list of arrays cannot hold a list, or a take()");
    if (!have_one_type(first, each))
      refuse(PyExc_TypeError, "the list mixes arrays of {} and of {}", first.dtype, each.dtype);
    if (std::min(all.device, each.device) != array::on_host && all.device != each.device)
      throw nb::value_error("the list's arrays are on different GPUs");
    all.device = std::max(all.device, each.device);
    all.writable = all.writable && each.writable;
    add_streams(all.streams, each.streams);
    rows_agree = rows_agree && each.shape.size() == first.shape.size() &&
                 std::equal(each.shape.begin() + 1, each.shape.end(), first.shape.begin() + 1);
    if (rows_agree) rows += each.shape[0];
    if (each.count() != 0)
      grid(each.shape, each.strides, each.element_size).list_runs(each.data, *runs);
  }
  all.pieces = list_of(runs, all.element_size);
  if (rows_agree) {
    all.shape[0] = rows;
  } else {
    all.shape = {static_cast<std::ptrdiff_t>(all.pieces->count)};
  }
  return all;
}

/// `indices` are 64-bit integers that lie together on the host.
array taken(const array& table, const array& indices) {
  view_spec spec = table.view();
  if (table.shape.empty() || !is_dense(spec))
    throw nb::value_error("take() needs a table of rows that is contiguous, in C's order");
  array rows = table;
  rows.owner = nb::make_tuple(table.owner, indices.owner);
  rows.shape.erase(rows.shape.begin());
  spec.width = rows.count();
  rows.shape.insert(rows.shape.begin(), indices.shape.begin(), indices.shape.end());
  spec.kind = view_spec::form::rows;
  spec.capacity = table.bytes();
  spec.count = rows.count();
  spec.indices = {indices.data, indices.count(), sizeof(std::int64_t), true};
  rows.pieces = spec;
  return rows;
}

int device_of(std::uintptr_t address) {
  const without_gil released;
  cudaPointerAttributes facts{};
  if (cudaPointerGetAttributes(&facts, reinterpret_cast<void*>(address)) != cudaSuccess)
    static_cast<void>(cudaGetLastError());
  const bool on_gpu = facts.type == cudaMemoryTypeDevice || facts.type == cudaMemoryTypeManaged;
  return on_gpu ? facts.device : array::on_host;
}

}  // namespace

std::size_t array::count() const {
  std::size_t all = 1;
  for (const std::ptrdiff_t extent : shape)
    all = detail::product_of(all, static_cast<std::size_t>(extent));
  return all;
}

view_spec array::view() const {
  if (pieces) return *pieces;
  grid laid(shape, strides, element_size);
  if (count() == 0) {
    laid.width = 0;
    laid.axes.clear();
  }
  return view_of(data, laid, element_size);
}

void add_streams(std::vector<stream_t>& streams, const std::vector<stream_t>& more) {
  for (stream_t each : more) {
    if (std::find(streams.begin(), streams.end(), each) == streams.end()) streams.push_back(each);
  }
}

std::pair<view_spec, view_spec> pair_up(const array& source, const array& destination) {
  if (!have_one_type(source, destination)) {
    refuse(PyExc_TypeError, "the source has type {}, but the destination {}", source.dtype,
           destination.dtype);
  }
  if (source.shape != destination.shape) {
    refuse(PyExc_ValueError, "the source has shape {}, but the destination {}", shape_of(source),
           shape_of(destination));
  }
  if (!destination.writable) throw nb::value_error("the destination is read-only");
  if (source.pieces || destination.pieces || source.count() == 0)
    return {source.view(), destination.view()};
  // A CPU is slow out of order, and a GPU hardly minds.
  const array& leader = source.device < destination.device ? source : destination;
  if (leader.shape.size() == 1 && leader.strides[0] >= 0)
    return {source.view(), destination.view()};
  return {view_in_order_of(leader, source), view_in_order_of(leader, destination)};
}

void define_arrays(nb::module_& module) {
  nb::class_<array>(module, "Array")
      .def("__init__",
           [](array* made, nb::object owner, std::uintptr_t address, sizes shape,
              std::optional<sizes> strides, nb::object dtype, std::size_t element_size,
              bool writable, int device, std::optional<std::uintptr_t> stream) {
             new (made)
                 array(make_array(std::move(owner), address, std::move(shape), std::move(strides),
                                  std::move(dtype), element_size, writable, device, stream));
           })
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("nbytes", &array::bytes)
      .def_prop_ro("address",
                   [](const array& self) { return reinterpret_cast<std::uintptr_t>(self.data); })
      .def_ro("dtype", &array::dtype)
      .def_ro("itemsize", &array::element_size)
      .def_ro("writable", &array::writable)
      .def_ro("device", &array::device)
      .def("is_same", [](const array& a, const array& b) {
        return &a == &b || (!a.pieces && !b.pieces && a.data == b.data && a.shape == b.shape &&
                            a.strides == b.strides && have_one_type(a, b));
      });
  module.def("from_numpy", from_numpy, "array"_a, "stream"_a.none());
  module.def("from_dlpack", from_dlpack);
  module.def("to_dlpack", to_dlpack);
  module.def("joined", joined);
  module.def("taken", taken);
  module.def("device_of", device_of);
}

}  // namespace xferkit::python
