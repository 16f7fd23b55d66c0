#include "flags.hpp"

#include <xferkit/error.hpp>

#include <benchmark/benchmark.h>
#include <regex.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "util/text.hpp"

namespace xferkit::bench {
namespace {

[[noreturn]] void refuse(std::string_view text, const char* reason) {
  throw error(errc::invalid_argument, detail::quote(text) + reason);
}

double parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end == '\0' && std::isfinite(seconds) && seconds > 0) return seconds;
  refuse(text, " is not a number of seconds above 0");
}

memory_kind parse_memory(std::string_view text) {
  for (const memory_kind kind : {memory_kind::pageable, memory_kind::pinned}) {
    if (text == to_string(kind)) return kind;
  }
  refuse(text, " is neither pageable nor pinned");
}

template <class T>
void add_once(std::vector<T>& list, const T& value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

template <class T>
std::vector<T> parse_list(std::string_view text, T (*parse)(std::string_view)) {
  std::vector<T> list;
  for (const std::string_view part : detail::split(text, ',')) add_once(list, parse(part));
  return list;
}

}  // namespace

void print_help() {
  std::cout << "xferkit-workload-bench\n"
               "          [--sizes=<size>,...]        the main input's bytes (256MiB)\n"
               "          [--memory=<kind>,...]       pageable, pinned or both (pageable)\n"
               "          [--quick]                   only the floor, naive and xferkit\n"
               "          [--cold]                    flush the CPU's caches before each sample\n"
               "          [--plan=<plan>]             also time this plan; repeatable\n"
               "          [--rounds=<count>]          turns of each variant near the best (7)\n"
               "          [--sample_time=<seconds>]   sampling for each of those (0.05)\n"
               "          [--tune_budget=<seconds>]   for each tuning (none)\n"
               "Names are WORKLOAD/SIZE/MEMORY/VARIANT. These flags work too:\n";
  benchmark::PrintDefaultHelp();
}

flags parse_flags(const std::vector<std::string>& arguments) {
  flags parsed;
  for (const std::string& argument : arguments) {
    const std::size_t value_start = argument.find('=') + 1;
    const std::string name = argument.substr(0, value_start);
    const std::string value = argument.substr(value_start);
    if (argument == "--quick") {
      parsed.quick = true;
    } else if (argument == "--cold") {
      parsed.sampling.cold = true;
    } else if (name == "--sizes=") {
      parsed.sizes = parse_list(value, detail::parse_size);
    } else if (name == "--memory=") {
      parsed.memories = parse_list(value, parse_memory);
    } else if (name == "--plan=") {
      add_once(parsed.plans, plan::parse(value));
    } else if (name == "--rounds=") {
      parsed.sampling.rounds = detail::parse_count(value);
      if (parsed.sampling.rounds == 0) refuse(value, " is not a number of rounds above 0");
    } else if (name == "--sample_time=") {
      parsed.sampling.sampling_seconds = parse_seconds(value);
    } else if (name == "--tune_budget=") {
      parsed.sampling.tuning_seconds = parse_seconds(value);
    } else {
      refuse(argument, " is an unknown argument; see --help");
    }
  }
  return parsed;
}

// Google Benchmark does not say what it is going to run, so this follows its rules.
bool passes_filter(const std::string& name) {
  const std::string filter = benchmark::GetBenchmarkFilter();
  if (filter.empty() || filter == "all") return true;
  const bool negated = filter.front() == '-';
  regex_t pattern;
  if (regcomp(&pattern, filter.c_str() + (negated ? 1 : 0), REG_EXTENDED | REG_NOSUB) != 0) {
    return false;
  }
  const bool matches = regexec(&pattern, name.c_str(), 0, nullptr, 0) == 0;
  regfree(&pattern);
  return matches != negated;
}

}  // namespace xferkit::bench
