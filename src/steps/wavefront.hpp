#pragma once

#include <cstddef>
#include <vector>

namespace xferkit::detail {

// Time steps run as a skewed wavefront. Rows arrive on the device in order. Each step stays `skew`
// rows behind the step before it, so it finds its halo there already, and two copies of a state are
// enough however many steps are under way. Nothing is computed twice.
//
//   step 2  ---------######                    ###### the calls of one part
//   step 1  ------------######
//   step 0  ---------------######
//   arrival -----------------######            rows ->
//
// If the rows do not all fit, they pass through a ring. The next trip's rows follow the last row of
// this one as if the grid went on, so neither the link nor the device pauses between trips.

/// The rows of a job: its items, and around them the ghosts that a halo reaches.
/// All but `items` and `trail` are multiples of `granule`.
struct row_grid {
  std::size_t items = 0;
  std::size_t granule = 1;  ///< Every call begins at a multiple of this many items.
  std::size_t origin = 0;   ///< The row of item 0.
  std::size_t rows = 0;
  std::size_t skew = 0;   ///< How far a step stays behind the one before it.
  std::size_t lead = 0;   ///< How far a trip's first step stays behind the arrivals.
  std::size_t trail = 0;  ///< The most rows that a call reads before its own.

  /// How far the last of `fuse` steps stays behind the arrivals.
  [[nodiscard]] std::size_t lag(std::size_t fuse) const;
};

/// How a job's steps are divided up. Sizes are in rows, and multiples of the granule.
struct step_division {
  /// Whether all rows stay on the device. Only the first and the last `fuse` steps then go chunk
  /// by chunk, to hide the transfers.
  bool stays = true;
  std::size_t fuse = 1;   ///< The most steps of one trip.
  std::size_t chunk = 0;  ///< The rows that arrive together.
  std::size_t call = 0;   ///< The most rows of one call of the function.
  std::size_t slots = 1;  ///< Chunks in flight.
  std::size_t least_ring = 0;

  /// The rows that the device holds.
  [[nodiscard]] std::size_t ring(const row_grid& grid) const;
  /// In how many pieces a chunk travels. With two slots, one chunk is computed while the other
  /// slot is emptied and filled again. Piece by piece, both directions of the link work at once.
  [[nodiscard]] std::size_t pieces() const;
  [[nodiscard]] std::size_t pieces_in_flight() const { return (slots - 1) * pieces() + 1; }
};

/// Rows that lie together, in the job and on the device.
struct row_stretch {
  std::size_t row = 0;
  std::size_t count = 0;
  std::size_t place = 0;  ///< Of its first row, in the ring.
  std::size_t step = 0;   ///< How many steps these rows have behind them.
  std::size_t side = 0;   ///< Which of a state's two copies holds their values.
  bool fresh = false;     ///< No step has read these rows since they arrived.
};

/// The first rows of a job, if they have arrived and taken the first step ahead of the wavefront.
struct head_start {
  std::size_t arrived = 0;   ///< Rows.
  std::size_t computed = 0;  ///< Items.
};

/// One of a chunk's pieces; by default, all of it.
struct piece_of_chunk {
  std::size_t number = 0;
  std::size_t count = 1;
};

/// Says which rows arrive, are computed and leave in each part of a run. It keeps no state, so any
/// thread may ask about any part.
class wavefront {
 public:
  wavefront() = default;
  /// Throws `errc::unsupported` if there are too many steps to count their rows.
  wavefront(const row_grid& grid, const step_division& division, std::size_t steps,
            head_start head = {});

  [[nodiscard]] std::size_t parts() const { return parts_; }

  // Each of these replaces the contents of `found`.
  void list_arrivals(std::size_t part, piece_of_chunk piece, std::vector<row_stretch>& found) const;
  /// In the order in which they must run.
  void list_calls(std::size_t part, std::vector<row_stretch>& found) const;
  void list_departures(std::size_t part, piece_of_chunk piece,
                       std::vector<row_stretch>& found) const;

  /// How many steps' worth of work has ended with this part.
  [[nodiscard]] std::size_t steps_done(std::size_t part) const;

 private:
  /// Trips that follow each other as one wave.
  struct sweep {
    std::size_t first_part = 0;
    std::size_t parts = 0;
    std::size_t first_step = 0;
    std::size_t steps = 0;
    std::size_t trips = 1;
    std::size_t chunk = 0;
    std::size_t skew = 0;
    std::size_t lead = 0;
    std::size_t lag = 0;

    /// The number of a trip's first step.
    [[nodiscard]] std::size_t start_of(std::size_t trip) const;
  };

  /// Where a part is in its sweep. Rows are counted on through all of the sweep's trips.
  struct front {
    const sweep& wave;
    std::size_t begin;
    std::size_t end;
    std::size_t first_trip;
    std::size_t end_trip;
  };

  void add_sweep(std::size_t steps, std::size_t fuse, std::size_t chunk);
  [[nodiscard]] front front_of(std::size_t part, piece_of_chunk piece = {}) const;
  void add_rows(const front& at, std::size_t trip, std::size_t behind, row_stretch wanted,
                std::size_t most, std::vector<row_stretch>& found) const;

  row_grid grid_;
  step_division division_;
  head_start head_;
  std::size_t ring_ = 0;
  std::size_t steps_ = 0;
  std::size_t parts_ = 0;
  std::vector<sweep> sweeps_;
};

}  // namespace xferkit::detail
