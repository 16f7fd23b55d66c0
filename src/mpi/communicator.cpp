#include "mpi/communicator.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <exception>

namespace xferkit::detail {
namespace {

// As `consensus` words it.
constexpr const char* peer_failure_prefix = "another process failed: ";

/// Nearly all messages fit in one of these, and then take one collective call.
struct envelope {
  std::size_t length = 0;
  std::array<char, 24> start{};
};

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw error(errc::peer_failure, std::string(call) + " failed: " + text.data());
}

MPI_Comm duplicate(MPI_Comm ranks) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    throw error(errc::invalid_argument, "call xferkit::mpi between MPI_Init and MPI_Finalize");
  }
  if (ranks == MPI_COMM_NULL) throw error(errc::invalid_argument, "the communicator is null");
  int joins_two_groups = 0;
  check_mpi(MPI_Comm_test_inter(ranks, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) {
    throw error(errc::invalid_argument, "the communicator must be an intracommunicator");
  }
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(ranks, &copy), "MPI_Comm_dup");
  return copy;
}

}  // namespace

communicator::communicator(MPI_Comm ranks) : communicator(adopt{}, duplicate(ranks)) {}

communicator::communicator(adopt /*tag*/, MPI_Comm owned) : handle_(owned) {
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

communicator::~communicator() {
  MPI_Comm_free(&handle_);
}

communicator communicator::node() const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part),
            "MPI_Comm_split_type");
  return {adopt{}, part};
}

communicator communicator::split(int group, int order) const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(handle_, group, order, &part), "MPI_Comm_split");
  return {adopt{}, part};
}

std::vector<std::string> communicator::all_gather(const std::string& message) const {
  envelope mine;
  mine.length = message.size();
  const auto sent = static_cast<int>(message.copy(mine.start.data(), mine.start.size()));
  std::vector<envelope> envelopes(static_cast<std::size_t>(size_));
  check_mpi(
      MPI_Allgather(&mine, sizeof mine, MPI_BYTE, envelopes.data(), sizeof mine, MPI_BYTE, handle_),
      "MPI_Allgather");

  std::vector<std::string> messages;
  std::vector<int> counts;
  std::vector<int> offsets;
  std::size_t total = 0;
  for (const envelope& each : envelopes) {
    messages.emplace_back(each.start.data(), std::min(each.length, each.start.size()));
    const std::size_t rest = each.length - messages.back().size();
    if (total + rest > INT_MAX) throw error(errc::peer_failure, "the ranks' messages are too long");
    counts.push_back(static_cast<int>(rest));
    offsets.push_back(static_cast<int>(total));
    total += rest;
  }
  if (total == 0) return messages;

  std::vector<char> rests(total);
  check_mpi(MPI_Allgatherv(message.data() + sent, counts[rank_], MPI_BYTE, rests.data(),
                           counts.data(), offsets.data(), MPI_BYTE, handle_),
            "MPI_Allgatherv");
  for (std::size_t i = 0; i < messages.size(); ++i) {
    messages[i].append(rests.data() + offsets[i], counts[i]);
  }
  return messages;
}

void communicator::together(const std::function<void()>& work) const {
  try {
    work();
  } catch (...) {
    static_cast<void>(all_gather(describe_failure(rank_)));
    throw;
  }
  for (const std::string& failure : all_gather({})) {
    if (!failure.empty()) throw error(errc::peer_failure, peer_failure_prefix + failure);
  }
}

std::string describe_failure(int rank) {
  const std::string who = "rank " + std::to_string(rank) + ": ";
  try {
    throw;
  } catch (const std::exception& failure) {
    // News of another rank's failure is passed on as it came.
    const std::string_view text = failure.what();
    const std::string_view prefix = peer_failure_prefix;
    const bool second_hand = text.size() > prefix.size() && text.substr(0, prefix.size()) == prefix;
    return second_hand ? std::string(text.substr(prefix.size())) : who + failure.what();
  } catch (...) {
    return who + "an exception that is not a std::exception";
  }
}

}  // namespace xferkit::detail
