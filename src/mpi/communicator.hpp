#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

namespace xferkit::detail {

/// A communicator of the library's own, whose traffic cannot meet the application's.
/// Making one, destroying it and the methods that say so are collective.
class communicator {
 public:
  /// Throws `errc::invalid_argument` unless MPI is running and `ranks` is an intracommunicator.
  explicit communicator(MPI_Comm ranks);
  communicator(const communicator&) = delete;
  communicator& operator=(const communicator&) = delete;
  ~communicator();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// The ranks that share this one's memory. Collective.
  [[nodiscard]] communicator node() const;
  /// The ranks that give the same `group`, in rising `order`. Collective.
  [[nodiscard]] communicator split(int group, int order) const;

  /// Every rank's message, in rank order. Collective.
  [[nodiscard]] std::vector<std::string> all_gather(const std::string& message) const;

  /// Does `work`, and throws on every rank if it threw on any. Collective.
  void together(const std::function<void()>& work) const;

 private:
  struct adopt {};
  communicator(adopt, MPI_Comm owned);

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 0;
};

/// What the other ranks are told of the exception that is being handled.
[[nodiscard]] std::string describe_failure(int rank);

}  // namespace xferkit::detail
