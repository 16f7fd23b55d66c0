#include "array.hpp"

#include <xferkit/detail/view_spec.hpp>

#include <cuda_runtime_api.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

namespace xferkit::python {
namespace {

using namespace nb::literals;

array make_array(nb::object owner, std::uintptr_t address, sizes shape,
                 std::optional<sizes> strides, nb::object dtype, std::size_t element_size,
                 bool writable, int device, std::optional<std::uintptr_t> stream) {
  if ((strides && strides->size() != shape.size()) ||
      std::any_of(shape.begin(), shape.end(), [](std::ptrdiff_t extent) { return extent < 0; })) {
    throw nb::value_error("the array's shape and strides make no sense");
  }
  if (element_size == 0) refuse(PyExc_TypeError, "elements of type {} have no bytes", dtype);
  array made;
  made.data = reinterpret_cast<std::byte*>(address);
  made.strides = strides ? std::move(*strides)
                         : dense_strides(shape, static_cast<std::ptrdiff_t>(element_size));
  made.shape = std::move(shape);
  made.owner = std::move(owner);
  made.dtype = std::move(dtype);
  made.element_size = element_size;
  made.writable = writable;
  made.device = device;
  if (stream) made.streams.push_back(reinterpret_cast<stream_t>(*stream));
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
  const int element_size = type.bits * type.lanes / 8;
  sizes strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (std::ptrdiff_t& each : strides) each *= element_size;
  const auto end = [](void* held) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(held); };
  return make_array(nb::capsule(new nb::ndarray<nb::ro>(tensor), end),
                    reinterpret_cast<std::uintptr_t>(tensor.data()),
                    sizes(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
                    std::move(strides), std::move(dtype), element_size,
                    may_write && writable.is_valid(), device, stream);
}

nb::ndarray<> to_dlpack(std::uintptr_t address, const std::vector<std::size_t>& shape,
                        std::pair<std::uint8_t, std::uint8_t> type, int device, nb::handle owner) {
  return nb::ndarray<>(reinterpret_cast<void*>(address), shape.size(), shape.data(), owner, nullptr,
                       {type.first, type.second, 1}, nb::device::cuda::value, device);
}

int device_of(std::uintptr_t address) {
  const without_gil released;
  cudaPointerAttributes facts{};
  if (cudaPointerGetAttributes(&facts, reinterpret_cast<void*>(address)) != cudaSuccess)
    static_cast<void>(cudaGetLastError());
  const bool on_gpu = facts.type == cudaMemoryTypeDevice || facts.type == cudaMemoryTypeManaged;
  return on_gpu ? facts.device : array::on_host;
}

/// For each box with elements, its lowest address and the one after its highest.
std::vector<std::pair<std::uintptr_t, std::uintptr_t>> spans_of(const array& self) {
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> spans;
  const auto add = [&](const box& each) {
    if (each.count() == 0) return;
    auto low = reinterpret_cast<std::uintptr_t>(each.data);
    auto high = low + self.element_size;
    for (std::size_t i = 0; i < each.shape.size(); ++i)
      (each.strides[i] < 0 ? low : high) += (each.shape[i] - 1) * each.strides[i];
    spans.emplace_back(low, high);
  };
  if (self.kind == array::form::plain) add(self);
  std::for_each(self.members.begin(), self.members.end(), add);
  return spans;
}

/// For a plain array without negative strides, which starts `offset` elements into a block.
bool lies_within(const array& self, std::size_t offset, std::size_t block_bytes) {
  if (self.count() == 0) return true;
  const std::size_t lead = offset * self.element_size;
  std::size_t reach = lead + self.element_size;
  for (std::size_t i = 0; i < self.shape.size(); ++i)
    reach += static_cast<std::size_t>((self.shape[i] - 1) * self.strides[i]);
  return reinterpret_cast<std::uintptr_t>(self.data) != lead && reach <= block_bytes;
}

/// In elements, for a new array without gaps whose axes lie in the same order. Nothing for C's.
std::optional<sizes> layout_of(const array& self) {
  if (self.kind != array::form::plain || self.count() == 0) return std::nullopt;
  const auto size = static_cast<std::ptrdiff_t>(self.element_size);
  if (self.strides == dense_strides(self.shape, size)) return std::nullopt;
  std::vector<std::size_t> order(self.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (const std::size_t i : order) {
    if (self.strides[i] == 0) return std::nullopt;  // Broadcast, which says nothing of an order.
  }
  // Of two axes with one stride, one has a single element, and is the faster.
  const auto rank = [&](std::size_t i) {
    return std::pair(std::abs(self.strides[i]), self.shape[i]);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
  sizes strides(order.size());
  std::ptrdiff_t step = 1;
  for (const std::size_t i : order) strides[i] = std::exchange(step, step * self.shape[i]);
  return strides;
}

bool is_same(const array& a, const array& b) {
  return &a == &b || (a.kind == array::form::plain && b.kind == a.kind && a.data == b.data &&
                      a.shape == b.shape && a.strides == b.strides && have_one_type(a, b));
}

}  // namespace

std::size_t box::count() const {
  std::size_t all = 1;
  for (const std::ptrdiff_t extent : shape)
    all = detail::product_of(all, static_cast<std::size_t>(extent));
  return all;
}

bool box::is_dense(std::size_t element_size) const {
  std::size_t step = element_size;
  for (std::size_t i = shape.size(); i-- != 0; step *= static_cast<std::size_t>(shape[i])) {
    if (shape[i] != 1 && static_cast<std::size_t>(strides[i]) != step) return count() == 0;
  }
  return true;
}

box box::part(std::size_t axis, std::ptrdiff_t begin, std::ptrdiff_t end) const {
  box cut{data + begin * strides[axis], shape, strides};
  cut.shape[axis] = end - begin;
  return cut;
}

box box::row(std::ptrdiff_t index) const {
  return {data + index * strides[0], sizes(shape.begin() + 1, shape.end()),
          sizes(strides.begin() + 1, strides.end())};
}

std::size_t array::bytes() const {
  return detail::product_of(count(), element_size);
}

array array::at(box place) const {
  return {std::move(place), owner, dtype, element_size, writable, device, streams};
}

sizes dense_strides(const sizes& shape, std::ptrdiff_t step) {
  sizes strides(shape.size());
  auto next = static_cast<std::size_t>(step);  // It may wrap, for a size that is refused later.
  for (std::size_t i = shape.size(); i-- != 0; next *= static_cast<std::size_t>(shape[i]))
    strides[i] = static_cast<std::ptrdiff_t>(next);
  return strides;
}

nb::tuple tuple_of(const sizes& values) {
  return nb::tuple(nb::cast(values));
}

bool have_one_type(const array& a, const array& b) {
  return a.element_size == b.element_size && (a.dtype.is(b.dtype) || a.dtype.equal(b.dtype));
}

void add_streams(std::vector<stream_t>& streams, const std::vector<stream_t>& more) {
  for (stream_t each : more) {
    if (std::find(streams.begin(), streams.end(), each) == streams.end()) streams.push_back(each);
  }
}

void define_arrays(nb::module_& module) {
  nb::class_<array>(module, "Array", "Where an array's elements are. Strides are in bytes.")
      .def(
          "__init__",
          [](array* made, nb::object owner, std::uintptr_t address, sizes shape,
             std::optional<sizes> strides, nb::object dtype, std::size_t element_size,
             bool writable, int device, std::optional<std::uintptr_t> stream) {
            new (made)
                array(make_array(std::move(owner), address, std::move(shape), std::move(strides),
                                 std::move(dtype), element_size, writable, device, stream));
          },
          "owner"_a, "address"_a, "shape"_a, "strides"_a.none(), "dtype"_a, "itemsize"_a,
          "writable"_a, "device"_a, "stream"_a.none())
      .def_prop_ro(
          "shape", [](const array& self) { return tuple_of(self.shape); },
          nb::sig("def shape(self, /) -> tuple[int, ...]"))
      .def_prop_ro(
          "dtype", [](const array& self) { return self.dtype; },
          nb::sig("def dtype(self, /) -> typing.Any"))
      .def_prop_ro("nbytes", &array::bytes)
      .def_prop_ro("address",
                   [](const array& self) { return reinterpret_cast<std::uintptr_t>(self.data); })
      .def_prop_ro("is_plain", [](const array& self) { return self.kind == array::form::plain; })
      .def_prop_ro("is_dense",
                   [](const array& self) {
                     return self.kind == array::form::plain && self.is_dense(self.element_size);
                   })
      .def_prop_ro("layout", layout_of,
                   "Strides in elements for a new array in the same order. None is C's.")
      .def_prop_ro("spans", spans_of, "The ranges of addresses that hold the elements.")
      .def_ro("owner", &array::owner, nb::sig("def owner(self, /) -> typing.Any"))
      .def_ro("strides", &array::strides)
      .def_ro("itemsize", &array::element_size)
      .def_rw("writable", &array::writable)
      .def_ro("device", &array::device, "-1 on the host.")
      .def("is_same", is_same)
      .def("lies_within", lies_within, "offset"_a, "block_bytes"_a)
      .def(
          "follow",
          [](array& self, std::uintptr_t stream) {
            add_streams(self.streams, {reinterpret_cast<stream_t>(stream)});
          },
          "Adds a stream whose earlier work may be using the array.");
  module.def("from_numpy", from_numpy, "array"_a, "stream"_a.none());
  module.def("from_dlpack", from_dlpack, "capsule"_a, "dtype_for"_a, "may_write"_a, "device"_a,
             "stream"_a.none());
  module.def("to_dlpack", to_dlpack);
  module.def("device_of", device_of);
}

}  // namespace xferkit::python
