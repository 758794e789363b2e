// Comparisons, logic, and the functions that choose among values.
#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// "(? AND ? AND ?)" for three.
std::string Repeated(std::string_view open, size_t count, std::string_view separator) {
  std::string sql = absl::StrCat(open, "?");
  for (size_t i = 1; i < count; ++i) absl::StrAppend(&sql, separator, "?");
  return sql + ")";
}

ExprPtr Connective(const CallSite& call, bool deciding, std::string sql) {
  return call.Returns(
      kBoolean,
      [deciding](const Arguments& a) {
        Value result = Value::Boolean(!deciding);
        for (size_t i = 0; i < a.size(); ++i) {
          Value operand = a.Evaluate(i);
          if (!operand.is_null() && operand.is_true() == deciding) return operand;
          if (operand.is_null()) result = Value();
        }
        return result;
      },
      Passing::kLazily, std::move(sql));
}

ExprPtr BindConnective(CallSite& call) {
  const bool deciding = call.name == "or";
  // DuckDB's optimizer compares every two operands, so we work out those past this many.
  constexpr int64_t kMaxLowered = 500;
  if (std::ssize(call.arguments) > kMaxLowered + 1) {
    CallSite rest = call;
    rest.arguments.erase(rest.arguments.begin(), rest.arguments.begin() + kMaxLowered);
    call.arguments.resize(kMaxLowered);
    call.arguments.push_back(Connective(rest, deciding, ""));
  }
  return Connective(call, deciding, Repeated("(", call.size(), deciding ? " OR " : " AND "));
}

// Outside ANSI mode, text takes the type of what it is compared with, and a boolean equals 0 or 1.
void CoerceForComparison(CallSite& call, bool is_equality) {
  for (const size_t i : {0, 1}) {
    const Type other = call.type(1 - i);
    if (call.type(i).is(kString) && other.is_atomic() && !call.is_ansi())
      call.Convert(i, other.is(kDecimal) ? kDouble : other);
    if (call.type(i).is(kBoolean) && other.is_numeric() && is_equality && !call.is_ansi())
      call.Convert(i, other);
  }
  for (const size_t i : {0, 1}) {
    // An integer is compared with a written decimal exactly, whatever its digits.
    const bool is_exact =
        call.type(i).is_integral() && call.type(1 - i).is(kDecimal) && call[1 - i]->is_written;
    if (is_exact && !is_equality &&
        DecimalTypeFor(call.type(i)).precision() + call.type(1 - i).scale() > kMaxDecimalDigits)
      call.Fail("can't compare an integer with a number of so many digits. Round it");
  }
  MatchDecimals(call);
  if (call.type(0).is_nested() && call.type(0).HasShapeOf(call.type(1)))
    return call.Convert(1, call.type(0));
  call.Unify(call.type(0).is_nested() ? Widening::kTightest : Widening::kText);
}

// Where the first operand was only widened, and the others are literals that its own type holds,
// that type serves. A scan can then skip files by the comparison.
void UndoWidening(CallSite& call, size_t index) {
  const ExprPtr wide = call[index];
  if (!IsWidening(*wide)) return;
  Exprs narrow = call.arguments;
  narrow[index] = wide->arguments[0];
  for (size_t i = 0; i < narrow.size(); ++i) {
    if (i == index) continue;
    if (!narrow[i]->is(Expression::Kind::kLiteral)) return;
    narrow[i] = MakeCast(call[i], narrow[index]->type, CastMode::kTry, call.settings);
    if (!AreSame(*MakeCast(narrow[i], wide->type, CastMode::kTry, call.settings), *call[i])) return;
  }
  call.arguments = narrow;
}

ExprPtr BindComparison(CallSite& call) {
  if (call.name == "==" || call.name == "equal_null") call.name = call.name == "==" ? "=" : "<=>";
  const std::string& symbol = call.name;
  const bool is_null_safe = symbol == "<=>";
  CoerceForComparison(call, is_null_safe || symbol == "=");
  call.RequireOrderable(call.type(0));
  for (const size_t i : {0, 1}) {
    UndoWidening(call, i);
    call.arguments[i] = MakeComparable(call[i]);
  }
  const bool if_less = !is_null_safe && symbol.starts_with('<');
  const bool if_equal = is_null_safe || symbol.ends_with('=');
  const bool if_greater = symbol.starts_with('>');
  return call.Returns(
      kBoolean,
      [=](const Arguments& a) {
        const int order = Compare(a[0], a[1], a.type(0));
        return Value::Boolean(order < 0 ? if_less : order > 0 ? if_greater : if_equal);
      },
      is_null_safe ? Passing::kAll : Passing::kNotNull,
      absl::StrCat("(? ", is_null_safe ? "IS NOT DISTINCT FROM" : symbol, " ?)"));
}

ExprPtr BindIn(CallSite& call) {
  const bool has_one_shape = std::ranges::all_of(
      call.arguments, [&](const ExprPtr& each) { return each->type.HasShapeOf(call.type(0)); });
  for (size_t i = 1; has_one_shape && i < call.size(); ++i) call.Convert(i, call.type(0));
  call.RequireOrderable(call.Unify(Widening::kText));
  UndoWidening(call, 0);
  for (ExprPtr& operand : call.arguments) operand = MakeComparable(operand);
  auto literals = std::make_shared<std::unordered_set<std::string>>();
  std::vector<size_t> others;
  for (size_t i = 1; i < call.size(); ++i) {
    if (call[i]->is(Expression::Kind::kLiteral) && !call[i]->value.is_null()) {
      literals->insert(SortKey(call[i]->value, call.type(0)));
    } else {
      others.push_back(i);
    }
  }
  // DuckDB makes a join of a longer list, which is slower, and fails within another join's
  // condition.
  constexpr size_t kMaxForDuckDb = 2000;
  return call.Returns(
      kBoolean,
      [literals, others](const Arguments& a) {
        const Value sought = a.Evaluate(0);
        if (sought.is_null()) return Value();
        if (literals->contains(SortKey(sought, a.type(0)))) return Value::Boolean(true);
        Value result = Value::Boolean(false);
        for (const size_t index : others) {
          const Value item = a.Evaluate(index);
          if (Compare(sought, item, a.type(0)) == 0) return Value::Boolean(true);
          if (item.is_null()) result = Value();
        }
        return result;
      },
      Passing::kLazily,
      call.size() > kMaxForDuckDb ? "" : Repeated("(? IN (", call.size() - 1, ", ") + ")");
}

ExprPtr BindCase(CallSite& call) {
  std::vector<size_t> results;
  std::string sql = "CASE";
  for (size_t i = 0; i + 1 < call.size(); i += 2) {
    call.Require(i, "boolean");
    results.push_back(i + 1);
    sql += " WHEN ? THEN ?";
  }
  if (call.size() % 2 == 1) results.push_back(call.size() - 1);
  sql += call.size() % 2 == 1 ? " ELSE ? END" : " END";
  const Type type = call.Unify(Widening::kText, results);
  return call.Returns(
      type,
      [](const Arguments& a) {
        for (size_t i = 0; i + 1 < a.size(); i += 2) {
          if (a.Evaluate(i).is_true()) return a.Evaluate(i + 1);
        }
        return a.size() % 2 == 1 ? a.Evaluate(a.size() - 1) : Value();
      },
      Passing::kLazily, sql);
}

// The first argument is compared with the second, the fourth and so on.
ExprPtr BindCaseOf(const CallSite& outer, const char* comparison) {
  return outer.Let(outer[0], [&](const CallSite& call, const ExprPtr& subject) {
    Exprs branches(call.arguments.begin() + 1, call.arguments.end());
    for (size_t i = 0; i + 1 < branches.size(); i += 2)
      branches[i] = call.Invoke(comparison, {subject, branches[i]});
    return call.Invoke("case", branches);
  });
}

ExprPtr BindCoalesce(CallSite& call) {
  const Type type = call.Unify(Widening::kText);
  return call.Returns(
      type,
      [](const Arguments& a) {
        Value found;
        for (size_t i = 0; i < a.size() && found.is_null(); ++i) found = a.Evaluate(i);
        return found;
      },
      Passing::kLazily, Repeated("COALESCE(", call.size(), ", "));
}

ExprPtr BindExtreme(CallSite& call) {
  const Type type = call.Unify(Widening::kNumbers);
  call.RequireOrderable(type);
  return call.Returns(
      type,
      [sign = call.name == "least" ? -1 : 1](const Arguments& a) {
        return Extreme(a.all(), a.result_type(), sign);
      },
      Passing::kAll);
}

ExprPtr BindIsNull(CallSite& call) {
  const bool wants_null = call.name == "isnull" || call.name == "is unknown";
  return call.Returns(
      kBoolean,
      [wants_null](const Arguments& a) { return Value::Boolean(a[0].is_null() == wants_null); },
      Passing::kAll, wants_null ? "(? IS NULL)" : "(? IS NOT NULL)");
}

}  // namespace

void AddConditions(Registry& registry) {
  registry.Add("and,or", "boolean, boolean, boolean...", BindConnective);
  registry.Add("not,!", "boolean", [](CallSite& call) {
    return call.Returns(
        kBoolean, [](const Arguments& a) { return Value::Boolean(!a[0].is_true()); },
        Passing::kNotNull, "(NOT ?)");
  });
  registry.Add("=,==,<=>,equal_null,<,<=,>,>=", "any, any", BindComparison);
  registry.Add("in", "any, any, any...", BindIn);
  registry.Add("between", "any, any, any", [](CallSite& outer) {
    return outer.Let(outer[0], [](const CallSite& call, const ExprPtr& value) {
      return call.Invoke(
          "and", {call.Invoke(">=", {value, call[1]}), call.Invoke("<=", {value, call[2]})});
    });
  });
  registry.Add("isnull,isnotnull", "any", BindIsNull);
  registry.Add("is unknown,is not unknown", "!boolean", BindIsNull);
  registry.Add("isnan", "double|float", [](CallSite& call) {
    return call.Returns(
        kBoolean,
        [](const Arguments& a) { return Value::Boolean(!a[0].is_null() && std::isnan(a.real(0))); },
        Passing::kAll);
  });

  registry.Add("case,when", "any, any, any...", BindCase);
  registry.Add("if", "boolean, any, any", BindCase);
  registry.Add("case of", "any...", [](CallSite& call) { return BindCaseOf(call, "="); });
  registry.Add("decode", "any, any, any...", [](CallSite& call) {
    return call.size() == 2 ? call.Invoke("decode bytes", call.arguments) : BindCaseOf(call, "<=>");
  });
  registry.Add("coalesce", "any, any...", BindCoalesce);
  registry.Add("nvl,ifnull", "any, any", BindCoalesce);
  registry.Add("nvl2", "any, any, any", [](CallSite& call) {
    return call.Invoke("if", {call.Invoke("isnotnull", {call[0]}), call[1], call[2]});
  });
  registry.Add("nullif", "any, any", [](CallSite& outer) {
    return outer.Let(outer[0], [](const CallSite& call, const ExprPtr& value) {
      return call.Invoke("if", {call.Invoke("=", {value, call[1]}), MakeNull(value->type), value});
    });
  });
  registry.Add("nanvl", "any, any", [](CallSite& call) {
    if (call.type(1).is(kVoid)) call.Convert(1, call.type(0));
    for (const size_t i : {0, 1}) call.Require(i, "double|float");
    const Type type = call.Unify(Widening::kTightest);
    return call.Returns(
        type,
        [](const Arguments& a) {
          const Value first = a.Evaluate(0);
          return !first.is_null() && std::isnan(first.real()) ? a.Evaluate(1) : first;
        },
        Passing::kLazily);
  });
  registry.Add("greatest,least", "any, any, any...", BindExtreme);

  registry.Add("raise_error", "string", [](CallSite& call) {
    return call.Returns(
        kVoid,
        [](const Arguments& a) -> Value { FailOnValue(a[0].is_null() ? "null" : a.text(0)); },
        Passing::kAll);
  });
  registry.Add("assert_true", "boolean, string='the condition of assert_true is not true'",
               [](CallSite& call) {
                 return call.Invoke(
                     "if", {call[0], MakeNull(kVoid), call.Invoke("raise_error", {call[1]})});
               });
}

}  // namespace parka::sql
