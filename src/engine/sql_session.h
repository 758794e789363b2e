// A script's or a shell's statements, as the front ends run them. sql/session.h implements it.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "common/arrow_util.h"
#include "engine/sql_dialect.h"
#include "engine/sql_parameter.h"

namespace parka {

struct SuppliedRows;
struct WriteSummary;

// A statement's result. `schema` is null if it gives no rows.
struct Rows {
  SchemaPtr schema;
  BatchStream batches;
  // The columns that are decimals only because DuckDB sums integers in 128 bits.
  std::set<int> whole_columns;
};

// A statement gives rows, a summary of what it did, or neither.
struct StatementResult {
  Rows rows;
  std::string summary;
  // Its one value is text, such as a plan, that is best shown as it is.
  bool is_text = false;
  // Its rows come as they are committed, with an empty batch whenever there are none for now.
  bool is_endless = false;
  // Set by INSERT, UPDATE, DELETE and MERGE.
  std::shared_ptr<const WriteSummary> write;

  static StatementResult Of(const BatchPtr& batch);
  static StatementResult Of(const WriteSummary& write);
  static StatementResult Saying(std::string text) { return {.summary = std::move(text)}; }
};

// Runs SQL against a catalog, keeping SET options and temporary views. For one thread.
class SqlSession {
 public:
  virtual ~SqlSession() = default;

  // Calls `take` after each statement, which must read any rows before it returns. Stops at the
  // first error, naming its line; the statements before it stay committed.
  virtual void Run(std::string_view script,
                   const std::function<void(const StatementResult&)>& take) = 0;

  // As SET does, but RESET goes back to this value.
  virtual void Set(const std::string& key, const std::string& value) = 0;
  // In place of any earlier ones. A view keeps those that it was made with.
  virtual void SetParameters(const SqlParameters& parameters) = 0;
  // Makes a temporary view of rows that can be read any number of times.
  virtual void AddTable(const std::string& name, const SuppliedRows& rows) = 0;
  // For results that are printed: each TIMESTAMP comes as the clocks of the session's zone show it.
  virtual void ShowLocalTimes() = 0;

  virtual const std::string& database() const = 0;
  // The databases, tables and views, and the columns of the tables that `script` mentions.
  virtual std::set<std::string> NamesFor(std::string_view script) = 0;

  // Whether its last statement has its semicolon.
  virtual bool EndsStatement(std::string_view script) const = 0;
  virtual bool MayHaveSecrets(std::string_view script) const = 0;
  // A mistake counts as one more, which never gives rows.
  virtual int CountStatements(std::string_view script) const = 0;
};

}  // namespace parka
