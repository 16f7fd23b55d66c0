#include "baselines.hpp"

#include <memory>

#include "copy_team.hpp"

namespace xferkit::bench {
namespace {

/// Pinned memory that holds a problem's whole arrays: the arrays themselves, or copies.
class pinned_arrays {
 public:
  pinned_arrays(const resources& given, std::size_t threads)
      : at_(place(given)),
        fills_(copies(given.task, true), false),
        drains_(copies(given.task, false), worth_streaming(given.task)),
        team_(threads - 1, drains_, fills_) {}

  std::byte* operator[](std::size_t index) const { return at_[index]; }
  void fill() { fills_.copy_all(); }
  void drain() { drains_.copy_all(); }

 private:
  static addresses place(const resources& given) {
    addresses at{};
    for (std::size_t i = 0; i < given.task.operands.size(); ++i) {
      const host_array& array = given.task.operands[i].host;
      at[i] = given.task.pinned ? array.data : given.space.pinned(array.bytes);
    }
    return at;
  }

  [[nodiscard]] std::vector<copy_block> copies(const problem& task, bool inward) const {
    std::vector<copy_block> blocks;
    if (task.pinned) return blocks;
    for (std::size_t i = 0; i < task.operands.size(); ++i) {
      const operand& each = task.operands[i];
      if (inward && each.goes_up()) blocks.push_back({at_[i], each.host.data, each.host.bytes});
      if (!inward && each.comes_down()) blocks.push_back({each.host.data, at_[i], each.host.bytes});
    }
    return blocks;
  }

  addresses at_;
  copy_queue fills_;
  copy_queue drains_;
  copy_team team_;
};

enum class mapping { nothing, outputs, everything };

runner whole_arrays(const resources& given, mapping choice, std::size_t threads) {
  const problem& task = given.task;
  const auto pinned = std::make_shared<pinned_arrays>(given, threads);
  addresses seen{};
  std::vector<copy_block> uploads;
  std::vector<copy_block> downloads;
  for (std::size_t i = 0; i < task.operands.size(); ++i) {
    const operand& each = task.operands[i];
    if (each.mappable &&
        (choice == mapping::everything || (choice == mapping::outputs && each.comes_down()))) {
      seen[i] = mapped((*pinned)[i]);
      continue;
    }
    seen[i] = given.space.device(each.host.bytes);
    if (each.goes_up()) uploads.push_back({seen[i], (*pinned)[i], each.host.bytes});
    if (each.comes_down()) downloads.push_back({(*pinned)[i], seen[i], each.host.bytes});
  }
  return [&task, pinned, seen, uploads, downloads, stream = given.space.compute()] {
    pinned->fill();
    for (const copy_block& up : uploads) {
      check(cudaMemcpyAsync(up.target, up.source, up.bytes, cudaMemcpyHostToDevice, stream));
    }
    task.launch(0, task.items, seen, stream);
    check(cudaGetLastError());
    for (const copy_block& down : downloads) {
      check(cudaMemcpyAsync(down.target, down.source, down.bytes, cudaMemcpyDeviceToHost, stream));
    }
    check(cudaStreamSynchronize(stream));
    pinned->drain();
  };
}

std::vector<setting> whole_array_settings(const resources& given, mapping choice) {
  if (given.task.pinned) return {{"", [=] { return whole_arrays(given, choice, 1); }}};
  std::vector<std::size_t> thread_counts{given.threads};
  if (given.task.main_bytes() <= (4U << 20U)) {
    for (const std::size_t few : {1, 4, 8}) {
      if (few < given.threads) thread_counts.push_back(few);
    }
  }
  std::vector<setting> settings;
  settings.reserve(thread_counts.size());
  for (const std::size_t threads : thread_counts) {
    settings.push_back({"threads=" + std::to_string(threads),
                        [=] { return whole_arrays(given, choice, threads); }});
  }
  return settings;
}

runner blocking_copies(const resources& given) {
  const problem& task = given.task;
  addresses device{};
  for (std::size_t i = 0; i < task.operands.size(); ++i) {
    device[i] = given.space.device(task.operands[i].host.bytes);
  }
  return [&task, device] {
    for (std::size_t i = 0; i < task.operands.size(); ++i) {
      if (!task.operands[i].goes_up()) continue;
      const host_array& array = task.operands[i].host;
      check(cudaMemcpy(device[i], array.data, array.bytes, cudaMemcpyHostToDevice));
    }
    task.launch(0, task.items, device, nullptr);
    check(cudaGetLastError());
    // Last to first, so that a count arrives before the elements that it counts.
    for (std::size_t i = task.operands.size(); i-- > 0;) {
      const operand& each = task.operands[i];
      if (!each.comes_down()) continue;
      std::size_t bytes = each.host.bytes;
      if (each.used == operand::use::append) {
        const auto* count = reinterpret_cast<const std::uint64_t*>(task.operands.back().host.data);
        bytes = each.offset_of(*count);
      }
      check(cudaMemcpy(each.host.data, device[i], bytes, cudaMemcpyDeviceToHost));
    }
  };
}

runner busier_direction(const resources& given) {
  std::vector<copy_block> uploads;
  std::vector<copy_block> downloads;
  std::size_t bytes_up = 0;
  std::size_t bytes_down = 0;
  for (const operand& each : given.task.operands) {
    const std::size_t bytes =
        each.used == operand::use::append ? each.appended_bytes : each.host.bytes;
    if (bytes == 0) continue;
    std::byte* host = given.space.pinned(bytes);
    std::byte* device = given.space.device(bytes);
    // The bytes are never looked at.
    if (each.goes_up()) uploads.push_back({device, host, bytes});
    if (each.comes_down()) downloads.push_back({host, device, bytes});
    if (each.goes_up()) bytes_up += bytes;
    if (each.comes_down()) bytes_down += bytes;
  }
  return [copies = bytes_up >= bytes_down ? uploads : downloads, stream = given.space.upload()] {
    for (const copy_block& each : copies) {
      check(cudaMemcpyAsync(each.target, each.source, each.bytes, cudaMemcpyDefault, stream));
    }
    check(cudaStreamSynchronize(stream));
  };
}

}  // namespace

std::vector<setting> naive(const resources& given) {
  return {{"", [=] { return blocking_copies(given); }}};
}

std::vector<setting> pinned_copies(const resources& given) {
  return whole_array_settings(given, mapping::nothing);
}

std::vector<setting> zero_copy(const resources& given) {
  return whole_array_settings(given, mapping::everything);
}

std::vector<setting> mapped_outputs(const resources& given) {
  return whole_array_settings(given, mapping::outputs);
}

std::vector<setting> link_floor(const resources& given) {
  return {{"", [=] { return busier_direction(given); }}};
}

}  // namespace xferkit::bench
