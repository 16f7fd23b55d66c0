#pragma once

// Leaving and entering the interpreter. A thread never waits for a context while it has the GIL,
// so a job's function can always get the GIL while it has the context.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>
#include <type_traits>

namespace xferkit::python {

namespace nb = nanobind;

/// Up to 3.13, an interpreter that is ending kills daemon threads as they ask for the GIL, and that
/// cannot unwind through the engine. Such a thread sleeps here instead, as it does in later ones.
template <class Call>
auto unless_python_ends(const Call& call) {
  try {
    return call();
  } catch (abi::__forced_unwind&) {
    for (;;) ::pause();
  }
}

class without_gil {
 public:
  without_gil() = default;
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil() {
    unless_python_ends([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class with_gil {
 public:
  with_gil() = default;
  with_gil(const with_gil&) = delete;
  with_gil& operator=(const with_gil&) = delete;
  ~with_gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = unless_python_ends(PyGILState_Ensure);
};

/// Carries a Python exception through the engine. It is no `std::exception`, which `tune` would
/// take for one plan's failure.
struct raised {
  std::exception_ptr cause;
};

/// Runs signal handlers. It needs the GIL, and throws `raised`.
inline void check_signals() {
  if (unless_python_ends(PyErr_CheckSignals) != 0)
    throw raised{std::make_exception_ptr(nb::python_error())};
}

/// The same, and then calls the function.
template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
  const nb::tuple packed = nb::make_tuple(arguments...);
  check_signals();
  PyObject* const result =
      unless_python_ends([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw raised{std::make_exception_ptr(nb::python_error())};
  return nb::steal(result);
}

/// Runs a call of the engine without the GIL.
template <class Work>
auto in_engine(const Work& work) {
  std::exception_ptr failure;
  {
    // No exception may be under way when the thread is put to sleep for good.
    const without_gil released;
    try {
      return work();
    } catch (const raised& passing) {
      failure = passing.cause;
    } catch (...) {
      failure = std::current_exception();
    }
  }
  std::rethrow_exception(failure);
}

}  // namespace xferkit::python
