#include "doctor/toolkits.hpp"

#include <initializer_list>

namespace xferkit::doctor {

std::optional<nvcc_target> nvcc_target_for(unsigned gpu) {
  static const std::initializer_list<nvcc_target> oldest_first{
      {20, 3000, 8000},   {30, 4020, 10020},   {32, 6000, 10020}, {35, 5000, 11080},
      {37, 6050, 11080},  {50, 6000, 12090},   {52, 6050, 12090}, {53, 7000, 12090},
      {60, 8000, 12090},  {61, 8000, 12090},   {62, 8000, 12090}, {70, 9000, 12090},
      {72, 10000, 12090}, {75, 10000, {}},     {80, 11000, {}},   {86, 11010, {}},
      {87, 11040, {}},    {88, 13000, {}},     {89, 11080, {}},   {90, 11080, {}},
      {100, 12080, {}},   {101, 12080, 12090}, {103, 12090, {}},  {110, 13000, {}},
      {120, 12080, {}},   {121, 12090, {}}};
  std::optional<nvcc_target> found;
  for (const nvcc_target& each : oldest_first) {
    // 10.1 is outside its generation's family.
    if (each.number == 101 && gpu != 101) continue;
    if (each.number / 10 == gpu / 10 && each.number <= gpu) found = each;
  }
  return found;
}

}  // namespace xferkit::doctor
