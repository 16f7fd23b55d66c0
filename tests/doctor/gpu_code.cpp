#include "doctor/gpu_code.hpp"

#include <unistd.h>

#include <random>

#include "doctor/program.hpp"
#include "doctor/toolkits.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "util/text.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace xferkit::test {
namespace {

using doctor::gpu_code;

std::string sample_path(const std::string& name) {
  return XFERKIT_SAMPLES "/" + name;
}

gpu_code sample_code(const std::string& name) {
  return doctor::read_program(sample_path(name));
}

std::string images_in(const gpu_code& code) {
  return detail::join(code.image_names(), " ");
}

std::string fits(const gpu_code& code, std::initializer_list<unsigned> gpus) {
  std::vector<std::string> names;
  for (const unsigned gpu : gpus) names.emplace_back(to_string(doctor::judge(code, {gpu}).fit));
  return detail::join(names, " ");
}

TEST_CASE("Machine code suits later GPUs of its generation, and PTX all later ones") {
  for (const char* name : {"sm80_ptx.o", "program", "relocatable.o", "relocatable_program"}) {
    CAPTURE(name);
    const gpu_code code = sample_code(name);
    CHECK(images_in(code) == "sm_80 compute_80");
    CHECK(fits(code, {75, 80, 89, 90, 120}) == "incompatible native native jit jit");
  }
}

TEST_CASE("Compressed machine code without PTX suits only its generation") {
  const gpu_code code = sample_code("sm86_compressed.o");
  CHECK(images_in(code) == "sm_86");
  CHECK(fits(code, {80, 86, 89, 90}) == "incompatible native native incompatible");
}

TEST_CASE("Code for sm_90a suits no other GPU, even as PTX") {
  CHECK(images_in(sample_code("sm90a.fatbin")) == "sm_90a compute_90a");
  CHECK(images_in(sample_code("sm90a.cubin")) == "sm_90a");
  CHECK(fits(sample_code("sm90a.fatbin"), {89, 90, 100}) == "incompatible native incompatible");
}

TEST_CASE("Code for a family suits its later members") {
  const doctor::image ptx{doctor::image_kind::ptx, 100, doctor::reach::family};
  CHECK(ptx.suits(103));
  CHECK_FALSE(ptx.suits(101));
  CHECK_FALSE(ptx.suits(120));
  if (::access(sample_path("sm100f.fatbin").c_str(), F_OK) != 0) SKIP("this needs CUDA 12.9");
  const gpu_code code = sample_code("sm100f.fatbin");
  CHECK(images_in(code) == "sm_100f");
  CHECK(fits(code, {90, 100, 103, 120}) == "incompatible native native incompatible");
}

TEST_CASE("One module for another GPU spoils a library") {
  for (const char* name : {"mixed.so", "mixed.a"}) {
    CAPTURE(name);
    const gpu_code code = sample_code(name);
    CHECK(fits(code, {80, 86, 90}) == "incompatible native incompatible");
    const doctor::code_verdict verdict = doctor::judge(code, {90});
    CHECK(verdict.jit_modules == 1);
    CHECK(verdict.incompatible_modules == 1);
  }
}

TEST_CASE("The empty module that nvcc links in is not GPU code") {
  CHECK(fits(sample_code("no_kernels"), {75, 90}) == "none none");
  CHECK(fits(doctor::read_program("/bin/sh"), {90}) == "none");
}

TEST_CASE("PTX that is newer than the driver cannot run") {
  const gpu_code code = sample_code("program");
  CHECK(doctor::judge(code, {90, 99000}).fit == doctor::code_fit::jit);
  CHECK(doctor::judge(code, {80, 11040}).fit == doctor::code_fit::native);
  const doctor::program_check check = doctor::check_program("program", code, {90, 11040});
  CHECK(check.verdict.fit == doctor::code_fit::incompatible);
  CHECK(contains(check.remedy, "newer driver"));
}

TEST_CASE("Each version of PTX needs the release that brought it") {
  CHECK(doctor::release_of_ptx(6, 5) == 0);
  CHECK(doctor::release_of_ptx(7, 8) == 11080);
  CHECK(doctor::release_of_ptx(8, 5) == 12050);
  CHECK(doctor::release_of_ptx(8, 6) == 12070);
  CHECK(doctor::release_of_ptx(8, 7) == 12080);
  CHECK(doctor::release_of_ptx(8, 8) == 12090);
  CHECK(doctor::release_of_ptx(9, 0) == 13000);
}

TEST_CASE("LTO code runs only where a link made machine code of it") {
  const gpu_code code = sample_code("lto80.o");
  CHECK(images_in(code) == "lto_80");
  CHECK(fits(code, {75, 80, 90}) == "incompatible incompatible incompatible");
  CHECK(contains(doctor::check_program("lto80.o", code, {90}).remedy, "-dlto"));
  CHECK_FALSE(doctor::judge(code, {75}).needs_link);

  gpu_code linked = code;
  linked.modules.push_back({doctor::module_role::linked, {{doctor::image_kind::machine_code, 80}}});
  CHECK(fits(linked, {80, 90}) == "native incompatible");
}

TEST_CASE("A library that picks among its modules needs most of those that all GPUs share") {
  const auto machine_code = [](std::initializer_list<unsigned> gpus) {
    doctor::code_module made;
    for (const unsigned gpu : gpus) made.images.push_back({doctor::image_kind::machine_code, gpu});
    return made;
  };
  gpu_code code{std::vector(10, machine_code({80, 90, 100, 120})), true};
  code.modules.insert(code.modules.end(), 20, machine_code({90, 100, 120}));
  code.modules.push_back(machine_code({75, 80, 90, 100, 120}));
  code.modules.back().images.push_back({doctor::image_kind::ptx, 100});
  CHECK(fits(code, {75, 80, 90, 110}) == "incompatible native native incompatible");
  CHECK(contains(doctor::check_program("library", code, {110}).summary, "Only 1 of its 31"));
}

TEST_CASE("A flag is advised only with the releases of nvcc that take it") {
  constexpr unsigned release = XFERKIT_NVCC_MAJOR * 1000 + XFERKIT_NVCC_MINOR * 10;
  for (unsigned gpu = 20; gpu < 200; ++gpu) {
    const auto target = doctor::nvcc_target_for(gpu);
    if (!target) continue;
    CAPTURE(gpu);
    CHECK(contains(XFERKIT_NVCC_TARGETS, "sm_" + std::to_string(target->number) + ",") ==
          (target->first_release <= release && release <= target->last_release.value_or(release)));
  }

  const auto advice = [](unsigned gpu) {
    return doctor::check_program("program", sample_code("sm86_compressed.o"), {gpu});
  };
  CHECK(contains(advice(70).remedy, "With CUDA 9.0 to 12.9"));
  CHECK(contains(advice(101).remedy, "sm_110"));
  CHECK(advice(91).flag == "-gencode arch=compute_90,code=sm_90");
  CHECK(advice(200).flag.empty());
}

TEST_CASE("A fat binary that a program keeps as data is found") {
  const std::string program = file_text("/bin/sh") + file_text(sample_path("sm90a.fatbin"));
  CHECK(images_in(doctor::read_gpu_code(program)) == "sm_90a compute_90a");
}

TEST_CASE("The toolkit's cuBLAS is native, though it has modules for single GPUs") {
  const std::string path = XFERKIT_TOOLKIT_LIBRARIES "/libcublasLt.so";
  if (::access(path.c_str(), R_OK) != 0) SKIP("this toolkit has no cuBLAS");
  CHECK(fits(doctor::read_program(path), {30, 80, 90, 200}) == "incompatible native native jit");
}

TEST_CASE("The toolkit's cuFFT can run, though it loads its own code") {
  const std::string path = XFERKIT_TOOLKIT_LIBRARIES "/libcufft.so";
  if (::access(path.c_str(), R_OK) != 0) SKIP("this toolkit has no cuFFT");
  const doctor::code_fit fit = doctor::judge(doctor::read_program(path), {90}).fit;
  CHECK((fit == doctor::code_fit::native || fit == doctor::code_fit::jit));
}

TEST_CASE("GPUs are named in the usual ways") {
  for (const char* name : {"sm_90", "SM_90", "sm_90a", "90", "9.0"})
    CHECK(doctor::parse_gpu(name) == 90);
  CHECK(doctor::parse_gpu("10.3") == 103);
  for (const char* name : {"", "sm_", "sm_9", "hopper", "sm_90x", "-90", "sm_99999999999999"})
    require_error(errc::invalid_argument, {"sm_90"}, [&] { return doctor::parse_gpu(name); });
}

TEST_CASE("A file that cannot be judged is refused, with the cause") {
  const temporary_folder folder;
  const auto check_refused = [](const std::string& path, const char* cause) {
    require_error(errc::bad_file, {cause}, [&] { return doctor::read_program(path); });
  };
  const auto holding = [&](const std::string& text) {
    set_file_text(folder / "file", text);
    return folder / "file";
  };
  check_refused(folder / "absent", "No such file");
  check_refused(folder.path(), "folder");
  check_refused("/dev/null", "not a regular file");
  check_refused(holding(""), "empty");
  check_refused(holding("#!/bin/sh\n"), "script");
  check_refused(holding("words"), "not an ELF");
  for (const char* name : {"program", "sm90a.fatbin", "mixed.a"}) {
    const std::string whole = file_text(sample_path(name));
    check_refused(holding(whole.substr(0, whole.size() - 9)), "truncated");
  }
}

TEST_CASE("Damaged files are read or refused, and nothing else happens") {
  std::mt19937 random(1);
  for (const char* name : {"sm80_ptx.o", "relocatable_program", "sm90a.fatbin", "mixed.a"}) {
    const std::string whole = file_text(sample_path(name));
    for (int round = 0; round < 300; ++round) {
      const auto size =
          static_cast<std::ptrdiff_t>(round % 8 == 0 ? 1 + random() % whole.size() : whole.size());
      std::vector<std::uint8_t> bytes(whole.begin(), whole.begin() + size);
      for (int i = 0; i < round; ++i) bytes[random() % bytes.size()] = random() % 2 == 0 ? 255 : 1;
      REQUIRE_NOTHROW(LLVMFuzzerTestOneInput(bytes.data(), bytes.size()));
    }
  }
}

}  // namespace
}  // namespace xferkit::test
