#include "run/supervise.hpp"

#include "launch/launch.hpp"
#include "launch/shared_memory.hpp"
#include "run/read_counters.hpp"
#include "util/process.hpp"

namespace xferkit::run {

outcome supervise(const std::vector<std::string>& program, const settings& chosen) {
  using event = launch::child_process::event;

  std::string library = launch::find_own_library("libxferkit_preload.so");
  if (library.empty()) {
    throw error(errc::bad_file, "libxferkit_preload.so is missing from the folder lib/xferkit");
  }
  // LD_PRELOAD has no way to quote its separators.
  const detail::file_descriptor opened(library, O_RDONLY);
  if (library.find_first_of(" :$") != std::string::npos) {
    library = launch::path_for_descendants(opened.get());
  }
  // Last, as a sanitizer's runtime must stay first.
  if (const auto others = detail::environment_text("LD_PRELOAD")) library = *others + ':' + library;

  launch::child_process child(program);
  const launch::shared_memory<preload::shared_counters> counters;
  counters->analyse = chosen.analyse ? 1 : 0;
  const std::string pin_limit = std::to_string(chosen.pin_limit);
  const detail::stopwatch clock;
  child.start(launch::environment_with({{"LD_PRELOAD", library},
                                        {preload::counters_variable, counters.path()},
                                        {preload::pin_variable, pin_limit}}));
  for (event next = event::none; next != event::ended; next = child.wait()) {
    if (next == event::suspending) launch::child_process::suspend_self();
  }

  outcome seen{program, child.outcome(), clock.seconds(), counters->processes};
  seen.analysed = chosen.analyse;
  read_counters(*counters, seen);
  return seen;
}

}  // namespace xferkit::run
