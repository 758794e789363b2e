// Counts, sums, extremes and collections. DuckDB accumulates what it can, and the result is then
// given Spark's type.
#include <unordered_set>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// DuckDB adds these exactly, in 128 bits. An interval counts as its months or microseconds.
ExprPtr ExactSum(const CallSite& call) {
  const ExprPtr input =
      call.type(0).is_interval()
          ? call.Compute({call[0]}, kLong, [](const Arguments& a) { return a[0]; })
          : call[0];
  return call.Aggregate("sum", {input}, Type::Decimal(kMaxDecimalDigits, input->type.scale()));
}

// The last steps of a sum or an average. They are checked as ANSI mode or the try_ form asks.
ExprPtr Checked(const CallSite& call, Exprs inputs, const Type& type,
                std::function<std::optional<Int128>(const Arguments&)> result) {
  return call.Compute(
      std::move(inputs), type,
      [result = std::move(result), is_try = call.name.starts_with("try_")](const Arguments& a) {
        const Type& wanted = a.result_type();
        const std::optional<Int128> number = result(a);
        if (number && (wanted.is(kDecimal) || Fits(*number, wanted.bits())))
          return Value::Unscaled(*number);
        if (is_try) return Value();
        if (a.is_ansi() || wanted.is_interval())
          FailOnValue("the ", a.name(), " is out of the range of ", wanted.ToSql());
        return wanted.is(kDecimal) ? Value() : Value::Integer(Wrap(number.value_or(0), 64));
      });
}

ExprPtr BindSum(CallSite& call) {
  const Type& given = call.type(0);
  if (given.is_floating()) return call.Aggregate("sum", {call.CastTo(call[0], kDouble)}, kDouble);
  const Type type = given.is(kDecimal)    ? Type::Decimal(given.precision() + 10, given.scale())
                    : given.is_integral() ? kLong
                                          : given;
  return Checked(call, {ExactSum(call)}, type, [](const Arguments& a) {
    return a.result_type().is(kDecimal) ? a.decimal(0).In(a.result_type()) : a[0].unscaled();
  });
}

ExprPtr BindAverage(CallSite& call) {
  const Type& given = call.type(0);
  if (given.is_floating() || given.is_integral())
    return call.Aggregate("avg", {call.CastTo(call[0], kDouble)}, kDouble);
  const Type type =
      given.is(kDecimal) ? Type::Decimal(given.precision() + 4, given.scale() + 4) : given.id();
  const Exprs parts = {ExactSum(call), call.Aggregate("count", {call[0]}, kLong)};
  if (type.is(kDecimal) && type.precision() <= 15) {
    // Spark's optimizer works out a short decimal's average in doubles, which shows at a tie.
    return call.CastTo(
        call.Compute(parts, kDouble,
                     [](const Arguments& a) {
                       return Value::Real(static_cast<double>(a[0].unscaled()) /
                                          static_cast<double>(a.integer(1)) /
                                          static_cast<double>(PowerOfTen(a.type(0).scale())));
                     }),
        type);
  }
  return Checked(call, parts, type, [](const Arguments& a) -> std::optional<Int128> {
    const Type& wanted = a.result_type();
    if (wanted.is(kDecimal) ? !FitsDecimal(a[0].unscaled(), a.type(0))
                            : !Fits(a[0].unscaled(), wanted.bits()))
      return std::nullopt;
    return Calculate(Operator::kDivide, a.decimal(0), a.decimal(1),
                     wanted.is(kDecimal) ? wanted : a.type(0));
  });
}

ExprPtr BindCount(CallSite& call) {
  if (call.size() == 1 && !call.is_distinct && call[0]->is(Expression::Kind::kLiteral) &&
      !call[0]->value.is_null())
    return call.Aggregate("count_star", {}, kLong);
  if (call.size() == 1) return call.Aggregate("count", call.arguments, kLong);
  return call.Aggregate("count",
                        {call.Compute(call.arguments, kBinary,
                                      [](const Arguments& a) {
                                        std::string key;
                                        for (size_t i = 0; i < a.size(); ++i)
                                          AppendSortKey(a[i], a.type(i), key);
                                        return Value::Text(std::move(key));
                                      })},
                        kLong);
}

// Keeps the first value of the row whose last value is greatest. Of equal ones, Spark keeps the
// later.
class Best : public Accumulator {
 public:
  Best(Type key_type, int sign) : key_type_(std::move(key_type)), sign_(sign) {}

  void Add(std::span<const Value> row) override { Offer(row.front(), row.back()); }
  void Merge(const Accumulator& other) override {
    Offer(static_cast<const Best&>(other).value_, static_cast<const Best&>(other).key_);
  }
  Value Finish() const override { return value_; }

 private:
  void Offer(const Value& value, const Value& key) {
    if (key.is_null() || (!key_.is_null() && sign_ * Compare(key, key_, key_type_) < 0)) return;
    value_ = value;
    key_ = key;
  }

  Type key_type_;
  int sign_;
  Value value_;
  Value key_;
};

ExprPtr BindMinOrMax(CallSite& call) {
  const Type key = call.arguments.back()->type;
  call.RequireOrderable(key);
  if (call.size() == 1 && !key.is_nested()) return call.Aggregate(call.name, call.arguments, key);
  return call.Accumulate(call.arguments, call.type(0),
                         [key, sign = call.name.starts_with("min") ? -1 : 1] {
                           return std::make_unique<Best>(key, sign);
                         });
}

ExprPtr BindFirstOrLast(CallSite& call) {
  const bool skips_nulls = (call.size() == 2 && call.Constant(1).is_true()) || call.ignores_nulls;
  const std::string function = call.name.starts_with("last") ? "last" : "first";
  call.depends_on_order = true;
  call.ignores_nulls = skips_nulls && call.window != nullptr;
  if (call.window != nullptr) return call.Aggregate(function + "_value", {call[0]}, call.type(0));
  return call.Aggregate(function, {call[0]}, call.type(0),
                        skips_nulls ? call.Invoke("isnotnull", {call[0]}) : nullptr);
}

// It leaves out nulls, and keeps the order in which values come.
class Collection : public Accumulator {
 public:
  Collection(Type type, bool is_set) : type_(std::move(type)), is_set_(is_set) {}

  void Add(std::span<const Value> row) override {
    if (row[0].is_null() || (is_set_ && !seen_.insert(SortKey(row[0], type_)).second)) return;
    CheckItemCount(items_.size() + 1);
    items_.push_back(row[0]);
  }
  void Merge(const Accumulator& other) override {
    for (const Value& item : static_cast<const Collection&>(other).items_) Add({&item, 1});
  }
  Value Finish() const override { return Value::Items(items_); }

 private:
  Type type_;
  bool is_set_;
  Values items_;
  std::unordered_set<std::string> seen_;
};

ExprPtr BindCollect(CallSite& call) {
  const bool is_set = call.name == "collect_set" || call.is_distinct;
  const Type type = call.type(0);
  if (is_set && type.Contains(kMap)) call.FailOnTypes();
  call.name = is_set ? "collect_set" : "collect_list";
  call.is_distinct = false;
  call.depends_on_order = !is_set;
  return call.Accumulate(call.arguments, Type::Array(type),
                         [=] { return std::make_unique<Collection>(type, is_set); });
}

}  // namespace

void AddAggregates(Registry& registry) {
  const auto add = [&](std::string_view names, std::string_view signature,
                       Function::Binder binder) {
    registry.Add(names, signature, binder, Function::Kind::kAggregate);
  };
  add("count", "any, any...", BindCount);
  add("count_if", "boolean",
      [](CallSite& call) { return call.Aggregate("count", call.arguments, kLong, call[0]); });
  add("sum,try_sum", "numeric|ym|dt", BindSum);
  add("avg,mean,try_avg", "numeric|ym|dt", BindAverage);
  add("min,max", "any", BindMinOrMax);
  add("min_by,max_by", "any, any", BindMinOrMax);
  add("first,first_value,last,last_value,any_value", "any, !boolean?", BindFirstOrLast);
  add("collect_list,array_agg,collect_set", "any", BindCollect);
  add("bool_and,every", "boolean",
      [](CallSite& call) { return call.Aggregate("bool_and", call.arguments, kBoolean); });
  add("bool_or,any,some", "boolean",
      [](CallSite& call) { return call.Aggregate("bool_or", call.arguments, kBoolean); });
  add("bit_and,bit_or,bit_xor", "!integral",
      [](CallSite& call) { return call.Aggregate(call.name, call.arguments, call.type(0)); });
}

}  // namespace parka::sql
