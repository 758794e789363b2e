// The aggregates of a distribution: percentiles, the mode, and the estimate of distinct values.
#include <algorithm>
#include <bit>
#include <cmath>

#include "sql/functions/distinct_count_bias.h"
#include "sql/functions/operands.h"
#include "sql/functions/registry.h"
#include "sql/types/java_numbers.h"

namespace parka::sql {
namespace {

// Each value with how often it came, in order.
using Counts = std::vector<std::pair<Value, int64_t>>;

class Histogram : public Accumulator {
 public:
  using Result = std::function<Value(const Counts&)>;

  Histogram(Type type, std::shared_ptr<const Result> result)
      : type_(std::move(type)), result_(std::move(result)) {}

  // A second value is the first one's frequency.
  void Add(std::span<const Value> row) override {
    if (row.front().is_null() || row.back().is_null()) return;
    const int64_t count = row.size() == 2 ? row[1].integer() : 1;
    if (count < 0) FailOnValue("a frequency can't be negative");
    if (count > 0) counts_.emplace_back(row[0], count);
    if (counts_.size() >= next_compaction_) Compact();
  }

  void Merge(const Accumulator& other) override {
    const Counts& more = static_cast<const Histogram&>(other).counts_;
    counts_.insert(counts_.end(), more.begin(), more.end());
    if (counts_.size() >= next_compaction_) Compact();
  }

  Value Finish() const override {
    Histogram sorted = *this;
    sorted.Compact();
    return counts_.empty() ? Value() : (*result_)(sorted.counts_);
  }

 private:
  void Compact() {
    std::ranges::sort(counts_, [&](const auto& a, const auto& b) {
      return Compare(a.first, b.first, type_) < 0;
    });
    Counts merged;
    for (auto& [value, count] : counts_) {
      if (merged.empty() || Compare(merged.back().first, value, type_) != 0)
        merged.emplace_back(std::move(value), 0);
      merged.back().second = Exact(Int128{merged.back().second} + count);
    }
    counts_ = std::move(merged);
    CheckItemCount(counts_.size());
    next_compaction_ = std::max(next_compaction_, 2 * counts_.size());
  }

  Type type_;
  std::shared_ptr<const Result> result_;
  Counts counts_;
  size_t next_compaction_ = 4096;
};

ExprPtr OfHistogram(const CallSite& call, const Exprs& inputs, const Type& type,
                    Histogram::Result result) {
  return call.Accumulate(inputs, type,
                         [input = inputs[0]->type,
                          shared = std::make_shared<const Histogram::Result>(std::move(result))] {
                           return std::make_unique<Histogram>(input, shared);
                         });
}

double Total(const Counts& counts) {
  double total = 0;
  for (const auto& entry : counts) total += static_cast<double>(entry.second);
  return total;
}

// Counting from 0.
const Value& ValueAtRank(const Counts& counts, double rank) {
  for (const auto& [value, count] : counts) {
    rank -= static_cast<double>(count);
    if (rank < 0) return value;
  }
  return counts.back().first;
}

// `at` gives the percentile for one fraction. The second argument is a fraction, or an array of
// them.
ExprPtr OfFractions(CallSite& call, const Exprs& inputs, const Type& type,
                    const std::function<Value(const Counts&, double)>& at) {
  const bool has_several = call.type(1).is(kArray);
  call.Require(1, has_several ? "array<double>" : "double");
  const Value given = call.NotNullConstant(1);
  const Values fractions = has_several ? given.CopyItems() : Values{given};
  for (const Value& fraction : fractions) {
    if (fraction.is_null() || !(fraction.real() >= 0 && fraction.real() <= 1))
      call.Fail("needs fractions from 0 to 1");
    absl::StrAppend(&call.name, " ", JavaString(fraction.real()));
  }
  return OfHistogram(call, inputs, has_several ? Type::Array(type) : type,
                     [=](const Counts& counts) {
                       Values results;
                       for (const Value& fraction : fractions)
                         results.push_back(at(counts, fraction.real()));
                       return results.empty() ? Value()
                              : has_several   ? Value::Items(std::move(results))
                                              : results[0];
                     });
}

// The third argument is a frequency, or for WITHIN GROUP whether the order is descending.
ExprPtr BindPercentile(CallSite& call) {
  if (call.name == "median") call.arguments.push_back(MakeLiteral(kDouble, Value::Real(0.5)));
  const bool has_frequency = call.name == "percentile" && call.size() == 3;
  const bool descends = !has_frequency && call.size() == 3 && call.Constant(2).is_true();
  const bool is_discrete = call.name == "percentile_disc";
  if (descends) call.name += " desc";
  const Type given = call.type(0);
  const Type type = given.is_interval() ? given.id() : kDouble;
  const auto real_of = [given](const Value& value) {
    return given.is_floating()
               ? value.real()
               : ToDouble({value.unscaled(), given.is(kDecimal) ? given.scale() : 0});
  };
  return OfFractions(call, has_frequency ? Exprs{call[0], call[2]} : Exprs{call[0]}, type,
                     [=](const Counts& counts, double fraction) {
                       const double total = Total(counts);
                       const auto at = [&](double rank) {
                         return real_of(ValueAtRank(counts, descends ? total - 1 - rank : rank));
                       };
                       const double rank = is_discrete
                                               ? std::max(std::ceil(total * fraction) - 1, 0.0)
                                               : (total - 1) * fraction;
                       const double below = at(std::floor(rank));
                       const double above = at(std::ceil(rank));
                       const double result = below == above || std::floor(rank) == rank
                                                 ? below
                                                 : (std::ceil(rank) - rank) * below +
                                                       (rank - std::floor(rank)) * above;
                       return type.is(kDouble) ? Value::Real(result)
                                               : Value::Integer(Saturate(result, type.bits()));
                     });
}

// Spark's result is exact while there are fewer rows than half the accuracy. Past that, any value
// within the accuracy may come, and so may the exact one.
ExprPtr BindApproximatePercentile(CallSite& call) {
  const int64_t accuracy = call.NotNullConstant(2).integer();
  if (accuracy <= 0 || accuracy > INT32_MAX) call.Fail("needs an accuracy from 1 to ", INT32_MAX);
  absl::StrAppend(&call.name, " within ", accuracy);
  const Type type = call.type(0);
  return OfFractions(call, {call[0]}, type, [=](const Counts& counts, double fraction) {
    const double error = 1.0 / static_cast<double>(accuracy);
    const double total = Total(counts);
    const Value& found =
        ValueAtRank(counts, fraction <= error       ? 0
                            : fraction >= 1 - error ? total
                                                    : std::ceil(fraction * total) - 1);
    // Spark holds them as doubles.
    if (type.is(kDecimal))
      return Cast(Value::Real(ToDouble({found.unscaled(), type.scale()})), kDouble, type,
                  CastMode::kLegacy, {});
    return type.is_floating() ? found
                              : Value::Integer(Saturate(static_cast<double>(found.integer()), 64));
  });
}

// HyperLogLog++, with Spark's hash and its table of corrections.
class DistinctCounter : public Accumulator {
 public:
  DistinctCounter(Type type, int index_bits)
      : type_(std::move(type)), index_bits_(index_bits), registers_(size_t{1} << index_bits) {}

  void Add(std::span<const Value> row) override {
    if (row[0].is_null()) return;
    const auto hash = static_cast<uint64_t>(XxHash(row[0], type_, 42));
    uint8_t& longest = registers_[hash >> (64 - index_bits_)];
    longest = std::max<uint8_t>(
        longest, std::countl_zero(hash << index_bits_ | uint64_t{1} << (index_bits_ - 1)) + 1);
  }

  void Merge(const Accumulator& other) override {
    for (size_t i = 0; i < registers_.size(); ++i)
      registers_[i] =
          std::max(registers_[i], static_cast<const DistinctCounter&>(other).registers_[i]);
  }

  Value Finish() const override {
    const auto size = static_cast<double>(registers_.size());
    const auto empty = static_cast<double>(std::ranges::count(registers_, 0));
    const DistinctCountBias& table = DistinctCountBiasFor(index_bits_);
    double sum = 0;
    for (const uint8_t longest : registers_) sum += std::ldexp(1, -longest);
    const double alpha = size == 16   ? 0.673
                         : size == 32 ? 0.697
                         : size == 64 ? 0.709
                                      : 0.7213 / (1 + 1.079 / size);
    const double raw = alpha * size * size / sum;
    const double linear = size * std::log(size / empty);
    if (empty > 0 && (linear <= table.threshold || raw <= 2.5 * size))
      return Value::Integer(std::llround(linear));
    return Value::Integer(std::llround(raw < 5 * size ? raw - table.BiasAt(raw) : raw));
  }

 private:
  Type type_;
  int index_bits_;
  std::vector<uint8_t> registers_;
};

ExprPtr BindApproximateCount(CallSite& call) {
  const double deviation = call.size() == 2 ? call.NotNullConstant(1).real() : 0.05;
  const double bits = std::ceil(2 * std::log(1.106 / deviation) / std::log(2));
  if (!(bits >= kMinIndexBits && bits <= kMaxIndexBits))
    call.Fail("takes a relative deviation from 0.003 to 0.39");
  call.RequireOrderable(call.type(0));
  absl::StrAppend(&call.name, " ", bits);
  return call.Accumulate({call[0]}, kLong, [type = call.type(0), bits] {
    return std::make_unique<DistinctCounter>(type, static_cast<int>(bits));
  });
}

}  // namespace

void AddPercentiles(Registry& registry) {
  constexpr auto kAggregate = Function::Kind::kAggregate;
  registry.Add("percentile", "numeric|ym|dt, any, integral=1", BindPercentile, kAggregate);
  registry.Add("median", "numeric|ym|dt", BindPercentile, kAggregate);
  registry.Add("percentile_cont,percentile_disc", "numeric|ym|dt, any, !boolean", BindPercentile,
               kAggregate);
  registry.Add("percentile_approx,approx_percentile",
               "numeric|date|timestamp|timestamp_ntz|ym|dt, any, integral=10000",
               BindApproximatePercentile, kAggregate);
  registry.Add("approx_count_distinct", "any, double?", BindApproximateCount, kAggregate);
  // Spark picks any of the most frequent. This is the least.
  registry.Add(
      "mode", "any",
      [](CallSite& call) {
        call.RequireOrderable(call.type(0));
        return OfHistogram(call, call.arguments, call.type(0), [](const Counts& counts) {
          return std::ranges::max_element(counts, {}, &Counts::value_type::second)->first;
        });
      },
      kAggregate);
}

}  // namespace parka::sql
