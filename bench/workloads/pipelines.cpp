#include <cstdint>
#include <memory>

#include "baselines.hpp"
#include "chunked_problem.hpp"
#include "copy_team.hpp"

namespace xferkit::bench {
namespace {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t ring_slots = 6;

runner pinned_pipeline(const resources& given, std::size_t chunk_bytes, bool ramp) {
  return [work = chunked_problem(given, chunk_bytes, ramp, SIZE_MAX), uploaded = event(),
          stream = given.space.upload()] {
    auto down = work.downloads().begin();
    std::size_t sent = 0;
    for (std::size_t chunk = 0; chunk < work.chunks(); ++chunk) {
      for (; sent < work.uploads_needed(chunk); ++sent) {
        work.upload(work.uploads()[sent], work.uploads()[sent].host);
      }
      uploaded.record(stream);
      work.launch(chunk, uploaded);
      for (; down != work.downloads().end() && down->chunk == chunk; ++down) {
        work.download(*down, down->host);
      }
    }
    work.finish();
  };
}

/// Pageable data passes through two rings of pinned slots; transfer i uses slot i % ring_slots.
/// The calling thread makes every CUDA call, and the workers only copy.
class staged_pipeline {
 public:
  staged_pipeline(const resources& given, std::size_t chunk_bytes, bool ramp, std::size_t threads)
      : space_(given.space),
        slot_bytes_(chunk_bytes),
        up_ring_(space_.pinned(ring_slots * slot_bytes_)),
        down_ring_(space_.pinned(ring_slots * slot_bytes_)),
        work_(given, chunk_bytes, ramp, slot_bytes_),
        uploaded_(work_.uploads().size()),
        downloaded_(work_.downloads().size()),
        fills_(fill_list(), false),
        drains_(drain_list(), worth_streaming(given.task)),
        team_(threads - 1, drains_, fills_) {}

  void run() {
    cursor at;
    while (at.launched < work_.chunks() || at.drained < drains_.blocks()) {
      advance_uploads(at);
      advance_downloads(at);
      if (team_.empty() && !drains_.help()) fills_.help();
    }
    work_.finish();
  }

 private:
  /// How many transfers, or chunks, have reached each stage.
  struct cursor {
    std::size_t filling = 0;
    std::size_t sent = 0;
    std::size_t launched = 0;
    std::size_t fetching = 0;
    std::size_t draining = 0;
    std::size_t drained = 0;
  };

  void advance_uploads(cursor& at) {
    // A slot is free once the copy engine has read its previous contents.
    while (at.filling < fills_.blocks() && at.filling < at.sent + ring_slots &&
           (at.filling < ring_slots || uploaded_[at.filling - ring_slots].happened())) {
      fills_.open(at.filling++);
    }
    if (at.sent < at.filling && fills_.finished(at.sent)) {
      work_.upload(work_.uploads()[at.sent], slot(up_ring_, at.sent));
      uploaded_[at.sent++].record(space_.upload());
    }
    if (at.launched < work_.chunks() && work_.uploads_needed(at.launched) <= at.sent) {
      work_.launch(at.launched, uploaded_[work_.uploads_needed(at.launched) - 1]);
      ++at.launched;
    }
  }

  void advance_downloads(cursor& at) {
    while (at.drained < at.draining && drains_.finished(at.drained)) ++at.drained;
    // A slot is free once the workers have drained its previous contents.
    if (at.fetching < drains_.blocks() && at.fetching < at.drained + ring_slots &&
        work_.downloads()[at.fetching].chunk < at.launched) {
      work_.download(work_.downloads()[at.fetching], slot(down_ring_, at.fetching));
      downloaded_[at.fetching++].record(space_.download());
    }
    if (at.draining < at.fetching && downloaded_[at.draining].happened()) {
      drains_.open(at.draining++);
    }
  }

  [[nodiscard]] std::byte* slot(std::byte* ring, std::size_t index) const {
    return ring + index % ring_slots * slot_bytes_;
  }

  [[nodiscard]] std::vector<copy_block> fill_list() const {
    std::vector<copy_block> list;
    for (const transfer& up : work_.uploads()) {
      list.push_back({slot(up_ring_, list.size()), up.host, up.bytes});
    }
    return list;
  }

  [[nodiscard]] std::vector<copy_block> drain_list() const {
    std::vector<copy_block> list;
    for (const transfer& down : work_.downloads()) {
      list.push_back({down.host, slot(down_ring_, list.size()), down.bytes});
    }
    return list;
  }

  workspace& space_;
  std::size_t slot_bytes_;
  std::byte* up_ring_;
  std::byte* down_ring_;
  chunked_problem work_;
  std::vector<event> uploaded_;
  std::vector<event> downloaded_;
  copy_queue fills_;
  copy_queue drains_;
  copy_team team_;
};

/// The four largest powers of two from 256 KiB to 16 MiB that give at least two chunks.
std::vector<std::size_t> chunk_sizes_for(std::size_t bytes) {
  std::size_t size = 16 * kibibyte * kibibyte;
  while (size > 256 * kibibyte && size > bytes / 2) size /= 2;
  std::vector<std::size_t> sizes;
  for (; size >= 256 * kibibyte && sizes.size() < 4; size /= 2) sizes.push_back(size);
  return sizes;
}

}  // namespace

std::vector<setting> pipeline(const resources& given) {
  std::vector<std::size_t> thread_counts{given.threads};
  if (given.threads >= 8) thread_counts.push_back(given.threads * 3 / 4);

  std::vector<setting> settings;
  for (const std::size_t size : chunk_sizes_for(given.task.main_bytes())) {
    for (const bool ramp : {false, true}) {
      if (ramp && (size < 4 * kibibyte * kibibyte || given.task.main_bytes() < 4 * size)) continue;
      if (ramp && !given.task.splits) continue;
      const std::string label =
          "chunk=" + std::to_string(size / kibibyte) + "KiB" + (ramp ? ",ramp" : "");
      if (given.task.pinned) {
        settings.push_back({label, [=] { return pinned_pipeline(given, size, ramp); }});
        continue;
      }
      for (const std::size_t threads : thread_counts) {
        const auto prepare = [=]() -> runner {
          const auto staged = std::make_shared<staged_pipeline>(given, size, ramp, threads);
          return [staged] { staged->run(); };
        };
        settings.push_back({label + ",threads=" + std::to_string(threads), prepare});
      }
    }
  }
  return settings;
}

}  // namespace xferkit::bench
