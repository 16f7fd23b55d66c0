#include "common.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <numeric>
#include <thread>

#include "util/file_descriptor.hpp"

namespace xferkit::test {

counting_job::counting_job(std::size_t items) : data(items) {
  std::iota(data.begin(), data.end(), 0);
}

any_job counting_job::with_counting(job<int*> declared) {
  return declared.cpu([this](chunk c, int* values) {
    if (c.begin == 0) {
      ++starts;
      std::this_thread::sleep_for(delay);
    }
    for (std::size_t i = 0; i < c.size; ++i) ++values[i];
  });
}

any_job counting_job::work(const std::string& name) {
  return with_counting(job(name, data.size(), inout(data).split()));
}

bool counting_job::ran_exactly(int times) const {
  std::vector<int> expected(data.size());
  std::iota(expected.begin(), expected.end(), times);
  return data == expected;
}

context_options cache_case::options() const {
  context_options chosen;
  chosen.cache_dir = cache;
  chosen.threads = 1;
  return chosen;
}

context cache_case::open(const host_device& device) const {
  return context(device, options());
}

bool cache_case::recalls(context& device, const any_job& asked) {
  const int before = starts;
  device.tune_once(asked);
  return starts == before;
}

bool cache_case::recalls(const any_job& asked) {
  context device = open();
  return recalls(device, asked);
}

bool cache_case::follows_marked_plan(const any_job& asked) const {
  return open().plan_for(asked).text() == marked_plan;
}

std::string cache_case::store_marked_decision() {
  open().tune(work());
  const std::string entry = entries().at(0);
  set_field(entry, "plan", std::string("\"") + marked_plan + "\"");
  return entry;
}

std::vector<std::string> cache_case::entries() const {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(cache, missing)) {
    if (file.path().filename().string().rfind("decision-", 0) == 0) paths.push_back(file.path());
  }
  return paths;
}

void set_field(const std::string& path, const std::string& key, const std::string& json) {
  std::string text = file_text(path);
  const std::string label = "\"" + key + "\": ";
  const std::size_t found = text.find(label);
  if (found == std::string::npos) throw std::logic_error(path + " has no " + key);
  const std::size_t begin = found + label.size();
  std::size_t end = text.find('\n', begin);
  if (text[end - 1] == ',') --end;
  set_file_text(path, text.replace(begin, end - begin, json));
}

std::string warnings_of(const std::function<void()>& action) {
  const temporary_folder folder;
  const detail::file_descriptor capture(folder / "errors", O_WRONLY | O_CREAT);
  const int original = detail::check_errno(::dup(STDERR_FILENO));
  const std::shared_ptr<void> restore(nullptr, [original](void*) {
    ::dup2(original, STDERR_FILENO);
    ::close(original);
  });
  ::dup2(capture.get(), STDERR_FILENO);
  action();
  return file_text(folder / "errors");
}

std::string stored_decisions() {
  return
#include "decisions-format-1.inc"
      ;
}

std::string stored_calibration() {
  return
#include "calibration-format-1.inc"
      ;
}

}  // namespace xferkit::test
