#include <xferkit/error.hpp>

#include <utility>
#include <vector>

#include "util/text.hpp"

namespace xferkit {
namespace {

std::string full_message(const std::string& cause, const error_details& details) {
  std::vector<std::string> place;
  if (!details.job.empty()) place.push_back("job " + detail::quote(details.job));
  if (!details.buffer.empty()) place.push_back("buffer " + details.buffer);
  if (!details.plan.empty()) place.push_back("plan " + detail::quote(details.plan));

  std::string message = place.empty() ? cause : detail::join(place, ", ") + ": " + cause;
  if (details.sticky) message += "; the error is sticky, so CUDA is unusable in this process";
  if (details.outputs_partly_written) {
    message += "; the outputs are partly written";
  } else if (!details.job.empty()) {
    message += "; the job's data is untouched";
  }
  return message;
}

}  // namespace

struct error::state {
  errc code;
  std::string cause;
  error_details details;
};

error::error(errc code, const std::string& cause, error_details details)
    : std::runtime_error(full_message(cause, details)),
      state_(std::make_shared<const state>(state{code, cause, std::move(details)})) {}

errc error::code() const noexcept {
  return state_->code;
}

const std::string& error::cause() const noexcept {
  return state_->cause;
}

const error_details& error::details() const noexcept {
  return state_->details;
}

}  // namespace xferkit
