// Resolves calls: their arguments and lambdas, their windows, and DuckDB's own functions.
#include <algorithm>
#include <array>
#include <ranges>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>

#include "common/text.h"
#include "sql/analyzer/lowering.h"
#include "sql/analyzer/resolver.h"
#include "sql/functions/registry.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/quoting.h"

namespace parka::sql {
namespace {

using SyntaxKind = syntax::Expression::Kind;

// The few functions of Spark 3.5 that take arguments by name.
std::vector<std::string> ParameterNames(const std::string& function) {
  if (function == "mask") return {"str", "upperChar", "lowerChar", "digitChar", "otherChar"};
  if (function.starts_with("inline")) return {"input"};
  if (function.starts_with("explode") || function.starts_with("posexplode")) return {"collection"};
  return {};
}

void PlaceNamedArguments(const syntax::Expression& node, CallSite& call) {
  const auto is_named = [](const syntax::ExpressionPtr& argument) {
    return !argument->label.empty();
  };
  if (node.name == "struct" || std::ranges::none_of(node.arguments, is_named)) return;
  const std::vector<std::string> names = ParameterNames(node.name);
  Exprs placed(names.size());
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    const std::string& label = node.arguments[i]->label;
    const size_t index = label.empty() ? i : std::ranges::find(names, label) - names.begin();
    if (index >= names.size() || placed[index] ||
        (label.empty() && i > 0 && is_named(node.arguments[i - 1])))
      call.Fail(names.empty() ? "takes no arguments by name"
                              : "takes each of these once, and by position before by name: " +
                                    JoinList(names, ", "));
    placed[index] = call[i];
  }
  if (!placed[0]) call.Fail("needs the argument ", names[0]);
  const Exprs defaults = Registry::Get().Find(node.name)->DefaultsAfter(1);
  for (size_t i = 1; i < placed.size(); ++i) {
    if (!placed[i]) placed[i] = defaults.at(i - 1);
  }
  call.arguments = placed;
}

// The distance of a RANGE, in a type that DuckDB can add to the key.
ExprPtr RangeDistance(CallSite& call, const Type& key) {
  const Type& given = call.type(0);
  if (key.is_numeric() && (given.is_numeric() || given.is(kString)))
    return call.CastTo(call[0], key);
  const bool is_by_calendar = key.is(kTimestamp) && call.settings->zone != Zone() &&
                              !(given.is(kDayTime) && call.Constant(0).integer() < kMicrosPerDay);
  if (is_by_calendar)
    call.Fail(
        "over days or months of a TIMESTAMP needs the session's zone to be UTC. Order by a DATE or "
        "a TIMESTAMP_NTZ");
  const bool fits = key.is(kDate)        ? given.is(kInt) || given.is(kYearMonth)
                    : key.is_timestamp() ? given.is_interval()
                                         : key.is_ansi_interval() && key.id() == given.id();
  if (key.is(kDate) && given.is(kDayTime) && given.last_unit() == IntervalUnit::kDay)
    return call.CastTo(call[0], kInt);
  if (!fits) call.Fail("can't measure ", key.ToSql(), " by ", given.ToSql());
  return call[0];
}

// The frame that Spark gives the ranking functions.
bool IsUpToCurrentRow(const syntax::Frame& frame) {
  return !frame.is_range && frame.first.kind == syntax::FrameBound::Kind::kUnboundedPreceding &&
         frame.last.kind == syntax::FrameBound::Kind::kCurrentRow;
}

// See CallSite::field_names.
std::string FieldNameOf(const syntax::Expression& argument) {
  if (!argument.label.empty()) return argument.label;
  if (argument.kind == SyntaxKind::kField) return argument.name;
  if (argument.kind == SyntaxKind::kName) return argument.names.back();
  if (argument.kind != SyntaxKind::kCall || argument.name != "[]") return "";
  const syntax::Expression& key = *argument.arguments.at(1);
  return key.kind == SyntaxKind::kLiteral && key.type.is(kString) ? std::string(key.value.text())
                                                                  : "";
}

// One name for those that Spark takes for the same function, when it looks for a key of GROUP BY.
std::string UsualName(const syntax::Expression& call) {
  static const std::map<std::string, std::string> names = {
      {"substr", "substring"}, {"day", "dayofmonth"},          {"lcase", "lower"},
      {"ucase", "upper"},      {"char_length", "length"},      {"len", "length"},
      {"power", "pow"},        {"character_length", "length"}, {"ceiling", "ceil"},
      {"dateadd", "date_add"}, {"date_diff", "datediff"}};
  if ((call.name == "nvl" || call.name == "ifnull") && call.arguments.size() == 2)
    return "coalesce";
  const auto found = names.find(call.name);
  return found == names.end() ? call.name : found->second;
}

// Whether working it out may fail for a row, as only what we evaluate ourselves can.
bool MayFail(const ExprPtr& node) {
  if (!node->is(Expression::Kind::kCall)) return false;
  return node->sql.empty() || std::ranges::any_of(node->arguments, MayFail);
}

// Outside a filter, DuckDB works out every operand of AND and OR, and Spark stops when it knows.
ExprPtr WithShortCircuit(const ExprPtr& connective) {
  if (!connective->is(Expression::Kind::kCall) ||
      std::ranges::none_of(connective->arguments | std::views::drop(1), MayFail))
    return connective;
  Expression lazy = *connective;
  lazy.sql.clear();
  return Finish(std::move(lazy));
}

}  // namespace

void AddSortKey(const ExprPtr& key, const syntax::SortItem& item, SqlTemplate& sql) {
  if (!key->type.is_orderable())
    FailAt(item.key->offset, "rows can't be ordered by a value of the type ", key->type.ToSql());
  sql.Add(" ", MakeComparable(key),
          absl::StrCat(item.is_descending ? " DESC" : " ASC",
                       item.nulls_first ? " NULLS FIRST" : " NULLS LAST"));
}

void Resolver::Allow(Trait trait, const CallSite& call) const {
  if ((allowed & trait) == 0)
    call.Fail("can't be used in ", clause_, ". Work it out in a subquery");
  const uint8_t inner =
      trait == kHasAggregate ? kHasAggregate | kHasWindow | kHasGenerator : kHasGenerator;
  for (const ExprPtr& argument : call.arguments) {
    if (argument && argument->has(inner))
      call.Fail(
          "can't have another aggregate, window or generator within it. Work that out in a "
          "subquery");
  }
}

UnboundLambda Resolver::Unbound(const syntax::Expression& lambda) {
  return {
      lambda.names.size(), [this, &lambda](const std::vector<Type>& types) {
        const size_t enclosing = variables_.size();
        const absl::Cleanup leave = [&] { variables_.resize(enclosing); };
        for (size_t i = 0; i < types.size(); ++i) {
          if (std::ranges::count_if(lambda.names, std::bind_front(IsSameName, lambda.names[i])) > 1)
            FailAt(analyzer_.Place(lambda.offset), "the lambda has two parameters called ",
                   Quoted(lambda.names[i]));
          variables_.push_back(
              {lambda.names[i], Finish({.kind = Expression::Kind::kVariable,
                                        .type = types[i],
                                        .id = static_cast<int>(variables_.size())})});
        }
        return Resolve(*lambda.arguments[0]);
      }};
}

void Resolver::AddArguments(const syntax::Expression& node, CallSite& call) {
  for (const syntax::ExpressionPtr& argument : node.arguments) {
    if (argument->kind == SyntaxKind::kStar && node.name == "count" && argument->names.empty() &&
        !node.is_distinct) {
      shown_[argument.get()] = "1";
      call.arguments.push_back(MakeInteger(1));
    } else if (argument->kind == SyntaxKind::kStar &&
               (!node.is_operator || node.name == "struct")) {
      const size_t first = call.field_names.size();
      for (const Column& column : ExpandStar(*argument)) {
        call.arguments.push_back(column.value);
        call.field_names.push_back(column.name);
      }
      shown_[argument.get()] = JoinList(
          {call.field_names.begin() + static_cast<int64_t>(first), call.field_names.end()}, ", ");
    } else if (argument->kind == SyntaxKind::kLambda) {
      call.lambdas[call.size()] = Unbound(*argument);
      call.arguments.emplace_back();
    } else {
      call.arguments.push_back(Resolve(*argument));
      call.field_names.push_back(FieldNameOf(*argument));
    }
  }
  PlaceNamedArguments(node, call);
}

ExprPtr Resolver::ResolveCall(const syntax::Expression& node) {
  const bool is_flink = analyzer_.settings()->is_flink;
  // On the heap, since this recurses.
  const auto call = std::make_unique<CallSite>(
      analyzer_.CallAt(node.offset, is_flink ? node.name : UsualName(node)));
  call->slots_in_use = static_cast<int>(variables_.size());
  const Function* function =
      is_flink ? FindFlinkFunction(node.name) : Registry::Get().Find(call->name);
  if (node.name == "not" || node.name == "!") NoteNegation(node);
  NoteTests(node);
  const bool is_grouping = node.name == "grouping" || node.name == "grouping_id";
  auto duckdbs = Backend::FunctionKind::kNone;
  if (function == nullptr && !is_grouping) {
    if (is_flink)
      throw ErrorInScript(call->offset,
                          absl::StrCat("Flink's SQL has no ", node.name,
                                       " in Parka. Use Spark's, with --dialect spark"),
                          ErrorKind::kUnsupported);
    if (const std::string_view reason = ReasonToRefuse(node.name); !reason.empty())
      throw ErrorInScript(
          call->offset, absl::StrCat("Spark's function ", node.name, " isn't supported. ", reason),
          ErrorKind::kUnsupported);
    duckdbs = analyzer_.backend().FindFunction(node.name);
    if (duckdbs == Backend::FunctionKind::kNone)
      FailAt(call->offset, "there is no function ", Quoted(node.name), ".",
             Suggestion(node.name, Registry::Get().Names()));
  }
  const Function::Kind kind = function != nullptr ? function->kind
                              : duckdbs == Backend::FunctionKind::kAggregate
                                  ? Function::Kind::kAggregate
                                  : Function::Kind::kScalar;
  const bool is_aggregate = kind == Function::Kind::kAggregate;
  {
    const absl::Cleanup leave =
        [this, was = std::exchange(is_in_aggregate_, is_in_aggregate_ || is_grouping ||
                                                         (is_aggregate && !node.window))] {
          is_in_aggregate_ = was;
        };
    AddArguments(node, *call);
    if (node.filter) call->filter = ResolveCondition(*node.filter);
  }
  NoteForm(node, *call);
  call->is_distinct = node.is_distinct;
  call->ignores_nulls =
      node.ignores_nulls ||
      (first_and_last_skip_nulls &&
       (node.name.starts_with("first") || node.name.starts_with("last")) && is_aggregate);
  if ((node.is_distinct || node.filter) && (!is_aggregate || node.window))
    call->Fail("takes DISTINCT and FILTER only as an aggregate without OVER");
  constexpr std::array kSkippingNulls = {"first",     "first_value", "last", "last_value",
                                         "any_value", "lag",         "lead", "nth_value"};
  if (node.ignores_nulls && std::ranges::count(kSkippingNulls, node.name) == 0)
    call->Fail("takes no IGNORE NULLS");
  if (node.window ? !is_aggregate && kind != Function::Kind::kWindow
                  : kind == Function::Kind::kWindow)
    call->Fail(node.window ? "takes no OVER" : "needs OVER");
  if (is_grouping) return ResolveGrouping(*call);
  if (kind != Function::Kind::kScalar)
    Allow(node.window ? kHasWindow : is_aggregate ? kHasAggregate : kHasGenerator, *call);
  // DuckDB works the arguments out even for the rows that FILTER leaves out.
  if (call->filter && call->size() > 0 && call->is_ansi() && (*call)[0] && MayFail((*call)[0]))
    call->arguments[0] = call->Invoke("case", {call->filter, (*call)[0]});
  if (is_aggregate && aggregate_filter)
    call->filter =
        call->filter ? call->Invoke("and", {call->filter, aggregate_filter}) : aggregate_filter;
  const WindowSpec window = node.window ? ResolveWindow(*node.window, call->offset) : WindowSpec();
  call->window = node.window ? &window : nullptr;
  // A subscript with a name takes a field.
  if (node.name == "[]" && (*call)[0] && (*call)[1] && call->type(1).is(kString) &&
      (call->type(0).is(kStruct) ||
       (call->type(0).is(kArray) && call->type(0).element().is(kStruct))))
    return ResolveField((*call)[0], std::string(call->NotNullConstant(1).text()), call->offset);
  ExprPtr value = function != nullptr ? function->Bind(*call) : ResolveDuckDbCall(*call, duckdbs);
  if (time_window.first && AreSame(*value, *time_window.first)) return time_window.second;
  const bool is_connective = node.name == "and" || node.name == "or";
  return is_connective && !filters_.contains(&node) ? WithShortCircuit(value) : value;
}

ExprPtr Resolver::ResolveGrouping(CallSite& call) const {
  if (grouping_keys == nullptr || (allowed & kHasAggregate) == 0)
    call.Fail("needs GROUPING SETS, ROLLUP or CUBE");
  const bool is_single = call.name == "grouping";
  if (!is_single && call.size() == 0) call.arguments = *grouping_keys;
  const auto is_same = [](const ExprPtr& a, const ExprPtr& b) { return a && AreSame(*a, *b); };
  if (is_single ? call.size() != 1 || !call[0]
                : !std::ranges::equal(call.arguments, *grouping_keys, is_same))
    call.Fail(is_single ? "takes one column"
                        : "takes all the columns of the grouping in their order, or none");
  for (ExprPtr& key : call.arguments)
    key = Finish({.kind = Expression::Kind::kGrouping,
                  .type = kLong,
                  .arguments = {key},
                  .sql = "GROUPING(?)",
                  .offset = call.offset});
  return call.Returns(is_single ? kByte : kLong, [](const Arguments& a) {
    Int128 bits = 0;
    for (const Value& bit : a.all()) bits = Wrap(bits * 2 + bit.integer(), 64);
    return Value::Unscaled(bits);
  });
}

// DuckDB says what type it gives for arguments like these.
ExprPtr Resolver::ResolveDuckDbCall(CallSite& call, Backend::FunctionKind kind) const {
  if (!call.lambdas.empty())
    call.Fail("is DuckDB's, and takes its lambdas only with --dialect duckdb");
  Backend& backend = analyzer_.backend();
  std::vector<std::string> samples;
  SqlTemplate sql{QuoteName(call.name) + "("};
  for (const ExprPtr& argument : call.arguments) {
    samples.push_back(argument->is(Expression::Kind::kLiteral)
                          ? Lower(argument, backend)
                          : LowerAsVolatile(MakeNull(argument->type), backend));
    sql.Add(sql.arguments.empty() ? "" : ", ", argument);
  }
  const BoundColumn result = backend
                                 .Describe(absl::StrCat("SELECT ", QuoteName(call.name), "(",
                                                        JoinList(samples, ", "), ")"))
                                 .at(0);
  Expression node = kind == Backend::FunctionKind::kAggregate
                        ? *call.Aggregate(QuoteName(call.name), call.arguments, result.type)
                        : Expression{.kind = Expression::Kind::kDuckDb,
                                     .type = result.type,
                                     .arguments = call.arguments,
                                     .sql = sql.sql + ")",
                                     .offset = call.offset};
  if (!result.cast_to.empty())
    node.sql = absl::StrCat("CAST(", node.sql, " AS ", result.cast_to, ")");
  return Finish(std::move(node));
}

const syntax::Window& Resolver::Definition(const syntax::Window& window, size_t offset) const {
  const syntax::Window* found = &window;
  for (size_t steps = 0; !found->name.empty(); ++steps) {
    const auto is_it = [&](const auto& entry) { return IsSameName(entry.first, found->name); };
    if (windows == nullptr || steps > windows->size() ||
        std::ranges::count_if(*windows, is_it) != 1)
      FailAt(offset, "the WINDOW clause must define ", Quoted(found->name), " once");
    found = &std::ranges::find_if(*windows, is_it)->second;
  }
  return *found;
}

WindowSpec Resolver::ResolveWindow(const syntax::Window& given, size_t offset) {
  using Bound = syntax::FrameBound::Kind;
  const syntax::Window& window = Definition(given, offset);
  const absl::Cleanup leave = [this, was = std::exchange(allowed, allowed & ~kHasGenerator)] {
    allowed = was;
  };
  WindowSpec spec{
      {" OVER ("}, !window.order_by.empty(), window.frame && !IsUpToCurrentRow(*window.frame)};
  for (const syntax::ExpressionPtr& key : window.partition_by) {
    const ExprPtr value = Resolve(*key);
    analyzer_.CallAt(key->offset, "partition by").RequireOrderable(value->type);
    spec.sql.Add(spec.sql.arguments.empty() ? "PARTITION BY " : ", ", value);
  }
  Type key_type;
  for (const syntax::SortItem& item : window.order_by) {
    spec.sql.Add(&item == window.order_by.data() ? " ORDER BY" : ",");
    const ExprPtr key = Resolve(*item.key);
    key_type = key->type;
    AddSortKey(key, item, spec.sql);
  }
  if (const std::optional<syntax::Frame>& frame = window.frame) {
    CallSite call = analyzer_.CallAt(offset, frame->is_range ? "range" : "rows");
    if (frame->first.kind > frame->last.kind || frame->first.kind == Bound::kUnboundedFollowing ||
        frame->last.kind == Bound::kUnboundedPreceding)
      call.Fail("has its start after its end");
    spec.sql.Add(frame->is_range ? " RANGE BETWEEN" : " ROWS BETWEEN");
    for (const syntax::FrameBound* bound : {&frame->first, &frame->last}) {
      if (bound == &frame->last) spec.sql.Add(" AND");
      if (frame->is_range && bound->kind != Bound::kUnboundedPreceding &&
          bound->kind != Bound::kUnboundedFollowing &&
          (bound->distance ? window.order_by.size() != 1 : window.order_by.empty()))
        call.Fail("needs ORDER BY, and for a distance only one key");
      if (bound->distance) {
        call.arguments = {Resolve(*bound->distance)};
        call.NotNullConstant(0);
        if (!frame->is_range) call.Require(0, "!int");
        spec.sql.Add(" ", frame->is_range ? RangeDistance(call, key_type) : call[0]);
      }
      constexpr std::array kWords = {" UNBOUNDED PRECEDING", " PRECEDING", " CURRENT ROW",
                                     " FOLLOWING", " UNBOUNDED FOLLOWING"};
      spec.sql.Add(kWords.at(static_cast<size_t>(bound->kind)));
    }
  }
  spec.sql.Add(")");
  return spec;
}

}  // namespace parka::sql
