#include "connectors/statements/insert_options.h"

#include <algorithm>
#include <array>

namespace parka {

Options OptionsOfInsert(Options options, bool as_in_spark) {
  if (options.Has(Option::kSqlInsertOperation)) {
    options.Set(Option::kOperation, options.Text(Option::kSqlInsertOperation));
    if (options.Text(Option::kOperation) == "bulk_insert" &&
        options.Text(Option::kInsertDuplicatePolicy) != "none")
      Fail(ErrorKind::kInvalidInput, "a bulk_insert looks up no keys, so it can't follow ",
           OptionKey(Option::kInsertDuplicatePolicy), ". Use insert, or no policy");
    return options;
  }
  // The older options, which an explicit operation overrides.
  const std::string mode = options.Text(Option::kSqlInsertMode);
  const bool is_bulk = options.Flag(Option::kSqlBulkInsert) && !options.Has(Option::kOperation);
  const bool drops = options.Flag(Option::kDropDuplicates) ||
                     options.Text(Option::kInsertDuplicatePolicy) == "drop";
  if (is_bulk && (drops || (options.Has(Option::kSqlInsertMode) && mode != "non-strict"))) {
    Fail(
        ErrorKind::kInvalidInput, OptionKey(Option::kSqlBulkInsert),
        " looks up no keys, so it can't drop, refuse or replace stored ones. Leave it out, or set ",
        OptionKey(Option::kSqlInsertMode), "=non-strict and no duplicate policy");
  }
  if (is_bulk) {
    options.Set(Option::kOperation, "bulk_insert");
  } else if (!options.Has(Option::kOperation) &&
             (mode == "non-strict" || (as_in_spark && !options.Has(Option::kSqlInsertMode)))) {
    options.Set(Option::kOperation, "insert");
  } else if (mode == "strict" && !drops) {
    options.Set(Option::kInsertDuplicatePolicy, "fail");
    options.Set(Option::kCombineBeforeInsert, "true");
  }
  return options;
}

Options OptionsOfFirstWrite(Options options, bool as_in_spark) {
  const auto is_given = [&](Option option) { return options.Has(option); };
  if (std::ranges::any_of(std::array{Option::kOperation, Option::kSqlInsertOperation,
                                     Option::kDropDuplicates, Option::kInsertDuplicatePolicy},
                          is_given))
    return OptionsOfInsert(options, as_in_spark);
  options.Set(Option::kOperation, "bulk_insert");
  return options;
}

Options OptionsOfOverwrite(const Table& table, Options options, const PartitionClause& partition,
                           std::set<std::string>& emptied) {
  const std::string operation = options.Text(Option::kOperation);
  const bool is_static =
      options.Text(Option::kOverwriteMode) == "STATIC" && operation != "insert_overwrite";
  const bool is_whole = operation == "insert_overwrite_table" ||
                        table.config().partition_fields.empty() || (is_static && partition.empty());
  if (is_static && !is_whole) emptied = PartitionChooser(table, options).Matching(partition);
  options.Set(Option::kOperation, is_whole ? "insert_overwrite_table" : "insert_overwrite");
  return options;
}

}  // namespace parka
