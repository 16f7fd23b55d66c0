#include <algorithm>
#include <vector>

#include "doctor/gpu_code.hpp"

namespace xferkit::doctor {
namespace {

enum class lto_code { unloadable, as_if_linked };

code_fit fit_of(const code_module& module, target_gpu gpu, lto_code lto) {
  code_fit best = code_fit::incompatible;
  for (const image& each : module.images) {
    if (!each.suits(gpu.number)) continue;
    if (each.kind == image_kind::machine_code) return code_fit::native;
    if (each.kind == image_kind::link_time_ir && lto == lto_code::unloadable) continue;
    if (each.cuda_version <= gpu.driver_cuda_version.value_or(each.cuda_version))
      best = code_fit::jit;
  }
  return best;
}

/// The modules that all GPUs share are those that span the most generations. Enough of them are
/// taken that a stray one cannot decide.
std::size_t generations_of_shared_modules(const gpu_code& code) {
  constexpr std::size_t enough_modules = 8;
  std::vector<std::size_t> spans;
  for (const code_module& module : code.modules) {
    if (const std::size_t span = module.generations(); span >= many_generations)
      spans.push_back(span);
  }
  std::sort(spans.rbegin(), spans.rend());
  return spans.empty() ? many_generations : spans[std::min(spans.size(), enough_modules) - 1];
}

code_verdict count_modules(const gpu_code& code, target_gpu gpu,
                           lto_code lto = lto_code::unloadable) {
  bool has_link = false;
  code_fit inputs = code_fit::none;
  for (const code_module& module : code.modules) {
    has_link |= module.role == module_role::linked;
    if (module.role == module_role::relocatable)
      inputs = std::max(inputs, fit_of(module, gpu, lto));
  }

  code_verdict verdict;
  const std::size_t least_generations = generations_of_shared_modules(code);
  std::vector<code_fit> common;
  for (const code_module& module : code.modules) {
    if (has_link && module.role == module_role::relocatable) continue;
    code_fit fit = fit_of(module, gpu, lto);
    // Where the linked code does not suit, the driver links its inputs again.
    if (module.role == module_role::linked && inputs != code_fit::none)
      fit = std::min(fit, std::max(inputs, code_fit::jit));

    verdict.native_modules += fit == code_fit::native ? 1 : 0;
    verdict.jit_modules += fit == code_fit::jit ? 1 : 0;
    verdict.incompatible_modules += fit == code_fit::incompatible ? 1 : 0;
    const bool decides = code.picks_modules ? fit < verdict.fit : fit > verdict.fit;
    if (decides || verdict.fit == code_fit::none) verdict.fit = fit;
    if (code.picks_modules && module.generations() >= least_generations) common.push_back(fit);
  }
  if (!common.empty()) {
    std::sort(common.begin(), common.end());
    verdict.fit = common[common.size() / 2];
  }
  return verdict;
}

}  // namespace

const char* to_string(code_fit fit) {
  switch (fit) {
    case code_fit::native: return "native";
    case code_fit::jit: return "jit";
    case code_fit::incompatible: return "incompatible";
    case code_fit::none: break;
  }
  return "none";
}

code_verdict judge(const gpu_code& code, target_gpu gpu) {
  code_verdict verdict = count_modules(code, gpu);
  verdict.driver_too_old = verdict.fit == code_fit::incompatible &&
                           count_modules(code, {gpu.number, std::nullopt}).fit != verdict.fit;
  verdict.needs_link = verdict.fit == code_fit::incompatible &&
                       count_modules(code, gpu, lto_code::as_if_linked).fit != verdict.fit;
  return verdict;
}

}  // namespace xferkit::doctor
