// Results that all chunks contribute to: a histogram, and a list whose length is not known before.

#include <algorithm>
#include <functional>
#include <vector>

#include "example.hpp"

constexpr unsigned threshold = 250;

__global__ void survey_kernel(xk::chunk c, const unsigned char* pixels, unsigned* histogram,
                              xk::appender<std::size_t> bright) {
  const std::size_t i = thread_index();
  if (i >= c.size) return;
  atomicAdd(&histogram[pixels[i]], 1U);
  if (pixels[i] > threshold) bright.push(c.begin + i);
}

void survey_on_cpu(xk::chunk c, const unsigned char* pixels, unsigned* histogram,
                   xk::appender<std::size_t> bright) {
  for (std::size_t i = 0; i < c.size; ++i) {
    ++histogram[pixels[i]];
    if (pixels[i] > threshold) bright.push(c.begin + i);
  }
}

bool example(xk::context& gpu) {
  std::vector<unsigned char> pixels(1 << 22);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = i * 7919 % 10007 % 256;

  // [survey]
  std::vector<unsigned> histogram(256);
  std::vector<std::size_t> bright(pixels.size() / 10);  // room for the positions of bright pixels
  std::size_t found = 0;

  auto survey = xk::job("survey", pixels.size(), xk::in(pixels).split(),
                        xk::reduce(histogram, 0, std::plus<>()),
                        xk::append(bright, found).at_most(1).any_order());
  survey.gpu([](xk::chunk c, const unsigned char* pixels, unsigned* histogram,
                xk::appender<std::size_t> bright) {
    survey_kernel<<<blocks_for(c.size), 256, 0, c.stream>>>(c, pixels, histogram, bright);
  });
  survey.cpu(survey_on_cpu);

  gpu.run(survey);
  bright.resize(found);
  // [survey]

  std::vector<unsigned> expected_histogram(256);
  std::vector<std::size_t> expected_bright;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    ++expected_histogram[pixels[i]];
    if (pixels[i] > threshold) expected_bright.push_back(i);
  }
  std::sort(bright.begin(), bright.end());
  return histogram == expected_histogram && bright == expected_bright;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
