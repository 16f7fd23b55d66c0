// xferkit._core: the engine, for the Python files beside it.

#include <xferkit/error.hpp>
#include <xferkit/version.hpp>

#include <cstring>

#include "array.hpp"
#include "job.hpp"
#include "kept_array.hpp"
#include "pieces.hpp"
#include "session.hpp"

namespace xferkit::python {
namespace {

const char* name_of(errc code) {
  switch (code) {
    case errc::invalid_argument: return "invalid_argument";
    case errc::no_device: return "no_device";
    case errc::unsupported: return "unsupported";
    case errc::out_of_memory: return "out_of_memory";
    case errc::device_failure: return "device_failure";
    case errc::overflow: return "overflow";
    case errc::wrong_result: return "wrong_result";
    case errc::bad_file: return "bad_file";
    case errc::peer_failure: break;
  }
  return "peer_failure";
}

void translate(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    const char* const text = failure.what();
    const auto message = nb::steal(PyUnicode_DecodeUTF8(text, std::strlen(text), "replace"));
    if (failure.code() == errc::invalid_argument)
      return PyErr_SetObject(PyExc_ValueError, message.ptr());
    const nb::handle type = static_cast<PyObject*>(error_type);
    const nb::object made = type(message);
    made.attr("code") = name_of(failure.code());
    PyErr_SetObject(type.ptr(), made.ptr());
  }
}

}  // namespace
}  // namespace xferkit::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace xferkit::python;
  // Daemon threads and the frameworks' caches may keep objects for good.
  nb::set_leak_warnings(false);
  module.def("raise_errors_as", [](nb::object type) {
    nb::register_exception_translator(translate, type.release().ptr());
  });
  module.attr("VERSION") = XFERKIT_VERSION_STRING;
  define_arrays(module);
  define_pieces(module);
  define_session(module);
  define_kept_arrays(module);
  define_jobs(module);
}
