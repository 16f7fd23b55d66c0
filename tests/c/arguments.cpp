// Null and wrong arguments get a status, and nothing is written.

#include <xferkit/version.hpp>

#include <array>
#include <cmath>
#include <functional>

#include "handles.hpp"

namespace xferkit::test {
namespace {

constexpr std::size_t minus_one = SIZE_MAX;

TEST_CASE("Every call refuses null pointers") {
  const auto owner = open_context();
  xk_context* const device = owner.get();
  update_case data(100);
  const auto job = data.parts.make();
  const xk_view x = words_of(data.x);
  const xk_view y = words_of(data.y);
  void* pointer = &pointer;
  xk_stream stream = nullptr;
  xk_job* made = job.get();
  std::array<char, 200> text{};

  for (const auto& [context, work] : {std::pair<xk_context*, xk_job*>{nullptr, job.get()},
                                      std::pair<xk_context*, xk_job*>{device, nullptr}}) {
    const char* const words = context == nullptr ? "the context is null" : "the job is null";
    check_fails(xk_run(context, work, nullptr), words);
    check_fails(xk_run_async(context, work, "pinned", nullptr), words);
    check_fails(xk_plan_for(context, work, text.data(), text.size()), words);
    check_fails(xk_tune(context, work, nullptr, nullptr), words);
    check_fails(xk_tune_once(context, work, nullptr, nullptr), words);
  }
  check_fails(xk_context_create(XK_HOST_DEVICE, nullptr, nullptr), "is null");
  check_fails(xk_context_stream(nullptr, &stream), "is null");
  check_fails(xk_context_stream(device, nullptr), "is null");
  check_fails(xk_synchronize(nullptr), "is null");
  check_fails(xk_allocate(nullptr, XK_PINNED, 1, &pointer), "is null");
  check_fails(xk_allocate(device, XK_PINNED, 1, nullptr), "is null");
  check_fails(xk_register(nullptr, text.data(), 1), "is null");
  check_fails(xk_register(device, nullptr, 1), "is null");
  check_fails(xk_copy(nullptr, x, y), "is null");
  check_fails(xk_copy_async(nullptr, x, y, nullptr), "is null");
  check_fails(xk_scratch(nullptr, 1, &pointer), "is null");
  check_fails(xk_job_create(nullptr, &made), "is null");
  check_fails(xk_job_create(&data.parts.description, nullptr), "is null");
  check_fails(xk_plan_for(device, job.get(), nullptr, 200), "is null");
  check_fails(xk_export_decisions(nullptr, "file"), "is null");
  check_fails(xk_export_decisions(device, nullptr), "is null");
  CHECK(pointer == nullptr);
  CHECK(made == nullptr);
  CHECK(data.is_untouched());

  CHECK(xk_free(nullptr) == XK_OK);
  CHECK(xk_unregister(nullptr) == XK_OK);
  xk_context_destroy(nullptr);
  xk_job_destroy(nullptr);
  xk_report_destroy(nullptr);
  CHECK(xk_version() == std::string(XFERKIT_VERSION_STRING));
}

TEST_CASE("Wrong devices, memory and plans are refused") {
  xk_context* none = nullptr;
  check_fails(xk_context_create(-3, nullptr, &none), "no device -3");
  for (const int kind : {XK_PINNED, XK_DEVICE, XK_MANAGED}) {
    check_fails(xk_context_create(kind, nullptr, &none), "kind of memory");
  }
  check_fails(xk_context_create(4096, nullptr, &none), "", XK_NO_DEVICE);

  const auto device = open_context();
  void* pointer = nullptr;
  check_fails(xk_allocate(device.get(), 0, 1, &pointer), "XK_PINNED");
  check_fails(xk_allocate(device.get(), XK_DEVICE, minus_one, &pointer), "", XK_OUT_OF_MEMORY);
  check_fails(xk_register(device.get(), &pointer, minus_one), "negative");
  require_ok(xk_allocate(device.get(), XK_DEVICE, 64, &pointer));
  check_fails(xk_register(device.get(), pointer, 64), "only host memory");
  check_fails(xk_unregister(pointer), "not from xk_register");
  require_ok(xk_free(pointer));
  check_fails(xk_free(pointer), "not from xk_allocate");

  update_case data(100);
  const auto job = data.parts.make();
  std::array<char, 4> text{};
  check_fails(xk_run(device.get(), job.get(), "teleport"), "teleport");
  check_fails(xk_run(device.get(), job.get(), ""), "plan");
  check_fails(xk_plan_for(device.get(), job.get(), text.data(), text.size()), "capacity");
  check_fails(xk_export_decisions(device.get(), "/dev/null/file"), "/dev/null", XK_BAD_FILE);

  const auto tune_with = [&](const std::function<void(xk_tune_options&)>& change) {
    xk_tune_options options{sizeof options};
    change(options);
    return xk_tune(device.get(), job.get(), &options, nullptr);
  };
  const char* const no_plan = nullptr;
  check_fails(tune_with([](auto& o) { o.objective = 4; }), "objective");
  check_fails(tune_with([](auto& o) { o.budget_seconds = -1; }), "budget");
  check_fails(tune_with([](auto& o) { o.plan_count = 1; }), "plans is null");
  check_fails(tune_with([&](auto& o) { o.plan_count = 1, o.plans = &no_plan; }), "is null");
  CHECK(data.is_untouched());
}

TEST_CASE("Wrong views are refused where they are used") {
  const auto device = open_context();
  const auto x = seeded(64, 1);
  const std::vector<word> y(64);
  const auto refuses = [&](const xk_view& view, const char* words) {
    check_fails(xk_copy(device.get(), view, words_of(y)), words);
    check_fails(xk_copy_async(device.get(), words_of(y), view, nullptr), words);
  };
  const std::array<std::size_t, 6> extents{2, 2, 2, 2, 2, minus_one};
  const std::array<std::ptrdiff_t, 6> strides{648, 216, 72, 24, 8, 4};
  const int outside = 1;

  refuses(xk_view{}, "not made by");
  refuses(xk_array(nullptr, 64, XK_UINT32), "null");
  refuses(xk_array(x.data(), 63, XK_UINT32), "63");
  refuses(xk_array(x.data(), minus_one, XK_UINT32), "negative");
  refuses(xk_array(x.data(), 64, XK_FLOAT), "4-byte floating-point numbers");
  refuses(xk_array(x.data(), 64, XK_BYTES(4)), "4-byte unsigned integers");
  refuses(xk_invalid_view("a reason"), "a reason");
  refuses(xk_invalid_view(nullptr), "invalid");
  for (const std::size_t size : {22, 67, 70, 131}) refuses(xk_array(x.data(), 1, size), "its type");
  for (const std::ptrdiff_t stride : {1, 3, -1}) {
    refuses(xk_box(&x[1], 1, extents.data(), &stride, XK_UINT32), "strides count bytes");
  }
  refuses(xk_array(x.data(), 64, sizeof(word)), "its type");
  refuses(xk_array(x.data(), 64, XK_BYTES(0)), "its type");
  refuses(words_of(y), "overlap");
  refuses(xk_box(x.data(), -1, extents.data(), strides.data(), XK_UINT32), "rank");
  refuses(xk_box(x.data(), 1, nullptr, strides.data(), XK_UINT32), "null");
  refuses(xk_box(x.data(), 1, extents.data(), nullptr, XK_UINT32), "null");
  const std::vector<std::size_t> twos(50, 2);
  const std::vector<std::ptrdiff_t> far(50, 4000);
  refuses(xk_box(x.data(), 50, twos.data(), far.data(), XK_UINT32), "too many");
  refuses(xk_box(x.data(), 6, extents.data(), strides.data(), XK_UINT32), "negative");
  refuses(xk_list(nullptr, extents.data(), 1, XK_UINT32), "null");
  refuses(xk_rows(xk_view{}, 64, words_of(x)), "not made by");
  refuses(xk_rows(words_of(x), 64, xk_array(x.data(), 1, XK_FLOAT)), "integers");
  refuses(xk_rows(words_of(x), 64, xk_array(&outside, 1, XK_INT32)), "indices[0] = 1");
  refuses(xk_rows(xk_rows(words_of(x), 1, words_of(y)), 1, words_of(y)), "must be an array");
  CHECK((x == seeded(64, 1) && y == std::vector<word>(64)));
}

TEST_CASE("Wrong jobs are refused when they are made or run") {
  const auto device = open_context();
  const auto refuses = [&](const char* words, auto change) {
    update_case data(100);
    change(data.parts.description, data.parts.buffers[1]);
    xk_job* job = nullptr;
    xk_status status = xk_job_create(&data.parts.description, &job);
    if (status == XK_OK) status = xk_run(device.get(), job, nullptr);
    xk_job_destroy(job);
    check_fails(status, words);
    CHECK(xk_last_error()->outputs_partly_written == 0);
    CHECK(data.is_untouched());
  };
  using job = xk_job_description&;
  using buffer = xk_buffer&;
  std::array<float, 4> numbers{};
  const std::size_t two = 2;
  const std::ptrdiff_t apart = 8;

  refuses("name is null", [](job j, buffer) { j.name = nullptr; });
  refuses("buffers is null", [](job j, buffer) { j.buffers = nullptr; });
  refuses("negative", [](job j, buffer) { j.items = minus_one; });
  refuses("wrong length", [](job j, buffer) { j.items = 99; });
  refuses("set its `cpu`", [](job j, buffer) { j.cpu = nullptr; });
  refuses("no function", [](job j, buffer) { j.gpu = j.cpu = nullptr; });
  refuses("buffer 2", [](job, buffer b) { b.role = 0; });
  refuses("not made by", [](job, buffer b) { b.view = {}; });
  refuses("negative", [](job, buffer b) { b.halo[1] = minus_one; });
  refuses("'named'", [](job, buffer b) { b.halo[0] = 1, b.name = "named"; });
  refuses("both", [](job, buffer b) { b.split_at = b.view; });
  refuses("tolerance", [](job, buffer b) { b.relative_tolerance = NAN; });
  refuses("needs identity", [](job, buffer b) { b.role = XK_REDUCE; });
  refuses("XK_REDUCE only", [](job, buffer b) { b.identity = &b; });
  refuses("needs appended", [](job, buffer b) { b.role = XK_APPEND; });
  refuses("cannot be split", [](job, buffer b) { b.role = XK_SUM; });
  refuses("integers", [&](job, buffer b) {
    b.split = 0;
    b.split_at = xk_array(numbers.data(), 4, XK_FLOAT);
  });
  refuses("number type", [&](job, buffer b) {
    b.view = xk_array(numbers.data(), 1, XK_BYTES(16));
    b.absolute_tolerance = 1;
  });
  refuses("not complex", [&](job, buffer b) {
    b = buffer_of(XK_MAX, xk_array(numbers.data(), 2, XK_FLOAT_COMPLEX), 0);
  });
  refuses("lie together", [&](job, buffer b) {
    b = buffer_of(XK_SUM, xk_box(numbers.data(), 1, &two, &apart, XK_FLOAT), 0);
  });
  refuses("struct_size is 0", [](job j, buffer) { j.struct_size = 0; });
  refuses("struct_size differs", [](job, buffer b) { b.struct_size = 0; });
  refuses("does not know", [](job, buffer b) { b.flags = 8; });
}

TEST_CASE("Structs from a later header work until they use a new member") {
  struct later_buffer {
    xk_buffer known;
    std::uint64_t added;
  };
  update_case data(100);
  std::array<later_buffer, 2> buffers{{{data.parts.buffers[0], 0}, {data.parts.buffers[1], 0}}};
  for (later_buffer& each : buffers) each.known.struct_size = sizeof each;
  data.parts.description.buffers = &buffers[0].known;
  require_ok(xk_run(open_context().get(), data.parts.make().get(), nullptr));
  CHECK(data.is_right());

  buffers[1].added = 1;
  xk_job* job = nullptr;
  check_fails(xk_job_create(&data.parts.description, &job), "does not know");
}

// Programs hold these, and so does the Fortran module. New members go after them.
static_assert(sizeof(xk_view) == 192 && sizeof(xk_part) == 32);
static_assert(offsetof(xk_context_options, flags) == 64 && offsetof(xk_buffer, flags) == 496);
static_assert(offsetof(xk_job_description, flags) == 88 && offsetof(xk_tune_options, flags) == 64);
static_assert(offsetof(xk_error, outputs_partly_written) == 20);
static_assert(offsetof(xk_chunk, part_count) == 40 && offsetof(xk_report, floor_seconds) == 48);
static_assert(offsetof(xk_chunk, next) == 56 && offsetof(xk_job_description, progress) == 112);
static_assert(offsetof(xk_candidate, scaled_from_items) == 32);

}  // namespace
}  // namespace xferkit::test
