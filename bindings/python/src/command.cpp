// What `python -m xferkit` starts.

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace xferkit::cli;
  return static_cast<int>(run_command_line({run_command()}, argc, argv));
}
