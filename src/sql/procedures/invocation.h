// One CALL of a procedure, and how procedures are listed. Each takes the arguments of Hudi's
// procedure of its name, and gives its columns.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/context.h"
#include "sql/parser/statement.h"
#include "sql/statements/result_table.h"

namespace parka {

// The arguments of a call, and the table that its `table` or `path` names.
class Invocation {
 public:
  // `parameters` are in their order, with commas between. One that ends in `!` is required.
  Invocation(const Call& call, std::string_view parameters, const Context& context);

  const Context& context() const { return context_; }

  bool Has(const std::string& name) const { return arguments_.contains(name); }
  // "" if it isn't given.
  std::string Text(const std::string& name) const { return Has(name) ? arguments_.at(name) : ""; }
  bool Flag(const std::string& name, bool usual = false) const;
  int64_t Limit(int64_t usual) const;

  TableName table_name() const;
  // The table as it stands now. The reference lasts until the next call.
  const Table& table();
  Options& options() { return target().options; }
  ServiceOptions service_options() { return {options()}; }
  // Gives the option that argument's value, if it has one.
  void SetFrom(const std::string& name, Option option);

  // Those that pass `filter`.
  StatementResult Filtered(const BatchPtr& rows) const;
  // The same among the first `limit` rows: Hudi goes in that order.
  StatementResult Shown(const ResultTable& rows, int64_t usual_limit) const;

 private:
  Target& target();

  const Context& context_;
  std::map<std::string, std::string> arguments_;
  std::optional<Target> target_;
};

// Rows, with what a service says that it did.
StatementResult Reported(const BatchPtr& rows, const ServiceReport& report);
// The same for one row, of `columns` as ResultTable takes them.
StatementResult Reported(std::string_view columns, const std::vector<ResultTable::Cell>& row,
                         const ServiceReport& report = {});

struct Procedure {
  std::string_view name;
  std::string_view parameters;  // As Invocation takes them.
  StatementResult (*run)(Invocation&);
};

// Each is in the file of its name.
std::vector<Procedure> CommitProcedures();
std::vector<Procedure> TimelineProcedures();
std::vector<Procedure> FileProcedures();
std::vector<Procedure> MetadataTableProcedures();
std::vector<Procedure> ServiceProcedures();
std::vector<Procedure> TableProcedures();

}  // namespace parka
