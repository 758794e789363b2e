// Reads cases as tools/spark_answers records them, and prints Parka's answers in the same form.
#include <iostream>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "core/schema/value_text.h"
#include "sql/query_runner.h"
#include "sql/spark_settings.h"

namespace parka {
namespace {

using nlohmann::json;

json Answer(const json& question, QueryRunner& queries) {
  sql::SessionSettings settings;
  const json given = question.value("settings", json::object());
  for (const auto& [key, value] : given.items()) ApplySparkSetting(key, value, settings);
  queries.Configure({}, settings);
  const std::string text = question.at("sql");
  const std::vector<Token> tokens = ScriptReader(text, Dialect::kSpark).NextStatement();
  json answer = {{"rows", json::array()}};
  std::vector<std::string> names;
  std::vector<std::string> cells;
  queries.Begin(nullptr);
  for (const sql::Field& column : queries.Compile(tokens).columns) {
    answer["names"].push_back(column.name);
    answer["types"].push_back(column.type.ToString());
    names.push_back(absl::StrCat("c", names.size()));
    cells.push_back(
        absl::StrCat(column.type.is(sql::kBinary) ? "hex(" : "string(", names.back(), ")"));
  }
  const Rows rows = queries.Query(ComposedSql("SELECT", JoinList(cells), "FROM (", Tokens(tokens),
                                              ") t(", JoinList(names), ")"));
  while (const BatchPtr batch = rows.batches()) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      json& values = answer["rows"].emplace_back();
      for (const ArrayPtr& column : batch->columns())
        values.push_back(column->IsNull(row) ? json() : json(ValueText(*column, row)));
    }
  }
  return answer;
}

void AnswerAll() {
  const OperationContext ctx(std::make_shared<Runtime>(1));
  QueryRunner queries(ctx, nullptr, Dialect::kSpark);
  for (std::string line; std::getline(std::cin, line);) {
    json answer;
    try {
      answer = Answer(json::parse(line), queries);
    } catch (const Error& error) {
      answer = {{"error", error.what()}};
    }
    std::cout << answer.dump(-1, ' ', false, json::error_handler_t::replace) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace parka

int main() {  // NOLINT(bugprone-exception-escape): any other exception is to fail the test.
  parka::AnswerAll();
}
