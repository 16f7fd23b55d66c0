#pragma once

#include <random>

#include "driver_program.hpp"

namespace driver_program {

[[nodiscard]] bool is_stand_in();

/// Tells the stand-in driver that these addresses are about to get other pages.
void note_new_pages(void* data, std::size_t bytes);

[[nodiscard]] char* map_pages(std::size_t bytes, void* at = nullptr, int flags = 0);

/// An array within the caller's memory, with a margin on each side. Every copy is checked.
class reused_array {
 public:
  static constexpr std::size_t margin = 70'000;
  static constexpr std::size_t most_room = 4 * mib;

  reused_array(std::uint64_t seed, CUstream stream);

  /// `room` includes the margins.
  void place(char* memory, std::size_t room);
  [[nodiscard]] char* data() const { return memory_ + margin; }
  [[nodiscard]] std::size_t bytes() const { return room_ - 2 * margin; }

  /// Copies the whole array often enough to pay for a pin.
  void reuse();
  /// The whole array, up and down.
  void check_whole();
  /// A random part of the array or its margins, by a random function.
  void check_random_copy();
  /// That the driver takes it for pageable.
  void check_queries();

  [[nodiscard]] std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  enum class form { stated, unified, rows, batch };

  void check_copy(std::size_t offset, std::size_t bytes, bool up, bool blocking, form how);
  void issue(char* host, std::size_t bytes, bool up, bool blocking, form how);
  void wait() const;

  std::mt19937_64 random_;
  CUstream stream_;
  CUdeviceptr device_ = allocate(most_room);
  char* memory_ = nullptr;
  std::size_t room_ = 0;
};

/// Adds the programs that reuse arrays.
void add_pin_scenarios(scenario_table& scenarios);

}  // namespace driver_program
