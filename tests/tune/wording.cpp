// Findings are put in the caller's terms, and stay short however many buffers a job has.

#include <sstream>

#include "support/cases.hpp"
#include "tune/explain/findings.hpp"

namespace xferkit::test {
namespace {

using detail::topic;

detail::job_data job_with_buffers(std::size_t count) {
  detail::job_data made;
  made.buffers.resize(count);
  made.buffers.at(0).name = "{detail}";
  return made;
}

TEST_CASE("Each language is told of its own calls only") {
  const detail::job_data job = job_with_buffers(1);
  const auto all_words = [&](language spoken) {
    std::string text;
    for (int about = 0; about <= static_cast<int>(topic::buffer_kept); ++about)
      text += detail::wording(job, spoken)({static_cast<topic>(about), {0}, "7"}) + '\n';
    return text;
  };
  CHECK(contains(all_words(language::cpp), "xferkit::registration"));
  CHECK(contains(all_words(language::cpp), "buffer '{detail}' (in)"));
  CHECK(contains(all_words(language::c), "chunk->stream"));
  CHECK(contains(all_words(language::fortran), "OpenACC"));
  CHECK(contains(all_words(language::python), "rtol"));
  for (const language other : {language::c, language::fortran, language::python}) {
    for (const char* cpp_only : {"::", "Thrust", "c.scratch"})
      CHECK_FALSE(contains(all_words(other), cpp_only));
  }
}

TEST_CASE("Fifty buffers get one note, and no line of fifty routes") {
  const detail::job_data job = job_with_buffers(50);
  std::vector<detail::finding> findings;
  std::string routes = "map";
  for (std::size_t i = 1; i < 50; ++i) {
    add_finding(findings, {topic::unchecked_input, {i, 1}});
    routes += i % 5 == 0 ? "/map" : "/copy";
  }
  report found;
  found.candidates = {{plan("mixed").with("routes", routes), status::ok, "", 1, {1}}};
  detail::wording(job, language::cpp).write(findings, found);
  REQUIRE(found.notes.size() == 1);
  CHECK(contains(found.notes[0], "buffers 2 (in), 3 (in), 4 (in) and 46 more,"));
  std::ostringstream page;
  page << found;
  CHECK(contains(page.str(), "mixed (maps 10 of 50 buffers)"));
}

}  // namespace
}  // namespace xferkit::test
