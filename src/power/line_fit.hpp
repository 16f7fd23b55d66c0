#pragma once

namespace xferkit::detail {

/// A straight line through weighted points, by least squares.
class line_fit {
 public:
  void add(double x, double y, double weight = 1) {
    if (weight <= 0) return;
    weight_ += weight;
    const double offset = x - mean_x_;
    mean_x_ += offset * weight / weight_;
    mean_y_ += (y - mean_y_) * weight / weight_;
    variance_ += weight * offset * (x - mean_x_);
    covariance_ += weight * offset * (y - mean_y_);
  }

  /// 0 if all points have the same x.
  [[nodiscard]] double slope() const { return variance_ > 0 ? covariance_ / variance_ : 0; }
  [[nodiscard]] double at(double x) const { return mean_y_ + slope() * (x - mean_x_); }

 private:
  double weight_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double variance_ = 0;
  double covariance_ = 0;
};

}  // namespace xferkit::detail
