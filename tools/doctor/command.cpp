#include <xferkit/error.hpp>

#include <memory>

#include "cli/commands.hpp"
#include "cli/launcher.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "doctor/print.hpp"
#include "tune/progress_line.hpp"

namespace xferkit::cli {
namespace {

class examination {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    return {
        {"program", "FILE", "Check this program's or library's GPU code instead of the machine",
         [this](text path) { program_ = path; }},
        {"--arch", "sm_NN", "Check the program for such a GPU, which need not be here",
         [this](text name) { arch_ = doctor::parse_gpu(name); }},
        {"--device", "N", "CUDA's number for the GPU (default: 0)",
         [this](text number) { device_ = parse_gpu_number(number); }},
        output_.json_option(),
    };
  }

  exit_status run() const {
    if (arch_ && !program_) throw error(errc::invalid_argument, "--arch needs a program to check");
    if (arch_ && device_)
      throw error(errc::invalid_argument, "--arch and --device both name a GPU; give only one");
    return program_ ? examine_program() : examine_machine();
  }

 private:
  doctor::machine_facts measure() const {
    progress_line progress("doctor");
    progress.show("measuring");
    return doctor::gather_facts(device_);
  }

  exit_status examine_machine() const {
    hand_over_under_launcher("xferkit-mpi-doctor", {device_ ? std::to_string(*device_) : "",
                                                    output_.json_path().value_or("")});
    const doctor::machine_facts facts = measure();
    doctor::print(output_.text(), facts);
    output_.write_json(doctor::to_json_text(facts));
    return facts.cuda_problem ? exit_status::no_gpu : exit_status::fine;
  }

  doctor::target_gpu target() const {
    if (arch_) return {*arch_, std::nullopt};
    try {
      return doctor::local_gpu(device_);
    } catch (const error& failure) {
      if (failure.code() != errc::no_device) throw;
      throw error(errc::no_device, failure.cause() + "; name one to check for with --arch sm_NN");
    }
  }

  exit_status examine_program() const {
    const doctor::gpu_code code = doctor::read_program(*program_);
    const doctor::program_check check = doctor::check_program(*program_, code, target());
    doctor::print(output_.text(), check);
    output_.write_json(doctor::to_json_text(check));
    return check.verdict.fit == doctor::code_fit::incompatible ? exit_status::check_failed
                                                               : exit_status::fine;
  }

  std::optional<std::string> program_;
  std::optional<unsigned> arch_;
  std::optional<int> device_;
  output output_;
};

}  // namespace

command doctor_command() {
  const auto state = std::make_shared<examination>();
  return {"doctor", "Find what slows this machine down, or whether a program suits a GPU",
          "Exit status: 1 if the program cannot run on the GPU, 77 without a GPU or --arch.\n"
          "Findings about the machine do not change it.",
          state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
