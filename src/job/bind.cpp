#include "job/bind.hpp"

#include <algorithm>

#include "job/offsets.hpp"
#include "job/overlap.hpp"
#include "memory/pinning.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

/// What is wrong with a buffer's modifiers, or null.
const char* misuse_of(const declaration& buffer) {
  const bool gathered = buffer.role == buffer_role::reduce || buffer.role == buffer_role::append;
  const bool has_halo = buffer.halo.before != 0 || buffer.halo.after != 0;
  const bool has_ghosts = buffer.ghosts.before != 0 || buffer.ghosts.after != 0;
  const bool temporary = buffer.role == buffer_role::temporary;
  if (has_halo && buffer.role != buffer_role::in && !buffer.is_state && !temporary) {
    return "a written buffer cannot have a halo, since chunks would overwrite each other; for a "
           "stencil in place, declare it as a state";
  }
  if (temporary && (has_ghosts || buffer.divided != division::even)) {
    return "a temporary takes a halo, but neither ghosts nor split_at";
  }
  if (gathered && buffer.divided != division::whole) return "reduce and append cannot be split";
  if ((has_halo || has_ghosts) && buffer.divided != division::even) {
    return "a halo or ghost items need .split()";
  }
  if (buffer.role != buffer_role::append && (buffer.any_order || buffer.results_per_item != 0)) {
    return "at_most and any_order apply to append only";
  }
  if (!(buffer.tolerance.relative >= 0 && buffer.tolerance.absolute >= 0)) {
    return "a tolerance cannot be negative or NaN";
  }
  if (buffer.is_region && buffer.pitch < buffer.width) return "its pitch is less than its width";
  return nullptr;
}

std::string wrong_length(const declaration& buffer, std::size_t items, std::size_t needed) {
  const std::string unit = buffer.is_region ? " rows" : " elements";
  const std::size_t ghosts = saturating_add(buffer.ghosts.before, buffer.ghosts.after);
  return "wrong length: it holds " + std::to_string(buffer.count) + unit + ", but " +
         std::to_string(items) + " items" +
         (ghosts == 0 ? "" : " and " + std::to_string(ghosts) + " ghosts") + " of " +
         std::to_string(buffer.per_item) + " each need " +
         (needed == too_large ? "a count that overflows" : std::to_string(needed));
}

bound_buffer measure_temporary(const job_data& job, const declaration& declared) {
  const std::size_t halo = saturating_add(declared.halo.before, declared.halo.after);
  bound_buffer buffer;
  buffer.declared = &declared;
  buffer.memory = memory_kind::device;
  buffer.item_bytes = saturating_multiply(declared.per_item, declared.element.size);
  buffer.bytes = saturating_multiply(saturating_add(job.items, halo), buffer.item_bytes);
  if (buffer.bytes > too_large / 2) {
    throw buffer_error(errc::invalid_argument, job, declared, "its byte count overflows");
  }
  return buffer;
}

bound_buffer measure(const job_data& job, const declaration& declared) {
  const auto refuse = [&](const std::string& cause) {
    throw buffer_error(errc::invalid_argument, job, declared, cause);
  };
  if (const char* misuse = misuse_of(declared)) refuse(misuse);
  if (declared.role == buffer_role::temporary) return measure_temporary(job, declared);

  const std::size_t size = declared.element.size;
  const std::size_t unit = declared.is_region ? saturating_multiply(declared.width, size) : size;
  const std::size_t stride = declared.is_region ? saturating_multiply(declared.pitch, size) : size;
  if (saturating_multiply(declared.count, stride) > too_large / 2)
    refuse(declared.view ? "its extents are negative, or its byte count overflows"
                         : "its byte count overflows");

  bound_buffer buffer;
  buffer.declared = &declared;
  buffer.bytes = declared.count * unit;
  buffer.data = view(static_cast<std::byte*>(declared.data), {unit, stride, declared.count});
  buffer.appended = declared.appended;
  if (buffer.bytes != 0 && declared.data == nullptr && !declared.view)
    refuse("its pointer is null");

  if (declared.divided == division::even) {
    const std::size_t ghosts = saturating_add(declared.ghosts.before, declared.ghosts.after);
    const std::size_t needed =
        saturating_multiply(saturating_add(job.items, ghosts), declared.per_item);
    if (declared.count != needed) refuse(wrong_length(declared, job.items, needed));
    buffer.item_bytes = saturating_multiply(declared.per_item, unit);
  }
  return buffer;
}

chunk_function* choose_function(const job_data& job, bool on_host_device) {
  const auto refuse = [&](const std::string& cause) {
    throw job_error(errc::invalid_argument, job, cause);
  };
  if (!job.gpu && !job.cpu) refuse("it has no function: give it .gpu(...) or .cpu(...)");
  if (on_host_device && !job.cpu) refuse("the host device needs a .cpu(...) function");
  if (!on_host_device && !job.gpu && !job.allow_hybrid) {
    refuse("a GPU needs a .gpu(...) function, or .allow_hybrid() to let the CPU do the work");
  }
  for (const named_function& entry : job.contenders) {
    try {
      static_cast<void>(plan().with("name", entry.name));
    } catch (const error& failure) {
      refuse("a contender's name must fit in a plan: " + failure.cause());
    }
  }
  if (job.multiple_of == 0) refuse("multiple_of must be at least 1");
  const std::size_t largest_chunk = job.most_items / job.multiple_of * job.multiple_of;
  if (largest_chunk == 0 || largest_chunk < job.least_items) {
    refuse(
        "chunk_items(" + std::to_string(job.least_items) + ", " + std::to_string(job.most_items) +
        ") allows no size of chunk" +
        (job.multiple_of == 1 ? "" : " that is a multiple of " + std::to_string(job.multiple_of)));
  }
  return on_host_device ? job.cpu.get() : job.gpu.get();
}

void locate_memory(bound_buffer& buffer, const backend& device) {
  if (const auto& spec = buffer.declared->view) {
    static_cast<located_view&>(buffer) = locate_view(*spec, buffer.is_written(), device);
  }
  if (buffer.bytes == 0 || buffer.is_scattered() || buffer.is_temporary()) return;
  const address_facts facts =
      locate_bytes(*device.memory, buffer.data.base(), buffer.data.extent(0, buffer.bytes));
  if (facts.on_other_device) throw error(errc::invalid_argument, "it is another GPU's memory");
  buffer.memory = facts.kind;
  buffer.on_device = facts.on_device;
  buffer.reachable = facts.on_device == buffer.data.base();
}

}  // namespace

bool reads_host_memory_to_bind(const job_data& job) {
  return std::any_of(job.buffers.begin(), job.buffers.end(), [](const declaration& each) {
    return each.divided == division::ragged || (each.view && each.view->indices.count != 0);
  });
}

void bind(const job_data& job, const backend& device, team& workers, bound_job& bound) {
  bound.source = &job;
  bound.items = job.items;
  bound.device_function = choose_function(job, device.description.is_host());
  bound.buffers.clear();
  for (const declaration& declared : job.buffers) {
    if (declared.role == buffer_role::append && has_steps(job)) {
      throw buffer_error(errc::invalid_argument, job, declared,
                         "a job with a state or with steps cannot append, since its chunks are at "
                         "different steps; select the results in a job of their own");
    }
    bound_buffer& buffer = bound.buffers.emplace_back(measure(job, declared));
    try {
      locate_memory(buffer, device);
    } catch (const error& failure) {
      if (failure.code() != errc::invalid_argument) throw;
      throw buffer_error(failure.code(), job, declared, failure.cause());
    }
    if (buffer.is_gathered() && buffer.memory == memory_kind::device) {
      throw buffer_error(errc::invalid_argument, job, declared,
                         "its target must be host memory; declare device memory as inout");
    }
    if (declared.divided == division::ragged) {
      check_offsets(job, declared, *device.memory, workers);
    }
  }
  check_overlaps(bound);
}

}  // namespace xferkit::detail
