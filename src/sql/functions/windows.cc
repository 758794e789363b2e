// The functions that exist only over a window.
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

void RequireOrderAlone(const CallSite& call) {
  if (!call.window->is_ordered) call.Fail("needs a window with ORDER BY");
  if (call.window->has_frame && call.name != "nth_value")
    call.Fail("takes no ROWS or RANGE in its window");
}

ExprPtr BindRanking(CallSite& call) {
  RequireOrderAlone(call);
  if (call.name == "ntile" && call.NotNullConstant(0).integer() <= 0)
    call.Fail("needs a number of buckets above zero");
  const bool is_fraction = call.name == "percent_rank" || call.name == "cume_dist";
  const ExprPtr rank = call.Aggregate(call.name, call.name == "ntile" ? call.arguments : Exprs(),
                                      is_fraction ? kDouble : kLong);
  return is_fraction ? rank
                     : Finish({.kind = Expression::Kind::kCall,
                               .type = kInt,
                               .name = "rank as int",
                               .arguments = {rank},
                               .sql = "CAST(? AS INT)",
                               .body = [](const Arguments& a) {
                                 return Value::Integer(Exact(a.integer(0), 32));
                               }});
}

ExprPtr BindOffset(CallSite& call) {
  RequireOrderAlone(call);
  const int64_t distance = call.NotNullConstant(1).integer();
  if (!ConvertsImplicitly(call.type(2), call.type(0))) call.FailOnTypes();
  call.Convert(2, call.type(0));
  const bool looks_ahead = (call.name == "lead") == (distance >= 0);
  return call.Aggregate(looks_ahead ? "lead" : "lag",
                        {call[0], MakeLiteral(kLong, Value::Integer(std::abs(distance))), call[2]},
                        call.type(0));
}

}  // namespace

void AddWindowFunctions(Registry& registry) {
  constexpr auto kWindow = Function::Kind::kWindow;
  registry.Add("row_number,cume_dist", "", BindRanking, kWindow);
  registry.Add("rank,dense_rank,percent_rank", "any...", BindRanking, kWindow);
  registry.Add("ntile", "!int=1", BindRanking, kWindow);
  registry.Add("lag,lead", "any, int=1, any=NULL", BindOffset, kWindow);
  registry.Add(
      "nth_value", "any, int",
      [](CallSite& call) {
        RequireOrderAlone(call);
        if (call.NotNullConstant(1).integer() <= 0) call.Fail("counts from 1");
        return call.Aggregate("nth_value", call.arguments, call.type(0));
      },
      kWindow);
}

}  // namespace parka::sql
