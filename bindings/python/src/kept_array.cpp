#include "kept_array.hpp"

#include <nanobind/stl/optional.h>

#include "context/context_state.hpp"

namespace xferkit::python {

kept_array::kept_array(session& owner, const array& host, std::optional<std::size_t> most_bytes)
    : copy_(in_engine([&] {
        return std::make_unique<detail::device_copy>(
            detail::access::shared_state_of(owner.engine()), host.data, host.count(),
            host.element_size, most_bytes.value_or(detail::device_copy::what_fits));
      })) {}

kept_array::~kept_array() {
  const without_gil released;
  copy_.reset();
}

void define_kept_arrays(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<kept_array>(module, "KeptArray")
      .def(nb::init<session&, const array&, std::optional<std::size_t>>(), "session"_a, "host"_a,
           "most_bytes"_a.none())
      .def("update", [](kept_array& self) { in_engine([&] { self.copy().update(); }); })
      .def("fetch", [](kept_array& self) { in_engine([&] { self.copy().fetch(); }); })
      .def_prop_ro("nbytes", [](kept_array& self) { return self.copy().kept_bytes(); })
      .def_prop_ro("address", [](kept_array& self) {
        return reinterpret_cast<std::uintptr_t>(self.copy().data());
      });
}

}  // namespace xferkit::python
