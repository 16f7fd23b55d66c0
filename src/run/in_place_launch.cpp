#include "run/in_place_launch.hpp"

#include "job/layout.hpp"
#include "run/function_scope.hpp"

namespace xferkit::detail {

bool in_place_launch::prepare(const bound_job& job, const schedule& planned) {
  if (planned.chunk_bytes != 0 || planned.cpu_threads != 0 || !planned.contender.empty() ||
      job.items == 0 || job.device_function == nullptr) {
    return false;
  }
  check_form(job, planned);
  arguments_.clear();
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    const route& way = planned.routes[i];
    const bool mapped = buffer.memory == memory_kind::pinned && way.view == kernel_view::mapped &&
                        way.host != host_access::staged && !buffer.declared->no_mapping &&
                        !buffer.is_gathered() && device_.description.capabilities.mapping;
    if (!mapped && buffer.memory != memory_kind::device) return false;
    arguments_.push_back(buffer.in_place(buffer.on_device, buffer.part(0, job.items)));
  }
  if (!ended_) ended_ = device_.queues->create_event(false);
  job_ = &job;
  return true;
}

void in_place_launch::run() {
  device_queues& queues = *device_.queues;
  queues.follow_default_streams();
  queues.launch(*this);
  queues.record(*ended_, queue::compute);
  queues.await(*ended_);
}

void in_place_launch::invoke() {
  const function_scope inside(device_);
  scratch_.begin_chunk();
  const chunk whole{0, job_->items, job_->source->items, device_.queues->stream()};
  (*job_->device_function)(scratch_.serving(whole), arguments_.data());
}

}  // namespace xferkit::detail
