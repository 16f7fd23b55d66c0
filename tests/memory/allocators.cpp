// The allocators, registration, and memory that users have prepared in their own ways.

#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cstdint>
#include <limits>

#include "support/cases.hpp"
#include "support/process.hpp"
#include "util/file_descriptor.hpp"

namespace xferkit::test {
namespace {

cudaMemoryType cuda_type_of(const void* address) {
  cudaPointerAttributes attributes{};
  REQUIRE(cudaPointerGetAttributes(&attributes, address) == cudaSuccess);
  return attributes.type;
}

/// The kind of memory that the library takes this for.
std::string kind_seen(context& device, const word* x, std::size_t items) {
  const auto probe = with_function(job("probe", items, in(x, items).split()), [](auto...) {});
  return device.tune(probe, racing({"pageable"})).memory;
}

template <class Allocator>
void check_allocator(context& device, const Allocator& allocator, const std::string& kind) {
  std::vector<word, Allocator> values(allocator);
  const auto expected = seeded(3000, 1);
  for (const word value : expected) values.push_back(value);
  CHECK(reinterpret_cast<std::uintptr_t>(values.data()) % 256 == 0);
  CHECK(kind_seen(device, values.data(), values.size()) == kind);

  const auto moved = std::move(values);
  values = moved;
  CHECK(values.get_allocator() == allocator);
  CHECK(same(std::vector<word>(values.begin(), values.end()), expected));

  Allocator direct = allocator;
  direct.deallocate(direct.allocate(0), 0);
  CHECK_THROWS_AS(direct.allocate(std::numeric_limits<std::size_t>::max() / 4 + 2), error);
  require_no_pending_error(device);
}

void require_every_route_works(context& device, const word* x, word* y, std::size_t items) {
  const auto expected = transformed(std::vector<word>(x, x + items));
  for (const char* text : every_route) {
    CAPTURE(text);
    std::fill_n(y, items, 0);
    device.run(transform_job(x, y, items), plan::parse(text));
    CHECK(same(std::vector<word>(y, y + items), expected));
    require_no_pending_error(device);
  }
}

DEVICE_CASE("The allocators serve standard containers", "") {
  context& device = source.next();
  check_allocator(device, pinned_allocator<word>(device), "pinned");
  check_allocator(device, managed_allocator<word>(device), "managed");
}

TEST_CASE("Allocators without a context use the current GPU", "[gpu]") {
  shared_gpu();
  const std::vector<word, pinned_allocator<word>> small(100);
  const std::vector<word, pinned_allocator<word>> large(4 * mib);
  const std::vector<word, managed_allocator<word>> managed(100);
  CHECK(cuda_type_of(small.data()) == cudaMemoryTypeHost);
  CHECK(cuda_type_of(&large.back()) == cudaMemoryTypeHost);
  CHECK(cuda_type_of(managed.data()) == cudaMemoryTypeManaged);
}

TEST_CASE("Memory may outlive its context") {
  std::vector<word> plain(1000, 5);
  auto device = std::make_unique<context>(host_device{}, isolated());
  const std::vector<word, pinned_allocator<word>> pinned(1000, 7, pinned_allocator<word>(*device));
  auto on_device = device->keep(plain);
  const registration pin(*device, plain);
  device.reset();

  plain.back() = 0;
  on_device.fetch();
  CHECK(plain.back() == 5);
  CHECK(pinned.back() == 7);
}

DEVICE_CASE("A registration pins for as long as it lives", "") {
  context& device = source.next();
  const guarded_array<word> x(device, placement::pageable, seeded(5003, 1), 1);
  CHECK(kind_seen(device, x.data(), x.size()) == "pageable");
  registration outer(device, x);
  { const registration again(device, x); }
  CHECK(kind_seen(device, x.data(), x.size()) == "pinned");

  registration moved = std::move(outer);
  CHECK(kind_seen(device, x.data(), x.size()) == "pinned");
  moved = registration();
  CHECK(kind_seen(device, x.data(), x.size()) == "pageable");
  CHECK_NOTHROW(registration(device, x.data(), 0));
  require_no_pending_error(device);
}

DEVICE_CASE("Runs leave registrations as they found them", "") {
  context& device = source.next();
  const guarded_array<word> x(device, placement::registered, seeded(5003, 1));
  const guarded_array<word> y(device, placement::pageable, seeded(5003, 2));
  require_every_route_works(device, x.data(), y.data(), x.size());
  CHECK(kind_seen(device, x.data(), x.size()) == "pinned");
  CHECK(kind_seen(device, y.data(), y.size()) == "pageable");
}

TEST_CASE("Memory that the user pinned with CUDA stays pinned", "[gpu]") {
  context& device = shared_gpu();
  const guarded_array<word> x(device, placement::pageable, seeded(5003, 1));
  void* y = nullptr;
  REQUIRE(cudaHostRegister(x.data(), x.size() * sizeof(word), 0) == cudaSuccess);
  REQUIRE(cudaMallocHost(&y, x.size() * sizeof(word)) == cudaSuccess);
  { const registration again(x); }
  require_every_route_works(device, x.data(), static_cast<word*>(y), x.size());
  CHECK(cudaHostUnregister(x.data()) == cudaSuccess);
  CHECK(cudaFreeHost(y) == cudaSuccess);
}

DEVICE_CASE("A partly registered buffer gives the right bytes", "") {
  context& device = source.next();
  constexpr std::size_t part = 8 * kib + 5;
  // Which thirds are registered, each on its own: bit 0 is the first.
  for (const unsigned thirds : {0b001U, 0b010U, 0b100U, 0b101U}) {
    CAPTURE(thirds);
    const guarded_array<word> x(device, placement::pageable, seeded(3 * part, thirds));
    const guarded_array<word> y(device, placement::pageable, seeded(3 * part, 0));
    std::vector<registration> pins;
    for (unsigned third = 0; third < 3; ++third) {
      if ((thirds >> third & 1U) == 0) continue;
      pins.emplace_back(device, x.data() + third * part, part);
      pins.emplace_back(device, y.data() + third * part, part);
    }
    require_every_route_works(device, x.data(), y.data(), x.size());
  }
}

DEVICE_CASE("A read-only mapping of a file is a good input", "") {
  context& device = source.next();
  transform_case data(20011);
  const std::size_t bytes = data.x.size() * sizeof(word);
  const temporary_folder folder;
  set_file_text(folder / "input", std::string(reinterpret_cast<const char*>(data.x.data()), bytes));
  const detail::file_descriptor file(folder / "input", O_RDONLY);
  void* pages = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), 0);
  REQUIRE(pages != MAP_FAILED);
  const std::shared_ptr<void> unmap(pages, [bytes](void* first) { ::munmap(first, bytes); });

  const auto* x = static_cast<const word*>(pages);
  require_every_route_works(device, x, data.y.data(), data.y.size());
  CHECK(device.tune(transform_job(x, data.y.data(), data.y.size())).best().status == status::ok);
}

}  // namespace
}  // namespace xferkit::test
