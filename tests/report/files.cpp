#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "report/sample.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "util/atomic_file.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {
namespace {

namespace fs = std::filesystem;
using detail::write_file_atomically;

std::ptrdiff_t files_in(const temporary_folder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST_CASE("Results go to a file and come back") {
  const temporary_folder folder;
  const std::string path = folder / "my results é.json";
  write_results(path, {});
  write_results(path, sample_results());
  CHECK(file_text(path) == stored_sample());
  CHECK(read_results(path).reports.at(0).job == "saxpy");
  CHECK(files_in(folder) == 1);
}

TEST_CASE("A file that cannot be read is named with the cause") {
  const temporary_folder folder;
  const auto require_unreadable = [](const std::string& path, const std::string& cause) {
    require_error(errc::bad_file, {path, cause}, [&] { return read_results(path); });
  };
  require_unreadable(folder / "missing.json", "No such file");
  require_unreadable(folder.path(), "directory");
  set_file_text(folder / "huge.json", "");
  fs::resize_file(folder / "huge.json", detail::json_most_bytes + 1);
  require_unreadable(folder / "huge.json", "limit of 64 MiB");
}

TEST_CASE("A file that cannot be written is named with the cause") {
  const temporary_folder folder;
  const auto require_unwritable = [](const std::string& path, const std::string& cause) {
    require_error(errc::bad_file, {path, cause}, [&] { write_results(path, {}); });
  };
  require_unwritable(folder / "missing/results.json", "folder does not exist");
  require_unwritable(folder.path(), "directory");
  require_unwritable("", "not a file name");
  set_file_text(folder / "kept", "old");
  fs::permissions(folder / "kept", fs::perms::owner_read);
  require_unwritable(folder / "kept", "read-only");
  CHECK(file_text(folder / "kept") == "old");
}

TEST_CASE("A write that fails midway leaves the old file and nothing else") {
  const temporary_folder folder;
  set_file_text(folder / "file", "old");
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit small{100, 100};
    ::setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      write_file_atomically(folder / "file", std::string(1000, 'n'));
    } catch (const error&) {
      ::_exit(0);
    }
    ::_exit(1);
  }
  CHECK(exit_status_of(child) == 0);
  CHECK(file_text(folder / "file") == "old");
  CHECK(files_in(folder) == 1);
}

TEST_CASE("Replacing a file keeps links to it and its permissions") {
  const temporary_folder folder;
  fs::create_symlink("file", folder / "link");
  write_file_atomically(folder / "link", "old");
  fs::permissions(folder / "file", fs::perms::owner_all);
  write_file_atomically(folder / "link", "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(file_text(folder / "file") == "new");
  CHECK(fs::status(folder / "file").permissions() == fs::perms::owner_all);
}

TEST_CASE("Results pass through a pipe") {
  const temporary_folder folder;
  const std::string pipe = folder / "pipe";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  auto reader = std::async(std::launch::async, [&] { return read_results(pipe); });
  write_results(pipe, sample_results());
  CHECK(reader.get().reports.size() == 1);
  CHECK(fs::is_fifo(pipe));
}

TEST_CASE("A reader sees only whole files while writers race") {
  const temporary_folder folder;
  const std::string path = folder / "shared";
  constexpr std::size_t size = 100'000;
  write_file_atomically(path, std::string(size, '-'));

  std::vector<std::future<bool>> writers;
  for (char letter = 'a'; letter < 'i'; ++letter) {
    writers.push_back(std::async(std::launch::async, [&, letter] {
      bool whole = true;
      for (int round = 0; round < 5; ++round) {
        write_file_atomically(path, std::string(size, letter));
        const std::string text = file_text(path);
        whole = whole && text == std::string(size, text[0]);
      }
      return whole;
    }));
  }
  for (auto& writer : writers) CHECK(writer.get());
  CHECK(files_in(folder) == 1);
}

}  // namespace
}  // namespace xferkit::test
