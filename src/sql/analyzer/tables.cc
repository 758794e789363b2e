// Where rows come from: tables, views, files, table functions and VALUES.
#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "catalog/resolve_table.h"
#include "common/text.h"
#include "sql/analyzer/analyzer.h"
#include "sql/analyzer/resolver.h"
#include "sql/functions/registry.h"
#include "sql/parser/error_positions.h"
#include "sql/parser/quoting.h"
#include "sql/parser/scan_sql.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

Plan Qualified(Plan plan, const syntax::Names& qualifier) {
  for (Column& column : plan.columns) column.qualifier = qualifier;
  return plan;
}

}  // namespace

Plan Analyzer::Scan(const std::string& table) {
  const std::vector<BoundColumn> bound = backend().Describe("SELECT * FROM " + table);
  Plan plan;
  std::vector<std::string> positions;
  std::vector<std::string> items;
  for (const BoundColumn& column : bound) {
    const ExprPtr value = NewColumn(column.name, column.type);
    plan.columns.push_back(
        {column.name,
         value,
         {},
         column.is_hidden ? Column::Visibility::kByName : Column::Visibility::kVisible});
    const std::string source =
        column.is_hidden ? QuoteName(column.name) : positions.emplace_back(Sql(value));
    items.push_back(absl::StrCat(column.cast_to.empty()
                                     ? source
                                     : absl::StrCat("CAST(", source, " AS ", column.cast_to, ")"),
                                 " AS ", Sql(value)));
  }
  plan.from = absl::StrCat("(SELECT ", JoinList(items, ", "), " FROM ", table, " AS t(",
                           JoinList(positions, ", "), "))");
  return plan;
}

std::string Analyzer::ScanArguments(const syntax::Table& table) {
  std::string arguments = OptionsArgument(table.options);
  if (!table.as_of) return arguments;
  const Scope none;
  CallSite call = CallAt(table.as_of->offset, "timestamp as of",
                         {Resolver(*this, none, "TIMESTAMP AS OF").Resolve(*table.as_of)});
  // A timestamp is given as the zone's clocks show it, like text.
  call.Require(0, "string");
  return absl::StrCat(arguments, ", as_of := ", QuoteText(call.NotNullConstant(0).text()));
}

Plan Analyzer::Visit(const syntax::Table& table, size_t offset, const Scope* /*outer*/) {
  std::span<const std::string> parts = table.name;
  if (parts.size() > 1 &&
      (IsSameName(parts[0], "spark_catalog") || IsSameName(parts[0], "default_catalog")))
    parts = parts.subspan(1);
  if (parts.size() > 2) FailAt(offset, "a second catalog isn't supported. Use another --warehouse");
  const std::string& name = parts.back();
  const std::string lower = ToLower(name);
  std::string database = parts.size() == 2 ? ToLower(parts[0]) : "";
  if (database == "default_database") database = kDefaultDatabase;
  const std::string arguments = ScanArguments(table);

  if (table.name.size() == 1 && !table.is_path && arguments.empty()) {
    for (const CommonTable& common : std::views::reverse(common_tables_)) {
      if (!IsSameName(common.name, name)) continue;
      CheckSpelling(*settings_, name, common.name);
      return Qualified(Rename(common.sql_name, common.columns), {name});
    }
    if (const auto outer = environment_.outer_tables.find(lower);
        outer != environment_.outer_tables.end() && !view_use_)
      return Qualified(Rename(QuoteName(lower), outer->second), {name});
  }
  if ((database.empty() || database == "global_temp") && !table.is_path) {
    if (std::optional<Plan> plan = FindTemporary(lower, offset)) {
      CheckSpelling(*settings_, name, environment_.temporary_views.at(lower).name);
      if (!arguments.empty())
        FailAt(offset, "a view has no earlier versions, and takes no OPTIONS");
      return Qualified(*std::move(plan), {name});
    }
  }
  const TableName qualified = TableName{database, name}.Qualified(settings_->database);
  const SessionCatalog* catalog = environment_.catalog;
  const bool may_be_path = table.is_path || name.find_first_of("/.") != std::string::npos;
  if (may_be_path && (table.is_path || catalog == nullptr || !catalog->Find(qualified))) {
    if (database == "hudi")
      return Scan(absl::StrCat("hudi_scan(", QuoteText(name), arguments, ")"));
    if (arguments.empty() && database.empty()) {
      const std::string_view file = std::string_view(name).substr(name.rfind('/') + 1);
      return Qualified(Scan(QuoteText(name)), {std::string(file.substr(0, file.find('.')))});
    }
    if (arguments.empty() && IsFileFormat(database))
      return Scan(SpellFiles(database, {{"path", name}}));
  }
  if (catalog == nullptr) FailAt(offset, "there is no table ", Quoted(name), " here");
  if (!catalog->Find(qualified)) {
    std::optional<Plan> view = FindStored(qualified, offset);
    if (!view) catalog->Get(qualified);  // It suggests the nearest name.
    if (!arguments.empty()) FailAt(offset, "a view has no earlier versions, and takes no OPTIONS");
    if (view) return Qualified(*std::move(view), {"spark_catalog", qualified.database, name});
  }
  return Qualified(
      Scan(absl::StrCat("hudi_table(", QuoteText(qualified.ToString()), arguments, ")")),
      {"spark_catalog", qualified.database, name});
}

Plan Analyzer::Visit(const syntax::TableFunction& function, size_t offset, const Scope* outer) {
  const syntax::Expression& written = *function.call;
  const Scope scope({}, outer);
  Resolver resolver(*this, scope, "a table function");
  if (const Function* known = Registry::Get().Find(written.name);
      known != nullptr && known->kind == Function::Kind::kGenerator) {
    Plan plan = OneRow();
    plan.columns = Generate(plan, resolver.ResolveGenerator(written), /*is_outer=*/false);
    return plan;
  }
  CallSite call = CallAt(offset, written.name);
  std::vector<std::string> items;
  for (const syntax::ExpressionPtr& given : written.arguments) {
    // DuckDB's readers also take their options as name = value.
    const bool is_option =
        given->is_operator && given->name == "=" && given->arguments[0]->names.size() == 1;
    const std::string label = is_option ? given->arguments[0]->names[0] : given->label;
    const size_t index = call.size();
    call.arguments.push_back(resolver.Resolve(is_option ? *given->arguments[1] : *given));
    if (written.name == "range") call.Require(index, "bigint");
    Value value = call.Constant(index);
    if (index == 0 && written.name.starts_with("hudi_") && written.name != "hudi_scan" &&
        call.type(0).is(kString) && environment_.catalog != nullptr) {
      const TableName name = SplitTableName(environment_.catalog->external(), value.text())
                                 .Qualified(settings_->database);
      if (environment_.catalog->Find(name)) value = Value::Text(name.ToString());
    }
    items.push_back((label.empty() ? "" : QuoteName(label) + " := ") +
                    Sql(MakeLiteral(call.type(index), value)));
  }
  if (written.name != "range")
    return Scan(absl::StrCat(QuoteName(written.name), "(", JoinList(items, ", "), ")"));
  if (items.empty() || items.size() > 4)
    call.Fail("takes an end; or a start, an end, a step and a number of partitions");
  for (size_t i = 0; i < items.size(); ++i) call.NotNullConstant(i);
  items.resize(std::min<size_t>(items.size(), 3));
  return Rename("range(" + JoinList(items, ", ") + ")", {{"id", kLong}});
}

Plan Analyzer::Visit(const syntax::InlineTable& table, size_t offset, const Scope* /*outer*/) {
  const Scope none;
  Resolver resolver(*this, none, "VALUES");
  const size_t width = table.rows[0].size();
  CallSite call = CallAt(offset, "values");
  for (const syntax::Expressions& row : table.rows) {
    if (row.size() != width)
      FailAt(row.empty() ? offset : Place(row[0]->offset), "this row has ",
             Counted(row.size(), "value"), ", and the first has ", width);
    for (const syntax::ExpressionPtr& cell : row) call.arguments.push_back(resolver.Resolve(*cell));
  }
  std::vector<Field> fields;
  for (size_t i = 0; i < width; ++i) {
    call.name = absl::StrCat("column ", i + 1, " of VALUES");
    fields.push_back({absl::StrCat("col", i + 1), call.Unify(Widening::kNumbers, i, width)});
  }
  const ExprPtr rows = call.Returns(
      Type::Array(Type::Struct(fields)),
      [width](const Arguments& a) {
        Values structs;
        for (std::span<const Value> cells = a.all(); !cells.empty(); cells = cells.subspan(width))
          structs.push_back(
              Value::Items({cells.begin(), cells.begin() + static_cast<int64_t>(width)}));
        return Value::Items(std::move(structs));
      },
      Passing::kAll);
  Plan plan = OneRow();
  plan.columns = Generate(plan, call.Generator(rows), /*is_outer=*/false);
  return plan;
}

}  // namespace parka::sql
