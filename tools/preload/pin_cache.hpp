#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "preload/address_range.hpp"
#include "preload/card_activity.hpp"
#include "preload/page_watch.hpp"
#include "preload/reuse_ledger.hpp"

namespace xferkit::preload {

/// The ranges of the program's pageable memory that `--pin` has registered with the driver. A pin
/// holds physical pages, so it goes stale when its addresses get others. Unpinning waits for the
/// card, so a stale pin stays until the card is idle, and the driver must not see its addresses.
/// Thread-safe, and never destroyed.
class pin_cache {
 public:
  /// Null without `--pin`, and in a forked child.
  [[nodiscard]] static pin_cache* of_process() noexcept;

  /// Where a range lies.
  enum class contact {
    none,
    inside,  ///< Within one pin, whose pages are still the program's.
    hidden,  ///< On a stale pin or across an edge.
  };

  /// A question needs to know only whether there is a pin, so its ranges are never `inside`.
  enum class purpose { copy, question };

  /// Hold it while the driver is given these addresses. No pin begins there meanwhile, and one that
  /// a range is `inside` does not end.
  class claim {
   public:
    claim(pin_cache& cache, std::vector<address_range> ranges, purpose use);
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;
    ~claim();

    [[nodiscard]] contact at(std::size_t index) const { return contacts_[index]; }
    [[nodiscard]] bool touches_pins() const;
    /// Whether the ranges that were `inside` have kept their pages, as after a wait.
    [[nodiscard]] bool is_still_good() const;
    /// On some systems, a fork leaves the pinned pages to the child.
    [[nodiscard]] bool has_forked_since() const;

   private:
    friend class pin_cache;

    pin_cache& cache_;
    std::vector<address_range> ranges_;
    std::vector<contact> contacts_;
    std::uint64_t forks_;
  };

  /// Notes how much faster a pin would have made a copy.
  void note_copy(address_range range, double gain_seconds);
  /// Before a copy, in its context: pins the range if its reuse has paid for that.
  void consider(address_range range);

  /// Whether `release_unwanted` has anything to do.
  [[nodiscard]] bool has_unwanted();
  [[nodiscard]] std::uint64_t pins_ended() const { return pins_ended_; }

  // These wait for all work on the card if they unpin anything. Hold no claim `inside` a pin.

  /// Unpins what is stale or has to make room, unless another thread is using or unpinning it.
  void release_unwanted();
  /// Unpins all that is stale, and waits for such threads.
  void release_stale();
  /// Unpins whatever shares a page with the range.
  void release(address_range range);
  /// The same, and never pins there again.
  void ban(address_range range);
  /// The same for all addresses.
  void stop() noexcept;

  card_activity activity;

 private:
  struct pin {
    address_range range;
    std::uint64_t last_use = 0;
    std::size_t copies_to_pay = 0;
    std::uint64_t buffer_id = 0;  ///< The driver's name for this registration.
    bool changing = true;         ///< The driver is pinning or unpinning it.
    bool stale = false;
    bool unwanted = false;
  };
  using pin_map = std::map<std::uintptr_t, pin>;  ///< By their ends.
  using lock_type = std::unique_lock<std::mutex>;

  explicit pin_cache(std::size_t limit);

  [[nodiscard]] contact touch(address_range range, purpose use);
  [[nodiscard]] bool is_fresh(const pin& asked);
  void catch_up();
  void spoil(address_range pages);
  [[nodiscard]] bool is_claimed(address_range range, bool only_inside) const;
  [[nodiscard]] bool make_room(address_range range, std::uint64_t wanted_since);
  [[nodiscard]] pin_map::iterator next_unwanted();
  void add_pin(address_range range, std::size_t copies_to_pay, lock_type& lock);
  void remove_pin(pin_map::iterator each, lock_type& lock);
  void remove_or_wait(pin_map::iterator each, lock_type& lock);
  pin_map::iterator forget(pin_map::iterator each);

  const std::size_t limit_;
  std::atomic<std::uint64_t> pins_ended_{0};

  std::mutex mutex_;  ///< For all below. It is not held while the driver pins or unpins.
  std::condition_variable settled_;
  page_watch pages_;
  reuse_ledger ledger_;
  pin_map pins_;
  bool stopped_ = false;
  std::size_t pinned_bytes_ = 0;
  std::uint64_t forks_seen_ = 0;
  std::vector<const claim*> claims_;
  std::map<std::uintptr_t, std::uintptr_t> banned_;  ///< From ends to starts; none overlap.
};

}  // namespace xferkit::preload
