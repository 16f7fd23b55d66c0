#include <xferkit/error.hpp>

#include <array>
#include <ctime>
#include <iostream>
#include <memory>
#include <set>

#include "cli/commands.hpp"
#include "cli/documents.hpp"
#include "cli/output.hpp"
#include "plan/decisions/decision_cache.hpp"
#include "report/markup.hpp"
#include "util/atomic_file.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::cli {
namespace {

using detail::decision;

std::string utc_text(std::uint64_t seconds_since_1970) {
  const auto time = static_cast<std::time_t>(seconds_since_1970);
  std::tm parts{};
  std::array<char, 64> text{};
  if (::gmtime_r(&time, &parts) == nullptr) return "unknown";
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", &parts)};
}

std::string decisions_table(const std::vector<decision>& decisions) {
  constexpr auto right = render::table::align::right;
  render::table rows({{"job"},
                      {"moves", right},
                      {"plan"},
                      {"time", right},
                      {"device"},
                      {"threads", right},
                      {"build"},
                      {"tuned (UTC)"},
                      {"state"}});
  for (const decision& made : decisions) {
    const detail::decision_key& key = made.key;
    rows.add({key.tag.empty() ? key.job : key.job + " [" + key.tag + "]",
              detail::readable_size(made.bytes), made.plan.text(),
              detail::readable_seconds(made.seconds), key.gpu, std::to_string(key.threads),
              key.build.substr(0, 8), utc_text(made.tuned_at), made.stale ? "stale" : "fresh"});
  }
  return rows.text();
}

/// The newest fresh decision for each job and machine, in an order that keeps diffs small.
std::vector<decision> worth_freezing(const std::vector<decision>& newest_first) {
  const auto by_job_and_machine = [](const decision& a, const decision& b) {
    return std::tuple(a.key.portable(), a.key.gpu, a.key.threads) <
           std::tuple(b.key.portable(), b.key.gpu, b.key.threads);
  };
  std::set<decision, decltype(by_job_and_machine)> kept(by_job_and_machine);
  for (const decision& made : newest_first) {
    if (!made.stale) kept.insert(made);
  }
  return {kept.begin(), kept.end()};
}

class cache_keeper {
 public:
  std::vector<option> options() {
    return {
        {"action", "list|clear|export FILE", "What to do",
         [this](const std::string& word) { words_.push_back(word); }, option::given::repeatedly},
        documents_.format_option("--json", "the decisions listed, removed or exported")};
  }

  [[nodiscard]] exit_status run() const {
    if (cache_.folder().empty()) {
      throw error(errc::invalid_argument,
                  "there is no cache folder: set XFERKIT_CACHE_DIR or HOME");
    }
    const std::vector<decision> decisions = act();
    documents_.write("--json", [&] { return detail::decisions_text(decisions); });
    return exit_status::fine;
  }

 private:
  using words = std::vector<std::string>;

  [[nodiscard]] std::vector<decision> act() const {
    if (words_ == words{"list"}) return list();
    if (words_ == words{"clear"}) return clear();
    if (words_.size() == 2 && words_[0] == "export") return export_to(words_[1]);
    throw error(errc::invalid_argument, "cache takes list, clear or export FILE; see --help");
  }

  [[nodiscard]] std::vector<decision> readable_decisions() const {
    detail::decision_cache::listing found = cache_.list();
    for (const std::string& problem : found.problems) {
      std::cerr << "xferkit: warning: " << problem << '\n';
    }
    return std::move(found.decisions);
  }

  [[nodiscard]] std::vector<decision> list() const {
    std::vector<decision> decisions = readable_decisions();
    if (!decisions.empty()) documents_.text() << decisions_table(decisions) << '\n';
    documents_.text() << render::count_of(decisions.size(), "decision") << " in "
                      << detail::quote(cache_.folder()) << ".\n";
    return decisions;
  }

  [[nodiscard]] std::vector<decision> clear() const {
    std::vector<decision> decisions = cache_.list().decisions;
    const std::size_t removed = cache_.clear();
    documents_.text() << "Removed " << render::count_of(removed, "decision") << " from "
                      << detail::quote(cache_.folder()) << ".\n";
    return decisions;
  }

  [[nodiscard]] std::vector<decision> export_to(const std::string& path) const {
    std::vector<decision> kept = worth_freezing(readable_decisions());
    if (kept.empty()) {
      throw error(errc::bad_file,
                  detail::quote(cache_.folder()) + " has no fresh decision to export; tune first");
    }
    if (path == "-") {
      std::cout << detail::decisions_text(kept);
      return kept;
    }
    require_writable(path);
    detail::write_file_atomically(path, detail::decisions_text(kept));
    documents_.text() << "Exported " << render::count_of(kept.size(), "decision") << " to "
                      << detail::quote(path) << ". Name it in XFERKIT_DECISIONS to freeze them.\n";
    return kept;
  }

  detail::decision_cache cache_{detail::default_cache_folder()};
  words words_;
  documents documents_;
};

}  // namespace

command cache_command() {
  const auto state = std::make_shared<cache_keeper>();
  return {"cache", "List, clear or export the stored decisions",
          "The folder is XFERKIT_CACHE_DIR, or else xferkit in the XDG cache folder.\n"
          "export keeps the newest fresh decision for each job and machine.",
          state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
