#include "power_run.hpp"

#include <catch2/catch_test_macros.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "support/errors.hpp"
#include "util/process.hpp"

namespace xferkit::test {

power_run::power_run(const nvml_stand_in& /*proof*/, const words& options, const words& program) {
  start({"CUDA_VISIBLE_DEVICES="}, options, program);
}

power_run::power_run(const words& program) {
  start({"XFERKIT_READ_ONLY=1"}, {}, program);
}

void power_run::start(const words& variables, const words& options, const words& program) {
  const char* command = std::getenv("XFERKIT_COMMAND");
  if (command == nullptr) FAIL("set XFERKIT_COMMAND to the path of the xferkit command");
  words all;
  for (const words& part :
       {words{"env"}, variables, words{command, "power", "--json", folder_ / "report.json"},
        options, words{"--"}, program}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  std::vector<char*> argv(all.size() + 1);
  for (std::size_t i = 0; i < all.size(); ++i) argv[i] = all[i].data();

  set_file_text(folder_ / "in", input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, (folder_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (folder_ / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, (folder_ / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  // A test run in the background inherits ignored signals.
  sigset_t defaults;
  sigfillset(&defaults);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  const int failure = posix_spawnp(&process_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(failure == 0);
}

power_run::~power_run() {
  if (process_ == 0) return;
  signal_group(SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

void power_run::signal(int number) const {
  if (process_ != 0) ::kill(process_, number);
}

void power_run::signal_group(int number) const {
  if (process_ != 0) ::kill(-process_, number);
}

int power_run::finish() {
  int status = 0;
  REQUIRE(eventually([&] { return ::waitpid(process_, &status, WNOHANG) == process_; }, 60));
  process_ = 0;
  UNSCOPED_INFO(errors());
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

detail::json_value power_run::report() const {
  return detail::json_value::read(folder_ / "report.json");
}

bool power_run::has_note(const std::string& part) const {
  const auto notes = report().at("notes").elements();
  return std::any_of(notes.begin(), notes.end(),
                     [&](const detail::json_value& note) { return contains(note.text(), part); });
}

words fake_program(const std::string& scenario, std::size_t card) {
  const std::string path = built_file("lib/tests/fake_program");
  if (!std::filesystem::exists(path)) SKIP("this build has no injection library");
  return {path, scenario, std::to_string(card)};
}

bool eventually(const std::function<bool()>& condition, double seconds) {
  for (const detail::stopwatch clock; clock.seconds() < seconds; ::usleep(10'000)) {
    if (condition()) return true;
  }
  return false;
}

double excess_cost(const stand_in_card& card, const power_options& options, double cap_watts) {
  const load_model& load = card.load;
  const double original = original_milliwatts / 1000.0;
  const auto time = [&](double cap) { return load.rate(original) / load.rate(cap); };
  const auto cost = [&](double cap) {
    const double energy = time(cap) * load.watts(cap) / load.watts(original);
    if (options.objective == objective::energy) return energy;
    if (options.objective == objective::edp) return energy * time(cap);
    return ((options.eds_k - 1) * energy + time(cap)) / options.eds_k;
  };
  double least = 1;
  for (unsigned cap = card.min_milliwatts; cap < original_milliwatts; cap += 100) {
    if (time(cap / 1000.0) <= 1 + options.max_slowdown) least = std::min(least, cost(cap / 1000.0));
  }
  return cost(cap_watts) / least - 1;
}

}  // namespace xferkit::test
