#include "tune/verify/reference.hpp"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "memory/pages.hpp"
#include "platform/trace_range.hpp"
#include "util/arithmetic.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

reference::reference(working_copy& ran, engine& machine) : machine_(machine) {
  const trace_range traced("keep outputs");
  const std::vector<bound_buffer>& buffers = ran.job().buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].is_written()) continue;
    const byte_span span = ran.produced(i);
    outputs_.push_back({i, span.size(), machine.memory.take(memory_kind::pageable, span.size()),
                        element_comparer(*buffers[i].declared)});
    if (buffers[i].role() == buffer_role::append) appended_bytes_ += span.size();

    std::byte* const kept = outputs_.back().data.get();
    ask_for_huge_pages(kept, span.size());
    const view rows = prepared(ran, outputs_.back());
    machine.workers.parallel_for(span.size(), huge_page_bytes,
                                 [&](std::size_t first, std::size_t count) {
                                   rows.read(span.first + first, count, kept + first);
                                 });
  }
}

view reference::prepared(working_copy& ran, const output& kept) {
  const declaration& declared = *ran.job().buffers[kept.buffer].declared;
  const view rows = ran.readable(kept.buffer);
  if (declared.any_order) kept.comparer.sort(rows.base(), kept.bytes / declared.element.size);
  return rows;
}

std::optional<reference::mismatch> reference::find_mismatch(working_copy& ran, const output& kept) {
  const std::size_t size = ran.job().buffers[kept.buffer].declared->element.size;
  const std::size_t start = ran.produced(kept.buffer).first;
  const view rows = prepared(ran, kept);
  std::atomic<std::size_t> earliest{too_large};
  const auto compare_share = [&](std::size_t first, std::size_t count) {
    rows.for_each_stretch(
        start + first, count, [&](const std::byte* got, std::size_t done, std::size_t bytes) {
          std::size_t known = earliest;
          if (known < first + done) return;
          const auto found =
              kept.comparer.first_mismatch(got, kept.data.get() + first + done, bytes / size);
          if (!found) return;
          const std::size_t at = first + done + *found * size;
          while (at < known && !earliest.compare_exchange_weak(known, at)) {
          }
        });
  };
  machine_.workers.parallel_for(kept.bytes, round_up(512 * kib, size), compare_share);
  if (earliest == too_large) return std::nullopt;
  return mismatch{(start + earliest) / size, rows.at(start + earliest), kept.data.get() + earliest};
}

std::string reference::difference_in(working_copy& ran, const output& kept) {
  const declaration& declared = *ran.job().buffers[kept.buffer].declared;
  const auto label = [&] { return "buffer " + buffer_label(*ran.job().source, declared); };
  if (const std::size_t bytes = ran.produced(kept.buffer).size(); bytes != kept.bytes) {
    return label() + " got " + std::to_string(bytes / declared.element.size) +
           " results, where the whole-buffer run got " +
           std::to_string(kept.bytes / declared.element.size);
  }
  const auto found = find_mismatch(ran, kept);
  if (!found) return {};
  return "element " + std::to_string(found->element) + " of " + label() + " " +
         kept.comparer.describe(found->got, found->expected);
}

std::string reference::compare(working_copy& ran) {
  const trace_range traced("compare");
  for (const output& kept : outputs_) {
    if (std::string difference = difference_in(ran, kept); !difference.empty()) return difference;
  }
  return {};
}

std::string reference::confirm(working_copy& ran, std::vector<finding>& findings) {
  if (compare(ran).empty()) return {};
  for (output& kept : outputs_) {
    const declaration& declared = *ran.job().buffers[kept.buffer].declared;
    const bool poisoned = declared.role == buffer_role::out || declared.role == buffer_role::append;
    if (!poisoned || ran.produced(kept.buffer).size() != kept.bytes) continue;
    auto found = find_mismatch(ran, kept);
    if (!found) continue;
    kept.comparer.guess_padding(found->got, found->expected);
    prepared(ran, kept).for_each_stretch(
        ran.produced(kept.buffer).first, kept.bytes,
        [&](const std::byte* got, std::size_t done, std::size_t bytes) {
          kept.comparer.check_padding(got, kept.data.get() + done, bytes / declared.element.size);
        });
    if (const std::size_t bytes = kept.comparer.padding_bytes())
      add_finding(findings, {topic::padding, {kept.buffer}, std::to_string(bytes)});
    found = find_mismatch(ran, kept);
    if (found && kept.comparer.is_unwritten(found->got, found->expected)) {
      throw buffer_error(
          errc::wrong_result, *ran.job().source, declared,
          "the function leaves element " + std::to_string(found->element) +
              " unwritten, wholly or in part; write every element, or declare the "
              "buffer inout. Work on another stream than c.stream can look like this too");
    }
  }
  return compare(ran);
}

// A hash of each mebibyte's hash, so that threads can share the work.
std::string reference::digest() {
  const trace_range traced("digest");
  std::vector<XXH64_hash_t> hashes;
  for (const output& kept : outputs_) {
    const std::size_t start = hashes.size();
    hashes.resize(start + divide_up(kept.bytes, mib));
    machine_.workers.parallel_for(kept.bytes, mib, [&](std::size_t first, std::size_t count) {
      hashes[start + first / mib] = XXH3_64bits(kept.data.get() + first, count);
    });
    hashes.push_back(kept.bytes);
  }
  return hex_text(XXH3_64bits(hashes.data(), hashes.size() * sizeof(XXH64_hash_t)));
}

}  // namespace xferkit::detail
