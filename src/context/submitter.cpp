#include "context/submitter.hpp"

#include <xferkit/submission.hpp>

#include <chrono>
#include <utility>

namespace xferkit {
namespace detail {

submitter::~submitter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::future<void> submitter::add(std::packaged_task<void()> work) {
  std::future<void> done = work.get_future();
  {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
    tasks_.push_back(std::move(work));
    ++added_;
  }
  changed_.notify_all();
  return done;
}

void submitter::wait_for_all() {
  const std::size_t awaited = added_;
  if (finished_ >= awaited) return;
  std::unique_lock lock(mutex_);
  if (std::this_thread::get_id() == thread_.get_id()) return;
  changed_.wait(lock, [&] { return finished_ >= awaited; });
}

void submitter::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    {
      std::packaged_task<void()> work = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      work();
    }
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}

}  // namespace detail

submission& submission::operator=(submission&& other) noexcept {
  const submission replaced(std::exchange(run_, std::move(other.run_)));
  return *this;
}

submission::~submission() {
  if (run_ && !run_->process.forked()) run_->done.wait();
}

bool submission::ready() const {
  return !run_ || run_->done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void submission::wait() {
  if (const auto run = std::exchange(run_, nullptr)) run->done.get();
}

}  // namespace xferkit
