#include <xferkit/version.hpp>

#include "calls.hpp"

namespace xferkit::c {
namespace {

context open(int device, const xk_context_options& given) {
  if (device == XK_PINNED || device == XK_DEVICE || device == XK_MANAGED) {
    refuse(
        "the device is a kind of memory: give a GPU's number, XK_CURRENT_DEVICE or XK_HOST_DEVICE");
  }
  if (device < XK_HOST_DEVICE) refuse("there is no device " + std::to_string(device));
  refuse_negative({given.threads}, "threads");
  context_options options;
  options.threads = given.threads;
  options.budgets = {given.host_limit, given.pinned_limit, given.device_limit, given.managed_limit};
  if (given.cache_dir != nullptr) options.cache_dir = given.cache_dir;
  options.frozen_decisions = text_or_empty(given.frozen_decisions);
  options.online_tuning = (given.flags & XK_ONLINE_TUNING) != 0;
  if (device >= 0) options.device = device;
  return device == XK_HOST_DEVICE ? context(host_device{}, options) : context(options);
}

}  // namespace
}  // namespace xferkit::c

using namespace xferkit::c;

const char* xk_version() {
  return XFERKIT_VERSION_STRING;
}

xk_status xk_context_create(int device, const xk_context_options* options, xk_context** context) {
  return guarded([&] {
    xk_context*& made = cleared(context, "the place for the context");
    made =
        new xk_context{open(device, read_struct(options, "xk_context_options", XK_ONLINE_TUNING)),
                       device == XK_HOST_DEVICE};
  });
}

void xk_context_destroy(xk_context* context) {
  destroy(context);
}

xk_status xk_context_stream(xk_context* context, xk_stream* stream) {
  return guarded([&] {
    xk_stream& found = cleared(stream, "the place for the stream");
    found = context_of(context).stream();
  });
}

xk_status xk_synchronize(xk_context* context) {
  return guarded([&] { context_of(context).synchronize(); });
}

xk_status xk_export_decisions(xk_context* context, const char* path) {
  return guarded([&] { context_of(context).export_decisions(&required(path, "the path")); });
}
