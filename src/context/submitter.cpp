#include "context/submitter.hpp"

#include <xferkit/error.hpp>
#include <xferkit/submission.hpp>

#include <algorithm>
#include <utility>

#include "platform/threads.hpp"
#include "run/function_scope.hpp"

namespace xferkit {
namespace detail {

bool submitted_runs::can_wait() const {
  return !process_.forked() && !function_scope::is_inside(device_);
}

void submitted_runs::wait_for(std::size_t count) {
  if (ended_ >= count) return;
  const uncancellable whole;
  std::unique_lock lock(mutex_);
  if (std::this_thread::get_id() != thread_)
    return changed_.wait(lock, [&] { return ended_ >= count; });
  while (!waiting_.empty() && waiting_.front()->number <= count) run_next(lock);
}

void submitted_runs::run_next(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<submitted_run> next = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  try {
    next->work();
  } catch (...) {
    next->failure = std::current_exception();
  }
  next->work = nullptr;
  lock.lock();
  ended_ = std::max(ended_.load(), next->number);
  changed_.notify_all();
}

void submitted_runs::serve() {
  std::unique_lock lock(mutex_);
  thread_ = std::this_thread::get_id();
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    run_next(lock);
  }
}

submitter::~submitter() {
  const uncancellable whole;
  {
    const std::lock_guard lock(runs_->mutex_);
    runs_->stopping_ = true;
  }
  runs_->changed_.notify_all();
  if (!thread_.joinable()) return;
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

std::shared_ptr<submitted_run> submitter::add(std::function<void()> work) {
  auto added = std::make_shared<submitted_run>();
  added->list = runs_;
  added->work = std::move(work);
  const std::lock_guard lock(runs_->mutex_);
  if (!thread_.joinable()) thread_ = start_thread(cpus_, [runs = runs_] { runs->serve(); });
  runs_->waiting_.push_back(added);
  added->number = ++runs_->added_;
  runs_->changed_.notify_all();
  return added;
}

}  // namespace detail

submission& submission::operator=(submission&& other) noexcept {
  const submission replaced(std::exchange(run_, std::move(other.run_)));
  return *this;
}

submission::~submission() {
  if (run_ && run_->list->can_wait()) run_->list->wait_for(run_->number);
}

bool submission::ready() const {
  return !run_ || run_->list->has_ended(run_->number);
}

void submission::wait() {
  if (!run_) return;
  if (!ready() && !run_->list->can_wait()) {
    throw error(errc::invalid_argument,
                "a submitted run cannot be waited for in a function of its own context, or in a "
                "forked child");
  }
  const auto run = std::exchange(run_, nullptr);
  run->list->wait_for(run->number);
  if (run->failure) std::rethrow_exception(std::exchange(run->failure, nullptr));
}

}  // namespace xferkit
