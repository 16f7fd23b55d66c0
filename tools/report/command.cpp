#include <xferkit/error.hpp>

#include <filesystem>
#include <memory>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/documents.hpp"
#include "report/summary.hpp"

namespace xferkit::cli {
namespace {

class report_printer {
 public:
  std::vector<option> options() {
    return {
        {"files", "FILE", "Result files, as --json writes them",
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
    sources.reserve(paths_.size());
    for (const std::string& path : paths_) {
      sources.push_back({std::filesystem::path(path).filename(), read_results(path)});
    }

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
