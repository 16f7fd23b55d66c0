// Time steps on a grid that is larger than the device budget, and on one that fits.

#include <xferkit/error.hpp>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "device/cuda/cuda_check.hpp"
#include "experiment.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/heat.hpp"

namespace xferkit::targets {
namespace {

/// A heat workload in pageable memory, and the same steps by hand on two resident grids.
class heat_contest {
 public:
  heat_contest(const setup& chosen, int dimensions)
      : owner(chosen.open()),
        grid_(workloads::heat_grid_of(chosen.huge_bytes / 2, dimensions)),
        data_((dimensions == 2 ? workloads::heat2d_recipe() : workloads::heat3d_recipe())
                  .make({owner, chosen.huge_bytes / 2, memory_kind::pageable})),
        cells_(reinterpret_cast<float*>(data_->arrays()[0].data()),
               data_->arrays()[0].size() / sizeof(float)),
        now_(owner.keep(cells_)),
        next_(owner.keep(cells_)) {}

  [[nodiscard]] any_job job(std::size_t steps) const {
    return workloads::heat_job(grid_, cells_.data(), cells_.size(), steps);
  }

  void step_resident(std::size_t steps) {
    const std::size_t layer = grid_.layer_cells();
    for (std::size_t step = 0; step < steps; ++step) {
      workloads::launch_heat(grid_, cells_.size() / layer - 2, now_.data() + layer,
                             next_.data() + layer, owner.stream());
      std::swap(now_, next_);
    }
    detail::check_cuda(cudaStreamSynchronize(owner.stream()), "cudaStreamSynchronize");
  }

  /// What `keep`, the steps and `fetch` take once their memory has been allocated.
  void step_kept(std::size_t steps) {
    now_.update();
    step_resident(steps);
    now_.fetch();
  }

  /// Throws unless the host's grid has the resident one's bits.
  void require_same_bits() {
    std::vector<float> piece(std::min(cells_.size(), 64 * detail::mib));
    for (std::size_t at = 0; at < cells_.size(); at += piece.size()) {
      piece.resize(std::min(piece.size(), cells_.size() - at));
      owner.copy(now_.data() + at, piece.size(), piece.data());
      if (std::memcmp(piece.data(), &cells_[at], piece.size() * sizeof(float)) != 0)
        throw error(errc::wrong_result, "the steps differ from those on resident data");
    }
  }

  context owner;

 private:
  workloads::heat_grid grid_;
  std::unique_ptr<workloads::workload> data_;
  workloads::array<float> cells_;
  kept<float> now_;
  kept<float> next_;
};

figures measure_steps_past_the_budget(const setup& chosen, scoreboard& board, int dimensions) {
  constexpr std::size_t steps = 256;
  heat_contest heat(chosen, dimensions);
  context_options tight;
  tight.budgets.device = chosen.huge_bytes / 8;
  context small = chosen.open(tight);
  const action stepped = [&] { small.run(heat.job(steps)); };
  const action resident = [&] { heat.step_resident(steps); };
  const double first = seconds_of(stepped);
  resident();
  const auto seconds =
      interleave({[&] { return seconds_of(stepped); }, [&] { return seconds_of(resident); }}, 1, 0);
  heat.require_same_bits();

  const double share = 100 * seconds[1] / seconds[0];
  const auto held_mib = [&](memory_kind kind) {
    return static_cast<double>(small.held(kind)) / detail::mib;
  };
  const double host = held_mib(memory_kind::pinned) + held_mib(memory_kind::pageable);
  const std::string where = std::to_string(dimensions) + "-D";
  board.add({"steps past the budget: share of resident speed", claim::bound::at_least, 85, "%"},
            share, where);
  board.add({"steps past the budget: extra host memory", claim::bound::at_most, 128, " MiB"}, host,
            where);
  return {seconds[0],
          {{"resident_us", seconds[1] * 1e6},
           {"first_run_us", first * 1e6},
           {"share_percent", share},
           {"host_MiB", host}},
          small.plan_for(heat.job(steps)).text()};
}

figures measure_steps_that_fit(const setup& chosen, scoreboard& board, int dimensions) {
  constexpr std::size_t steps = 8;
  heat_contest heat(chosen, dimensions);
  const action stepped = [&] { heat.owner.run(heat.job(steps)); };
  stepped();
  heat.step_resident(steps);
  heat.require_same_bits();
  const auto seconds = interleave({[&] { return seconds_of(stepped); },
                                   [&] { return seconds_of([&] { heat.step_kept(steps); }); }},
                                  3, 0);
  board.add({"steps that fit: time against keep, steps and fetch", claim::bound::at_most, 1, "x"},
            seconds[0] / seconds[1], std::to_string(dimensions) + "-D");
  return {seconds[0], {{"kept_us", seconds[1] * 1e6}}, heat.owner.plan_for(heat.job(steps)).text()};
}

}  // namespace

std::vector<experiment> step_experiments(const setup& chosen) {
  std::vector<experiment> all;
  if (chosen.on_host) return all;
  for (const int dimensions : {2, 3}) {
    const std::string name = "steps/heat" + std::to_string(dimensions) + "d/";
    all.push_back({name + "past_the_budget", [dimensions](const setup& with, scoreboard& board) {
                     return measure_steps_past_the_budget(with, board, dimensions);
                   }});
    all.push_back({name + "fits", [dimensions](const setup& with, scoreboard& board) {
                     return measure_steps_that_fit(with, board, dimensions);
                   }});
  }
  return all;
}

}  // namespace xferkit::targets
