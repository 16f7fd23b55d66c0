#include "plan/decisions/job_key.hpp"

#include <xxhash.h>

#include <array>
#include <cstring>
#include <typeinfo>
#include <utility>

#include "platform/build_id.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Stored decisions are matched by these names and values, so they must never change. A trait is
// written only if it is not 0, which leaves room for new ones.
struct trait {
  const char* name;
  std::uint64_t value;
};

/// Sizes from one power of two up to the next share a decision.
std::uint64_t bucket_of(std::size_t size) {
  return size == 0 ? 0 : std::uint64_t{1} << (63 - __builtin_clzll(size));
}

std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

std::uint64_t as_number(bool value) {
  return value ? 1 : 0;
}

auto traits_of(const bound_job& job) {
  const job_data& source = *job.source;
  return std::array<trait, 8>{
      {{"items", bucket_of(job.items)},
       {"multiple_of", source.multiple_of == 1 ? 0 : source.multiple_of},
       {"hybrid", as_number(source.allow_hybrid)},
       {"cpu_only", as_number(job.device_function == nullptr)},
       {"contenders", source.contenders.size()},
       {"steps", source.steps == 1 ? 0 : bucket_of(source.steps)},
       {"least_items", source.least_items > 1 ? bucket_of(source.least_items) : 0},
       {"most_items", source.most_items < job.items ? source.most_items : 0}}};
}

auto traits_of(const bound_buffer& buffer) {
  const declaration& declared = *buffer.declared;
  return std::array<trait, 22>{
      {{"bytes", bucket_of(buffer.bytes)},
       {"element", declared.element.size},
       {"rounds", as_number(buffer.is_written() && !declared.element.exact)},
       {"split", declared.divided == division::even ? declared.per_item : 0},
       {"split_at", as_number(declared.divided == division::ragged)},
       {"halo_before", declared.halo.before},
       {"halo_after", declared.halo.after},
       {"ghosts_before", declared.ghosts.before},
       {"ghosts_after", declared.ghosts.after},
       {"width", bucket_of(declared.width)},
       {"no_mapping", as_number(declared.no_mapping)},
       {"stays_on_device", as_number(declared.stays_on_device)},
       {"at_most", declared.results_per_item},
       {"any_order", as_number(declared.any_order)},
       {"tolerance", declared.tolerance.scalar_size},
       {"relative", bits_of(declared.tolerance.relative)},
       {"absolute", bits_of(declared.tolerance.absolute)},
       {"view", declared.view ? static_cast<std::uint64_t>(declared.view->kind) + 1 : 0},
       {"pieces", buffer.is_scattered() ? bucket_of(buffer.data.stretch_bytes()) : 0},
       {"copy_of", as_number(declared.overwritable)},
       {"state", as_number(declared.is_state)},
       {"kept", bucket_of(declared.kept_count)}}};
}

template <std::size_t Count>
std::uint64_t hash_traits(const std::array<trait, Count>& traits, std::uint64_t seed) {
  std::array<std::uint64_t, Count> values{};
  for (std::size_t i = 0; i < Count; ++i) values[i] = traits[i].value;
  return XXH3_64bits_withSeed(values.data(), sizeof values, seed);
}

template <std::size_t Count>
std::string traits_text(const std::array<trait, Count>& traits) {
  std::string text;
  for (const trait& each : traits) {
    if (each.value != 0) text += std::string(" ") + each.name + "=" + std::to_string(each.value);
  }
  return text;
}

}  // namespace

std::uint64_t job_hash(const bound_job& job) {
  const job_data& source = *job.source;
  std::uint64_t hash = XXH3_64bits(source.name.data(), source.name.size());
  hash =
      hash_traits(traits_of(job), XXH3_64bits_withSeed(source.tag.data(), source.tag.size(), hash));
  for (const named_function& each : source.contenders) {
    hash = XXH3_64bits_withSeed(each.name.data(), each.name.size(), hash);
  }
  for (const bound_buffer& buffer : job.buffers) {
    const auto use =
        static_cast<std::uint64_t>(buffer.role()) * 8 + static_cast<std::uint64_t>(buffer.memory);
    hash = hash_traits(traits_of(buffer), hash + use);
  }
  return hash;
}

decision_key key_for(const bound_job& job, const engine& machine, std::string objective) {
  decision_key key;
  key.job = job.source->name;
  key.tag = job.source->tag;
  key.declarations = "job" + traits_text(traits_of(job));
  for (const bound_buffer& buffer : job.buffers) {
    key.declarations.append("; ").append(to_string(buffer.role())).append(" ");
    key.declarations.append(to_string(buffer.memory)).append(traits_text(traits_of(buffer)));
  }
  key.objective = std::move(objective);
  key.backend = machine.device.description.backend_name();
  key.gpu = machine.device.description.name;
  key.driver = driver_release(machine.device.description.driver_version);
  key.threads = machine.info.threads;
  // A function's type information lies in the program or library that holds its code.
  const chunk_function& function =
      job.device_function != nullptr ? *job.device_function : *job.source->cpu;
  key.build = build_id(function.code() != nullptr ? function.code() : &typeid(function));
  return key;
}

decision_key findings_key(const bound_job& job, const engine& machine) {
  const auto size_free = [](auto traits) {
    for (trait& each : traits) {
      const std::string_view name = each.name;
      for (const char* size :
           {"items", "bytes", "width", "pieces", "steps", "kept", "least_items", "most_items"}) {
        if (name == size) each.value = 0;
      }
      if (name == "split") each.value = as_number(each.value != 0);
    }
    return traits_text(traits);
  };
  const decision_key full = key_for(job, machine, {});
  decision_key key{full.job, full.tag, "job" + size_free(traits_of(job))};
  for (const bound_buffer& buffer : job.buffers) {
    key.declarations.append("; ")
        .append(to_string(buffer.role()))
        .append(size_free(traits_of(buffer)));
  }
  key.backend = full.backend;
  key.build = full.build;
  return key;
}

std::string objective_key(const tune_options& options, std::size_t processes) {
  std::string text(to_string(options.objective));
  if (options.objective == objective::eds) text += ":" + fixed_point(options.eds_k, 2);
  if (processes > 1) text += "/" + std::to_string(processes) + " ranks";
  return text;
}

bool is_collective(const decision_key& key) {
  return key.objective.find('/') != std::string::npos;
}

std::string machine_key(const engine& machine) {
  const device_description& device = machine.device.description;
  return join({device.name, device.uuid, driver_release(device.driver_version),
               std::to_string(machine.info.threads) + " threads",
               std::to_string(machine.near.cpus.size()) + " near"},
              ", ");
}

}  // namespace xferkit::detail
