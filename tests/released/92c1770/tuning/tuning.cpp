// A user's tuning program. The variable FAULT makes its job wrong, leaves an element unwritten,
// gives the job another name, or ends the program.

#include <xferkit/tuning_main.hpp>

#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace xk = xferkit;

int main(int argc, char** argv) {
  const char* variable = std::getenv("FAULT");
  const std::string fault = variable != nullptr ? variable : "";
  if (fault == "exit") return 3;
  return xk::tuning_main(argc, argv, [&](xk::tuning_session& session) {
    std::vector<std::size_t> x(512);
    std::vector<std::size_t> y(x.size());
    std::iota(x.begin(), x.end(), 0);
    const auto add_index = [&](xk::chunk c, const std::size_t* from, std::size_t* to) {
      for (std::size_t i = fault == "unwritten" ? 1 : 0; i < c.size; ++i)
        to[i] = from[i] + i + (fault == "wrong" ? 0 : c.begin);
    };
    const char* name = fault == "renamed" ? "other" : "add_index";
    session.tune(xk::job(name, x.size(), xk::in(x).split(), xk::out(y).split()).cpu(add_index));
  });
}
