#include <nlohmann/json.hpp>

#include <algorithm>
#include <ostream>
#include <utility>

#include "doctor/findings.hpp"
#include "mpi_doctor/allocation.hpp"
#include "util/columns.hpp"
#include "util/printable.hpp"

namespace xferkit::doctor {
namespace {

using row = std::vector<std::string>;

row row_of(const allocation& gpus, std::size_t index, const std::vector<outlier>& outliers) {
  const machine_facts& facts = gpus[index].facts;
  const auto marked = [&](const char* id, const machine_facts::text& value) {
    const bool stands_out = std::any_of(outliers.begin(), outliers.end(), [&](const outlier& odd) {
      return odd.gpu == index && odd.id == id;
    });
    return value.value_or("-") + (stands_out ? " *" : "");
  };
  const auto rate = [](machine_facts::amount value) {
    return value ? std::optional(readable_rate(*value)) : std::nullopt;
  };
  const bool has_link = facts.link_generation && facts.link_width;
  return {rank_list(gpus[index].ranks),
          facts.host_name.value_or("-"),
          known(facts, "gpu").value_or("-"),
          facts.pci_id.value_or("-"),
          has_link ? link_name(*facts.link_generation, *facts.link_width) : "-",
          marked("upload", rate(facts.upload_rate)),
          marked("download", rate(facts.download_rate)),
          marked("driver", known(facts, "driver")),
          marked("vbios", known(facts, "vbios"))};
}

void print_aligned(std::ostream& stream, std::vector<row> rows) {
  for (row& cells : rows) {
    for (std::string& cell : cells) cell = detail::printable(cell);
  }
  detail::print_columns(stream, rows);
}

std::string label_of(const allocated_gpu& gpu) {
  return (gpu.ranks.size() == 1 ? "rank " : "ranks ") + rank_list(gpu.ranks) + " on " +
         gpu.facts.host_name.value_or("an unnamed host") + ": ";
}

}  // namespace

std::string rank_list(const std::vector<int>& ranks) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += (first == 0 ? "" : ",") + std::to_string(ranks[first]);
    if (last != first) text += '-' + std::to_string(ranks[last]);
  }
  return text;
}

void print(std::ostream& stream, const allocation& gpus) {
  const std::vector<outlier> outliers = find_outliers(gpus);
  std::vector<row> rows{
      {"ranks", "host", "GPU", "PCI", "link", "upload", "download", "driver", "VBIOS"}};
  for (std::size_t i = 0; i < gpus.size(); ++i) rows.push_back(row_of(gpus, i, outliers));
  print_aligned(stream, std::move(rows));

  stream << (outliers.empty() ? "\nNo outliers.\n" : "\n* Outliers\n");
  for (const outlier& odd : outliers) {
    stream << "  " << detail::printable(label_of(gpus[odd.gpu]) + odd.id + ' ' + odd.evidence)
           << '\n';
  }
  const char* heading = "\nProblems (run xferkit doctor there, without a launcher, for remedies)\n";
  for (const allocated_gpu& gpu : gpus) {
    for (const finding& each : diagnose(gpu.facts)) {
      if (each.severity != severity::problem) continue;
      stream << std::exchange(heading, "") << "  "
             << detail::printable(label_of(gpu) + each.summary) << '\n';
    }
  }
}

std::string to_json_text(const allocation& gpus) {
  using json = nlohmann::ordered_json;
  json entries = json::array();
  for (const allocated_gpu& gpu : gpus) {
    json entry{{"ranks", gpu.ranks}, {"outliers", json::array()}};
    entry.update(json::parse(to_json_text(gpu.facts)));
    entry.erase("format");
    entries.push_back(std::move(entry));
  }
  for (const outlier& odd : find_outliers(gpus)) {
    entries[odd.gpu]["outliers"].push_back({{"id", odd.id}, {"evidence", odd.evidence}});
  }
  const json document{{"format", 1}, {"allocation", entries}};
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace xferkit::doctor
