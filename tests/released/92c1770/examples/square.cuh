#pragma once

// A small job, for the examples whose subject is how a job is run.

#include <vector>

#include "example.hpp"

static __global__ void square_kernel(std::size_t n, const unsigned* x, unsigned* y) {
  const std::size_t i = thread_index();
  if (i < n) y[i] = x[i] * x[i];
}

/// `x` and `y` are ranges or views.
template <class Input, class Output>
auto square_job(const Input& x, Output&& y) {
  return xk::job("square", x.size(), xk::in(x).split(), xk::out(y).split())
      .gpu([](xk::chunk c, const unsigned* from, unsigned* to) {
        square_kernel<<<blocks_for(c.size), 256, 0, c.stream>>>(c.size, from, to);
      })
      .cpu([](xk::chunk c, const unsigned* from, unsigned* to) {
        for (std::size_t i = 0; i < c.size; ++i) to[i] = from[i] * from[i];
      });
}

/// `count` consecutive numbers.
inline std::vector<unsigned> numbers(std::size_t count, unsigned first = 0) {
  std::vector<unsigned> values(count);
  for (unsigned& value : values) value = first++;
  return values;
}

inline bool are_squares(const std::vector<unsigned>& x, const std::vector<unsigned>& y) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (y[i] != x[i] * x[i]) return false;
  }
  return true;
}
