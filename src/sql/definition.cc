#include "sql/definition.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arrow/type.h>

#include "base/error.h"
#include "base/row_builder.h"
#include "base/text.h"
#include "record/columns.h"
#include "record/value_text.h"
#include "storage/local_storage.h"
#include "table/definition.h"
#include "table/table.h"

namespace parka {
namespace {

// Spark moves the partition columns to the end.
arrow::FieldVector DeclaredColumns(const CreateTable& statement) {
  arrow::FieldVector columns = statement.columns;
  for (const std::string& name :
       statement.is_flink ? std::vector<std::string>() : statement.partition_by) {
    const int index = FindField(columns, name);
    if (index >= 0)
      std::rotate(columns.begin() + index, columns.begin() + index + 1, columns.end());
  }
  for (const std::string& name : statement.primary_key) {
    const int index = FindField(columns, name);
    if (index >= 0) columns[index] = columns[index]->WithNullable(false);
  }
  return columns;
}

Options DeclaredOptions(const CreateTable& statement, const Runtime& runtime) {
  Options options;
  for (const auto& [key, value] : statement.options) options.Set(key, value, runtime.warn);
  if (!statement.primary_key.empty())
    options.Set(Option::kRecordKey, JoinList(statement.primary_key));
  if (!statement.partition_by.empty())
    options.Set(Option::kPartitionFields, JoinList(statement.partition_by));
  return options;
}

std::string ColumnList(const arrow::FieldVector& columns) {
  std::vector<std::string> items;
  for (const FieldPtr& column : columns)
    items.push_back(column->name() + " " + TypeName(*column->type()));
  return JoinList(items, ", ");
}

// In order too, since INSERT goes by position.
void CheckColumns(const CreateTable& statement, const Table& table) {
  const std::string actual = ColumnList(table.snapshot().schema->data->fields());
  const std::string declared = ColumnList(DeclaredColumns(statement));
  if (statement.columns.empty() || absl::EqualsIgnoreCase(actual, declared) ||
      absl::EqualsIgnoreCase(actual, ColumnList(statement.columns)))
    return;
  Fail(ErrorKind::kInvalidInput, "the table at ", table.path(), " has the columns (", actual,
       "), not (", declared, "). Declare those, or none");
}

void CreateNew(const CreateTable& statement, const std::string& path, Options options,
               const Runtime& runtime) {
  if (statement.columns.empty()) {
    Fail(ErrorKind::kNotFound, "there is no table at ", path,
         " to take the columns from. Declare them");
  }
  if (!options.Has(Option::kTableName))
    options.Set(Option::kTableName, absl::AsciiStrToLower(statement.name));
  if (!options.Has(Option::kHiveStylePartitioning) && !statement.is_flink) {
    options.Set(Option::kHiveStylePartitioning, "true");
  }
  if (!options.Has(Option::kRecordKey)) {
    runtime.warn(
        "the table has no primary key, so INSERT always adds rows. Set primaryKey='' if that is "
        "meant");
  }
  // Flink's writer options belong to the declaration, which a later one replaces.
  if (statement.is_flink) options = options.DefiningOnly();
  Table::Define(runtime, path, arrow::Schema(DeclaredColumns(statement)), options).Create();
}

}  // namespace

std::string RunCreateTable(const CreateTable& statement, const Options& session_options,
                           const Catalog& catalog, const Runtime& runtime) {
  const std::string name = absl::AsciiStrToLower(statement.name);
  const Options options = DeclaredOptions(statement, runtime);
  std::string summary;
  catalog.Update([&](Catalog::Entries& entries) {
    const std::string path = statement.location.empty() ? catalog.VacantFolder(name)
                                                        : ResolveLocalPath(statement.location);
    if (const auto known = entries.find(name); known != entries.end()) {
      if (statement.if_not_exists) {
        summary = absl::StrCat("Table ", name, " already exists");
        return;
      }
      if (!statement.is_flink || known->second.path != path) {
        Fail(ErrorKind::kInvalidInput, "the table ", name, " already exists, at ",
             known->second.path, ". Drop it first, or choose another name");
      }
    }
    const std::optional<Table> existing = Table::OpenIfExists(runtime, path);
    if (existing) {
      CheckColumns(statement, *existing);
      CheckAgrees(options, existing->snapshot());
    } else {
      CreateNew(statement, path, session_options.With(options), runtime);
    }
    entries[name] = {path, !statement.is_flink, options.ToMap()};
    summary = absl::StrCat(existing ? "Attached table " : "Created table ", name, " at ", path);
  });
  return summary;
}

std::string RunDropTable(const DropTable& statement, const Catalog& catalog) {
  std::string summary = absl::StrCat("There is no table ", statement.name);
  catalog.Update([&](Catalog::Entries& entries) {
    if (statement.if_exists && !catalog.Find(statement.name)) return;
    summary = absl::StrCat("Dropped table ", statement.name, ". Its files stay at ",
                           catalog.Get(statement.name).path);
    entries.erase(absl::AsciiStrToLower(statement.name));
  });
  return summary;
}

std::string RunRenameTable(const RenameTable& statement, const Catalog& catalog) {
  catalog.Update([&](Catalog::Entries& entries) {
    if (!entries.emplace(absl::AsciiStrToLower(statement.new_name), catalog.Get(statement.name))
             .second) {
      Fail(ErrorKind::kInvalidInput, "the table ", statement.new_name,
           " already exists. Choose another name");
    }
    entries.erase(absl::AsciiStrToLower(statement.name));
  });
  return absl::StrCat("Renamed table ", statement.name, " to ", statement.new_name);
}

BatchPtr RunDescribeTable(const DescribeTable& statement, const Catalog& catalog,
                          const Runtime& runtime) {
  const CatalogEntry entry = catalog.Get(statement.name);
  const Table table = Table::Open(runtime, entry.path);
  const Scan scan = table.Read();
  const AvroType& record = *scan.snapshot().schema->stored_type;
  RowBuilder rows({"col_name", "data_type", "comment"});
  const auto add_column = [&](const arrow::Field& column) {
    const auto index = std::ranges::find(record.names, column.name()) - record.names.begin();
    rows.Add({column.name(), TypeName(*column.type()), NullIfEmpty(record.docs.at(index))});
  };
  for (const FieldPtr& column : scan.schema()->fields()) {
    if (entry.shows_meta_columns || statement.formatted || !IsMetaColumn(column->name()))
      add_column(*column);
  }
  if (!table.config().partition_fields.empty() &&
      (entry.shows_meta_columns || statement.formatted)) {
    rows.Add({"# Partition Information", "", ""});
    rows.Add({"# col_name", "data_type", "comment"});
    for (const std::string& field : table.config().partition_fields) {
      if (const int column = RootColumnOf(*scan.schema(), field); column >= 0)
        add_column(*scan.schema()->field(column));
    }
  }
  if (!statement.formatted) return rows.Finish();
  const TableConfig& config = table.config();
  const std::string properties = absl::StrCat(
      "[type=", config.merge_on_read ? "mor" : "cow", ", primaryKey=", JoinList(config.key_fields),
      ", preCombineField=", JoinList(config.ordering_fields), "]");
  for (const auto& [label, value] : KeyValues{{"", ""},
                                              {"# Detailed Table Information", ""},
                                              {"Table", absl::AsciiStrToLower(statement.name)},
                                              {"Provider", "hudi"},
                                              {"Table Version", absl::StrCat(config.version)},
                                              {"Table Properties", properties},
                                              {"Location", table.path()}}) {
    rows.Add({label, value, ""});
  }
  return rows.Finish();
}

BatchPtr RunShowTables(const Catalog& catalog) {
  RowBuilder rows({"namespace", "tableName"});
  for (const auto& [name, entry] : catalog.Load()) rows.Add({"default", name});
  return rows.Finish();
}

}  // namespace parka
