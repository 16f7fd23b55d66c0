#include "run/memory_need.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <typeinfo>

#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "run/engine.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// The same for any number of items, so that a part of a job teaches about all of it.
std::uint64_t scratch_key(const bound_job& job) {
  const job_data& source = *job.source;
  const chunk_function& function = *job.device_function;
  std::uint64_t key = address_of(&typeid(function));
  for (const std::string* text : {&source.name, &source.tag})
    key = XXH3_64bits_withSeed(text->data(), text->size(), key);
  for (const bound_buffer& buffer : job.buffers) {
    const bool whole = !buffer.is_split() && !buffer.is_gathered();
    const std::array traits{whole ? buffer.bytes : buffer.item_bytes, buffer.declared->halo.before,
                            buffer.declared->halo.after};
    key = XXH3_64bits_withSeed(traits.data(), sizeof traits, key);
  }
  return key;
}

std::size_t measure_of(const bound_job& job, std::size_t begin, std::size_t end) {
  return std::max(weight_of(job, begin, end), end - begin);
}

/// A function may take scratch memory for its halo, of which a chunk at an end has only a part.
double missing_halo_factor(const bound_job& job, const chunk& part) {
  double factor = 1;
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.item_bytes == 0) continue;
    const margins& halo = buffer.declared->halo;
    const std::size_t items = saturating_add(part.size, saturating_add(halo.before, halo.after));
    const std::size_t most = std::min(saturating_multiply(items, buffer.item_bytes), buffer.bytes);
    const std::size_t seen = buffer.part(part.begin, part.begin + part.size).size();
    factor = std::max(factor, static_cast<double>(most) / static_cast<double>(seen));
  }
  return factor;
}

std::optional<scratch_history> history_of(const bound_job& job, const scratch& source) {
  if (!source.remembers_any() || job.device_function == nullptr) return std::nullopt;
  return source.history_of(scratch_key(job));
}

/// Small enough that a few can be added.
std::size_t whole_bytes(double bytes) {
  return static_cast<std::size_t>(std::min(bytes, 0x1p60));
}

}  // namespace

void learn_scratch(const bound_job& job, const chunk& part, scratch& source) {
  if (source.asked() == 0) return;
  const double doubt = static_cast<double>(source.asked()) * (missing_halo_factor(job, part) - 1);
  source.remember(scratch_key(job), part.size,
                  {measure_of(job, part.begin, part.begin + part.size), source.asked(),
                   whole_bytes(doubt), !source.has_refused()});
}

void forget_scratch(const bound_job& job, scratch& source) {
  if (job.device_function != nullptr) source.forget(scratch_key(job));
}

std::vector<scratch_sample> scratch_samples(const bound_job& job, const scratch& source) {
  const auto seen = history_of(job, source);
  if (!seen) return {};
  return {{seen->small.chunk_bytes, seen->small.bytes + seen->small.doubt},
          {seen->large.chunk_bytes, seen->large.bytes + seen->large.doubt}};
}

void adopt_scratch(const bound_job& job, const std::vector<scratch_sample>& samples,
                   scratch& source) {
  if (job.device_function == nullptr || history_of(job, source)) return;
  for (const scratch_sample& each : samples) source.remember(scratch_key(job), job.items, each);
}

std::optional<scratch_history> history_to_plan_by(const bound_job& job, const scratch& source) {
  const auto seen = history_of(job, source);
  if (!seen || std::min(seen->line().fixed, seen->small.bytes) <= source.room()) return seen;
  // The need may only look fixed, if the larger chunk's items were lighter.
  constexpr std::size_t telling_ratio = 16;
  if (seen->large.chunk_bytes / telling_ratio >= seen->small.chunk_bytes) return std::nullopt;
  return scratch_history{seen->small, seen->small};
}

chunk_memory learned_scratch(const bound_job& job, const scratch& source) {
  const auto seen = history_of(job, source);
  return seen ? seen->line() : chunk_memory{};
}

std::size_t expected_scratch(const bound_job& job, const layout& laid, const scratch& source) {
  const auto seen = history_to_plan_by(job, source);
  if (!laid.uses_device || !seen) return 0;
  const chunk_memory line = seen->line();
  std::size_t largest = 0;
  for (std::size_t i = 0; i < laid.chunks(); ++i)
    largest = std::max(largest, measure_of(job, laid.bounds[i], laid.bounds[i + 1]));
  return std::max(seen->floor(),
                  line.fixed + whole_bytes(line.per_byte * static_cast<double>(largest)));
}

job_shape describe(const bound_job& job, const engine& machine) {
  job_shape shape = describe(job, machine.info.capabilities);
  const auto seen = history_to_plan_by(job, machine.temporaries);
  const chunk_memory line = seen ? seen->line() : chunk_memory{};
  shape.work_space.fixed = saturating_add(shape.work_space.fixed, line.fixed);
  shape.work_space.per_byte += line.per_byte;
  return shape;
}

void lay_out_within_budgets(const bound_job& job, const schedule& planned, engine& machine,
                            const layout_scope& scope, layout& laid) {
  lay_out(job, planned, machine.device.description, machine.info.budgets.device, scope, laid);
  by_kind<std::size_t> need = laid.flow.need;
  // Scratch memory gives way to a run that needs its room.
  std::size_t& on_device = need[memory_kind::device];
  if (on_device > machine.memory.room(memory_kind::device)) {
    on_device -= std::min(on_device, machine.temporaries.held());
  }
  machine.pool.check(need);
  if (laid.managed_in_place != 0) {
    machine.memory.source()->require_managed_room(laid.managed_in_place +
                                                  need[memory_kind::managed]);
  }
}

layout lay_out_within_budgets(const bound_job& job, const schedule& planned, engine& machine) {
  layout laid;
  lay_out_within_budgets(job, planned, machine, {}, laid);
  return laid;
}

layout check_schedule(const bound_job& job, const schedule& planned, engine& machine) {
  layout laid = lay_out_within_budgets(job, planned, machine);
  const std::size_t expected = expected_scratch(job, laid, machine.temporaries);
  if (expected == 0 || !describe(job, machine.info.capabilities).why_whole.empty()) return laid;
  const std::size_t least_items = least_chunk_items(*job.source, laid.step);
  const bool needs_least =
      laid.flow.slots == 1 && laid.chunks() >= divide_up(job.items, least_items);
  if (!needs_least) require_scratch_room(job, laid, machine);
  return laid;
}

void require_scratch_room(const bound_job& job, const layout& laid, engine& machine) {
  const std::size_t expected = expected_scratch(job, laid, machine.temporaries);
  if (expected == 0) return;
  const std::size_t need = saturating_add(laid.flow.need[memory_kind::device], expected);
  try {
    machine.memory.require_room(memory_kind::device, need, machine.held(memory_kind::device));
  } catch (const error& failure) {
    throw error(failure.code(), failure.cause() + "; that includes about " +
                                    readable_size(expected) + " of scratch memory");
  }
}

// In one block, and before the run's own memory, which then takes no more than is left.
void reserve_scratch(std::size_t expected, std::size_t own, engine& machine) {
  constexpr memory_kind device = memory_kind::device;
  if (expected == 0 || machine.moves.has_queued()) return;
  const std::size_t room = machine.memory.room(device);
  if (saturating_add(own, expected) <= room / 4) return;  // It can grow as it is asked for.
  const std::size_t all = room + machine.held(device);
  if (saturating_add(own, expected) > all) return;
  // A chunk that outgrows the block after it has begun in it cannot have the block's room.
  const auto with_spare = [&](std::size_t share) {
    return std::min(expected + expected / share + 4 * kib, all - own);
  };
  const std::size_t missing = with_spare(16) > machine.temporaries.capacity() ? with_spare(4) : 0;
  const bool crowded = missing > room || own + missing > room + machine.pool.held(device);
  if (crowded) machine.release_memory(device);
  if (crowded || missing != 0) machine.temporaries.reserve(with_spare(4));
}

}  // namespace xferkit::detail
