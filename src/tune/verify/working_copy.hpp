#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "memory/pages.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// A job whose written buffers are copies, of the originals' kind and alignment. It can run any
/// number of times, and the user's data stays as it was.
class working_copy {
 public:
  /// Covers the first `items` items.
  working_copy(const bound_job& original, std::size_t items, engine& machine);
  /// Like `lender`, but with some buffers, inputs too, in other kinds of memory. It works on the
  /// lender's copies of the rest, so the lender must outlive it. Ordinary memory becomes pinned as
  /// the user's would, by registering its copy.
  working_copy(const working_copy& lender, const std::vector<std::optional<memory_kind>>& homes);
  /// `items` of `lender`'s items from `first` on, in its copies. It must have no shields.
  working_copy(const working_copy& lender, std::size_t items, std::size_t first = 0);
  working_copy(const working_copy&) = delete;
  working_copy& operator=(const working_copy&) = delete;
  ~working_copy();

  /// For a borrowed prefix: also cuts the buffers that are not split, to one of so many `parts`,
  /// and calls nothing in place of the GPU function. Runs then give times, and no results.
  void keep_only_transfers(std::size_t parts);

  /// For borrowed copies: as if the user had called `keep_part` with these bytes.
  void keep_part(std::size_t buffer, std::size_t bytes);

  /// Brings the buffers to the state that a run starts from. With `poison`, `out` buffers are
  /// filled with it.
  void restore(std::optional<std::byte> poison = std::nullopt);
  /// Puts a copy, restored before each run, in the place of an `in` buffer. False if there is no
  /// memory for one.
  [[nodiscard]] bool shield(std::size_t buffer);
  void unshield(std::size_t buffer);
  /// From now on, no shield takes device memory. False if none could before.
  bool stop_shielding_on_device();
  [[nodiscard]] bool is_shielded(std::size_t buffer) const { return shields_.count(buffer) != 0; }
  /// Pushes the buffers out of the CPU's and the GPU's caches.
  void chill();
  /// The outputs whose originals have never been written, as if newly allocated.
  [[nodiscard]] const std::vector<std::size_t>& untouched_outputs() const { return untouched_; }
  /// Makes their copies untouched again, so that a run takes the same page faults.
  void untouch_outputs();
  /// Undoes the registrations, and returns the time that making and undoing them took. No run may
  /// follow.
  [[nodiscard]] double unpin();
  /// From now on, no output counts as untouched.
  void reuse_outputs() { untouched_.clear(); }

  [[nodiscard]] const bound_job& original() const { return original_; }
  [[nodiscard]] const bound_job& job() const { return job_; }
  /// The bytes of a written buffer that the last run produced.
  [[nodiscard]] byte_span produced(std::size_t buffer) const;
  /// The buffer, or a copy of it if the host cannot read it. It holds until the next call.
  [[nodiscard]] view readable(std::size_t buffer);

 private:
  [[nodiscard]] allocation make_copy(std::size_t buffer, memory_kind kind,
                                     page_state pages = page_state::touched);
  void register_copy(std::size_t buffer);
  void locate(bound_buffer& copied, memory_kind kind, std::byte* first);
  void own_declarations();
  void fill_kept_part(const bound_buffer& array);
  void skip_items(std::size_t count);
  void copy_original(std::size_t buffer);
  void fill(const bound_buffer& buffer, std::byte value);
  void send_managed_home();
  void drop(std::byte* first, std::size_t bytes);

  const bound_job& original_;
  engine& machine_;
  bound_job job_;
  std::optional<job_data> declarations_;  ///< If they differ from the original's.
  std::vector<allocation> copies_;
  std::vector<std::shared_ptr<const void>> pins_;
  double pinning_seconds_ = 0;
  std::vector<std::size_t> untouched_;
  std::map<std::size_t, allocation> shields_;
  bool shields_on_device_ = true;
  std::vector<std::size_t> counts_;
  allocation mirror_;
  allocation cache_filler_;
};

}  // namespace xferkit::detail
