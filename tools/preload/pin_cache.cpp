#include "preload/pin_cache.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <iterator>
#include <utility>

#include "preload/driver.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

/// Counts the start and the end of each fork.
std::atomic<std::uint64_t> fork_steps{0};
std::atomic<int> forks_under_way{0};
std::atomic<bool> is_forked_child{false};

std::size_t pin_limit() noexcept try {
  return detail::environment_size(pin_variable).value_or(0);
} catch (const std::exception& failure) {
  detail::warn_once(pin_variable, std::string(failure.what()) + "; nothing is pinned");
  return 0;
}

/// False if the range is not pinned.
bool register_pages(address_range range) {
  // A kernel there may read pageable memory, and would find a stale pin's pages.
  CUdevice device = 0;
  int reads_pageable = 0;
  driver().context_device(&device);
  driver().device_attribute(&reads_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
  if (reads_pageable != 0) {
    count_obstacle(pin_obstacle::coherent_gpu);
    return false;
  }
  const relaxed_capture relaxed;
  const CUresult status =
      driver().register_memory(range.data(), range.bytes(), CU_MEMHOSTREGISTER_PORTABLE);
  if (status != CUDA_SUCCESS) count_obstacle(pin_obstacle::refused);
  return status == CUDA_SUCCESS;
}

}  // namespace

pin_cache::pin_cache(std::size_t limit) : limit_(limit) {
  ::pthread_atfork(
      [] {
        ++forks_under_way;
        ++fork_steps;
      },
      [] {
        ++fork_steps;
        --forks_under_way;
      },
      [] { is_forked_child = true; });
}

pin_cache* pin_cache::of_process() noexcept {
  static pin_cache* const cache = [] {
    const std::size_t limit = pin_limit();
    return limit != 0 ? new (std::nothrow) pin_cache(limit) : nullptr;
  }();
  return is_forked_child ? nullptr : cache;
}

pin_cache::claim::claim(pin_cache& cache, std::vector<address_range> ranges, purpose use)
    : cache_(cache), ranges_(std::move(ranges)), contacts_(ranges_.size()), forks_(fork_steps) {
  const std::lock_guard lock(cache_.mutex_);
  address_range checked;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    const bool is_known = ranges_[i].bytes() != 0 && checked.contains(ranges_[i]);
    contacts_[i] = is_known ? contact::inside : cache_.touch(ranges_[i], use);
    if (!is_known && contacts_[i] == contact::inside)
      checked = cache_.pins_.upper_bound(ranges_[i].first)->second.range;
  }
  cache_.claims_.push_back(this);
}

pin_cache::claim::~claim() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.claims_.erase(std::find(cache_.claims_.begin(), cache_.claims_.end(), this));
  cache_.settled_.notify_all();
}

bool pin_cache::claim::touches_pins() const {
  return std::any_of(contacts_.begin(), contacts_.end(),
                     [](contact each) { return each != contact::none; });
}

bool pin_cache::claim::is_still_good() const {
  const std::lock_guard lock(cache_.mutex_);
  address_range checked;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    if (at(i) != contact::inside || checked.contains(ranges_[i])) continue;
    const auto found = cache_.pins_.upper_bound(ranges_[i].first);
    if (found == cache_.pins_.end() || !cache_.is_fresh(found->second)) return false;
    checked = found->second.range;
  }
  return true;
}

bool pin_cache::claim::has_forked_since() const {
  return fork_steps != forks_;
}

pin_cache::contact pin_cache::touch(address_range range, purpose use) {
  if (range.bytes() == 0) return contact::none;
  auto each = pins_.upper_bound(range.first);
  while (each != pins_.end() && each->second.range.overlaps(range)) {
    pin& found = each->second;
    if (found.changing) return contact::hidden;
    // A registration ends with its context, and its addresses may then be anything.
    if (buffer_id_at(found.range.data()) != found.buffer_id) {
      each = forget(each);
      continue;
    }
    if (use == purpose::question || !found.range.contains(range) || !is_fresh(found))
      return contact::hidden;
    found.last_use = ledger_.tick();
    if (found.copies_to_pay == 1) ledger_.forget(found.range);
    if (found.copies_to_pay != 0) --found.copies_to_pay;
    return contact::inside;
  }
  return contact::none;
}

bool pin_cache::is_fresh(const pin& asked) {
  if (asked.stale || !pages_.is_up_to_date(asked.range)) return false;
  catch_up();
  return !asked.stale;
}

void pin_cache::catch_up() {
  pages_.take_changes([this](address_range changed) {
    ledger_.note_change(changed);
    spoil(changed);
  });
  const bool is_forking = forks_under_way != 0;
  const std::uint64_t forks = fork_steps;
  if (std::exchange(forks_seen_, forks) != forks || is_forking) spoil(all_addresses);
}

void pin_cache::spoil(address_range pages) {
  for (auto each = pins_.upper_bound(pages.first);
       each != pins_.end() && each->second.range.overlaps(pages); ++each) {
    each->second.stale = each->second.unwanted = true;
  }
}

bool pin_cache::is_claimed(address_range range, bool only_inside) const {
  return std::any_of(claims_.begin(), claims_.end(), [&](const claim* held) {
    for (std::size_t i = 0; i < held->ranges_.size(); ++i) {
      if (held->ranges_[i].overlaps(range) && (!only_inside || held->at(i) == contact::inside)) {
        return true;
      }
    }
    return false;
  });
}

void pin_cache::note_copy(address_range range, double gain_seconds) {
  const std::lock_guard lock(mutex_);
  ledger_.note(range, gain_seconds);
}

void pin_cache::consider(address_range range) {
  lock_type lock(mutex_);
  reuse* const account = ledger_.find(range);
  if (account == nullptr) return;
  catch_up();
  const reuse_ledger::advice advice = ledger_.advise(range, *account);
  if (advice == reuse_ledger::advice::wait) return;
  const auto ban = banned_.upper_bound(range.pages().first);
  if (stopped_ || (ban != banned_.end() && ban->second < range.pages().end)) {
    count_obstacle(pin_obstacle::out_of_sight);
    return;
  }

  if (advice == reuse_ledger::advice::watch) {
    if (const std::optional<pin_obstacle> obstacle = pages_.watch(range)) {
      count_obstacle(*obstacle);
      account->set_back();
    } else {
      *account = {0, 0, account->last_use, ledger_.tick(), account->patience};
    }
    return;
  }
  if (!pages_.is_up_to_date(range)) account->set_back();
  catch_up();
  if (account->watched_since == 0 || !make_room(range, account->watched_since) ||
      is_claimed(range.pages(), false)) {
    return;
  }
  // The setback stands unless this pin is used as often again.
  const std::size_t copies_to_pay = account->copies;
  account->set_back();
  add_pin(range, copies_to_pay, lock);
}

/// True if the range can be pinned now. If not, it marks the pins that should give way: those that
/// it covers, and those that were not used in all the time that it took to earn its place.
bool pin_cache::make_room(address_range range, std::uint64_t wanted_since) {
  bool is_free = true;
  std::size_t staying = range.bytes();
  std::vector<pin*> idle;
  for (auto& [end, each] : pins_) {
    const bool is_idle = each.last_use < wanted_since;
    if (each.range.overlaps(range)) {
      is_free = false;
      if (is_idle || range.contains(each.range)) each.unwanted = true;
    }
    if (each.unwanted) continue;
    staying += each.range.bytes();
    if (is_idle) idle.push_back(&each);
  }
  if (pinned_bytes_ + range.bytes() <= limit_) return is_free;

  count_obstacle(pin_obstacle::no_room);
  if (range.bytes() > limit_) return false;
  std::sort(idle.begin(), idle.end(), [](pin* a, pin* b) { return a->last_use < b->last_use; });
  for (auto each = idle.begin(); each != idle.end() && staying > limit_; ++each) {
    (*each)->unwanted = true;
    staying -= (*each)->range.bytes();
  }
  return false;
}

void pin_cache::add_pin(address_range range, std::size_t copies_to_pay, lock_type& lock) {
  const auto added = pins_.emplace(range.end, pin{range, ledger_.tick(), copies_to_pay}).first;
  pinned_bytes_ += range.bytes();
  lock.unlock();
  const detail::stopwatch clock;
  const bool is_pinned = register_pages(range);
  const double seconds = clock.seconds();
  lock.lock();
  if (is_pinned) {
    added->second.buffer_id = buffer_id_at(range.data());
    added->second.changing = false;
    ledger_.note_pinning(range.bytes(), seconds);
    count_overhead(overhead::own_pinning, range.bytes(), seconds);
  } else {
    forget(added);
  }
  settled_.notify_all();
}

void pin_cache::remove_pin(pin_map::iterator each, lock_type& lock) {
  pin& ending = each->second;
  ending.changing = true;
  lock.unlock();
  const detail::stopwatch clock;
  if (buffer_id_at(ending.range.data()) == ending.buffer_id) {
    const relaxed_capture relaxed;
    driver().unregister_memory(ending.range.data());
  }
  count_overhead(overhead::own_unpinning, ending.range.bytes(), clock.seconds());
  lock.lock();
  forget(each);
  settled_.notify_all();
}

/// If another thread is busy with the pin, it may still be there afterwards.
void pin_cache::remove_or_wait(pin_map::iterator each, lock_type& lock) {
  if (each->second.changing || is_claimed(each->second.range, true)) {
    settled_.wait(lock);
  } else {
    remove_pin(each, lock);
  }
}

pin_cache::pin_map::iterator pin_cache::forget(pin_map::iterator each) {
  ++pins_ended_;
  pinned_bytes_ -= each->second.range.bytes();
  return pins_.erase(each);
}

pin_cache::pin_map::iterator pin_cache::next_unwanted() {
  catch_up();
  return std::find_if(pins_.begin(), pins_.end(), [this](const auto& each) {
    return each.second.unwanted && !each.second.changing && !is_claimed(each.second.range, true);
  });
}

bool pin_cache::has_unwanted() {
  const std::lock_guard lock(mutex_);
  return next_unwanted() != pins_.end();
}

void pin_cache::release_unwanted() {
  lock_type lock(mutex_);
  for (auto found = next_unwanted(); found != pins_.end(); found = next_unwanted()) {
    remove_pin(found, lock);
  }
}

void pin_cache::release_stale() {
  lock_type lock(mutex_);
  // Addresses are free before the news of it has arrived, so each pin is asked.
  for (const auto& [end, each] : pins_) {
    if (!is_fresh(each)) spoil(each.range);
  }
  const auto is_stale = [](const auto& each) { return each.second.stale; };
  for (;;) {
    const auto found = std::find_if(pins_.begin(), pins_.end(), is_stale);
    if (found == pins_.end()) return;
    remove_or_wait(found, lock);
  }
}

void pin_cache::release(address_range range) {
  const address_range pages = range.pages();
  lock_type lock(mutex_);
  for (;;) {
    spoil(pages);
    const auto found = pins_.upper_bound(pages.first);
    if (found == pins_.end() || !found->second.range.overlaps(pages)) return;
    remove_or_wait(found, lock);
  }
}

void pin_cache::stop() noexcept {
  lock_type lock(mutex_);
  stopped_ = true;
  lock.unlock();
  release(all_addresses);
}

void pin_cache::ban(address_range range) {
  {
    const std::lock_guard lock(mutex_);
    address_range merged = range;
    auto each = banned_.lower_bound(range.first);
    for (; each != banned_.end() && each->second <= range.end; each = banned_.erase(each)) {
      merged = {std::min(merged.first, each->second), std::max(merged.end, each->first)};
    }
    banned_.emplace(merged.end, merged.first);
  }

  release(range);
}

}  // namespace xferkit::preload
