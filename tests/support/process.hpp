#pragma once

#include <string>

namespace xferkit::test {

/// A new, empty folder that is removed with this object.
class temporary_folder {
 public:
  temporary_folder();
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

[[nodiscard]] std::string file_text(const std::string& path);
void set_file_text(const std::string& path, const std::string& text);

/// Waits for a child process. Gives its exit status, or 128 plus the signal that ended it.
[[nodiscard]] int exit_status_of(int process);

struct child_outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

}  // namespace xferkit::test
