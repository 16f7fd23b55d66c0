#include <array>
#include <cstring>
#include <random>

#include "driver_program.hpp"

namespace driver_program {
namespace {

constexpr std::size_t buffer_bytes = 32 * mib;
constexpr int forms = 7;

struct box_end {
  std::size_t x = 0, y = 0, z = 0, pitch = 0, height = 0;

  [[nodiscard]] std::size_t offset(std::size_t row, std::size_t slice) const {
    return ((z + slice) * height + y + row) * pitch + x;
  }
};

class random_program {
 public:
  explicit random_program(std::uint64_t seed)
      : random_(seed),
        host_(random_bytes(buffer_bytes, seed)),
        host_model_(host_),
        device_model_(random_bytes(buffer_bytes, ~seed)) {
    call("cuStreamCreate", &streams_[1], unsigned{CU_STREAM_DEFAULT});
    call("cuStreamCreate", &streams_[2], unsigned{CU_STREAM_NON_BLOCKING});
    copy("cuMemcpyHtoD", device_, device_model_.data(), buffer_bytes);
  }

  void step(int number) {
    const bool up = number % 2 == 0;
    const bool blocking = number / 2 / forms % 2 == 0;
    move_to(blocking ? nullptr : streams_[below(3)]);
    if (below(3) == 0) fill_device();
    const int form = number / 2 % forms;
    choose_shape(form < 2 ? 1 : form < 5 ? 2 : 3);
    make_copy(form, up, blocking);
    for (std::size_t slice = 0; slice < slices_; ++slice) {
      for (std::size_t row = 0; row < rows_; ++row) {
        char* const near = &host_model_[on_host_.offset(row, slice)];
        char* const far = &device_model_[on_device_.offset(row, slice)];
        std::memcpy(up ? far : near, up ? near : far, width_);
      }
    }
    if (up) {
      // Pageable memory may be reused as soon as the call returns.
      const std::size_t last = on_host_.offset(rows_ - 1, slices_ - 1) + width_ - 1;
      host_model_[last] = ++host_[last];
    } else {
      expect(host_ == host_model_, "the host's bytes after step " + std::to_string(number));
    }
  }

  void finish() {
    move_to(nullptr);
    copy("cuMemcpyDtoH", host_.data(), device_, buffer_bytes);
    expect(host_ == device_model_, "the device's bytes at the end");
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  [[nodiscard]] CUstream handle() const {
    return stream_ == nullptr && per_thread ? CU_STREAM_PER_THREAD : stream_;
  }

  // Waits only where CUDA does not order the two streams itself.
  void move_to(CUstream next) {
    const bool implied = !per_thread && next != streams_[2] && stream_ != streams_[2];
    if (next != stream_ && !implied) call("cuStreamSynchronize", handle());
    stream_ = next;
  }

  void fill_device() {
    const std::size_t first = below(mib);
    const std::size_t bytes = 1 + below(mib);
    const auto value = static_cast<unsigned char>(random_());
    call("cuMemsetD8Async", device_ + first, value, bytes, handle());
    std::memset(&device_model_[first], value, bytes);
  }

  void choose_shape(int dimensions) {
    // From 16 MiB, copies are staged on any number of cores.
    const std::size_t bytes =
        dimensions != 3 && below(8) == 0 ? 20'000 + below(4 * mib) : 16 * mib + 65536 + below(mib);
    slices_ = dimensions == 3 ? 2 + below(5) : 1;
    width_ = dimensions == 1 ? bytes : 1000 + below(2000);
    rows_ = bytes / width_ / slices_;
    for (box_end* end : {&on_host_, &on_device_}) {
      const bool tight = dimensions != 1 && below(3) == 0;
      end->x = tight ? 0 : below(100);
      end->y = dimensions == 1 || tight ? 0 : below(3);
      end->z = dimensions == 3 ? below(2) : 0;
      end->pitch = end->x + width_ + (tight ? 0 : below(100));
      end->height = end->y + rows_ + below(2);
    }
  }

  template <class... Arguments>
  void issue(const std::string& name, bool blocking, Arguments... arguments) {
    blocking ? copy(name, arguments...) : copy(name + "Async", arguments..., stream_);
  }

  template <class Box>
  Box box(bool up, bool unified) {
    const box_end& to = up ? on_device_ : on_host_;
    const box_end& from = up ? on_host_ : on_device_;
    const auto host = reinterpret_cast<CUdeviceptr>(host_.data());
    const auto type = [unified](bool on_host) {
      return unified ? CU_MEMORYTYPE_UNIFIED : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    };
    Box made{};  // NOLINT(bugprone-invalid-enum-default-initialization)
    made.srcMemoryType = type(up);
    made.dstMemoryType = type(!up);
    made.srcHost = made.dstHost = host_.data();
    made.srcDevice = up ? host : device_;
    made.dstDevice = up ? device_ : host;
    made.srcXInBytes = from.x;
    made.srcY = from.y;
    made.srcPitch = from.pitch;
    made.dstXInBytes = to.x;
    made.dstY = to.y;
    made.dstPitch = to.pitch;
    made.WidthInBytes = width_;
    made.Height = rows_;
    if constexpr (std::is_same_v<Box, CUDA_MEMCPY3D>) {
      made.srcZ = from.z;
      made.srcHeight = from.height;
      made.dstZ = to.z;
      made.dstHeight = to.height;
      made.Depth = slices_;
    }
    return made;
  }

  void make_copy(int form, bool up, bool blocking) {
    char* const near = host_.data() + on_host_.x;
    const auto unified = reinterpret_cast<CUdeviceptr>(near);
    const CUdeviceptr far = device_ + on_device_.x;
    if (form == 0) {
      issue("cuMemcpy", blocking, up ? far : unified, up ? unified : far, width_);
    } else if (form == 1) {
      up ? issue("cuMemcpyHtoD", blocking, far, near, width_)
         : issue("cuMemcpyDtoH", blocking, near, far, width_);
    } else if (form < 5) {
      const auto rows = box<CUDA_MEMCPY2D>(up, form == 3);
      issue(form == 4 && blocking ? "cuMemcpy2DUnaligned" : "cuMemcpy2D", blocking, &rows);
    } else {
      const auto slices = box<CUDA_MEMCPY3D>(up, form == 6);
      issue("cuMemcpy3D", blocking, &slices);
    }
  }

  std::mt19937_64 random_;
  std::vector<char> host_;
  std::vector<char> host_model_;
  std::vector<char> device_model_;
  CUdeviceptr device_ = allocate(buffer_bytes);
  std::array<CUstream, 3> streams_{};
  CUstream stream_ = nullptr;
  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  std::size_t slices_ = 0;
  box_end on_host_;
  box_end on_device_;
};

}  // namespace

void random_copies(std::uint64_t seed, int steps) {
  random_program program(seed);
  for (int number = 0; number < steps; ++number) program.step(number);
  program.finish();
}

}  // namespace driver_program
