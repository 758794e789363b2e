#include "sql/analyzer/resolver.h"

#include <algorithm>
#include <ranges>

#include "common/text.h"
#include "sql/parser/error_positions.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

using NodeKind = syntax::Expression::Kind;

size_t FieldIndex(const Type& type, const std::string& name, size_t offset) {
  std::vector<std::string> names;
  std::vector<size_t> matches;
  for (const Field& field : type.fields()) {
    if (IsSameName(field.name, name)) matches.push_back(names.size());
    names.push_back(field.name);
  }
  if (matches.size() > 1) FailAt(offset, "the struct has several fields called ", Quoted(name));
  if (matches.empty())
    FailAt(offset, "the struct has no field ", Quoted(name), ". It has ", JoinList(names, ", "),
           ".", Suggestion(name, names));
  return matches[0];
}

}  // namespace

ExprPtr Resolver::Resolve(const syntax::Expression& node) {
  if (ExprPtr key = aliases.keys != nullptr ? ResolveAsKey(node) : nullptr) return key;
  return PointingAt(analyzer_.Place(node.offset), [&] { return Dispatch(node); });
}

// Null unless, without the aliases, it is one of their `keys`.
ExprPtr Resolver::ResolveAsKey(const syntax::Expression& node) {
  if (node.arguments.empty() || is_in_aggregate_) return nullptr;
  try {
    const ExprPtr value = Resolver(analyzer_, scope_, clause_).Resolve(node);
    const auto is_it = [&](const ExprPtr& key) { return AreSame(*key, *value); };
    return std::ranges::any_of(*aliases.keys, is_it) ? value : nullptr;
  } catch (const ErrorInScript&) {
    return nullptr;
  }
}

ExprPtr Resolver::Dispatch(const syntax::Expression& node) {
  const size_t offset = analyzer_.Place(node.offset);
  switch (node.kind) {
    case NodeKind::kLiteral:
      return MakeWrittenLiteral(node.type, node.value);
    case NodeKind::kTimeLiteral:
      return ResolveTimeLiteral(node);
    case NodeKind::kName:
      return ResolveName(node);
    case NodeKind::kCall:
      return ResolveCall(node);
    case NodeKind::kCast:
      return ResolveCast(node);
    case NodeKind::kField:
      return ResolveField(Resolve(*node.arguments[0]), node.name, offset);
    case NodeKind::kStar:
      FailAt(offset,
             "* belongs in a SELECT's list, or among the arguments of a function such as count or "
             "struct");
    case NodeKind::kLambda:
      FailAt(offset,
             "a lambda belongs among the arguments of a function such as transform. For JSON, use "
             "get_json_object");
    case NodeKind::kParameter: {
      const auto& parameters = analyzer_.settings()->parameters;
      const auto found = parameters.find(node.name);
      if (found == parameters.end())
        FailAt(offset, "the parameter :", node.name, " has no value. Give it with --param ",
               node.name, "=VALUE, or from Python in params");
      return Resolver(analyzer_, Scope(), "a parameter").Resolve(*found->second);
    }
    default:
      return ResolveSubquery(node);
  }
}

ExprPtr Resolver::ResolveCondition(const syntax::Expression& node) {
  for (std::vector<const syntax::Expression*> parts = {&node}; !parts.empty();) {
    const syntax::Expression* part = parts.back();
    parts.pop_back();
    filters_.insert(part);
    for (const syntax::ExpressionPtr& operand : part->arguments) {
      if (part->is_operator && (part->name == "and" || part->name == "or"))
        parts.push_back(operand.get());
    }
  }
  const bool was_in_condition = std::exchange(is_in_condition_, true);
  const ExprPtr condition = Resolve(node);
  is_in_condition_ = was_in_condition;
  if (!condition->type.is(kBoolean) && !condition->type.is(kVoid))
    FailAt(analyzer_.Place(node.offset), "the condition of ", clause_, " is ",
           condition->type.ToSql(), ", and must be BOOLEAN");
  return MakeCast(condition, kBoolean, CastMode::kAnsi, analyzer_.settings());
}

ExprPtr Resolver::ResolveGenerator(const syntax::Expression& node) {
  allowed |= kHasGenerator;
  ExprPtr generator = Resolve(node);
  if (!generator->is(Expression::Kind::kGenerator))
    FailAt(analyzer_.Place(node.offset), clause_,
           " needs a function that makes rows, such as explode or inline");
  return generator;
}

// Null if there is none.
ExprPtr Resolver::FindColumn(const syntax::Names& names, size_t offset, size_t& names_used) {
  names_used = 1;
  for (const Variable& variable : std::views::reverse(variables_)) {
    if (!IsSameName(variable.name, names[0])) continue;
    CheckSpelling(*analyzer_.settings(), names[0], variable.name);
    return variable.value;
  }
  const bool may_be_hidden = aliases.hides && !is_in_aggregate_;
  const auto find_alias = [&] {
    return aliases.scope == nullptr ? Scope::Match() : aliases.scope->Find(names, offset);
  };
  // An alias may settle what would be ambiguous among the columns.
  Scope::Match match = may_be_hidden && aliases.hides(nullptr) ? find_alias() : Scope::Match();
  if (match.column == nullptr) {
    match = scope_.Find(names, offset);
    if (match.column == nullptr || (may_be_hidden && aliases.hides(match.column->value))) {
      if (const Scope::Match alias = find_alias(); alias.column != nullptr) match = alias;
    }
  }
  for (const Scope* outer = scope_.outer(); match.column == nullptr && outer != nullptr;
       outer = outer->outer()) {
    match = outer->Find(names, offset);
    if (match.column != nullptr) outer->correlated.push_back(match.column->value);
  }
  names_used = match.names_used;
  if (match.column == nullptr) return nullptr;
  CheckSpelling(*analyzer_.settings(), names[names_used - 1], match.column->name);
  if (names_used > 1)
    CheckSpelling(*analyzer_.settings(), names[names_used - 2], match.column->qualifier.back());
  return match.column->value;
}

void Resolver::FailOnName(const syntax::Names& names, size_t offset) const {
  const std::string name = JoinList(names, ".");
  std::vector<std::string> candidates;
  for (const Scope* scope : {&scope_, aliases.scope, scope_.outer()}) {
    for (const Column& column : scope == nullptr ? std::vector<Column>() : scope->columns())
      candidates.push_back(names.size() > 1 && !column.qualifier.empty()
                               ? column.qualifier.back() + "." + column.name
                               : column.name);
  }
  FailAt(offset, "there is no column ", Quoted(name), " here.", Suggestion(name, candidates));
}

ExprPtr Resolver::ResolveName(const syntax::Expression& node) {
  const size_t offset = analyzer_.Place(node.offset);
  size_t used = 0;
  ExprPtr value = FindColumn(node.names, offset, used);
  if (!value) {
    // These functions need no brackets.
    const std::string name = ToLower(JoinList(node.names, "."));
    if (name != "current_date" && name != "current_timestamp" && name != "grouping__id")
      FailOnName(node.names, offset);
    shown_[&node] = name == "grouping__id" ? name : name + "()";
    return ResolveCall({.kind = NodeKind::kCall,
                        .offset = node.offset,
                        .name = name == "grouping__id" ? "grouping_id" : name});
  }
  if (is_in_condition_ && value->type.is(kBoolean)) {
    auto [alias, end] = analyzer_.membership_aliases.equal_range(ToLower(node.names[used - 1]));
    // Null and false both fail a condition that is no more than the name.
    for (; alias != end && !filters_.contains(&node); ++alias) *alias->second = true;
  }
  std::string& shown = shown_[&node] =
      value->is(Expression::Kind::kVariable) ? "namedlambdavariable()" : node.names[used - 1];
  if (aliases.scope != nullptr && aliases.scope->Has(*value) &&
      value->is(Expression::Kind::kColumn))
    shown = "lateralAliasReference(" + shown + ")";
  for (; used < node.names.size(); ++used) {
    absl::StrAppend(&shown, value->type.is(kMap) ? "[" : ".", node.names[used],
                    value->type.is(kMap) ? "]" : "");
    value = ResolveField(value, node.names[used], offset);
  }
  return value;
}

ExprPtr Resolver::ResolveField(const ExprPtr& input, const std::string& name, size_t offset) const {
  const Type& type = input->type;
  if (type.is(kStruct)) return MakeField(input, FieldIndex(type, name, offset));
  const CallSite call = analyzer_.CallAt(offset, "field of each");
  if (type.is(kMap)) return call.Invoke("[]", {input, MakeText(name)});
  if (!type.is(kArray) || !type.element().is(kStruct))
    FailAt(offset, "a value of the type ", type.ToSql(), " has no field ", Quoted(name));
  const size_t index = FieldIndex(type.element(), name, offset);
  return call.Compute({input, MakeInteger(static_cast<int64_t>(index))},
                      Type::Array(type.element().item(index)), [index](const Arguments& a) {
                        Values fields;
                        for (const Value& item : a[0].items())
                          fields.push_back(item.is_null() ? item : item[index]);
                        return Value::Items(std::move(fields));
                      });
}

std::vector<Column> Resolver::ExpandStar(const syntax::Expression& star) {
  const size_t offset = analyzer_.Place(star.offset);
  std::vector<Column> columns = scope_.Expand(star.names);
  if (!columns.empty() || star.names.empty()) return columns;
  for (const Scope* outer = scope_.outer(); outer != nullptr && columns.empty();
       outer = outer->outer()) {
    columns = outer->Expand(star.names);
    for (const Column& column : columns) outer->correlated.push_back(column.value);
  }
  if (!columns.empty()) return columns;
  const ExprPtr value = ResolveName(star);
  if (!value->type.is(kStruct))
    FailAt(offset, "only a table or a struct can have .* after it, not ", value->type.ToSql());
  for (const Field& field : value->type.fields())
    columns.push_back({field.name, MakeField(value, columns.size())});
  return columns;
}

ExprPtr Resolver::ResolveTimeLiteral(const syntax::Expression& node) {
  const SessionSettings& settings = *analyzer_.settings();
  const Type& type = node.type;
  Value value = SpecialTime(node.name, type, settings);
  if (value.is_null())
    value = Cast(Value::Text(node.name), kString, type, CastMode::kTry, settings);
  if (value.is_null())
    FailAt(analyzer_.Place(node.offset), Quoted(node.name), " is not a valid ", type.ToSql());
  shown_[&node] = absl::StrCat(type.ToSql(), " '", ToText(value, type, settings), "'");
  return MakeLiteral(type, std::move(value));
}

ExprPtr Resolver::ResolveCast(const syntax::Expression& node) {
  const ExprPtr input = Resolve(*node.arguments[0]);
  const SettingsPtr& settings = analyzer_.settings();
  const size_t offset = analyzer_.Place(node.offset);
  const CastMode mode = node.name == "try_cast" ? CastMode::kTry : CastModeOf(*settings);
  // Flink spells times and nested values otherwise, and has no cast between times and numbers.
  const bool differs_in_flink =
      (input->type.is_timestamp() && !node.type.is_datetime()) ||
      (node.type.is_timestamp() && input->type.is_numeric()) ||
      (node.type.is(kString) && !input->type.is_numeric() && !input->type.is(kDate) &&
       !input->type.is(kString) && !input->type.is(kVoid));
  if (!CanCast(input->type, node.type, mode) || (settings->is_flink && differs_in_flink)) {
    FailAt(offset, "there is no cast from ", input->type.ToSql(), " to ", node.type.ToSql(),
           CanCast(input->type, node.type, CastMode::kLegacy) && !settings->is_flink
               ? " in ANSI mode or by TRY_CAST"
               : "");
  }
  // A cast of a literal isn't a written one, even if it changes nothing.
  return MakeCast(input->is_written ? MakeLiteral(input->type, input->value) : input, node.type,
                  mode, settings, offset);
}

}  // namespace parka::sql
