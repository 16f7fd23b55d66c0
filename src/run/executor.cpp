#include "run/executor.hpp"

#include <algorithm>
#include <optional>

#include "memory/pinning.hpp"
#include "platform/trace_range.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

chunk_function& find_contender(const job_data& job, const std::string& name) {
  for (const named_function& entry : job.contenders) {
    if (entry.name == name) return *entry.function;
  }
  throw error(errc::invalid_argument, "the job has no contender named " + quote(name));
}

}  // namespace

executor::executor(const backend& device, memory_budget& memory, team& workers)
    : device_(device),
      budget_(memory),
      workers_(workers),
      workspace_(memory),
      pipeline_(device, workers, workspace_.temporaries()),
      in_place_(device, workspace_.temporaries()),
      cpu_(device, workers) {}

const layout& executor::check(const bound_job& job, const schedule& planned) {
  if (!planned.contender.empty()) find_contender(*job.source, planned.contender);
  lay_out(job, planned, device_.description.capabilities, run_.laid);
  workspace_.check(run_.laid.need);
  if (run_.laid.managed_in_place != 0) {
    budget_.source()->require_managed_room(run_.laid.managed_in_place +
                                           run_.laid.need[memory_kind::managed]);
  }
  return run_.laid;
}

void executor::acquire(const bound_job& job, const schedule& planned) {
  run_.job = &job;
  run_.arenas = workspace_.reserve(check(job, planned).need);
  if (run_.laid.uses_device) pipeline_.prepare(run_);
}

void executor::register_buffers(const bound_job& job, const schedule& planned) {
  std::optional<schedule> fallback;
  run_.on_device.resize(job.buffers.size());
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    run_.on_device[i] = buffer.on_device;
    if (run_.laid.buffers[i].way.host != host_access::registered) continue;
    const byte_span span = buffer.part(0, job.items);
    run_.on_device[i] = buffer.rows.base;  // If the part is empty, any address will do.
    if (span.size() == 0) continue;
    const std::byte* first = buffer.rows.at(span.first);
    try {
      pins_.push_back(pin(budget_.source(), first, buffer.rows.extent(span.first, span.size()),
                          !buffer.is_written()));
      run_.on_device[i] = device_.memory->probe(first).on_device - buffer.rows.distance(span.first);
    } catch (const error& failure) {
      if (failure.details().sticky) throw;
      registration_failure_ = "buffer " + buffer_label(*job.source, *buffer.declared) +
                              " cannot be registered: " + failure.cause();
      if (!fallback) fallback = planned;
      fallback->routes[i].host = host_access::staged;
    }
  }
  if (fallback) acquire(job, *fallback);
}

void executor::advise_buffers(const bound_job& job) {
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    const std::size_t extent = buffer.rows.extent(0, buffer.bytes);
    if (!run_.laid.buffers[i].way.read_mostly) continue;
    if (device_.memory->is_read_mostly(buffer.rows.base, extent)) continue;
    device_.memory->advise_read_mostly(buffer.rows.base, extent);
    advised_.push_back(&buffer);
  }
}

// Without the advice only one copy of each page remains, and CUDA does not say which.
void executor::withdraw_advice(bool bring_home) {
  if (advised_.empty()) return;
  for (const bound_buffer* buffer : advised_) {
    const std::size_t extent = buffer->rows.extent(0, buffer->bytes);
    device_.memory->withdraw_read_mostly(buffer->rows.base, extent);
    if (bring_home) device_.queues->prefetch(queue::compute, buffer->rows.base, extent, false);
  }
  advised_.clear();
  if (bring_home) device_.queues->synchronize(queue::compute);
}

void executor::run_contender(const std::string& name) {
  workspace_.temporaries().begin_chunk();
  host_caller().take_chunks(run_, find_contender(*run_.job->source, name), device_.queues->stream(),
                            &workspace_.temporaries());
  device_.queues->throw_pending_error();
  device_.queues->synchronize(queue::compute);
}

void executor::run_chunks(const schedule& planned) {
  workers_.employ(planned.threads);
  cpu_.start(run_, std::min({planned.cpu_threads, workers_.employed(), run_.laid.chunks()}));
  if (run_.laid.uses_device) pipeline_.run();
  if (const std::exception_ptr failure = cpu_.finish()) std::rethrow_exception(failure);
}

void executor::run_laid_out(const bound_job& job, const schedule& planned) {
  acquire(job, planned);
  device_.queues->wait_for_default_streams();
  run_.gathered.reset(job);
  register_buffers(job, planned);
  advise_buffers(job);
  started_ = true;
  if (planned.contender.empty()) {
    run_chunks(planned);
  } else {
    run_contender(planned.contender);
  }
  withdraw_advice(true);
  run_.gathered.deliver();
  pins_.clear();
}

void executor::clean_up_after_failure() noexcept {
  if (started_) {
    run_.abandon_chunks();
    static_cast<void>(cpu_.finish());
    pipeline_.quiesce();
  }
  withdraw_advice(false);
  pins_.clear();
}

void executor::run(const bound_job& job, const schedule& planned, const plan& name,
                   run_observer* observer) {
  const trace_range traced(job.source->name.c_str());
  started_ = false;
  registration_failure_.clear();
  run_.observer = observer;
  run_.next_chunk.store(0, std::memory_order_relaxed);
  run_.outputs_written.store(false, std::memory_order_relaxed);
  try {
    if (observer == nullptr && in_place_.prepare(job, planned)) {
      started_ = true;
      run_.note_writing();
      in_place_.run();
    } else {
      run_laid_out(job, planned);
    }
  } catch (const error& failure) {
    clean_up_after_failure();
    throw in_context(failure, *job.source, name, run_.outputs_written);
  } catch (...) {
    clean_up_after_failure();
    throw;
  }

  workspace_.temporaries().consolidate();
}

}  // namespace xferkit::detail
