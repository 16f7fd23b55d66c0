#include "job.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <cstring>

#include "context/context_state.hpp"
#include "context/copies.hpp"
#include "report.hpp"
#include "session.hpp"

namespace xferkit::python {
namespace {

using namespace nb::literals;

// The engine may drop these two without the GIL, so the Python job owns what they call.

class python_function final : public detail::chunk_function {
 public:
  explicit python_function(nb::handle function) : function_(function) {}

  void operator()(const chunk& part, const detail::argument* arguments) override {
    const with_gil held;
    nb::list addresses;
    for (std::size_t i = 0; i < buffers; ++i)
      addresses.append(reinterpret_cast<std::uintptr_t>(arguments[i].data));
    call(function_, part.begin, part.size, addresses);
  }

  std::size_t buffers = 0;

 private:
  nb::handle function_;
};

/// Its function gets copies, which a traceback may keep.
class python_reduction final : public detail::reduction {
 public:
  python_reduction(const nb::bytes& identity, nb::handle function)
      : identity_(identity.c_str(), identity.size()), function_(function) {}

  [[nodiscard]] const void* identity() const override { return identity_.data(); }

  void combine(void* total, const void* partial, std::size_t count) const override {
    const with_gil held;
    const std::size_t bytes = count * identity_.size();
    const auto combined =
        nb::cast<nb::bytes>(call(function_, nb::bytes(total, bytes), nb::bytes(partial, bytes)));
    std::memcpy(total, combined.c_str(), std::min(bytes, combined.size()));
  }

 private:
  std::string identity_;
  nb::handle function_;
};

/// A 16-bit float with this many bits of fraction.
template <int Fraction>
double read_short_float(const void* address) {
  constexpr int highest = (1 << (15 - Fraction)) - 1;
  const auto bits = static_cast<int>(detail::read_scalar<std::uint16_t>(address));
  const int exponent = bits >> Fraction & highest;
  const int fraction = bits & ((1 << Fraction) - 1);
  double value = std::ldexp(fraction + (exponent == 0 ? 0 : 1 << Fraction),
                            std::max(exponent, 1) - highest / 2 - Fraction);
  if (exponent == highest) value = fraction == 0 ? HUGE_VAL : NAN;
  return bits >> 15 == 0 ? value : -value;
}

detail::tolerance tolerance_for(std::string_view type, std::pair<double, double> allowed) {
  const auto [relative, absolute] = allowed;
  if (type == "float16") return {relative, absolute, 2, read_short_float<10>};
  if (type == "bfloat16") return {relative, absolute, 2, read_short_float<7>};
  if (type == "float32" || type == "complex64")
    return {relative, absolute, 4, detail::read_scalar<float>};
  if (type == "float64" || type == "complex128")
    return {relative, absolute, 8, detail::read_scalar<double>};
  return {};
}

class python_job {
 public:
  python_job(session& owner, std::string name, std::string tag, std::size_t items,
             const nb::callable& function, std::uintptr_t stream)
      : session_(owner),
        function_(std::make_shared<python_function>(function)),
        kept_{function},
        streams_{reinterpret_cast<stream_t>(stream)} {
    data().name = std::move(name);
    data().tag = std::move(tag);
    data().items = items;
    data().costly_calls = true;
    (owner.engine().device().ordinal < 0 ? data().cpu : data().gpu) = function_;
  }

  /// Without `per_item`, every chunk gets all of it.
  void add(const array& elements, std::string name, buffer_role role,
           std::optional<std::size_t> per_item, std::pair<std::size_t, std::size_t> halo,
           std::size_t alignment, bool exact) {
    session_.require_reachable(elements);
    if (role != buffer_role::in && !elements.writable)
      throw error(errc::invalid_argument, name + " is read-only");
    detail::view_spec spec = elements.view();
    detail::declaration declared;
    declared.name = std::move(name);
    declared.role = role;
    declared.count = spec.count;
    declared.element = {elements.element_size, alignment, exact, false};
    if (is_dense(spec)) {
      declared.data = spec.data;
      declared.no_mapping = reinterpret_cast<std::uintptr_t>(spec.data) % alignment != 0;
    } else if (role == buffer_role::reduce) {
      throw error(errc::invalid_argument, "a reduction's target must be contiguous, in C's order");
    } else {
      declared.view = std::make_shared<detail::view_spec>(std::move(spec));
    }
    if (per_item) {
      declared.divided = detail::division::even;
      declared.per_item = *per_item;
      declared.halo = declared.ghosts = {halo.first, halo.second};
    }
    data().buffers.push_back(std::move(declared));
    ++function_->buffers;
    kept_.push_back(elements.owner);
    add_streams(streams_, elements.streams);
  }

  // These two are about the buffer that was added last.

  void tolerate(std::string_view type, std::pair<double, double> allowed) {
    data().buffers.back().tolerance = tolerance_for(type, allowed);
  }

  void reduce(const nb::bytes& identity, const nb::callable& combine) {
    kept_.push_back(combine);
    data().buffers.back().reduction = std::make_shared<python_reduction>(identity, combine);
  }

  void run(const std::optional<std::string>& chosen) {
    session_.release_ended();
    in_engine([&] {
      context& engine = when_ready();
      chosen ? engine.run(job_, plan(*chosen)) : engine.run(job_);
    });
  }

  report tune(bool once, std::optional<double> budget_seconds, bool exhaustive, bool cold_cache,
              const std::vector<std::string>& plans, const nb::callable& progress,
              const std::optional<nb::callable>& between_runs) {
    tune_options options;
    options.budget_seconds = budget_seconds;
    options.exhaustive = exhaustive;
    options.cold_cache = cold_cache;
    for (const std::string& text : plans) options.plans.emplace_back(text);
    options.progress = [&](std::string_view step) {
      const with_gil held;
      call(progress, step);
    };
    if (between_runs) {
      options.between_runs = [&] {
        const with_gil held;
        call(*between_runs);
      };
    }
    session_.release_ended();
    return in_python_terms(in_engine([&] {
      context& engine = when_ready();
      return once ? engine.tune_once(job_, options) : engine.tune(job_, options);
    }));
  }

 private:
  detail::job_data& data() { return const_cast<detail::job_data&>(detail::access::data_of(job_)); }

  /// The engine waits for the default stream itself.
  context& when_ready() {
    streams_.erase(std::remove(streams_.begin(), streams_.end(), nullptr), streams_.end());
    if (!streams_.empty()) detail::wait_for_streams(session_.engine(), streams_);
    return session_.engine();
  }

  session& session_;
  any_job job_;
  std::shared_ptr<python_function> function_;
  std::vector<nb::object> kept_;
  std::vector<stream_t> streams_;
};

}  // namespace

void define_jobs(nb::module_& module) {
  define_reports(module);
  nb::enum_<buffer_role>(module, "Role")
      .value("IN", buffer_role::in)
      .value("OUT", buffer_role::out)
      .value("INOUT", buffer_role::inout)
      .value("REDUCE", buffer_role::reduce);
  nb::class_<python_job>(module, "Job")
      .def(nb::init<session&, std::string, std::string, std::size_t, const nb::callable&,
                    std::uintptr_t>(),
           nb::keep_alive<1, 2>())
      .def("add", &python_job::add)
      .def("tolerate", &python_job::tolerate)
      .def("reduce", &python_job::reduce)
      .def("run", &python_job::run)
      .def("tune", &python_job::tune);
}

}  // namespace xferkit::python
