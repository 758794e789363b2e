#include "sql/duckdb/rewrites.h"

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

namespace parka {
namespace {

using duckdb::ExpressionClass;
using duckdb::ParsedExpressionIterator;
using duckdb::TableReferenceType;
using Expr = duckdb::unique_ptr<duckdb::ParsedExpression>;

// All that a query holds, subqueries included.
struct Contents {
  std::vector<Expr*> expressions;  // Each after those within it.
  std::vector<duckdb::TableRef*> tables;
  duckdb::case_insensitive_set_t cte_names;

  void AddQuery(duckdb::QueryNode& query) {
    AddNames(query);
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](Expr& child) { AddExpression(child); },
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

  void AddExpression(Expr& expression) {
    if (!expression) return;
    if (expression->GetExpressionClass() == ExpressionClass::SUBQUERY)
      AddQuery(*expression->Cast<duckdb::SubqueryExpression>().subquery->node);
    ParsedExpressionIterator::EnumerateChildren(*expression,
                                                [&](Expr& child) { AddExpression(child); });
    expressions.push_back(&expression);
  }
};

// DuckDB fits these to what they stand beside.
bool IsTextLiteral(const Expr& expression) {
  return expression->GetExpressionClass() == ExpressionClass::CONSTANT &&
         expression->Cast<duckdb::ConstantExpression>().value.type().id() ==
             duckdb::LogicalTypeId::VARCHAR;
}

void ReplaceByCall(Expr& expression, const std::string& name, Expr& left, Expr& right,
                   std::optional<duckdb::Value> how = {}) {
  duckdb::vector<Expr> arguments;
  arguments.push_back(std::move(left));
  arguments.push_back(std::move(right));
  if (how) arguments.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(*how));
  Expr call = duckdb::make_uniq<duckdb::FunctionExpression>(name, std::move(arguments));
  call->SetAlias(expression->GetAlias());
  call->SetQueryLocation(expression->GetQueryLocation());
  expression = std::move(call);
}

void RewriteOperator(Expr& expression, Dialect dialect) {
  const bool is_spark = dialect == Dialect::kSpark;
  if (expression->GetExpressionClass() == ExpressionClass::COMPARISON && is_spark) {
    auto& comparison = expression->Cast<duckdb::ComparisonExpression>();
    if (!IsTextLiteral(comparison.left) && !IsTextLiteral(comparison.right))
      ReplaceByCall(expression, "spark_operate", comparison.left, comparison.right,
                    static_cast<int>(comparison.GetExpressionType()));
  } else if (expression->GetExpressionType() == duckdb::ExpressionType::ARRAY_EXTRACT && is_spark) {
    auto& operands = expression->Cast<duckdb::OperatorExpression>().children;
    ReplaceByCall(expression, "spark_element", operands[0], operands[1]);
  } else if (expression->GetExpressionClass() == ExpressionClass::FUNCTION) {
    auto& call = expression->Cast<duckdb::FunctionExpression>();
    const std::string& name = call.function_name;
    const bool is_arithmetic =
        name == "/" ||
        (is_spark && (name == "+" || name == "-" || name == "*" || name == "%" || name == "//"));
    if (is_arithmetic && call.children.size() == 2)
      ReplaceByCall(expression, "spark_operate", call.children[0], call.children[1],
                    duckdb::Value(is_spark ? name : "flink /"));
  }
}

// From database.table.column to table.column.
void DropDatabase(duckdb::ParsedExpression& expression, const Contents& contents) {
  if (expression.GetExpressionClass() != ExpressionClass::COLUMN_REF) return;
  auto& names = expression.Cast<duckdb::ColumnRefExpression>().column_names;
  for (const duckdb::TableRef* table : contents.tables) {
    if (names.size() < 3 || table->type != TableReferenceType::BASE_TABLE) continue;
    const auto& named = table->Cast<duckdb::BaseTableRef>();
    if (duckdb::StringUtil::CIEquals(names[1], named.table_name) &&
        duckdb::StringUtil::CIEquals(
            names[0], named.schema_name.empty() ? kDefaultDatabase : named.schema_name))
      names.erase(names.begin());
  }
}

void Qualify(const Contents& contents, const Catalog& catalog,
             const std::function<bool(const std::string&)>& is_temporary) {
  for (duckdb::TableRef* table : contents.tables) {
    if (table->type == TableReferenceType::BASE_TABLE) {
      auto& named = table->Cast<duckdb::BaseTableRef>();
      if (named.schema_name.empty() && !contents.cte_names.contains(named.table_name) &&
          !is_temporary(named.table_name) && catalog.Find({"", named.table_name}))
        named.schema_name = catalog.current();
    } else if (table->type == TableReferenceType::TABLE_FUNCTION) {
      auto& call =
          table->Cast<duckdb::TableFunctionRef>().function->Cast<duckdb::FunctionExpression>();
      if (!call.function_name.starts_with("hudi_") || call.function_name == "hudi_scan" ||
          call.children.empty() || !IsTextLiteral(call.children[0]))
        continue;
      duckdb::Value& argument = call.children[0]->Cast<duckdb::ConstantExpression>().value;
      if (const TableName name = catalog.NameIn(argument.ToString()); catalog.Find(name))
        argument = catalog.Resolve(name).ToString();
    }
  }
}

}  // namespace

void Rewrite(duckdb::SQLStatement& statement, Dialect dialect, const Catalog* catalog,
             const std::function<bool(const std::string&)>& is_temporary) {
  Contents contents;
  if (statement.type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    Rewrite(*statement.Cast<duckdb::ExplainStatement>().stmt, dialect, catalog, is_temporary);
  } else if (statement.type == duckdb::StatementType::SELECT_STATEMENT) {
    contents.AddQuery(*statement.Cast<duckdb::SelectStatement>().node);
  } else if (statement.type == duckdb::StatementType::CREATE_STATEMENT) {
    duckdb::CreateInfo& info = *statement.Cast<duckdb::CreateStatement>().info;
    if (info.type == duckdb::CatalogType::VIEW_ENTRY) {
      contents.AddQuery(*info.Cast<duckdb::CreateViewInfo>().query->node);
      if (catalog != nullptr) Qualify(contents, *catalog, is_temporary);
    } else if (info.type == duckdb::CatalogType::TABLE_ENTRY &&
               info.Cast<duckdb::CreateTableInfo>().query) {
      contents.AddQuery(*info.Cast<duckdb::CreateTableInfo>().query->node);
    }
  } else if (statement.type == duckdb::StatementType::COPY_STATEMENT) {
    if (const auto& query = statement.Cast<duckdb::CopyStatement>().info->select_statement)
      contents.AddQuery(*query);
  }
  // In `read_csv(path, header = true)`, = names an argument.
  std::set<const Expr*> arguments;
  for (duckdb::TableRef* table : contents.tables) {
    if (table->type != TableReferenceType::TABLE_FUNCTION) continue;
    for (const Expr& argument : table->Cast<duckdb::TableFunctionRef>()
                                    .function->Cast<duckdb::FunctionExpression>()
                                    .children) {
      if (argument->GetExpressionClass() == ExpressionClass::COMPARISON)
        arguments.insert(&argument);
    }
  }
  for (Expr* expression : contents.expressions) {
    DropDatabase(**expression, contents);
    if (dialect != Dialect::kDuckDb && !arguments.contains(expression))
      RewriteOperator(*expression, dialect);
  }
}

}  // namespace parka
