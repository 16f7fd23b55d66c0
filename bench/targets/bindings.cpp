// `copy` and `run` from C and Fortran, through the shared library, against C++ on the same arrays.
// A second C++ context shows how far two contexts differ by themselves.

#include <xferkit/xferkit.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "experiment.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"

extern "C" {
void fortran_copy(xk_context* const* context, std::size_t count, const float* source,
                  float* destination);
void fortran_map(xk_context* const* context, std::size_t count, const float* x, float* y,
                 xk_function* map);
}

namespace xferkit::targets {
namespace {

void require_c_call(xk_status status) {
  if (status != XK_OK) throw std::runtime_error(xk_last_error()->message);
}

int map_chunk(const xk_chunk* c, void* /*user*/) {
  const auto* const x = static_cast<const float*>(c->parts[0].data);
  auto* const y = static_cast<float*>(c->parts[1].data);
  if (c->stream == nullptr) {
    std::transform(x, x + c->size, y, [](float value) { return value * (1 - value); });
    return 0;
  }
  workloads::launch_map(c->size, x, y, c->stream);
  return cudaGetLastError();
}

/// C++, C++ again, C and Fortran.
using four_ways = std::array<action, 4>;

class languages {
 public:
  explicit languages(const setup& chosen)
      : first_(open_as_c_does(chosen)),
        second_(open_as_c_does(chosen)),
        map_(workloads::map_recipe().make({first_, chosen.large_bytes, memory_kind::pageable})),
        count_(map_->arrays()[0].size() / sizeof(float)),
        x_(reinterpret_cast<float*>(map_->arrays()[0].data())),
        y_(reinterpret_cast<float*>(map_->arrays()[1].data())),
        on_device_(first_.keep(y_, count_)) {
    xk_context_options options{sizeof options};
    options.cache_dir = "";
    require_c_call(
        xk_context_create(chosen.on_host ? XK_HOST_DEVICE : XK_CURRENT_DEVICE, &options, &c_));
  }
  languages(const languages&) = delete;
  languages& operator=(const languages&) = delete;
  ~languages() { xk_context_destroy(c_); }

  four_ways copies(bool up) {
    float* const device = on_device_.data();
    const float* const from = up ? x_ : device;
    float* const to = up ? device : y_;
    const four_ways ways{[=] { first_.copy(from, count_, to); },
                         [=] { second_.copy(from, count_, to); },
                         [=] { require_c_call(xk_copy(c_, floats(from), floats(to))); },
                         [=] { fortran_copy(&c_, count_, from, to); }};
    for (const action& copy : ways) {
      map_->reset();
      first_.copy(up ? y_ : x_, count_, device);
      copy();
      if (up) on_device_.fetch();
      if (!std::equal(x_, x_ + count_, y_)) throw std::runtime_error("a copy is wrong");
    }
    return ways;
  }

  /// All by one plan. Each call makes its job anew.
  four_ways runs() {
    const four_ways ways{[this] { first_.run(map_->job(), plan("pipelined")); },
                         [this] { second_.run(map_->job(), plan("pipelined")); },
                         [this] { map_in_c(); },
                         [this] { fortran_map(&c_, count_, x_, y_, map_chunk); }};
    for (const action& run : ways) verify(*map_, run);
    return ways;
  }

 private:
  /// Unlike `setup::open`, this leaves the use of OpenMP's threads at its default.
  static context open_as_c_does(const setup& chosen) {
    context_options options;
    options.cache_dir = "";
    return chosen.on_host ? context(host_device{}, options) : context(options);
  }

  xk_view floats(const float* data) const { return xk_array(data, count_, XK_FLOAT); }

  void map_in_c() const {
    const xk_buffer buffers[] = {{sizeof(xk_buffer), XK_IN, floats(x_), 1},
                                 {sizeof(xk_buffer), XK_OUT, floats(y_), 1}};
    const xk_job_description map{sizeof map, "map", count_, buffers, 2, map_chunk, map_chunk};
    xk_job* job = nullptr;
    require_c_call(xk_job_create(&map, &job));
    const xk_status status = xk_run(c_, job, "pipelined");
    xk_job_destroy(job);
    require_c_call(status);
  }

  context first_;
  context second_;
  xk_context* c_ = nullptr;
  std::unique_ptr<workloads::workload> map_;
  std::size_t count_;
  float* x_;
  float* y_;
  kept<float> on_device_;
};

figures compare_languages(const setup& chosen, scoreboard& board, const std::string& call) {
  languages all(chosen);
  const four_ways ways = call == "run" ? all.runs() : all.copies(call == "up");
  const auto seconds = interleave({warm(ways[0]), warm(ways[1]), warm(ways[2]), warm(ways[3])}, 5,
                                  chosen.on_host ? 0 : 2.5);
  const auto extra = [&](std::size_t way) { return 100 * (seconds[way] / seconds[0] - 1); };
  board.add({"C: time over C++", claim::bound::at_most, 2, "%"}, extra(2), call);
  board.add({"Fortran: time over C++", claim::bound::at_most, 2, "%"}, extra(3), call);
  return {seconds[2],
          {{"cpp_ms", seconds[0] * 1e3},
           {"cpp_again_percent", extra(1)},
           {"c_percent", extra(2)},
           {"fortran_percent", extra(3)}}};
}

}  // namespace

std::vector<experiment> binding_experiments(const setup& chosen) {
  std::vector<experiment> all;
  for (const std::string call : {"up", "down", "run"}) {
    all.push_back({"bindings/" + call + "/" + detail::exact_size(chosen.large_bytes),
                   [call](const setup& given, scoreboard& board) {
                     return compare_languages(given, board, call);
                   }});
  }
  return all;
}

}  // namespace xferkit::targets
