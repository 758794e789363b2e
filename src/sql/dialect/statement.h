// The statements that Parka runs itself. Their queries and expressions are left to DuckDB.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/arrow_util.h"
#include "record/schema_change.h"
#include "sql/dialect/tokens.h"

namespace parka {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

struct CreateTable {
  std::string name;
  bool if_not_exists = false;
  // Declared by WITH ('connector' = 'hudi'), not by USING hudi.
  bool is_flink = false;
  std::vector<FieldPtr> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> partition_by;
  std::string location;
  KeyValues options;
};

struct DropTable {
  std::string name;
  bool if_exists = false;
};

struct RenameTable {
  std::string name;
  std::string new_name;
};

struct AlterColumns {
  std::string table;
  std::vector<ColumnChange> changes;
};

struct DescribeTable {
  std::string name;
  bool formatted = false;
};

struct ShowTables {};

inline constexpr const char* kTimeZoneKey = "spark.sql.session.timeZone";

struct SetOption {
  std::string key;
  std::string value;
};

struct Insert {
  std::string table;
  std::vector<std::string> columns;
  // From PARTITION (day = 'mon'): columns that the query doesn't give.
  std::vector<std::pair<std::string, Tokens>> constants;
  Tokens with;  // A WITH clause before the INSERT.
  Tokens query;
};

// An UPDATE, or with no assignments a DELETE.
struct ChangeRows {
  std::string table;
  std::string alias;
  std::vector<std::pair<std::string, Tokens>> assignments;
  Tokens where;
};

// Any other statement, such as a query.
struct ForDuckDb {};

using Statement = std::variant<CreateTable, DropTable, RenameTable, AlterColumns, DescribeTable,
                               ShowTables, SetOption, Insert, ChangeRows, ForDuckDb>;

// The result points into `tokens`. A statement that Parka doesn't support is refused by name.
Statement ParseStatement(Tokens tokens);

CreateTable ParseCreateTable(TokenCursor& cursor);
// What follows ALTER TABLE and its name.
std::vector<ColumnChange> ParseColumnChanges(TokenCursor& cursor);
std::string ParseTableName(TokenCursor& cursor);
std::vector<std::string> ParseNames(Tokens list);
// A key, such as hoodie.index.type, or a value: in quotes, or bare.
std::string ParseSettingText(Tokens tokens);

}  // namespace parka
