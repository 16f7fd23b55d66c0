#pragma once

#include <iosfwd>
#include <vector>

#include "contest.hpp"

namespace xferkit::bench {

/// The closing table: one row for each scenario that was measured.
class summary {
 public:
  /// The variants must outlive this object.
  explicit summary(const std::vector<variant>& variants);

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
    /// The middle one of its repeats; null if it was not measured.
    [[nodiscard]] const entry* find(const variant* way) const;
    [[nodiscard]] std::vector<std::string> cells(const std::vector<const variant*>& plans) const;
  };

  void print_least_gain(std::ostream& stream) const;

  std::vector<const variant*> named_plans_;
  std::vector<row> rows_;
};

}  // namespace xferkit::bench
