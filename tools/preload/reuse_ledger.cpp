#include "preload/reuse_ledger.hpp"

#include <algorithm>
#include <iterator>

namespace xferkit::preload {
namespace {

constexpr std::size_t most_accounts = 2048;
// Starting to watch takes a few hundred microseconds, which must stay a small share of the time.
constexpr double gain_worth_watching = 5e-3;

/// A first guess, from an H200's host.
double usual_pin_seconds(std::size_t bytes) {
  return 2e-3 + static_cast<double>(bytes) / 10e9;
}

}  // namespace

reuse& reuse_ledger::note(address_range range, double gain_seconds) {
  if (accounts_.size() >= most_accounts && accounts_.count(range) == 0) {
    for (auto each = accounts_.begin(); each != accounts_.end();) {
      const bool idle = clock_ - each->second.last_use >= most_accounts / 2;
      each = idle ? accounts_.erase(each) : std::next(each);
    }
  }
  reuse& account = accounts_[range];
  account.gain_seconds = std::max(0.0, account.gain_seconds + gain_seconds);
  ++account.copies;
  account.last_use = tick();
  return account;
}

reuse* reuse_ledger::find(address_range range) {
  const auto found = accounts_.find(range);
  return found != accounts_.end() ? &found->second : nullptr;
}

void reuse_ledger::note_change(address_range pages) {
  for (auto& [range, account] : accounts_) {
    if (range.first >= pages.end) break;
    if (account.watched_since != 0 && range.overlaps(pages)) account.set_back();
  }
}

reuse_ledger::advice reuse_ledger::advise(address_range range, const reuse& account) const {
  if (account.watched_since == 0) {
    return account.gain_seconds >= gain_worth_watching * account.patience ? advice::watch
                                                                          : advice::wait;
  }
  // At least one copy came before the watch.
  const bool pays = account.copies + 1 >= least_copies_before_a_pin &&
                    account.gain_seconds >= pin_seconds(range.bytes()) * account.patience;
  return pays ? advice::pin : advice::wait;
}

double reuse_ledger::pin_seconds(std::size_t bytes) const {
  return correction_ * usual_pin_seconds(bytes);
}

// Unpinning takes about as long again. One pin that was held up must not prevent all others.
void reuse_ledger::note_pinning(std::size_t bytes, double seconds) {
  const double ratio = 2 * seconds / usual_pin_seconds(bytes);
  correction_ = (correction_ + std::min(ratio, 2 * correction_)) / 2;
}

}  // namespace xferkit::preload
