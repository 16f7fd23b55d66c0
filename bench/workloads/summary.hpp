#pragma once

#include <iosfwd>
#include <vector>

#include "contest.hpp"

namespace xferkit::bench {

/// The closing table: one row for each scenario that was measured.
class summary {
 public:
  /// Of repeated measurements, the table shows the middle one.
  void add(const scenario& where, const variant& way, measurement result);
  void print(std::ostream& stream, const device_info& device) const;

 private:
  struct entry {
    const variant* way;
    measurement result;
  };
  struct row {
    const scenario* where;
    std::vector<entry> entries;

    /// Among the variants of these kinds; null if none was measured.
    [[nodiscard]] const entry* fastest(std::initializer_list<variant::kind> kinds) const;
    [[nodiscard]] std::vector<std::string> cells() const;
  };

  std::vector<row> rows_;
};

}  // namespace xferkit::bench
