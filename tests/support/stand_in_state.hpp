#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <functional>
#include <string>

#include "support/stand_in_model.hpp"

namespace xferkit::test {

/// Names the file that holds a `stand_in_state`.
inline constexpr const char* stand_in_state_variable = "XFERKIT_STAND_IN_STATE";
/// Only the stand-in exports this function, which returns `stand_in_identity`.
inline constexpr const char* stand_in_symbol = "xferkit_stand_in_identity";
inline constexpr const char* stand_in_identity = "xferkit's stand-in for NVML";

/// The stand-in's cards, in a file that the test and all of its child processes map.
class stand_in_state {
 public:
  static constexpr std::size_t card_count = 8;

  /// These give null if the file cannot be mapped. A mapping lasts as long as its process.
  [[nodiscard]] static stand_in_state* create(const std::string& path);
  [[nodiscard]] static stand_in_state* from_environment();

  /// Brings a card up to the present and lends it out, under a lock.
  void with_card(std::size_t index, const std::function<void(stand_in_card&)>& use);
  [[nodiscard]] stand_in_card card(std::size_t index);

 private:
  stand_in_state();

  pthread_mutex_t mutex_{};
  double start_seconds_;
  std::array<stand_in_card, card_count> cards_;
};

}  // namespace xferkit::test
