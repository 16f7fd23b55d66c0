#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/values.hpp"
#include "tune/tuning.hpp"
#include "util/units.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::cli {
namespace {

constexpr std::size_t default_gpu_size = 256 * detail::mib;
constexpr std::size_t default_host_size = detail::mib;

job_factory bundled_job(const workloads::recipe& recipe, std::size_t bytes, memory_kind memory) {
  return {std::string(recipe.name) + ", " + detail::readable_size(bytes),
          [make = recipe.make, bytes, memory](const context& device) {
            const std::shared_ptr<workloads::workload> made = make({device, bytes, memory});
            return prepared_job{made->job(), made, [made] { return made->check(); }};
          }};
}

std::string describe_workloads() {
  std::string text = "Workloads:";
  const auto describe = [&](const std::vector<workloads::recipe>& recipes) {
    for (const workloads::recipe& recipe : recipes)
      text += std::string("\n  ") + recipe.name + ": " + recipe.description;
  };
  describe(workloads::catalogue());
  text += "\nWith time steps, tuned only if you name them:";
  describe(workloads::stepping_catalogue());
  return text;
}

class bundled_tuning {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    std::vector<option> all{
        {"workload", "NAME", "The workloads to tune (default: all)",
         [this](text name) { recipes_.push_back(workloads::find_recipe(name)); },
         option::given::repeatedly},
        {"--list", "", "Name the workloads, one a line", [this](text) { list_ = true; }},
        {"--size", "S,...", "The main input's bytes (default: 256MiB, or 1MiB on the host device)",
         [this](text list) {
           for (const std::size_t size : parse_sizes(list)) sizes_.push_back(size);
         },
         option::given::repeatedly},
        {"--memory", "pageable|pinned|managed", "Where the data lives (default: pageable)",
         [this](text kind) {
           memory_ = parse_choice(
               kind, {memory_kind::pageable, memory_kind::pinned, memory_kind::managed});
         }},
    };
    for (option& shared : tuning_.options()) all.push_back(std::move(shared));
    return all;
  }

  exit_status run() {
    if (list_) return list();
    context device = tuning_.open_device();
    if (recipes_.empty()) recipes_ = workloads::available_recipes(device);
    if (sizes_.empty()) {
      sizes_.push_back(device.device().ordinal < 0 ? default_host_size : default_gpu_size);
    }
    std::vector<job_factory> jobs;
    for (const workloads::recipe& recipe : recipes_) {
      for (const std::size_t size : sizes_) jobs.push_back(bundled_job(recipe, size, memory_));
    }
    return tuning_.tune(device, jobs);
  }

 private:
  exit_status list() const {
    if (tuning_.wants_json()) {
      throw error(errc::invalid_argument, "--list tunes nothing, so it has no results for --json");
    }
    for (const workloads::recipe& recipe : workloads::catalogue()) std::cout << recipe.name << '\n';
    return exit_status::fine;
  }

  std::vector<workloads::recipe> recipes_;
  std::vector<std::size_t> sizes_;
  memory_kind memory_ = memory_kind::pageable;
  bool list_ = false;
  tuning tuning_;
};

}  // namespace

command tune_command() {
  const auto state = std::make_shared<bundled_tuning>();
  return {"tune", "Find the best plan for each bundled workload", describe_workloads(),
          state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
