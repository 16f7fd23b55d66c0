#include "report.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <sstream>

#include "report/summary.hpp"

namespace xferkit::python {
namespace {

namespace nb = nanobind;

std::string text_of(const report& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

// In a frame, so that the page's style and the notebook's leave each other alone.
std::string html_of(const report& value) {
  const std::string page = render::as_html(
      {{value.job, {{{"backend", value.backend}, {"device", value.device}}, {value}}}});
  return "<iframe sandbox title='xferkit report' style='width:100%;height:48em;border:0' srcdoc='" +
         nb::cast<std::string>(nb::module_::import_("html").attr("escape")(page)) + "'></iframe>";
}

}  // namespace

report in_python_terms(report found) {
  const auto is_hybrid = [](const candidate& each) { return each.plan.policy() == "hybrid"; };
  auto& all = found.candidates;
  all.erase(std::remove_if(all.begin() + 1, all.end(), is_hybrid), all.end());
  return found;
}

void define_reports(nb::module_& module) {
  nb::class_<candidate>(module, "Candidate", "One plan's showing.")
      .def_prop_ro("plan", [](const candidate& self) { return self.plan.text(); })
      .def_prop_ro("status", [](const candidate& self) { return to_string(self.status); })
      .def_ro("reason", &candidate::reason)
      .def_ro("median_seconds", &candidate::median_seconds)
      .def_ro("samples_seconds", &candidate::samples_seconds)
      .def_ro("scaled_from_items", &candidate::scaled_from_items)
      .def("__repr__", [](const candidate& self) {
        return nb::str("<Candidate {}: {}, {:.3g} s>")
            .format(self.plan.text(), to_string(self.status), self.median_seconds);
      });
  nb::class_<report>(module, "Report", "What tune found. Print it, or show it in a notebook.")
      .def_prop_ro("best", [](const report& self) -> candidate { return self.best(); })
      .def_ro("job", &report::job)
      .def_ro("device", &report::device)
      .def_ro("items", &report::items)
      .def_ro("candidates", &report::candidates)
      .def_ro("baseline_seconds", &report::baseline_seconds)
      .def_ro("untuned_seconds", &report::untuned_seconds)
      .def_ro("floor_seconds", &report::floor_seconds)
      .def_ro("kernel_seconds", &report::kernel_seconds)
      .def_ro("verdict", &report::verdict)
      .def_ro("advice", &report::advice)
      .def_ro("notes", &report::notes)
      .def("__repr__", text_of)
      .def("_repr_html_", html_of);
}

}  // namespace xferkit::python
