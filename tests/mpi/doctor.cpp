#include <sstream>

#include "mpi/launch.hpp"
#include "mpi_doctor/allocation.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {
namespace {

using doctor::allocation;

allocation like_gpus(int count) {
  allocation gpus;
  for (int rank = 0; rank < count; ++rank) {
    doctor::machine_facts facts;
    facts.host_name = "node" + std::to_string(rank);
    facts.environment = {{"gpu", "Model A"}, {"driver", "580.1"}, {"vbios", "96.00"}};
    facts.upload_rate = 50e9 + rank * 1e9;
    facts.download_rate = 50e9;
    gpus.push_back({{rank}, facts});
  }
  return gpus;
}

std::string marks_in(const allocation& gpus) {
  std::string text;
  for (const doctor::outlier& odd : find_outliers(gpus)) {
    text += std::to_string(odd.gpu) + ':' + odd.id + ' ';
  }
  return text;
}

TEST_CASE("Slow links and odd versions are outliers") {
  allocation gpus = like_gpus(4);
  CHECK(marks_in(gpus).empty());
  gpus[0].facts.upload_rate = 26e9;
  gpus[1].facts.environment["driver"] = "570.2";
  gpus[2].facts.environment["vbios"] = "95.00";
  gpus[3].facts.download_rate = 40e9;
  CHECK(marks_in(gpus) == "0:upload 1:driver 2:vbios 3:download ");
}

TEST_CASE("Of two GPUs, the slower one and both versions stand out") {
  allocation gpus = like_gpus(2);
  gpus[1].facts.upload_rate = 26e9;
  gpus[1].facts.environment["driver"] = "570.2";
  CHECK(marks_in(gpus) == "0:driver 1:driver 1:upload ");
}

TEST_CASE("Other models and unknown values are not outliers") {
  allocation gpus = like_gpus(4);
  gpus[0].facts.environment["gpu"] = "Model B";
  gpus[0].facts.environment["vbios"] = "92.00";
  gpus[0].facts.upload_rate = 24e9;
  gpus[1].facts.environment["vbios"] = "unavailable";
  gpus[2].facts.download_rate.reset();
  CHECK(marks_in(gpus).empty());
  CHECK(marks_in({}).empty());
}

TEST_CASE("The table and the JSON mark an outlier") {
  allocation gpus = like_gpus(3);
  gpus[1].ranks = {1, 3, 4, 5, 8};
  gpus[1].facts.host_name = "bad\x1b";
  gpus[1].facts.upload_rate = 26e9;
  std::ostringstream text;
  print(text, gpus);
  CHECK(contains(text.str(), "26.0 GB/s *"));
  CHECK(contains(text.str(),
                 "ranks 1,3-5,8 on bad\\x1b: upload 26.0 GB/s, where 50.0 GB/s is usual"));

  const auto entries =
      detail::json_value::parse(to_json_text(gpus), "").at("allocation").elements();
  CHECK(entries.at(0).at("outliers").elements().empty());
  CHECK(entries.at(1).at("outliers").elements().at(0).at("id").text() == "upload");
  CHECK(entries.at(1).at("ranks").elements().size() == 5);
}

TEST_CASE("Under mpirun, doctor prints one table") {
  const temporary_folder folder;
  const child_outcome outcome = launch(4, {"env", "CUDA_VISIBLE_DEVICES=", program_path("xferkit"),
                                           "doctor", "--json", folder / "all.json"});
  INFO(outcome.output << outcome.errors);
  CHECK(outcome.status == 77);
  CHECK(contains(outcome.output, "\n0-3 "));
  CHECK(outcome.output.find("VBIOS") == outcome.output.rfind("VBIOS"));
  CHECK(detail::json_value::read(folder / "all.json").at("allocation").elements().size() == 1);
}

TEST_CASE("Under mpirun, doctor measures a GPU", "[gpu]") {
  shared_gpu();
  const child_outcome outcome = launch(2, {program_path("xferkit"), "doctor", "--device", "0"});
  INFO(outcome.output << outcome.errors);
  CHECK(outcome.status == 0);
  CHECK(contains(outcome.output, "\n0-1 "));
  CHECK(contains(outcome.output, "GB/s"));
}

}  // namespace
}  // namespace xferkit::test
