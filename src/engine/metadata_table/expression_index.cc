#include "engine/metadata_table/expression_index.h"

#include <algorithm>
#include <set>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "core/filegroup/slice_logs.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/metadata_table/entries.h"
#include "engine/metadata_table/statistics.h"
#include "engine/sql_runner.h"
#include "format/bloom_filter.h"

namespace parka {
namespace {

// The arguments of each function that an index may have. `$` is the column, and the others are the
// index's options. One that ends in `?` may be left out.
const std::map<std::string, std::string>& IndexFunctions() {
  static const std::map<std::string, std::string> functions = {
      {"identity", "$"},
      {"year", "$"},
      {"month", "$"},
      {"day", "$"},
      {"hour", "$"},
      {"date_add", "$,days"},
      {"date_sub", "$,days"},
      {"date_format", "$,format"},
      {"from_unixtime", "$,format?"},
      {"unix_timestamp", "$,format?"},
      {"to_date", "$,format?"},
      {"to_timestamp", "$,format?"},
      {"length", "$"},
      {"lower", "$"},
      {"upper", "$"},
      {"trim", "trimString?,$"},
      {"ltrim", "trimString?,$"},
      {"rtrim", "trimString?,$"},
      {"substring", "$,pos,len"},
      {"regexp_extract", "$,pattern,idx"},
      {"regexp_replace", "$,pattern,replacement"}};
  return functions;
}

std::string ObstacleInOptions(const IndexExpression& expression) {
  const auto function = IndexFunctions().find(expression.function());
  if (function == IndexFunctions().end())
    return absl::StrCat("Parka has no index on the function ", Quoted(expression.function()));
  std::set<std::string> known = {"expr"};
  // Java sizes its filters by these. Ours are sized by the file.
  if (expression.type == kBloomFilters)
    known.insert({"filtertype", "fpp", "maxentries", "numentries"});
  for (const std::string& argument : SplitList(function->second)) {
    known.emplace(absl::StripSuffix(argument, "?"));
    if (argument != "$" && !argument.ends_with('?') && !expression.options.contains(argument))
      return absl::StrCat(function->first, " needs the option ", argument);
  }
  for (const auto& [key, value] : expression.options) {
    if (!known.contains(key)) return absl::StrCat(function->first, " has no option ", Quoted(key));
    int number = 0;
    if ((key == "days" || key == "pos" || key == "len" || key == "idx") &&
        !absl::SimpleAtoi(value, &number))
      return absl::StrCat("its option ", key, " must be a whole number");
  }
  return "";
}

bool DependsOnZone(const Snapshot& state, const IndexDefinition& definition) {
  const std::string function = definition.expression.value().function();
  const TypePtr type = TypeOfField(*state.schema->stored, definition.fields.at(0));
  if (type->id() == arrow::Type::TIMESTAMP && !As<arrow::TimestampType>(*type).timezone().empty())
    return function != "identity";
  if (function == "from_unixtime" || function == "unix_timestamp" || function == "to_timestamp")
    return true;
  // Text may have an offset, or name a time that a zone skips.
  return type->id() == arrow::Type::STRING &&
         (function == "date_format" || function == "hour" || function == "to_date");
}

// Applies the index's function to its column, a file at a time.
class IndexedValues {
 public:
  IndexedValues(const Snapshot& state, const IndexDefinition& definition)
      : state_(state),
        field_(definition.fields.at(0)),
        input_(arrow::schema({arrow::field("value", TypeOfField(*state.schema->stored, field_))})) {
    const IndexExpression& expression = definition.expression.value();
    type_ = input_->field(0)->type();
    if (expression.function() == "identity") return;
    FunctionCall call{.function = expression.function(),
                      .time_zone = expression.time_zone.value_or("UTC")};
    for (const std::string& argument : SplitList(IndexFunctions().at(call.function))) {
      const auto option = expression.options.find(std::string(absl::StripSuffix(argument, "?")));
      if (argument == "$") call.arguments.emplace_back();
      if (option != expression.options.end()) call.arguments.emplace_back(option->second);
    }
    const OperationContext& ctx = *state.table().ctx;
    query_ = SqlRunnerFor("An expression index").PrepareCall(ctx, call);
    type_ = Apply(StreamOf({})).schema->field(0)->type();
  }

  const TypePtr& type() const { return type_; }

  // Batches of one column. They last until the next call.
  BatchStream Of(const FileSlice& file) {
    const BatchStream rows =
        ReadFileRows(state_, file, ColumnsHolding(*state_.schema->stored, {field_}));
    return Apply([this, rows] {
             const BatchPtr batch = rows();
             return batch ? MakeBatch(input_, batch->num_rows(), {ValuesOfField(*batch, field_)})
                          : nullptr;
           })
        .batches;
  }

 private:
  Rows Apply(const BatchStream& values) {
    if (!query_) return {input_, values};
    return query_->Run({input_, Splits{1, [values](size_t) { return values; }}});
  }

  const Snapshot& state_;
  const std::string field_;
  const SchemaPtr input_;
  TypePtr type_;
  std::unique_ptr<RowQuery> query_;  // Null for the identity.
};

// Those that the change adds, and those whose rows it makes the table's: all when the index is
// built, and after a rollback older ones, which the index may never have had.
std::vector<FileSlice> FilesToIndex(const TableChange& change) {
  std::map<std::pair<std::string, std::string>, FileSlice> by_path;
  const auto add = [&](const FileGroupId& group, const DataFile& file) {
    if (!file.parts.is_change_file())
      by_path.try_emplace({group.partition, file.name}, SliceOfFile(group, file.name, file.size));
  };
  for (const FileSlice& file : change.added) add(file.group, FileOf(file));
  for (const TableChange::Rows& rows : change.rows) {
    if (rows.before.base || !rows.before.logs.empty()) continue;
    if (rows.after.base) add(rows.after.group, *rows.after.base);
    for (const DataFile& log : rows.after.logs) add(rows.after.group, log);
  }
  std::vector<FileSlice> files;
  files.reserve(by_path.size());
  for (auto& [path, file] : by_path) files.push_back(std::move(file));
  return files;
}

// Java adds each value as it prints it, and prints other types by its JVM's zone and version.
void CheckSuitsFilters(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRING && !arrow::is_integer(type.id()))
    Fail(ErrorKind::kUnsupported, "an index's bloom filters are of text or whole numbers, not of ",
         TypeName(type));
}

std::string BloomFilterOf(const BatchStream& values, int64_t expected_rows) {
  constexpr double kFalsePositiveRate = 1e-9;
  BloomFilter filter(std::max<int64_t>(expected_rows, 1), kFalsePositiveRate);
  while (const BatchPtr batch = values()) {
    TextColumn texts;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (batch->column(0)->IsNull(row)) continue;
      AppendJavaText(*batch->column(0), row, texts.bytes());
      texts.EndValue();
    }
    const ArrayPtr keys = texts.Finish();
    filter.Add(TextViews(*keys));
  }
  return filter.Serialize();
}

void PutExpressionFilters(const Snapshot& state, const TableChange& change, IndexedValues& values,
                          EntryWriter::Batch& batch) {
  CheckSuitsFilters(*values.type());
  for (const FileSlice& file : FilesToIndex(change)) {
    batch.Put(BloomKey(PartitionName(file.group.partition), FileOf(file).name),
              BloomValue(BloomFilter::kTypeCode, change.time,
                         BloomFilterOf(values.Of(file), EstimatedRows(state, file))));
  }
}

// Java reads only the partitions whose own entry allows it. Each widens those before it.
void PutExpressionBounds(const TableChange& change, const IndexDefinition& definition,
                         IndexedValues& values, EntryWriter::Batch& batch) {
  const TypePtr type = values.type();
  const std::string& field = definition.fields[0];
  std::map<std::string, nlohmann::json> by_partition;
  for (const FileSlice& file : FilesToIndex(change)) {
    nlohmann::json stats =
        MeasureValues(values.Of(file), *type, field, FileOf(file).name, definition.is_version_2);
    if (stats.at("valueCount") == 0) continue;
    // A file that a restore brings back may have an entry, which this must replace, not add to.
    nlohmann::json exact = stats;
    exact["isTightBound"] = true;
    batch.Put(StatsKey(field, PartitionName(file.group.partition)) + FileHash(FileOf(file).name),
              StatsValue(exact, /*of_partition=*/false));
    nlohmann::json& merged = by_partition[file.group.partition];
    if (!merged.is_null()) MergeStats(merged, stats);
    (merged = std::move(stats))["fileName"] = file.group.partition;
  }
  for (const auto& [partition, stats] : by_partition)
    batch.Put(ExpressionPartitionKey(field, partition), StatsValue(stats, /*of_partition=*/true));
}

}  // namespace

std::string ObstacleToExpression(const Snapshot& state, const IndexDefinition& definition) {
  if (!definition.expression) return "it has no type or function. Build it with CREATE INDEX";
  const IndexExpression& expression = *definition.expression;
  if (expression.type != kColumnStats && expression.type != kBloomFilters)
    return "Parka has no index of the type " + Quoted(expression.type);
  if (definition.fields.size() != 1 || !TypeOfField(*state.schema->stored, definition.fields[0]))
    return "it must be on one of the table's columns";
  if (expression.type == kColumnStats && expression.function() == "identity")
    return "it needs a function, as in OPTIONS (expr = 'lower')";
  if (const std::string obstacle = ObstacleInOptions(expression); !obstacle.empty())
    return obstacle;
  if (!expression.time_zone && DependsOnZone(state, definition))
    return "its values depend on a time zone that Java doesn't record. To keep it, drop it and "
           "create it in Parka's SQL, after SET TIME ZONE to the zone of Spark's sessions";
  return "";
}

void CheckExpression(const Snapshot& state, const IndexDefinition& definition) {
  const IndexedValues values(state, definition);
  if (definition.expression.value().type == kBloomFilters) CheckSuitsFilters(*values.type());
}

void AddExpressionEntries(const Snapshot& state, const TableChange& change,
                          const std::string& index, const IndexDefinition& definition,
                          EntryWriter& writer) {
  const bool has_bounds = definition.expression && definition.expression->type == kColumnStats;
  EntryWriter::Batch batch(writer, index);
  try {
    if (!change.added.empty() || !change.rows.empty()) {
      if (const std::string obstacle = ObstacleToExpression(state, definition); !obstacle.empty())
        Fail(ErrorKind::kUnsupported, obstacle);
      IndexedValues values(state, definition);
      has_bounds ? PutExpressionBounds(change, definition, values, batch)
                 : PutExpressionFilters(state, change, values, batch);
    }
  } catch (const Error& error) {
    Fail(error.kind(), "in the index ", index, ": ", error.what(), ". `parka index TABLE --drop ",
         index, "` drops it");
  }
  for (const auto& [partition, names] : change.removed) {
    for (const std::string& name : names)
      batch.Delete(has_bounds ? StatsKey(definition.fields.at(0), PartitionName(partition)) +
                                    FileHash(name)
                              : BloomKey(PartitionName(partition), name));
  }
  batch.Flush();
}

}  // namespace parka
