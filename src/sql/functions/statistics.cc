// Variances, correlations and regressions, accumulated in the same steps as Spark's.
#include <cmath>

#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// The count, the mean, and the sums of the powers of the distances from it.
struct Moments {
  double n = 0;
  double mean = 0;
  double m2 = 0;
  double m3 = 0;
  double m4 = 0;

  void Add(double x) {
    n += 1;
    const double delta = x - mean;
    const double step = delta / n;
    mean += step;
    m2 += delta * (delta - step);
    m3 = m3 - 3 * step * m2 + delta * (delta * delta - step * step);
    m4 = m4 - 4 * step * m3 - 6 * (step * step) * m2 +
         delta * (delta * (delta * delta) - step * (step * step));
  }

  void Merge(const Moments& other) {
    const double a = n;
    const double b = other.n;
    const double delta = other.mean - mean;
    const double step = delta / (a + b);
    m4 += other.m4 + step * step * step * delta * a * b * (a * a - a * b + b * b) +
          6 * step * step * (a * a * other.m2 + b * b * m2) + 4 * step * (a * other.m3 - b * m3);
    m3 += other.m3 + step * step * delta * a * b * (a - b) + 3 * step * (a * other.m2 - b * m2);
    m2 += other.m2 + delta * step * a * b;
    mean += step * b;
    n = a + b;
  }
};

// Of one column, or of the rows in which neither of two is null.
struct Sample {
  Moments x;
  Moments y;
  double products = 0;  // Of the two distances from the means.
  double x_squares = 0;
  double y_squares = 0;

  void Merge(const Sample& other) {
    const double count = x.n + other.x.n;
    const double dx = other.x.mean - x.mean;
    const double dy = other.y.mean - y.mean;
    products += other.products + dx * (dy / count) * x.n * other.x.n;
    x_squares += other.x_squares + dx * (dx / count) * x.n * other.x.n;
    y_squares += other.y_squares + dy * (dy / count) * x.n * other.x.n;
    x.Merge(other.x);
    y.Merge(other.y);
  }
};

// Nullopt where it would divide by zero. The sample isn't empty.
using Statistic = std::optional<double> (*)(const Sample&);

class SampleAccumulator : public Accumulator {
 public:
  SampleAccumulator(Statistic statistic, bool is_of_window)
      : statistic_(statistic), is_of_window_(is_of_window) {}

  void Add(std::span<const Value> row) override {
    if (row.front().is_null() || row.back().is_null()) return;
    const double x = row.front().real();
    const double y = row.back().real();
    const double dx = x - sample_.x.mean;
    const double dy = y - sample_.y.mean;
    sample_.x.Add(x);
    sample_.y.Add(y);
    sample_.products += dx * (y - sample_.y.mean);
    sample_.x_squares += dx * (x - sample_.x.mean);
    sample_.y_squares += dy * (y - sample_.y.mean);
  }

  void Merge(const Accumulator& accumulator) override {
    const Sample& other = static_cast<const SampleAccumulator&>(accumulator).sample_;
    if (sample_.x.n == 0) {
      sample_ = other;
    } else if (other.x.n > 0) {
      sample_.Merge(other);
    }
  }

  Value Finish() const override {
    if (sample_.x.n == 0) return {};
    // Spark merges a group's sample into an empty one, which makes NaN of an infinity.
    Sample merged;
    merged.Merge(sample_);
    const std::optional<double> result = statistic_(is_of_window_ ? sample_ : merged);
    return result ? Value::Real(*result) : Value();
  }

 private:
  Statistic statistic_;
  bool is_of_window_;
  Sample sample_;
};

std::optional<double> Ratio(double dividend, double divisor) {
  return divisor == 0 ? std::nullopt : std::optional(dividend / divisor);
}
std::optional<double> Root(std::optional<double> square) {
  return square ? std::optional(std::sqrt(*square)) : std::nullopt;
}

// The regressions take the dependent value first, so their y is a Sample's x. BindStatistic
// exchanges the two for the slope and the intercept.
Statistic StatisticNamed(const std::string& name) {
  using Result = std::optional<double>;
  static const std::map<std::string, Statistic> statistics = {
      {"var_pop", [](const Sample& s) { return Ratio(s.x.m2, s.x.n); }},
      {"var_samp", [](const Sample& s) { return Ratio(s.x.m2, s.x.n - 1); }},
      {"stddev_pop", [](const Sample& s) { return Root(Ratio(s.x.m2, s.x.n)); }},
      {"stddev_samp", [](const Sample& s) { return Root(Ratio(s.x.m2, s.x.n - 1)); }},
      {"skewness",
       [](const Sample& s) {
         return s.x.m2 == 0 ? Result()
                            : Ratio(std::sqrt(s.x.n) * s.x.m3, std::sqrt(s.x.m2 * s.x.m2 * s.x.m2));
       }},
      {"kurtosis",
       [](const Sample& s) {
         return s.x.m2 == 0 ? Result() : s.x.n * s.x.m4 / (s.x.m2 * s.x.m2) - 3;
       }},
      {"covar_pop", [](const Sample& s) { return Ratio(s.products, s.x.n); }},
      {"covar_samp", [](const Sample& s) { return Ratio(s.products, s.x.n - 1); }},
      {"corr",
       [](const Sample& s) {
         return s.x.n == 1 ? Result() : Ratio(s.products, std::sqrt(s.x_squares * s.y_squares));
       }},
      {"regr_sxx", [](const Sample& s) { return Result(s.y.m2); }},
      {"regr_syy", [](const Sample& s) { return Result(s.x.m2); }},
      {"regr_sxy", [](const Sample& s) { return Result(s.products); }},
      {"regr_slope", [](const Sample& s) { return Ratio(s.products, s.x.m2); }},
      {"regr_intercept",
       [](const Sample& s) {
         return s.x.m2 == 0 ? Result() : s.y.mean - s.products / s.x.m2 * s.x.mean;
       }},
      {"regr_r2", [](const Sample& s) {
         const double correlation = s.products / std::sqrt(s.x_squares * s.y_squares);
         return s.x_squares == 0 ? Result() : s.y_squares == 0 ? 1 : correlation * correlation;
       }}};
  return statistics.at(name == "variance"                  ? "var_samp"
                       : name == "std" || name == "stddev" ? "stddev_samp"
                                                           : name);
}

ExprPtr BindStatistic(CallSite& call) {
  if (call.name == "regr_slope" || call.name == "regr_intercept")
    std::swap(call.arguments[0], call.arguments[1]);
  return call.Accumulate(
      call.arguments, kDouble,
      [statistic = StatisticNamed(call.name), is_of_window = call.window != nullptr] {
        return std::make_unique<SampleAccumulator>(statistic, is_of_window);
      });
}

// Another aggregate, of one argument in the rows that have the other too.
ExprPtr BindOfPairs(CallSite& call) {
  const size_t index = call.name == "regr_avgx" ? 1 : 0;
  call.arguments = {
      call.Invoke("if", {call.Invoke("isnull", {call[1 - index]}), MakeNull(kVoid), call[index]})};
  call.name = call.name == "regr_count" ? "count" : "avg";
  return Registry::Get().Find(call.name)->Bind(call);
}

}  // namespace

void AddStatistics(Registry& registry) {
  constexpr auto kAggregate = Function::Kind::kAggregate;
  registry.Add("var_pop,var_samp,variance,stddev_pop,stddev_samp,stddev,std,skewness,kurtosis",
               "double", BindStatistic, kAggregate);
  registry.Add(
      "covar_pop,covar_samp,corr,regr_sxx,regr_syy,regr_sxy,regr_slope,regr_intercept,regr_r2",
      "double, double", BindStatistic, kAggregate);
  registry.Add("regr_count,regr_avgx,regr_avgy", "numeric, numeric", BindOfPairs, kAggregate);
}

}  // namespace parka::sql
