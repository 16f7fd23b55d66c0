#include "platform/trace_range.hpp"

#include <nvtx3/nvToolsExt.h>

namespace xferkit::detail {
namespace {

nvtxDomainHandle_t trace_domain() {
  static auto* const domain = nvtxDomainCreateA("xferkit");
  return domain;
}

}  // namespace

trace_range::trace_range(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

trace_range::~trace_range() {
  nvtxDomainRangePop(trace_domain());
}

}  // namespace xferkit::detail
