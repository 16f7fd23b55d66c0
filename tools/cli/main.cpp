#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace xferkit::cli;
  const std::vector<command> commands{
      run_command(),     tune_command(),  bench_command(),  report_command(),
      compare_command(), cache_command(), doctor_command(), power_command(),
  };
  return static_cast<int>(run_command_line(commands, argc, argv));
}
