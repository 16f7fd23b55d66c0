// What every chunk moves again counts when a plan is chosen.

#include <catch2/catch_test_macros.hpp>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("An untuned run does not send a wide halo many times over") {
  context device(host_device{}, isolated());
  constexpr std::size_t plane = 64 * kib;
  const std::vector<word> x(64 * plane);
  std::vector<word> y(48 * plane);
  std::size_t planes_sent = 0;
  device.run(job("wide", 48, in(x).split(plane).halo(8).ghosts(8), out(y).split(plane))
                 .cpu([&](chunk c, const word*, word*) { planes_sent += c.size + 16; }));
  CHECK(planes_sent <= 2 * 64);
}

TEST_CASE("An untuned run does not bring a large reduction back many times over") {
  context device(host_device{}, isolated());
  const std::vector<word> x(4 * mib);
  std::vector<word> bins(2 * mib);
  std::size_t chunks = 0;
  device.run(job("bins", x.size(), in(x).split(), reduce(bins, 0, std::plus<>()))
                 .cpu([&](chunk, const word*, word*) { ++chunks; }));
  CHECK(chunks <= 2);
}

TEST_CASE("A job whose append target is over the host budget is tuned on a prefix") {
  context_options options = isolated();
  options.budgets.host = 2 * mib;
  context device(host_device{}, options);
  const std::vector<word> x = seeded(1 * mib, 1);
  std::vector<word> y(x.size());
  std::size_t count = 0;
  tune_options quick;
  quick.budget_seconds = 0.2;
  const report tuned = device.tune(job("all", x.size(), in(x).split(), append(y, count).at_most(1))
                                       .cpu([](chunk c, const word* values, appender<word> kept) {
                                         for (std::size_t i = 0; i < c.size; ++i)
                                           kept.push(values[i]);
                                       }),
                                   quick);
  CHECK(tuned.items < x.size());
  CHECK(tuned.best().status == status::ok);
}

}  // namespace
}  // namespace xferkit::test
