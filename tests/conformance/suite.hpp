#pragma once

// What every plan must do with every kind of memory, on the host device and on the GPU alike.
// A new policy joins by adding its plans to the table in suite.cpp.

#include <xferkit/xferkit.hpp>

#include <cstddef>
#include <functional>
#include <vector>

#include "support/array.hpp"
#include "support/data.hpp"
#include "support/devices.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {

/// What a plan needs of a job. It must refuse a job that does not give it.
enum class needs { nothing, splitting };

struct entry {
  const char* text;  ///< Null stands for whatever `run` chooses.
  test::needs needs;
};

/// Plans whose chunks and blocks are so small that small jobs have many.
[[nodiscard]] const std::vector<entry>& small_plans();
/// Plans with the chunks and threads of real use.
[[nodiscard]] const std::vector<entry>& large_plans();
/// Plans that give chunks to the `.cpu` function, and so promise nothing about the order of calls.
[[nodiscard]] const std::vector<entry>& hybrid_plans();

/// Empty, tiny, prime, and on each side of the small plans' chunk and block edges.
[[nodiscard]] std::vector<std::size_t> awkward_sizes();
/// One size within a chunk of the small plans, and one of several chunks.
[[nodiscard]] std::vector<std::size_t> few_sizes();

/// One combination of a device, a kind of memory and a size.
struct setting {
  context& device;
  placement where;
  std::size_t items;
  std::size_t offset;  ///< Elements from an aligned address to the start of each array.

  template <class T>
  [[nodiscard]] guarded_array<T> array(const std::vector<T>& values) const {
    return guarded_array<T>(device, where, values, offset);
  }

  /// Runs the job, and requires that no CUDA error is left pending.
  void run(const any_job& work, const entry& chosen) const;
};

/// Every kind of memory with every size. On the host device, each has a seed of its own.
void for_each_setting(devices& source, const std::vector<std::size_t>& sizes,
                      const std::function<void(const setting&)>& body);

void for_each_plan(const std::function<void(const entry&)>& body,
                   const std::vector<entry>& plans = small_plans());

}  // namespace xferkit::test
