#include "sql/duckdb/catalog_names.h"

#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/statement/copy_statement.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "catalog/resolve_table.h"

namespace parka {
namespace {

using duckdb::ExpressionClass;
using duckdb::ParsedExpressionIterator;
using duckdb::TableReferenceType;
using ParsedExpr = duckdb::unique_ptr<duckdb::ParsedExpression>;

// All that a query holds, subqueries included.
struct Contents {
  std::vector<ParsedExpr*> expressions;  // Each after those within it.
  std::vector<duckdb::TableRef*> tables;
  duckdb::case_insensitive_set_t cte_names;

  void AddQuery(duckdb::QueryNode& query) {
    AddNames(query);
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](ParsedExpr& child) { AddExpression(child); },
        [&](duckdb::TableRef& table) {
          tables.push_back(&table);
          if (table.type == TableReferenceType::SUBQUERY)
            AddNames(*table.Cast<duckdb::SubqueryRef>().subquery->node);
        });
  }

  void AddNames(duckdb::QueryNode& query) {
    for (const auto& [name, cte] : query.cte_map.map) {
      cte_names.insert(name);
      AddNames(*cte->query->node);
    }
    if (query.type != duckdb::QueryNodeType::SET_OPERATION_NODE) return;
    for (const auto& child : query.Cast<duckdb::SetOperationNode>().children) AddNames(*child);
  }

  void AddExpression(ParsedExpr& expression) {
    if (!expression) return;
    if (expression->GetExpressionClass() == ExpressionClass::SUBQUERY)
      AddQuery(*expression->Cast<duckdb::SubqueryExpression>().subquery->node);
    ParsedExpressionIterator::EnumerateChildren(*expression,
                                                [&](ParsedExpr& child) { AddExpression(child); });
    expressions.push_back(&expression);
  }
};

bool IsTextLiteral(const ParsedExpr& expression) {
  return expression->GetExpressionClass() == ExpressionClass::CONSTANT &&
         expression->Cast<duckdb::ConstantExpression>().value.type().id() ==
             duckdb::LogicalTypeId::VARCHAR;
}

// From database.table.column to table.column, unless the first name is a table's too.
void DropDatabase(duckdb::ParsedExpression& expression, const Contents& contents,
                  const SessionCatalog& catalog) {
  if (expression.GetExpressionClass() != ExpressionClass::COLUMN_REF) return;
  auto& names = expression.Cast<duckdb::ColumnRefExpression>().column_names;
  const auto is_called_so = [&](const duckdb::TableRef* table) {
    const bool has_own_name = table->alias.empty() && table->type == TableReferenceType::BASE_TABLE;
    return duckdb::StringUtil::CIEquals(
        names[0], has_own_name ? table->Cast<duckdb::BaseTableRef>().table_name : table->alias);
  };
  if (names.size() >= 3 && std::ranges::none_of(contents.tables, is_called_so) &&
      catalog.Find({names[0], names[1]}))
    names.erase(names.begin());
}

// DuckDB has databases of its own, such as `temp` and `system`.
void MarkDatabase(duckdb::TableRef& table, const SessionCatalog& catalog) {
  if (table.type != TableReferenceType::BASE_TABLE) return;
  auto& named = table.Cast<duckdb::BaseTableRef>();
  if (!named.schema_name.empty() && catalog.Find({named.schema_name, named.table_name}))
    named.schema_name.insert(0, kOurDatabase);
}

void Qualify(const Contents& contents, const SessionCatalog& catalog,
             const std::function<bool(const std::string&)>& is_temporary) {
  for (duckdb::TableRef* table : contents.tables) {
    if (table->type == TableReferenceType::BASE_TABLE) {
      auto& named = table->Cast<duckdb::BaseTableRef>();
      if (named.schema_name.empty() && !contents.cte_names.contains(named.table_name) &&
          !is_temporary(named.table_name) && catalog.Find({"", named.table_name}))
        named.schema_name = catalog.current_database();
    } else if (table->type == TableReferenceType::TABLE_FUNCTION) {
      auto& call =
          table->Cast<duckdb::TableFunctionRef>().function->Cast<duckdb::FunctionExpression>();
      if (!call.function_name.starts_with("hudi_") || call.function_name == "hudi_scan" ||
          call.children.empty() || !IsTextLiteral(call.children[0]))
        continue;
      duckdb::Value& argument = call.children[0]->Cast<duckdb::ConstantExpression>().value;
      const TableName name = SplitTableName(catalog.external(), argument.ToString());
      if (catalog.Find(name)) argument = catalog.Qualify(name).ToString();
    }
  }
}

}  // namespace

void QualifyNames(duckdb::SQLStatement& statement, const SessionCatalog& catalog,
                  const std::function<bool(const std::string&)>& is_temporary) {
  Contents contents;
  if (statement.type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    QualifyNames(*statement.Cast<duckdb::ExplainStatement>().stmt, catalog, is_temporary);
  } else if (statement.type == duckdb::StatementType::SELECT_STATEMENT) {
    contents.AddQuery(*statement.Cast<duckdb::SelectStatement>().node);
  } else if (statement.type == duckdb::StatementType::CREATE_STATEMENT) {
    duckdb::CreateInfo& info = *statement.Cast<duckdb::CreateStatement>().info;
    if (info.type == duckdb::CatalogType::VIEW_ENTRY) {
      contents.AddQuery(*info.Cast<duckdb::CreateViewInfo>().query->node);
      Qualify(contents, catalog, is_temporary);
    } else if (info.type == duckdb::CatalogType::TABLE_ENTRY &&
               info.Cast<duckdb::CreateTableInfo>().query) {
      contents.AddQuery(*info.Cast<duckdb::CreateTableInfo>().query->node);
    }
  } else if (statement.type == duckdb::StatementType::COPY_STATEMENT) {
    if (const auto& query = statement.Cast<duckdb::CopyStatement>().info->select_statement)
      contents.AddQuery(*query);
  }
  for (duckdb::TableRef* table : contents.tables) MarkDatabase(*table, catalog);
  for (ParsedExpr* expression : contents.expressions) DropDatabase(**expression, contents, catalog);
}

}  // namespace parka
