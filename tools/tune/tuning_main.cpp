#include <xferkit/error.hpp>
#include <xferkit/tuning_main.hpp>

#include <algorithm>
#include <iostream>
#include <set>

#include "tune/tuning.hpp"
#include "util/printable.hpp"
#include "util/text.hpp"

namespace xferkit {
namespace {

class forwarding_session final : public tuning_session {
 public:
  forwarding_session(context& device, std::function<void(const any_job&)> take)
      : device_(device), take_(std::move(take)) {}

  context& device() override { return device_; }
  void tune(const any_job& work) override { take_(work); }

 private:
  context& device_;
  std::function<void(const any_job&)> take_;
};

class user_tuning {
 public:
  explicit user_tuning(const std::function<void(tuning_session&)>& jobs) : jobs_(jobs) {}

  std::vector<cli::option> options() {
    using text = const std::string&;
    std::vector<cli::option> all{
        {"job", "NAME", "The jobs to tune (default: all)",
         [this](text name) { wanted_.insert(name); }, cli::option::given::repeatedly},
        {"--list", "", "Name the jobs, one a line", [this](text) { list_ = true; }}};
    for (cli::option& shared : tuning_.options()) all.push_back(std::move(shared));
    return all;
  }

  cli::exit_status run() {
    if (list_) return list();
    context device = tuning_.open_device();
    return tuning_.tune_each(device, [&](const cli::job_sink& tune) {
      visit(device, [&](const any_job& work) {
        if (!wanted_.empty() && wanted_.count(work.name()) == 0) return;
        tune({detail::printable(work.name()), [&](const context&) {
                return cli::prepared_job{work, nullptr, nullptr};
              }});
      });
      require_wanted_jobs();
    });
  }

 private:
  void visit(context& device, const std::function<void(const any_job&)>& take) {
    forwarding_session session(device, [&](const any_job& work) {
      if (!has_seen(work.name())) seen_.push_back(work.name());
      take(work);
    });
    jobs_(session);
  }

  [[nodiscard]] bool has_seen(const std::string& name) const {
    return std::find(seen_.begin(), seen_.end(), name) != seen_.end();
  }

  void require_wanted_jobs() const {
    if (seen_.empty()) throw error(errc::invalid_argument, "this program has no jobs to tune");
    for (const std::string& name : wanted_) {
      if (has_seen(name)) continue;
      throw error(errc::invalid_argument, "there is no job " + detail::quote(name) + ", only " +
                                              detail::printable(detail::join(seen_, ", ")));
    }
  }

  cli::exit_status list() {
    if (tuning_.wants_json()) {
      throw error(errc::invalid_argument, "--list tunes nothing, so it has no results for --json");
    }
    context unused{host_device{}};
    visit(unused, [](const any_job&) {});
    for (const std::string& name : seen_) std::cout << detail::printable(name) << '\n';
    return cli::exit_status::fine;
  }

  const std::function<void(tuning_session&)>& jobs_;
  std::set<std::string> wanted_;
  std::vector<std::string> seen_;
  bool list_ = false;
  cli::tuning tuning_{cli::without_gpu::fail};
};

}  // namespace

int tuning_main(int argc, const char* const* argv,
                const std::function<void(tuning_session&)>& jobs) {
  user_tuning program(jobs);
  const std::string path = argc > 0 ? argv[0] : "";
  const cli::command whole{path.substr(path.rfind('/') + 1),
                           "Finds the best plan for each of this program's jobs.",
                           {},
                           program.options(),
                           [&] { return program.run(); }};
  return static_cast<int>(cli::run_program(whole, argc, argv));
}

}  // namespace xferkit
