// A job's first runs when nobody has tuned it, and a solver whose matrix does not fit.

#include <xferkit/views.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "experiment.hpp"
#include "util/statistics.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/solver.hpp"

namespace xferkit::targets {
namespace {

struct untuned_case {
  workloads::recipe recipe;
  std::size_t bytes;
  std::size_t device_budget = 0;

  [[nodiscard]] std::string name() const {
    return std::string(recipe.name) + "/" + detail::exact_size(bytes) +
           (device_budget == 0 ? "" : "/under_" + detail::exact_size(device_budget));
  }
};

/// Of the plans that copy: chunks of every size, and then the finer settings of the best. The
/// exhaustive search would take a hundred times as long.
plan fastest_copying_plan(context& owner, const any_job& work, std::size_t bytes) {
  std::pair<double, plan> best{1e9, plan("pageable")};
  const auto time = [&](const plan& tried) {
    const action run = [&] { owner.run(work, tried); };
    try {
      run();
    } catch (const error& refusal) {
      if (refusal.code() == errc::unsupported || refusal.code() == errc::out_of_memory) return;
      throw;
    }
    const double seconds = detail::median(harness::sample(run, 1, 5, 0.015));
    if (seconds < best.first) best = {seconds, tried};
  };
  time(plan("pinned"));
  for (std::size_t chunk = bytes / 2;
       chunk >= std::clamp(bytes / 128, 512 * detail::kib, 2 * detail::mib); chunk /= 2) {
    time(plan("pipelined").with_bytes("chunk", chunk));
  }
  time(best.second.with("pack", owner.plan_for(work).setting("pack").value_or("1")));
  const std::size_t threads = owner.device().threads;
  for (const std::size_t fewer : {threads - threads / 4, threads - threads / 2}) {
    time(best.second.with_number("threads", fewer));
  }
  time(best.second.with("cache", "bypass"));
  return best.second;
}

/// The first run on a new context takes its memory, so it is held against plain copies that do too.
figures measure_untuned(const untuned_case& wanted, const setup& chosen, scoreboard& board) {
  context_options options;
  options.budgets.device = wanted.device_budget;
  // A first run looks for a stored decision, which takes time. It stores none.
  options.cache_dir = (std::filesystem::temp_directory_path() / "xferkit-no-decisions").string();
  context rival = chosen.open(options);
  const auto data = wanted.recipe.make({rival, wanted.bytes, memory_kind::pageable});
  const any_job work = data->job();
  const plan plain = plan("pageable").with_bytes("chunk", wanted.device_budget / 5);
  const plan best = fastest_copying_plan(rival, work, wanted.bytes);

  std::vector<std::vector<double>> runs(3);
  std::vector<double> plain_runs;
  std::vector<double> best_runs;
  std::vector<double> later_runs;
  plan learned;
  for (std::size_t turns = wanted.bytes < chosen.large_bytes ? 9 : 3; turns != 0; --turns) {
    context fresh = chosen.open(options);
    data->reset();
    plain_runs.push_back(seconds_of([&] { fresh.run(work, plain); }));
    fresh = chosen.open(options);
    data->reset();
    for (std::vector<double>& times : runs) {
      times.push_back(seconds_of([&] { fresh.run(work); }));
      if (turns == 1 && &times == &runs.front()) require_right(*data);
    }
    later_runs.push_back(warm([&] { fresh.run(work); })());
    learned = fresh.plan_for(work);
    best_runs.push_back(warm([&] { rival.run(work, best); })());
  }

  const double first = detail::median(runs[0]) / detail::median(plain_runs);
  const double third = detail::median(runs[2]) / detail::median(best_runs);
  const auto at_most = claim::bound::at_most;
  board.add({"first untuned run, against plain copies", at_most, 1.1, "x"}, first, wanted.name());
  board.add({"third untuned run, against the best plan that copies", at_most, 1.25, "x"}, third,
            wanted.name());
  return {detail::median(runs[2]),
          {{"first_ms", detail::median(runs[0]) * 1e3},
           {"second_ms", detail::median(runs[1]) * 1e3},
           {"later_ms", detail::median(later_runs) * 1e3},
           {"best_ms", detail::median(best_runs) * 1e3},
           {"first_over_plain", first},
           {"third_over_best", third}},
          learned.text() + " against " + best.text()};
}

/// By hand, the cube would travel as it lies, and the kernel would index it that way.
figures measure_cube_job(const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const auto side = static_cast<std::size_t>(std::cbrt(chosen.large_bytes / sizeof(float)));
  const std::size_t cells = side * side * side;
  const auto data =
      workloads::map_recipe().make({owner, cells * sizeof(float), memory_kind::pageable});
  const auto cube = [&](std::size_t array) {
    return box(reinterpret_cast<float*>(data->arrays()[array].data()), {side, side, side},
               {1, side, side * side});
  };
  const any_job work = job("cube", cells, in(cube(0)).split(), out(cube(1)).split())
                           .gpu([](chunk c, const float* x, float* y) {
                             workloads::launch_map(c.size, x, y, c.stream);
                           });
  const action reordered = [&] { owner.run(work); };
  verify(*data, reordered);
  const auto seconds =
      interleave({warm(reordered), warm([&] { owner.run(data->job(), plan("pageable")); }),
                  warm([&] { owner.run(data->job()); })},
                 3, 0);
  board.add({"a job on a column-major cube, against plain copies", claim::bound::at_most, 1.1, "x"},
            seconds[0] / seconds[1]);
  return {seconds[0],
          {{"plain_ms", seconds[1] * 1e3}, {"dense_ms", seconds[2] * 1e3}},
          owner.plan_for(work).text()};
}

/// The rest's journey is timed as one `copy` of as many bytes.
figures measure_solver(const setup& chosen, scoreboard& board) {
  context_options options;
  options.budgets.device = 4 * chosen.large_bytes;
  const workloads::band_matrix matrix(5 * chosen.large_bytes);
  context keeper = chosen.open(options);
  context streamer = chosen.open(options);
  workloads::conjugate_gradients kept(keeper, matrix, true);
  workloads::conjugate_gradients streamed(streamer, matrix, false);

  context copier = chosen.open();
  auto rest =
      copier.keep(matrix.entries.data(), kept.travelling_bytes() / sizeof(workloads::matrix_entry));
  for (int i = 0; i < 3; ++i) {
    kept.iterate();
    streamed.iterate();
  }
  const auto seconds = interleave({warm([&] { kept.iterate(); }), warm([&] { streamed.iterate(); }),
                                   warm([&] { rest.update(); })},
                                  5, 0);
  if (!(kept.residual() < 1e-3)) throw std::runtime_error("the solver has not converged");

  board.add({"keep_part: an iteration, against the journey of the rest", claim::bound::at_most,
             1.15, "x"},
            seconds[0] / seconds[2]);
  board.add({"keep_part: gain over streaming it all", claim::bound::at_least, 3, "x"},
            seconds[1] / seconds[0]);
  return {seconds[0],
          {{"streamed_ms", seconds[1] * 1e3},
           {"rest_ms", seconds[2] * 1e3},
           {"rest_MiB", static_cast<double>(kept.travelling_bytes()) / detail::mib}},
          ""};
}

}  // namespace

std::vector<experiment> untuned_experiments(const setup& chosen) {
  std::vector<untuned_case> cases;
  for (const std::size_t bytes : {chosen.large_bytes / 16, chosen.large_bytes}) {
    for (const workloads::recipe& recipe : workloads::catalogue()) cases.push_back({recipe, bytes});
  }
  const std::size_t largest = 4 * chosen.large_bytes;
  cases.push_back({workloads::columns_recipe(), largest});
  cases.push_back({workloads::settle_recipe(), largest});
  cases.push_back({workloads::slabs_recipe(), largest, largest});

  std::vector<experiment> all{{"keep_part/solver", measure_solver}};
  if (!chosen.on_host) all.push_back({"untuned/column_major", measure_cube_job});
  for (const untuned_case& wanted : cases) {
    all.push_back({"untuned/" + wanted.name(), [=](const setup& given, scoreboard& board) {
                     return measure_untuned(wanted, given, board);
                   }});
  }
  return all;
}

}  // namespace xferkit::targets
