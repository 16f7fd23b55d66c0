#include "doctor/architecture.hpp"

#include <xferkit/error.hpp>

#include <charconv>

#include "doctor/bytes.hpp"
#include "util/text.hpp"

namespace xferkit::doctor {

std::string image::name() const {
  std::string text = kind == image_kind::machine_code ? "sm_"
                     : kind == image_kind::ptx        ? "compute_"
                                                      : "lto_";
  text += std::to_string(number);
  if (reach != reach::portable) text += reach == reach::family ? 'f' : 'a';
  return text;
}

bool image::suits(unsigned gpu) const {
  if (reach == reach::exact) return gpu == number;
  if (reach == reach::portable && kind != image_kind::machine_code) return gpu >= number;
  // CUDA 12 calls one GPU 10.1 that is outside the 10.x family; CUDA 13 renamed it 11.0.
  if (reach == reach::family && (gpu == 101) != (number == 101)) return false;
  return gpu / 10 == number / 10 && gpu >= number;
}

unsigned release_of_ptx(unsigned major, unsigned minor) {
  if (major < 7) return 0;
  // PTX 7.x came with CUDA 11.x, and so on, except that CUDA 12.6 brought no new PTX.
  const unsigned skipped = major == 8 && minor > 5 ? 1 : 0;
  return (major + 4) * 1000 + (minor + skipped) * 10;
}

unsigned parse_gpu(std::string_view text) {
  std::string digits = detail::lower_case(text);
  if (starts_with(digits, "sm_")) digits.erase(0, 3);
  // A suffix describes code, not a GPU: sm_90a and sm_90 are the same card.
  if (!digits.empty() && (digits.back() == 'a' || digits.back() == 'f')) digits.pop_back();
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);

  unsigned gpu = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, gpu).ptr != end || gpu < 20 || gpu > 999) {
    throw error(errc::invalid_argument,
                detail::quote(text) + " is not a GPU architecture, such as sm_90");
  }
  return gpu;
}

}  // namespace xferkit::doctor
