// Works out an expression for one row. This defines what every function means: DuckDB's own
// operators are used only where they give the same.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "common/error.h"
#include "sql/functions/expression.h"

namespace parka::sql {

// For one thread.
class Evaluator {
 public:
  // An error says where in the script the failing call is.
  Value Evaluate(const Expression& node);

  // What the kInput nodes stand for.
  Values inputs;

 private:
  friend class Arguments;

  struct CacheEntry {
    std::string key;
    std::shared_ptr<void> object;
  };

  Value EvaluateCall(const Expression& call);

  Values variables_;
  std::unordered_map<const Expression*, CacheEntry> cache_;
};

// What the body of a call works with.
class Arguments {
 public:
  Arguments(Evaluator& evaluator, const Expression& call, std::span<const Value> values)
      : evaluator_(evaluator), call_(call), values_(values) {}

  size_t size() const { return call_.arguments.size(); }
  const Value& operator[](size_t index) const { return values_[index]; }
  std::span<const Value> all() const { return values_; }
  int64_t integer(size_t index) const { return values_[index].integer(); }
  double real(size_t index) const { return values_[index].real(); }
  std::string_view text(size_t index) const { return values_[index].text(); }
  // Of a decimal or an integer.
  Decimal decimal(size_t index) const { return {values_[index].unscaled(), type(index).scale()}; }

  const Type& type(size_t index) const { return call_.arguments[index]->type; }
  const Type& result_type() const { return call_.type; }
  const std::string& name() const { return call_.name; }
  const SessionSettings& settings() const { return *call_.settings; }
  bool is_ansi() const { return settings().is_ansi; }
  // The zone in which an argument has its date and time of day.
  Zone zone(size_t index) const { return type(index).is(kTimestampNtz) ? Zone() : settings().zone; }

  // For Passing::kLazily.
  Value Evaluate(size_t index) const { return evaluator_.Evaluate(*call_.arguments[index]); }
  // Calls a lambda.
  Value Apply(size_t index, std::initializer_list<Value> parameters) const;

  // An Object(key), which is made again only when this call's key changes.
  template <typename Object>
  Object& Cached(std::string_view key) const {
    Evaluator::CacheEntry& entry = evaluator_.cache_[&call_];
    if (!entry.object || entry.key != key)
      entry = {std::string(key), std::make_shared<Object>(key)};
    return *static_cast<Object*>(entry.object.get());
  }

  // Null, or in ANSI mode an error.
  template <typename... Parts>
  Value Invalid(const Parts&... problem) const {
    if (is_ansi()) Fail(ErrorKind::kInvalidInput, problem...);
    return {};
  }

 private:
  Evaluator& evaluator_;
  const Expression& call_;
  std::span<const Value> values_;
};

template <typename... Parts>
[[noreturn]] void FailOnValue(const Parts&... problem) {
  Fail(ErrorKind::kInvalidInput, problem...);
}

}  // namespace parka::sql
