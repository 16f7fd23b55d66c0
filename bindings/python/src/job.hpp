#pragma once

#include "interpreter.hpp"

namespace xferkit::python {

/// Jobs whose function is Python's, and what `tune` reports of them.
void define_jobs(nb::module_& module);

}  // namespace xferkit::python
