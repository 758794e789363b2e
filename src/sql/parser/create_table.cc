// CREATE TABLE, in Spark's form and in Flink's.
#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/columns.h"
#include "sql/parser/statement.h"
#include "sql/parser/types.h"

namespace parka {
namespace {

void SetPrimaryKey(std::vector<std::string> columns, TokenCursor& cursor, CreateTable& table) {
  if (!table.primary_key.empty()) {
    Fail(ErrorKind::kInvalidInput,
         "PRIMARY KEY is given twice. For several columns, use PRIMARY KEY (a, b)");
  }
  table.primary_key = std::move(columns);
  cursor.Accept("NOT ENFORCED");
}

void ParseColumn(const std::string& name, TokenCursor& cursor, CreateTable& table) {
  if (cursor.Sees("AS"))
    Fail(ErrorKind::kUnsupported, "the computed column ", name, " isn't supported. Leave it out");
  FieldPtr field = arrow::field(name, ParseType(cursor));
  while (!cursor.at_end() && !cursor.Sees(",")) {
    if (cursor.Accept("NOT NULL")) {
      field = field->WithNullable(false);
    } else if (cursor.Accept("COMMENT")) {
      field = field->WithMetadata(arrow::key_value_metadata({"comment"}, {cursor.String()}));
    } else if (cursor.Accept("PRIMARY KEY")) {
      SetPrimaryKey({name}, cursor, table);
    } else if (cursor.Sees("METADATA")) {
      Refuse("A METADATA column", "Leave it out: the meta columns can be named in any query");
    } else if (!cursor.Accept("NULL")) {
      cursor.FailExpecting("a comma, NOT NULL, COMMENT or PRIMARY KEY");
    }
  }
  // Spark's SHOW CREATE TABLE lists the meta columns too.
  if (!IsMetaColumn(name)) table.columns.push_back(field);
}

void ParseColumns(Tokens list, CreateTable& table) {
  TokenCursor cursor(list);
  do {
    if (cursor.Accept("CONSTRAINT")) cursor.Name();
    if (cursor.Accept("PRIMARY KEY")) {
      SetPrimaryKey(ParseNames(cursor.Bracketed()), cursor, table);
    } else if (cursor.Accept("WATERMARK FOR")) {
      cursor.Until({","});  // It only times Flink's windows.
    } else {
      ParseColumn(cursor.Name("a column"), cursor, table);
    }
  } while (cursor.Accept(","));
  cursor.ExpectEnd();
}

// Spark may declare a column here, with its type.
void ParsePartitions(Tokens list, CreateTable& table) {
  TokenCursor cursor(list);
  do {
    table.partition_by.push_back(cursor.Name("a column"));
    if (!cursor.at_end() && !cursor.Sees(","))
      ParseColumn(table.partition_by.back(), cursor, table);
  } while (cursor.Accept(","));
}

}  // namespace

CreateTable ParseCreateTable(TokenCursor& cursor) {
  CreateTable table;
  table.if_not_exists = cursor.Accept("IF NOT EXISTS");
  table.name = ParseTableName(cursor);
  if (cursor.Sees("(")) ParseColumns(cursor.Bracketed(), table);
  std::string provider;
  while (!cursor.at_end()) {
    if (cursor.Accept("USING")) {
      provider = cursor.Name();
      while (cursor.Accept(".")) provider = cursor.Name();  // org.apache.hudi
    } else if (cursor.Accept("PARTITIONED BY")) {
      ParsePartitions(cursor.Bracketed(), table);
    } else if (cursor.Accept("TBLPROPERTIES") || cursor.Accept("OPTIONS") ||
               cursor.Accept("WITH")) {
      std::ranges::move(ParseOptions(cursor.Bracketed()), std::back_inserter(table.options));
    } else if (cursor.Accept("LOCATION")) {
      table.location = cursor.String();
    } else if (cursor.Accept("COMMENT")) {
      table.comment = cursor.String();
    } else if (cursor.Accept("AS") || cursor.Sees("SELECT")) {
      if (cursor.at_end()) cursor.FailExpecting("a query");
      table.query = cursor.Until({});
    } else if (cursor.Accept("LIKE")) {
      table.like = ParseTableName(cursor);
    } else {
      cursor.FailExpecting("USING, PARTITIONED BY, LOCATION, TBLPROPERTIES or WITH");
    }
  }
  if (const auto connector = TakeOption(table.options, "connector")) {
    provider = *connector;
    table.is_flink = true;
  }
  if (table.like && (table.is_flink || !table.columns.empty() || !table.query.empty()))
    Refuse("LIKE with columns, a query or a connector", "Write CREATE TABLE name LIKE other");
  if (table.like && provider.empty()) provider = "hudi";
  if (!table.query.empty() && !table.columns.empty())
    Fail(ErrorKind::kInvalidInput,
         "a table that is made from a query takes its columns from it. Declare none");
  if (const auto path = TakeOption(table.options, "path")) table.location = *path;
  if (!absl::EqualsIgnoreCase(provider, "hudi")) {
    Fail(ErrorKind::kUnsupported,
         provider.empty() ? "the table has no format"
                          : "the format " + Quoted(provider) + " isn't supported",
         ". Add USING hudi, or WITH ('connector' = 'hudi')");
  }
  return table;
}

}  // namespace parka
