#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "doctor/findings.hpp"
#include "mpi_doctor/allocation.hpp"
#include "platform/fingerprint.hpp"

namespace xferkit::doctor {
namespace {

// Well outside the noise of a busy node, and well inside what a lost PCIe generation costs.
constexpr double least_share_of_usual_rate = 0.85;

using members = std::vector<std::size_t>;

void find_slow(const allocation& gpus, const members& peers, const char* id,
               machine_facts::amount machine_facts::*rate, std::vector<outlier>& found) {
  std::vector<double> rates;
  for (const std::size_t i : peers) {
    if (const auto measured = gpus[i].facts.*rate) rates.push_back(*measured);
  }
  if (rates.empty()) return;
  std::sort(rates.begin(), rates.end());
  const double usual = rates[rates.size() / 2];  // Of two, the faster.
  for (const std::size_t i : peers) {
    const double measured = (gpus[i].facts.*rate).value_or(usual);
    if (measured >= least_share_of_usual_rate * usual) continue;
    found.push_back(
        {i, id, readable_rate(measured) + ", where " + readable_rate(usual) + " is usual"});
  }
}

/// If no version is the most common, all are marked.
void find_odd(const allocation& gpus, const members& peers, const char* key,
              std::vector<outlier>& found) {
  std::map<std::string, std::size_t> counts;
  for (const std::size_t i : peers) {
    if (const auto version = known(gpus[i].facts, key)) ++counts[*version];
  }
  for (const std::size_t i : peers) {
    const auto version = known(gpus[i].facts, key);
    if (!version) continue;
    std::pair<std::string, std::size_t> rival;
    for (const auto& other : counts) {
      if (other.first != *version && other.second > rival.second) rival = other;
    }
    if (rival.second < counts[*version]) continue;
    found.push_back({i, key,
                     fmt::format("{}, where {} of {} have {}", *version, rival.second, peers.size(),
                                 rival.first)});
  }
}

}  // namespace

machine_facts::text known(const machine_facts& facts, const char* key) {
  const auto entry = facts.environment.find(key);
  if (entry == facts.environment.end() || entry->second == detail::unavailable) return std::nullopt;
  return entry->second;
}

std::vector<outlier> find_outliers(const allocation& gpus) {
  members all;
  std::map<std::string, members> by_model;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (gpus[i].facts.cuda_problem) continue;
    all.push_back(i);
    by_model[known(gpus[i].facts, "gpu").value_or("")].push_back(i);
  }
  std::vector<outlier> found;
  find_odd(gpus, all, "driver", found);
  for (const auto& [model, peers] : by_model) {
    find_odd(gpus, peers, "vbios", found);
    find_slow(gpus, peers, "upload", &machine_facts::upload_rate, found);
    find_slow(gpus, peers, "download", &machine_facts::download_rate, found);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const outlier& a, const outlier& b) { return a.gpu < b.gpu; });
  return found;
}

}  // namespace xferkit::doctor
