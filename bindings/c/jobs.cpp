// Turns a description into the engine's job, and runs it.

#include <array>
#include <exception>
#include <vector>

#include "calls.hpp"
#include "context/context_state.hpp"
#include "elements.hpp"
#include "util/text.hpp"
#include "views.hpp"

namespace xferkit::c {
namespace {

/// What lies behind the `xk_chunk` that a function gets.
struct open_chunk : xk_chunk {
  const chunk* source;
  mutable std::exception_ptr scratch_failure;
};

/// Room for one value for each buffer, which most calls find on the stack.
template <class T>
class mostly_few {
 public:
  explicit mostly_few(std::size_t count) : many_(count > most ? count : 0) {}

  [[nodiscard]] T* data() { return many_.empty() ? few_.data() : many_.data(); }

 private:
  static constexpr std::size_t most = 16;

  std::array<T, most> few_;
  std::vector<T> many_;
};

class c_function final : public detail::chunk_function {
 public:
  c_function(xk_function* function, const xk_job_description& job)
      : function_(function), user_(job.user), buffer_count_(job.buffer_count), job_(job.name) {}

  // Hybrid plans call this on several threads at once.
  void operator()(const chunk& part, const detail::argument* arguments) override {
    mostly_few<xk_part> parts(buffer_count_);
    mostly_few<void*> next(buffer_count_);
    std::transform(arguments, arguments + buffer_count_, parts.data(),
                   [](const detail::argument& each) {
                     return xk_part{each.data, each.first, each.count, each.counter};
                   });
    std::transform(arguments, arguments + buffer_count_, next.data(),
                   [](const detail::argument& each) { return each.next; });

    const open_chunk seen{{part.begin, part.size, part.total, part.stream, parts.data(),
                           buffer_count_, part.step, next.data()},
                          &part,
                          nullptr};
    const int result = function_(&seen, user_);
    if (result == 0) return;
    if (seen.scratch_failure) std::rethrow_exception(seen.scratch_failure);
    const bool has_state = std::any_of(next.data(), next.data() + buffer_count_,
                                       [](const void* place) { return place != nullptr; });
    throw function_failure("job " + detail::quote(job_) + ": its function returned " +
                               std::to_string(result) + " for the chunk at item " +
                               std::to_string(part.begin),
                           result, has_state);
  }

  [[nodiscard]] const void* code() const override {
    return reinterpret_cast<const void*>(function_);
  }

 private:
  xk_function* function_;
  void* user_;
  std::size_t buffer_count_;
  std::string job_;
};

buffer_role role_of(int role) {
  switch (role) {
    case XK_IN:
    case XK_COPY_OF: return buffer_role::in;
    case XK_OUT: return buffer_role::out;
    case XK_INOUT:
    case XK_STATE: return buffer_role::inout;
    case XK_TEMPORARY: return buffer_role::temporary;
    case XK_SUM:
    case XK_MIN:
    case XK_MAX:
    case XK_REDUCE: return buffer_role::reduce;
    case XK_APPEND: return buffer_role::append;
    default: refuse("its role is none of XK_IN, XK_OUT and the like");
  }
}

void divide(detail::declaration& declared, const xk_buffer& given) {
  refuse_negative({given.split, given.halo[0], given.halo[1], given.ghosts[0], given.ghosts[1]},
                  "split, halo and ghosts");
  declared.halo = {given.halo[0], given.halo[1]};
  declared.ghosts = {given.ghosts[0], given.ghosts[1]};
  if (is_given(given.split_at)) {
    if (given.split != 0) refuse("it has both split and split_at");
    declared.divided = detail::division::ragged;
    declared.offsets = read_integers(given.split_at, "split_at");
  } else if (given.split != 0) {
    declared.divided = detail::division::even;
    declared.per_item = given.split;
  }
}

detail::declaration declare(const xk_buffer& given, void* user) {
  detail::declaration declared;
  declared.name = text_or_empty(given.name);
  declared.role = role_of(given.role);
  declared.overwritable = given.role == XK_COPY_OF;
  declared.is_state = given.role == XK_STATE;

  const typed_view elements = read_view(given.view, "its view");
  declared.count = elements.spec.count;
  declared.element = element_of(elements.type);
  const bool gathered =
      declared.role == buffer_role::reduce || declared.role == buffer_role::append;
  if (given.role == XK_TEMPORARY && (declared.count != 0 || given.split == 0)) {
    refuse("XK_TEMPORARY takes a view without elements, and a split of at least 1");
  }
  if (elements.kept != nullptr && (gathered || declared.overwritable)) {
    refuse("an array that is kept in part can only be XK_IN, XK_OUT, XK_INOUT or XK_STATE");
  }
  if (elements.is_array()) {
    declared.data = elements.spec.data;
    declared.kept = elements.kept;
    declared.kept_count = elements.kept_count;
  } else if (gathered) {
    refuse("the target of a reduction or of XK_APPEND must lie together");
  } else {
    declared.view = std::make_shared<detail::view_spec>(elements.spec);
  }
  divide(declared, given);

  if (given.role != XK_REDUCE && (given.identity != nullptr || given.combine != nullptr)) {
    refuse("identity and combine apply to XK_REDUCE only");
  }
  if (declared.role == buffer_role::reduce) {
    declared.reduction = reduction_of(given, elements.type, user);
  }
  if ((given.role == XK_APPEND) != (given.appended != nullptr)) {
    refuse("XK_APPEND needs appended, and no other role takes it");
  }
  declared.appended = given.appended;
  declared.results_per_item = given.at_most;
  declared.tolerance =
      tolerance_of(elements.type, given.relative_tolerance, given.absolute_tolerance);
  declared.no_mapping = (given.flags & XK_NO_MAPPING) != 0;
  declared.stays_on_device = (given.flags & XK_STAYS_ON_DEVICE) != 0;
  declared.any_order = (given.flags & XK_ANY_ORDER) != 0;
  return declared;
}

// The array's elements are as large as the caller's header made them.
detail::declaration declare_buffer(const xk_job_description& job, std::size_t index) try {
  const std::size_t size = required(job.buffers, "the array of buffers").struct_size;
  const auto* const given =
      reinterpret_cast<const xk_buffer*>(reinterpret_cast<const char*>(job.buffers) + index * size);
  if (given->struct_size != size) refuse("its struct_size differs from the first buffer's");
  return declare(read_struct(given, "xk_buffer", XK_NO_MAPPING | XK_STAYS_ON_DEVICE | XK_ANY_ORDER),
                 job.user);
} catch (const error& failure) {
  error_details details;
  details.job = job.name;
  details.buffer = std::to_string(index + 1);
  throw error(failure.code(), failure.cause(), details);
}

detail::job_data describe_job(const xk_job_description& given) {
  detail::job_data job;
  job.name = &required(given.name, "the job's name");
  refuse_negative({given.items, given.buffer_count, given.multiple_of},
                  "items, buffer_count and multiple_of");
  job.items = given.items;
  for (std::size_t i = 0; i < given.buffer_count; ++i) {
    job.buffers.push_back(declare_buffer(given, i));
  }
  if (given.gpu != nullptr) job.gpu = std::make_shared<c_function>(given.gpu, given);
  if (given.cpu != nullptr) job.cpu = std::make_shared<c_function>(given.cpu, given);
  if (given.reset != nullptr) job.reset = [undo = given.reset, user = given.user] { undo(user); };
  job.tag = text_or_empty(given.tag);
  job.multiple_of = std::max<std::size_t>(given.multiple_of, 1);
  refuse_negative({given.chunk_items[0]}, "the least of chunk_items");
  job.least_items = std::max<std::size_t>(given.chunk_items[0], 1);
  if (given.chunk_items[1] != 0) job.most_items = given.chunk_items[1];
  if (given.progress != nullptr) {
    job.progress = [tell = given.progress, user = given.user](std::size_t done, std::size_t steps) {
      if (const int result = tell(done, steps, user))
        throw function_failure("progress returned " + std::to_string(result), result, true);
    };
  }
  job.allow_hybrid = (given.flags & XK_ALLOW_HYBRID) != 0;
  return job;
}

detail::job_data& data_of(xk_job& job) {
  return const_cast<detail::job_data&>(detail::access::data_of(job.impl));
}

}  // namespace

const any_job& job_of(const xk_job* handle, const xk_context* context) {
  const any_job& job = required(handle, "the job").impl;
  const bool on_host_device = required(context, "the context").is_host_device;
  const detail::job_data& data = detail::access::data_of(job);
  if (on_host_device ? data.cpu != nullptr : data.gpu || (data.cpu && data.allow_hybrid))
    return job;
  error_details details;
  details.job = data.name;
  throw error(
      errc::invalid_argument,
      on_host_device
          ? "it has no function for the host device: set its `cpu`"
          : "it has no function for a GPU: set its `gpu`, or set `cpu` and allow hybrid plans",
      details);
}

}  // namespace xferkit::c

using namespace xferkit::c;

xk_status xk_job_create(const xk_job_description* description, xk_job** job) {
  return guarded([&] {
    xk_job*& result = cleared(job, "the place for the job");
    auto made = std::make_unique<xk_job>();
    data_of(*made) = describe_job(read_struct(&required(description, "the description"),
                                              "xk_job_description", XK_ALLOW_HYBRID));
    result = made.release();
  });
}

xk_status xk_job_set_steps(xk_job* job, size_t steps) {
  return guarded([&] {
    refuse_negative({steps}, "steps");
    data_of(required(job, "the job")).steps = steps;
  });
}

void xk_job_destroy(xk_job* job) {
  destroy(job);
}

xk_status xk_scratch(const xk_chunk* chunk, size_t bytes, void** data) {
  return guarded([&] {
    void*& result = cleared(data, "the place for the pointer");
    const auto& open = static_cast<const open_chunk&>(required(chunk, "the chunk"));
    try {
      result = open.source->scratch<std::byte>(bytes);
    } catch (...) {
      open.scratch_failure = std::current_exception();
      throw;
    }
  });
}

xk_status xk_run(xk_context* context, const xk_job* job, const char* plan) {
  return guarded([&] {
    plan == nullptr ? context_of(context).run(job_of(job, context))
                    : context_of(context).run(job_of(job, context), xferkit::plan(plan));
  });
}

xk_status xk_run_async(xk_context* context, const xk_job* job, const char* plan, xk_stream stream) {
  return guarded([&] {
    plan == nullptr
        ? context_of(context).run_async(job_of(job, context), stream)
        : context_of(context).run_async(job_of(job, context), xferkit::plan(plan), stream);
  });
}

xk_status xk_plan_for(xk_context* context, const xk_job* job, char* plan, size_t capacity) {
  return guarded([&] {
    const std::string text = context_of(context).plan_for(job_of(job, context)).text();
    if (text.size() >= capacity) {
      refuse("the plan needs a capacity of " + std::to_string(text.size() + 1));
    }
    std::memcpy(&required(plan, "the place for the plan"), text.c_str(), text.size() + 1);
  });
}
