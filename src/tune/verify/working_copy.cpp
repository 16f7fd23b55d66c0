#include "tune/verify/working_copy.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "memory/pinning.hpp"
#include "platform/host_copy.hpp"
#include "platform/trace_range.hpp"
#include "tune/verify/copy_room.hpp"
#include "tune/verify/inputs.hpp"
#include "util/arithmetic.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

class idle_function final : public chunk_function {
 public:
  void operator()(const chunk& /*part*/, const argument* /*arguments*/) override {}
};

/// Tells a function that its chunks lie further on in the job.
class shifted_function final : public chunk_function {
 public:
  shifted_function(chunk_function& function, std::size_t items)
      : function_(function), items_(items) {}

  void operator()(const chunk& part, const argument* arguments) override {
    chunk shifted = part;
    shifted.begin += items_;
    function_(shifted, arguments);
  }

 private:
  chunk_function& function_;
  std::size_t items_;
};

page_state pages_of(const bound_buffer& buffer, std::size_t items) {
  constexpr std::size_t fewest_bytes = 128 * kib;  // Less comes from a heap, which reuses pages.
  const byte_span span = buffer.part(0, items);
  const bool may_be_new = buffer.role() == buffer_role::out &&
                          buffer.memory == memory_kind::pageable && buffer.data.is_dense();
  if (!may_be_new || span.size() < fewest_bytes) return page_state::touched;
  return state_of_pages(buffer.data.at(span.first), span.size());
}

}  // namespace

working_copy::working_copy(const bound_job& original, std::size_t items, engine& machine)
    : original_(original), machine_(machine), job_(original), counts_(original.buffers.size()) {
  machine.order.wait_for_default_streams();
  job_.items = items;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    bound_buffer& buffer = job_.buffers[i];
    buffer.appended = &counts_[i];
    if (buffer.role() == buffer_role::append && items != original.items)
      buffer.bytes = appended_at_most(buffer, items);
    if (buffer.bytes == 0 || !buffer.is_written()) continue;
    const page_state pages = pages_of(buffer, items);
    if (pages != page_state::touched) untouched_.push_back(i);
    copies_.push_back(make_copy(i, buffer.memory, pages));
  }
}

working_copy::working_copy(const working_copy& lender, std::size_t items, std::size_t first)
    : original_(lender.original_),
      machine_(lender.machine_),
      job_(lender.job_),
      untouched_(lender.untouched_),
      counts_(job_.buffers.size()) {
  job_.items = items;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) job_.buffers[i].appended = &counts_[i];
  if (first != 0) skip_items(first);
}

void working_copy::own_declarations() {
  job_.source = &declarations_.emplace(*job_.source);
  for (std::size_t i = 0; i < job_.buffers.size(); ++i)
    job_.buffers[i].declared = &declarations_->buffers[i];
}

// To a run, the skipped items are ghosts: they lie before its first item, and halos reach them.
void working_copy::skip_items(std::size_t count) {
  own_declarations();
  declarations_->gpu = std::make_shared<shifted_function>(*job_.device_function, count);
  job_.device_function = declarations_->gpu.get();
  for (declaration& declared : declarations_->buffers) {
    if (declared.divided == division::even) declared.ghosts.before += count;
    if (declared.divided != division::ragged) continue;
    offset_list& offsets = declared.offsets;
    offsets.data = static_cast<const std::byte*>(offsets.data) + count * offsets.width;
    offsets.count -= count;
  }
}

working_copy::working_copy(const working_copy& lender,
                           const std::vector<std::optional<memory_kind>>& homes)
    : working_copy(lender, lender.job_.items) {
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    if (buffer.bytes == 0 || homes[i].value_or(buffer.memory) == buffer.memory) continue;
    untouched_.erase(std::remove(untouched_.begin(), untouched_.end(), i), untouched_.end());
    const bool registers = buffer.memory == memory_kind::pageable &&
                           homes[i] == memory_kind::pinned &&
                           machine_.info.capabilities.registration;
    copies_.push_back(make_copy(i, registers ? memory_kind::pageable : *homes[i]));
    if (!buffer.is_written()) copy_original(i);
    if (registers) register_copy(i);
  }
}

// The stripes are those of the whole array, of which only the first items' need memory.
void working_copy::keep_part(std::size_t buffer, std::size_t bytes) {
  own_declarations();
  bound_buffer& array = job_.buffers[buffer];
  declaration& declared = declarations_->buffers[buffer];
  declared.data = array.data.base();
  declared.kept_count = bytes / declared.element.size;
  const kept_stripes stripes(nullptr, declared.kept_count, declared.count, declared.element.size);
  const std::size_t needed = stripes.kept_before(array.part(0, job_.items).last);
  if (needed > machine_.memory.room(memory_kind::device))
    machine_.release_memory(memory_kind::device);
  declared.kept = copies_.emplace_back(machine_.memory.take(memory_kind::device, needed)).get();
  untouched_.erase(std::remove(untouched_.begin(), untouched_.end(), buffer), untouched_.end());
  if (array.is_input()) fill_kept_part(array);
}

void working_copy::fill_kept_part(const bound_buffer& array) {
  array.kept().for_each(0, array.part(0, job_.items).last,
                        [&](std::byte* on_device, std::size_t offset, std::size_t bytes) {
                          machine_.copier.copy_unordered(on_device, array.data.at(offset), bytes);
                        });
}

void working_copy::register_copy(std::size_t buffer) {
  std::size_t pinned = 0;
  for (const allocation& copy : copies_) pinned += size_of(copy);
  machine_.memory.require_room(memory_kind::pinned, pinned, 0);
  const stopwatch clock;
  pins_.push_back(pin(machine_.memory.source(), copies_.back().get(), size_of(copies_.back()),
                      false, pinned_by::user));
  pinning_seconds_ += clock.seconds();
  locate(job_.buffers[buffer], memory_kind::pinned, job_.buffers[buffer].data.base());
}

double working_copy::unpin() {
  if (pins_.empty()) return 0;
  const stopwatch clock;
  pins_.clear();
  return pinning_seconds_ + clock.seconds();
}

working_copy::~working_copy() {
  pins_.clear();
  try {
    for (const allocation& copy : copies_) {
      if (kind_of(copy) == memory_kind::pageable) drop(copy.get(), size_of(copy));
    }
  } catch (const std::exception&) {
    // Unmapping frees the pages too, though on one thread.
  }
}

void working_copy::keep_only_transfers(std::size_t parts) {
  static idle_function idle;
  job_.device_function = &idle;
  for (bound_buffer& buffer : job_.buffers) {
    if (buffer.is_split() || buffer.is_gathered() || !buffer.data.is_dense()) continue;
    buffer.bytes = round_down(buffer.bytes / parts, buffer.declared->element.size);
  }
}

void working_copy::drop(std::byte* first, std::size_t bytes) {
  const std::size_t lead = address_of(first) % huge_page_bytes;  // Copies start on a huge page.
  machine_.workers.parallel_for(
      lead + bytes, 4 * huge_page_bytes,
      [=](std::size_t offset, std::size_t count) { drop_pages(first - lead + offset, count); });
}

void working_copy::untouch_outputs() {
  for (const std::size_t i : untouched_)
    drop(job_.buffers[i].data.base(), job_.buffers[i].part(0, job_.items).last);
}

bool working_copy::stop_shielding_on_device() {
  const auto needs_one = [](const bound_buffer& each) {
    return each.is_on_device() && !each.is_written();
  };
  return std::exchange(shields_on_device_, false) &&
         std::any_of(job_.buffers.begin(), job_.buffers.end(), needs_one);
}

bool working_copy::shield(std::size_t buffer) try {
  const bound_buffer& input = job_.buffers[buffer];
  if (input.is_on_device() && !shields_on_device_) return false;
  shields_.emplace(buffer,
                   make_copy(buffer, input.is_on_device() ? memory_kind::device : input.memory));
  return true;
} catch (const error& failure) {
  if (failure.code() != errc::out_of_memory) throw;
  return false;
}

void working_copy::unshield(std::size_t buffer) {
  job_.buffers[buffer] = original_.buffers[buffer];
  shields_.erase(buffer);
}

allocation working_copy::make_copy(std::size_t buffer, memory_kind kind, page_state pages) {
  const trace_range traced("copy buffer");
  bound_buffer& copied = job_.buffers[buffer];
  const std::size_t bytes = copied.part(0, job_.items).last;
  const std::size_t extent = room_for_copy(copied, bytes);
  allocation memory = machine_.memory.take(kind, extent + copy_slack);
  std::byte* const start = memory.get();
  if (pages == page_state::untouched_huge) ask_for_huge_pages(start, extent + copy_slack);
  if (kind == memory_kind::pageable && !copied.declared->is_region && !copied.is_gathered()) {
    touch_pages(start, extent + copy_slack, machine_.info.threads, machine_.workers.cpus());
  }
  std::byte* const first =
      start + (address_of(copied.data.base()) - address_of(start)) % copy_slack;
  if (copied.is_scattered()) {
    compact(copied, bytes, first);
  } else {
    copied.data = copied.data.moved_to(first);
  }
  locate(copied, kind, first);
  return memory;
}

void working_copy::locate(bound_buffer& copied, memory_kind kind, std::byte* first) {
  copied.memory = kind;
  copied.on_device =
      kind == memory_kind::pageable ? nullptr : machine_.device.memory->probe(first).on_device;
  copied.reachable = copied.on_device == first;
}

void working_copy::copy_original(std::size_t buffer) {
  const bound_buffer& from = original_.buffers[buffer];
  const bound_buffer& to = job_.buffers[buffer];
  const byte_span span = to.part(0, job_.items);
  if (from.is_on_device() || to.is_on_device())
    return machine_.copier.copy_unordered(to, from, span.first, span.size());
  machine_.workers.parallel_for(span.size(), 1 * mib, [&](std::size_t first, std::size_t count) {
    to.data.write(span.first + first, count, from.data);
  });
  read_kept(from, span.first, span.size(), to.data.at(span.first), machine_);
  if (to.is_partly_kept()) fill_kept_part(to);
}

void working_copy::fill(const bound_buffer& buffer, std::byte value) {
  const byte_span span = buffer.part(0, job_.items);
  if (span.size() == 0) return;
  if (buffer.memory == memory_kind::device) {
    return machine_.device.queues->fill(queue::compute, buffer.data.at(span.first), value,
                                        buffer.data.extent(span.first, span.size()));
  }
  machine_.workers.parallel_for(span.size(), 1 * mib, [&](std::size_t first, std::size_t count) {
    buffer.data.for_each_stretch(span.first + first, count,
                                 [value](std::byte* data, std::size_t, std::size_t bytes) {
                                   std::memset(data, static_cast<int>(value), bytes);
                                 });
  });
}

void working_copy::send_managed_home() {
  if (!machine_.info.capabilities.concurrent_managed) return;
  for (const bound_buffer& buffer : job_.buffers) {
    const byte_span span = buffer.part(0, job_.items);
    if (buffer.memory != memory_kind::managed || span.size() == 0 || buffer.is_scattered())
      continue;
    if (buffer.is_on_device()) machine_.memory.source()->require_managed_room(span.size());
    machine_.device.queues->prefetch(queue::compute, buffer.data.at(span.first),
                                     buffer.data.extent(span.first, span.size()),
                                     buffer.is_on_device());
  }
}

void working_copy::restore(std::optional<std::byte> poison) {
  const trace_range traced("restore");
  const drain_on_failure guard(*machine_.device.queues);
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    if (buffer.role() == buffer_role::inout || is_shielded(i)) copy_original(i);
    if (buffer.role() == buffer_role::out && poison) fill(buffer, *poison);
  }
  send_managed_home();
  machine_.device.queues->synchronize(queue::compute);
  machine_.order.wait_for_default_streams();
}

void working_copy::chill() {
  for (const bound_buffer& buffer : job_.buffers) {
    if (buffer.is_on_device()) continue;
    const byte_span span = buffer.part(0, job_.items);
    machine_.workers.parallel_for(
        span.size(), 256 * kib, [&](std::size_t first, std::size_t count) {
          buffer.data.for_each_stretch(span.first + first, count,
                                       [](const std::byte* data, std::size_t, std::size_t bytes) {
                                         flush_from_caches(data, bytes);
                                       });
        });
  }
  const std::size_t cache_bytes = machine_.device.description.cache_bytes;
  if (cache_bytes == 0) return;
  if (!cache_filler_) cache_filler_ = machine_.memory.take(memory_kind::device, cache_bytes);
  machine_.device.queues->fill(queue::compute, cache_filler_.get(), std::byte{0}, cache_bytes);
  machine_.device.queues->synchronize(queue::compute);
}

byte_span working_copy::produced(std::size_t buffer) const {
  const bound_buffer& written = job_.buffers[buffer];
  if (written.role() != buffer_role::append) return written.part(0, job_.items);
  return {0, 0, counts_[buffer] * written.declared->element.size};
}

view working_copy::readable(std::size_t buffer) {
  const bound_buffer& held = job_.buffers[buffer];
  if (held.memory != memory_kind::device) return held.data;
  const byte_span span = held.part(0, job_.items);
  if (span.last > size_of(mirror_)) {
    mirror_.reset();
    mirror_ = machine_.memory.take(memory_kind::pageable, span.last);
    ask_for_huge_pages(mirror_.get(), span.last);
  }
  machine_.copier.copy_unordered({view(mirror_.get())}, held, span.first, span.size());
  return view(mirror_.get());
}

}  // namespace xferkit::detail
