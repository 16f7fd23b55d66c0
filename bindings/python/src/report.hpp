#pragma once

#include <xferkit/report.hpp>

#include <nanobind/nanobind.h>

namespace xferkit::python {

/// The report without what only C++ can do, and with Python's names for the rest.
[[nodiscard]] report in_python_terms(report found);

void define_reports(nanobind::module_& module);

}  // namespace xferkit::python
