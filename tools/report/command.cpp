#include <xferkit/error.hpp>

#include <filesystem>
#include <memory>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/documents.hpp"
#include "report/run_report.hpp"
#include "report/summary.hpp"

namespace xferkit::cli {
namespace {

class report_printer {
 public:
  std::vector<option> options() {
    return {
        {"files", "FILE", "Files from the --json of tune or run",
         [this](const std::string& path) { paths_.push_back(path); }, option::given::repeatedly},
        documents_.format_option("--html", "one self-contained page"),
        documents_.format_option("--markdown", "the reports as Markdown"),
        documents_.format_option("--trace", "the winners' timelines as a Chrome trace"),
        documents_.format_option("--json", "one result file with all the reports"),
    };
  }

  [[nodiscard]] exit_status run() const {
    if (paths_.empty()) {
      throw error(errc::invalid_argument, "report takes one or more result files; see --help");
    }
    documents_.protect(paths_);
    std::vector<render::source> sources;
    std::vector<run::outcome> runs;
    for (const std::string& path : paths_) {
      const auto file = detail::json_value::read(path);
      if (run::is_outcome(file)) {
        runs.push_back(run::read_outcome(file));
      } else {
        // A pipe can be read only once.
        const bool again = std::filesystem::is_regular_file(path);
        sources.push_back({std::filesystem::path(path).filename(),
                           again ? read_results(path) : read_results(file.as_text(), path)});
      }
    }
    if (!runs.empty()) return show_runs(runs, !sources.empty());

    if (documents_.empty()) print(render::reports_of(sources));
    documents_.write("--html", [&] { return as_html(sources); });
    documents_.write("--markdown", [&] { return as_markdown(sources); });
    documents_.write("--trace", [&] { return as_trace(sources); });
    documents_.write("--json", [&] {
      std::ostringstream document;
      write_results(document, merged(sources));
      return document.str();
    });
    return exit_status::fine;
  }

 private:
  [[nodiscard]] exit_status show_runs(const std::vector<run::outcome>& runs, bool mixed) const {
    if (mixed) {
      throw error(errc::invalid_argument, "files of xferkit run cannot be shown with result files");
    }
    for (const std::string name : {"--trace", "--json"}) {
      documents_.write(name, [&]() -> std::string {
        throw error(errc::invalid_argument,
                    name + " is for result files, not those of xferkit run");
      });
    }
    for (std::size_t i = 0; i < runs.size() && documents_.empty(); ++i) {
      documents_.text() << (i == 0 ? "" : "\n") << as_text(runs[i], render::detail_level::full);
    }
    documents_.write("--html", [&] { return render::as_html(runs); });
    documents_.write("--markdown", [&] { return render::as_markdown(runs); });
    return exit_status::fine;
  }

  void print(const std::vector<const report*>& reports) const {
    if (reports.empty()) documents_.text() << "There are no reports.\n";
    for (const report* value : reports) {
      documents_.text() << (value == reports.front() ? "" : "\n") << *value;
    }
  }

  std::vector<std::string> paths_;
  documents documents_;
};

}  // namespace

command report_command() {
  const auto state = std::make_shared<report_printer>();
  return {"report", "Show saved results as text, HTML, Markdown or a trace",
          "Without an output option it prints the reports as text.", state->options(),
          [state] { return state->run(); }};
}

}  // namespace xferkit::cli
