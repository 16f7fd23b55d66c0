#include "job.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <cstring>

#include "context/context_state.hpp"
#include "kept_array.hpp"
#include "report.hpp"
#include "session.hpp"
#include "views.hpp"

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
    for (std::size_t i = 0; i < is_state.size(); ++i) {
      addresses.append(reinterpret_cast<std::uintptr_t>(arguments[i].data));
      if (is_state[i]) addresses.append(reinterpret_cast<std::uintptr_t>(arguments[i].next));
    }
    const nb::object shortage = call(function_, part.begin, part.size, addresses);
    // Smaller chunks may need less, so this is the engine's business.
    if (!shortage.is_none()) throw error(errc::out_of_memory, nb::cast<std::string>(shortage));
  }

  std::vector<bool> is_state;  ///< For each buffer.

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
    detail::view_spec spec = view_of(elements);
    detail::declaration declared;
    declared.name = std::move(name);
    declared.role = role;
    declared.count = spec.count;
    declared.element = {elements.element_size, alignment, exact, false};
    if (elements.kind == array::form::plain && elements.is_dense(elements.element_size)) {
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
    function_->is_state.push_back(false);
    kept_.push_back(elements.owner);
    add_streams(streams_, elements.streams);
  }

  void bound_chunks(std::size_t step, std::size_t most) {
    data().multiple_of = data().least_items = step;
    data().most_items = most;
  }

  void repeat(std::size_t steps, const nb::callable& progress) {
    kept_.push_back(progress);
    data().steps = steps;
    data().progress = [told = nb::handle(progress)](std::size_t done, std::size_t /*steps*/) {
      const with_gil held;
      call(told, done);
    };
  }

  // These are about the buffer that was added last.

  void make_state() { function_->is_state.back() = data().buffers.back().is_state = true; }

  void keep_part(const kept_array& kept) { kept.copy().stand_for_host(data().buffers.back()); }

  void tolerate(std::string_view type, std::pair<double, double> allowed) {
    data().buffers.back().tolerance = tolerance_for(type, allowed);
  }

  void reduce(const nb::bytes& identity, const nb::callable& combine) {
    kept_.push_back(combine);
    data().buffers.back().reduction = std::make_shared<python_reduction>(identity, combine);
  }

  void run(const std::optional<std::string>& chosen) {
    context& engine = when_ready();
    in_engine([&] { chosen ? engine.run(job_, plan(*chosen)) : engine.run(job_); });
  }

  report tune(bool once, std::optional<double> budget_seconds, bool exhaustive, bool cold_cache,
              const std::vector<std::string>& plans, const nb::callable& progress,
              const std::optional<nb::callable>& between_runs) {
    tune_options options;
    options.language = language::python;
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
    context& engine = when_ready();
    return in_python_terms(in_engine(
        [&] { return once ? engine.tune_once(job_, options) : engine.tune(job_, options); }));
  }

 private:
  detail::job_data& data() { return const_cast<detail::job_data&>(detail::access::data_of(job_)); }

  /// The engine would wait for the default stream itself, but out of the reach of Ctrl-C.
  context& when_ready() {
    session_.wait_for_streams(streams_);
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
      .def("add", &python_job::add, "array"_a, "name"_a, "role"_a, "per_item"_a.none(), "halo"_a,
           "alignment"_a, "exact"_a)
      .def("bound_chunks", &python_job::bound_chunks, "step"_a, "most"_a)
      .def("repeat", &python_job::repeat)
      .def("make_state", &python_job::make_state)
      .def("keep_part", &python_job::keep_part, nb::keep_alive<1, 2>())
      .def("tolerate", &python_job::tolerate)
      .def("reduce", &python_job::reduce)
      .def("run", &python_job::run)
      .def("tune", &python_job::tune);
}

}  // namespace xferkit::python
