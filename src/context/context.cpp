#include <xferkit/context.hpp>

#include <utility>

#include "context/context_state.hpp"
#include "util/arithmetic.hpp"
#include "util/atomic_file.hpp"

namespace xferkit {
namespace {

using detail::context_lock;
using detail::context_state;

std::shared_ptr<context_state> make_state(detail::backend opened, const context_options& options) {
  return {new context_state(std::move(opened), options), [](context_state* state) {
            // In a forked child its threads do not exist, and joining them would hang.
            if (!state->process.forked()) delete state;
          }};
}

void wait_for_submissions(const std::shared_ptr<context_state>& state) {
  if (state && !state->process.forked()) state->submissions.wait_for_all();
}

std::shared_ptr<detail::submitted_run> start_run(context_state& state, const any_job& work,
                                                 std::optional<plan> chosen, after earlier) {
  const detail::backend& device = state.machine.device;
  const detail::device_scope scope(*device.memory);
  device.queues->throw_pending_error();
  auto run = std::make_shared<detail::submitted_run>();
  run->done = state.submissions.add(std::packaged_task<void()>(
      [&state, copy = std::optional(work), chosen = std::move(chosen),
       wait_for_earlier = device.queues->mark_earlier_work(earlier.stream)]() mutable {
        // The job's functions, and what they hold, go when the run ends.
        const any_job job = *std::exchange(copy, std::nullopt);
        context_lock mine(&state);
        wait_for_earlier();
        const detail::bound_job& bound = mine.bind(job);
        return chosen ? mine->plans.run(bound, *chosen) : mine->plans.run(bound);
      }));
  return run;
}

}  // namespace

context::context() : context(context_options{}) {}

context::context(const context_options& options)
    : state_(make_state(detail::open_cuda(options.device), options)) {}

context::context(const host_device& device, const context_options& options)
    : state_(make_state(detail::open_host(device), options)) {}

context::context(context&&) noexcept = default;

context& context::operator=(context&& other) noexcept {
  wait_for_submissions(state_);
  state_ = std::move(other.state_);
  return *this;
}

context::~context() {
  wait_for_submissions(state_);
}

void context::run(const any_job& work, after earlier) {
  context_lock mine(state_.get());
  mine->plans.run(mine.bind(work, earlier));
}

void context::run(const any_job& work, const plan& chosen, after earlier) {
  context_lock mine(state_.get());
  mine->plans.run(mine.bind(work, earlier), chosen);
}

submission context::submit(const any_job& work, after earlier) {
  return submission(start_run(detail::usable(state_.get()), work, std::nullopt, earlier));
}

submission context::submit(const any_job& work, const plan& chosen, after earlier) {
  return submission(start_run(detail::usable(state_.get()), work, chosen, earlier));
}

report context::tune(const any_job& work, const tune_options& options) {
  context_lock mine(state_.get());
  detail::consensus alone;
  return mine->plans.tune(mine.bind(work), options, alone);
}

report context::tune_once(const any_job& work, const tune_options& options) {
  context_lock mine(state_.get());
  const detail::bound_job& bound = mine.bind(work);
  if (auto recalled = mine->plans.recall(bound, options)) return std::move(*recalled);
  detail::consensus alone;
  return mine->plans.tune(bound, options, alone);
}

plan context::plan_for(const any_job& work) {
  context_lock mine(state_.get());
  return mine->plans.plan_for(mine.bind(work));
}

std::optional<report> context::online_report(const any_job& work) {
  context_lock mine(state_.get());
  return mine->plans.online_report(mine.bind(work));
}

void context::export_decisions(const std::string& path) {
  const context_lock mine(state_.get());
  detail::write_file_atomically(path, detail::decisions_text(mine->plans.decisions()));
}

void context::copy_elements(const void* source, std::size_t source_count, void* destination,
                            std::size_t destination_count, std::size_t element_size) {
  const auto refuse = [](const std::string& cause) {
    throw error(errc::invalid_argument, "copy: " + cause);
  };
  if (source_count != destination_count) {
    refuse("the source has " + std::to_string(source_count) + " elements, but the destination " +
           std::to_string(destination_count));
  }
  const std::size_t bytes = detail::saturating_multiply(source_count, element_size);
  const std::uintptr_t from = detail::address_of(source);
  const std::uintptr_t to = detail::address_of(destination);
  if (bytes > detail::too_large / 2) refuse("the byte count overflows");
  if (bytes != 0 && (from == 0 || to == 0)) refuse("a pointer is null");
  if (from - to < bytes || to - from < bytes) refuse("the source and the destination overlap");

  const context_lock mine(state_.get());
  mine->machine.device.queues->throw_pending_error();
  mine->machine.copier.copy(destination, source, bytes);
}

void context::add_policy(std::shared_ptr<const policy> added) {
  context_lock(state_.get())->plans.add_policy(std::move(added));
}

const device_info& context::device() const {
  return detail::usable(state_.get()).machine.info;
}

stream_t context::stream() const {
  return detail::usable(state_.get()).machine.device.queues->stream();
}

std::size_t context::held(memory_kind kind) const {
  return context_lock(state_.get())->machine.runner.memory().held(kind);
}

void context::release_memory() {
  const context_lock mine(state_.get());
  mine->machine.runner.memory().shrink_to({});
  mine->machine.memory.source()->empty_pool();
}

}  // namespace xferkit
