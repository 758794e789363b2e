#include "sql/procedures/invocation.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arrow/record_batch.h>

#include "catalog/resolve_table.h"
#include "common/text.h"

namespace parka {

Invocation::Invocation(const Call& call, const Procedure& procedure, const Context& context)
    : context_(context), columns_(procedure.columns) {
  std::vector<std::string> names = SplitList(procedure.parameters);
  std::vector<std::string> required;
  for (std::string& name : names) {
    if (name.ends_with('!')) required.push_back(name.erase(name.size() - 1));
  }
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto& [given, value] = call.arguments[i];
    const std::string name = given.empty() && i < names.size() ? names[i] : given;
    if (std::ranges::count(names, name) == 0) {
      Fail(ErrorKind::kInvalidInput, call.procedure, " has no argument ",
           given.empty() ? absl::StrCat(i + 1) : Quoted(given), ". It takes ",
           JoinList(names, ", "), ".", Suggestion(name, names));
    }
    if (value && !arguments_.emplace(name, *value).second)
      Fail(ErrorKind::kInvalidInput, "the argument ", name, " is given twice");
  }
  for (const std::string& name : required) {
    if (Text(name).empty())
      Fail(ErrorKind::kInvalidInput, call.procedure, " needs the argument ", name);
  }
}

bool Invocation::Flag(const std::string& name, bool usual) const {
  if (Has(name) && !absl::SimpleAtob(Text(name), &usual))
    Fail(ErrorKind::kInvalidInput, "the argument ", name, " is true or false");
  return usual;
}

int64_t Invocation::Limit(int64_t usual) const {
  if (Has("limit") && (!absl::SimpleAtoi(Text("limit"), &usual) || usual < 0))
    Fail(ErrorKind::kInvalidInput, "the argument limit is a whole number");
  return usual;
}

TableName Invocation::table_name() const {
  return SplitTableName(context_.catalog.external(), Text("table"));
}

Target& Invocation::target() {
  if (target_) return *target_;
  KeyValues given;
  // A value may be a list.
  for (const std::string& item : SplitList(Text("options"))) {
    if (item.find('=') == std::string::npos && !given.empty()) {
      absl::StrAppend(&given.back().second, ",", item);
    } else {
      given.push_back(absl::StrSplit(item, absl::MaxSplits('=', 1)));
    }
  }
  if (Has("table")) return target_.emplace(context_.Open(table_name(), given));
  if (!Has("path"))
    Fail(ErrorKind::kInvalidInput, "the procedure needs the argument table or path");
  Target by_path{Table::Open(context_.ctx, Text("path"), context_.options), context_.options};
  for (const auto& [key, value] : given) by_path.options.Set(key, value, context_.ctx.warn);
  return target_.emplace(std::move(by_path));
}

const Table& Invocation::table() {
  if (target_) target_->table = target_->table.Refreshed();
  return target().table;
}

void Invocation::SetFrom(const std::string& name, Option option) {
  if (!Text(name).empty()) options().Set(option, Text(name));
}

StatementResult Invocation::Shown(const ResultTable& rows, int64_t usual_limit) const {
  return Filtered(rows.Finish()->Slice(0, Limit(usual_limit)));
}

StatementResult Invocation::Filtered(const BatchPtr& rows) const {
  if (Text("filter").empty()) return StatementResult::Of(rows);
  QueryRunner& queries = context_.queries();
  std::optional<SuppliedRows>& supplied = queries.engine().scans().supplied;
  supplied = SuppliedRows{rows->schema(), Splits{1, [rows](size_t) { return StreamOf({rows}); }}};
  const absl::Cleanup forget = [&] { supplied.reset(); };
  try {
    const Rows passing =
        queries.Query(ComposedSql("SELECT * FROM supplied_rows('source') WHERE",
                                  ComposedSql::Condition(Text("filter"), context_.dialect)));
    std::vector<BatchPtr> batches;
    while (BatchPtr batch = passing.batches()) batches.push_back(std::move(batch));
    return {{passing.schema, StreamOf(std::move(batches))}};
  } catch (const Error& error) {
    Fail(error.kind(), "in the filter: ", error.what());
  }
}

StatementResult Reported(const BatchPtr& rows, const ServiceReport& report) {
  return {StatementResult::Of(rows).rows, JoinList(report.lines, "\n")};
}

StatementResult Invocation::OneRow(const std::vector<ResultTable::Cell>& row,
                                   const ServiceReport& report) const {
  ResultTable rows = NewRows();
  rows.Add(row);
  return Reported(rows.Finish(), report);
}

}  // namespace parka
