// The functions of Flink's SQL. Most of these few mean what Spark's do in ANSI mode, in which
// Flink's statements run.
#include <algorithm>

#include <absl/strings/match.h>

#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// Flink keeps the type of integers where Spark widens it.
ExprPtr BindKeepingIntegers(CallSite& call) {
  const bool is_integral = std::ranges::all_of(
      call.arguments, [](const ExprPtr& each) { return each->type.is_integral(); });
  const Type type = is_integral ? call.Unify(Widening::kTightest) : Type();
  if (is_integral && call.name == "/") return call.CastTo(call.Invoke("div", call.arguments), type);
  if (is_integral && call.name == "avg") {
    const ExprPtr sum = call.Aggregate("sum", call.arguments, Type::Decimal(kMaxDecimalDigits, 0));
    return call.CastTo(call.Invoke("div", {sum, call.Aggregate("count", call.arguments, kLong)}),
                       type);
  }
  if (call.name != "/" && call.type(0).is(kDecimal))
    call.Convert(0, Type::Decimal(kMaxDecimalDigits, call.type(0).scale()));
  if (call.name == "avg" && call.type(0).is(kDecimal)) {
    const ExprPtr sum = call.Aggregate("sum", call.arguments, call.type(0));
    return call.Invoke("/", {sum, call.Aggregate("count", call.arguments, kLong)});
  }
  const Type given = call.type(0);
  const ExprPtr result = Registry::Get().Find(call.name)->Bind(call);
  return call.name == "/" || given.is(kDecimal) ? result : call.CastTo(result, given);
}

Registry FlinksOwn() {
  Registry registry;
  registry.Add("/", "numeric, numeric", BindKeepingIntegers);
  registry.Add("sum,avg", "!numeric", BindKeepingIntegers, Function::Kind::kAggregate);
  registry.Add("[]", "any, any",
               [](CallSite& call) { return call.Invoke("try_element_at", call.arguments); });
  registry.Add("row", "any...", [](CallSite& call) {
    for (size_t i = 0; i < call.size(); ++i) call.field_names.at(i) = absl::StrCat("EXPR$", i);
    return Registry::Get().Find("struct")->Bind(call);
  });
  registry.Add("like", "!string, !string, !string?", [](CallSite& call) {
    if (call.size() == 2 && absl::StrContains(call.Constant(1).text(), '\\'))
      call.Fail("needs ESCAPE for a pattern with a backslash");
    return call.Invoke("like", call.arguments);
  });
  registry.Add("substring,substr", "!string, int, int?", [](CallSite& call) {
    if (call.NotNullConstant(1).integer() < 1 ||
        (call.size() == 3 && call.NotNullConstant(2).integer() < 0))
      call.Fail("needs a start from 1, and a length that isn't negative");
    return call.Invoke("substring", call.arguments);
  });
  registry.Add(
      "row_number,rank,dense_rank", "",
      [](CallSite& call) {
        return call.CastTo(Registry::Get().Find(call.name)->Bind(call), kLong);
      },
      Function::Kind::kWindow);
  return registry;
}

}  // namespace

const Function* FindFlinkFunction(std::string_view name) {
  static const auto* const own = new Registry(FlinksOwn());
  constexpr std::string_view kAsInSpark =
      ",and,or,not,=,<=>,<,<=,>,>=,in,between,isnull,isnotnull,is unknown,is not unknown,case,case "
      "of,if,coalesce,ifnull,nullif,"
      "+,-,*,%,mod,negative,positive,abs,power,sqrt,exp,concat,concat_ws,upper,lower,char_length,"
      "character_length,trim,ltrim,"
      "rtrim,replace,md5,sha1,uuid,rand,array,map,struct,cardinality,current_date,current_"
      "timestamp,now,current_database,"
      "count,min,max,lag,lead,";
  if (const Function* function = own->Find(name)) return function;
  return absl::StrContains(kAsInSpark, absl::StrCat(",", name, ",")) ? Registry::Get().Find(name)
                                                                     : nullptr;
}

}  // namespace parka::sql
