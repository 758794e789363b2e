#include "engine/write/key_collisions.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/text.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_reader.h"
#include "core/keys/key_map.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

bool HasType(const arrow::Schema& schema, const std::vector<std::string>& fields,
             arrow::Type::type id) {
  return std::ranges::any_of(fields, [&](const std::string& field) {
    const TypePtr type = TypeOfField(schema, field);
    return type && type->id() == id;
  });
}

// Text may drop a fraction of a second, and a local time may come twice.
bool BlursTimes(const arrow::Schema& schema, const std::vector<std::string>& fields,
                const KeyTimeFormat& spelling) {
  return spelling.timestamps != KeyTimeFormat::Timestamps::kNumber &&
         HasType(schema, fields, arrow::Type::TIMESTAMP);
}

// A folder that is named by time is meant to hold many values.
std::vector<std::string> LiteralPartitionFields(const KeyGenerator& generator) {
  std::vector<std::string> fields;
  for (size_t i = 0; i < generator.partition_fields.size(); ++i) {
    if (!generator.time_formatters[i]) fields.push_back(generator.partition_fields[i]);
  }
  return fields;
}

bool KeysMayCollide(const arrow::Schema& schema, const KeyGenerator& generator) {
  return BlursTimes(schema, generator.key_fields, generator.in_keys) ||
         (generator.key_fields.size() > 1 &&
          HasType(schema, generator.key_fields, arrow::Type::STRING));
}

bool PathsMayCollide(const arrow::Schema& schema, const KeyGenerator& generator) {
  const std::vector<std::string> fields = LiteralPartitionFields(generator);
  return BlursTimes(schema, fields, generator.in_paths) ||
         HasType(schema, fields, arrow::Type::STRING);
}

class CollisionCheck {
 public:
  CollisionCheck(const Snapshot& snapshot, const WriteSettings& settings,
                 const KeyGenerator& generator, const std::string& key_column,
                 const std::string& path)
      : snapshot_(snapshot),
        settings_(settings),
        generator_(generator),
        key_column_(key_column),
        path_(path) {
    const arrow::Schema& schema = *snapshot.schema->data;
    if (KeysMayCollide(schema, generator)) key_fields_ = generator.key_fields;
    if (IsPathAmbiguous(schema)) partition_fields_ = LiteralPartitionFields(generator);
    checks_all_ =
        !partition_fields_.empty() || BlursTimes(schema, generator.key_fields, generator.in_keys);
  }

  void Run(const BatchBuffer& rows, const std::vector<const FileSlice*>& matched) {
    // SQL's DELETE brings the stored keys, and no values.
    if (settings_.operation == Operation::kDelete) {
      if (rows.schema()->GetFieldIndex(kKeyValuesColumn) < 0) key_fields_.clear();
      if (rows.schema()->GetFieldIndex(kPartitionValuesColumn) < 0) partition_fields_.clear();
    }
    const int64_t count =
        key_fields_.empty() && partition_fields_.empty() ? 0 : CountAmbiguous(rows);
    if (count == 0) return;
    constexpr int64_t kBytesPerKey = 250;
    std::vector<std::string> fields = KeyFields(snapshot_.table().config);
    fields.insert(fields.end(), key_fields_.begin(), key_fields_.end());
    fields.insert(fields.end(), partition_fields_.begin(), partition_fields_.end());
    const SchemaPtr stored_columns = ColumnsHolding(*snapshot_.schema->stored, fields);
    std::ranges::copy(snapshot_.rule->Fields(), std::back_inserter(fields));
    fields.insert(fields.end(), {key_column_, kKeyValuesColumn, kPartitionValuesColumn});
    for (Shard shard{0, ShardsFor(count * kBytesPerKey, *snapshot_.table().ctx)};
         shard.index < shard.count; ++shard.index) {
      keys_ = {};
      values_.clear();
      const BatchStream batches = rows.ReadColumns(ColumnsHolding(*rows.schema(), fields));
      while (const BatchPtr batch = batches()) AddStaged(*batch, shard);
      for (const FileSlice* slice : matched) {
        const BatchStream stored = ReadSlice(snapshot_, *slice, stored_columns);
        while (const BatchPtr batch = stored()) {
          const ArrayPtr keys = KeysOf(snapshot_.table().config, *batch);
          Compare(*batch, keys_.Find(TextViews(*keys)));
        }
      }
    }
  }

 private:
  bool IsPathAmbiguous(const arrow::Schema& schema) const {
    if (settings_.index.is_global || snapshot_.table().config.drops_partition_columns ||
        !PathsMayCollide(schema, generator_))
      return false;
    const int64_t fields = std::ssize(generator_.partition_fields);
    const std::vector<std::string> literal = LiteralPartitionFields(generator_);
    return absl::StrContains(path_, generator_.default_partition) || generator_.slashes_dates ||
           (literal.size() > 1 && std::ranges::count(path_, '/') != fields - 1) ||
           BlursTimes(schema, literal, generator_.in_paths);
  }

  // A comma within a value, or what stands for null or "".
  bool IsAmbiguous(std::string_view key) const {
    return checks_all_ || std::ranges::count(key, ',') != std::ssize(key_fields_) - 1 ||
           absl::StrContains(key, ":__");
  }

  int64_t CountAmbiguous(const BatchBuffer& rows) const {
    if (checks_all_) return rows.rows();
    int64_t count = 0;
    const BatchStream batches = rows.ReadColumns(ColumnsHolding(*rows.schema(), {key_column_}));
    while (const BatchPtr batch = batches())
      count += std::ranges::count_if(TextViews(*batch->column(0)),
                                     [&](std::string_view key) { return IsAmbiguous(key); });
    return count;
  }

  void AddStaged(const arrow::RecordBatch& batch, Shard shard) {
    std::vector<std::string_view> keys = TextViews(*batch.GetColumnByName(key_column_));
    const VersionReader versions(*snapshot_.rule, batch);
    shard.Keep(keys);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      // A MERGE deletes the very row that it read.
      if (!IsAmbiguous(keys[row]) || (settings_.changes_chosen_rows && versions.IsDelete(row)))
        keys[row] = {};
    }
    Compare(batch, keys_.Add(keys));
  }

  // The first row of a key sets its values.
  void Compare(const arrow::RecordBatch& batch, const std::vector<int32_t>& numbers) {
    if (std::ranges::count(numbers, KeyMap::kAbsent) == std::ssize(numbers)) return;
    const auto values_of = [&](const std::vector<std::string>& fields, const char* column) {
      const ArrayPtr given = fields.empty() ? nullptr : batch.GetColumnByName(column);
      return given ? given : SortKeys(batch, fields);
    };
    const ArrayPtr of_keys = values_of(key_fields_, kKeyValuesColumn);
    const ArrayPtr of_paths = values_of(partition_fields_, kPartitionValuesColumn);
    const std::vector<std::string_view> key_values = TextViews(*of_keys);
    const std::vector<std::string_view> path_values = TextViews(*of_paths);
    for (size_t row = 0; row < numbers.size(); ++row) {
      if (numbers[row] == KeyMap::kAbsent) continue;
      if (numbers[row] == std::ssize(values_))
        values_.emplace_back(key_values[row], path_values[row]);
      const auto& [key_value, path_value] = values_[numbers[row]];
      if (key_value != key_values[row]) FailCollision(keys_.key(numbers[row]), key_fields_);
      if (path_value != path_values[row]) FailCollision(keys_.key(numbers[row]), partition_fields_);
    }
  }

  [[noreturn]] void FailCollision(std::string_view key,
                                  const std::vector<std::string>& fields) const {
    Fail(ErrorKind::kInvalidInput, "two rows that differ in ", JoinList(fields, " or "),
         " would both have the key ", Quoted(key),
         path_.empty() ? "" : " in the folder " + Quoted(path_),
         ", as Hudi spells their values alike, and one would replace the other. Change the values "
         "of "
         "one of them. Nothing was committed");
  }

  const Snapshot& snapshot_;
  const WriteSettings& settings_;
  const KeyGenerator& generator_;
  const std::string& key_column_;
  const std::string& path_;
  // Those to compare.
  std::vector<std::string> key_fields_;
  std::vector<std::string> partition_fields_;
  bool checks_all_ = false;

  KeyMap keys_;
  std::vector<std::pair<std::string, std::string>> values_;
};

}  // namespace

BatchPtr WithIdentifyingValues(BatchPtr staged, const arrow::RecordBatch& input,
                               const KeyGenerator& generator) {
  const arrow::Schema& schema = *input.schema();
  const auto add = [&](const char* column, bool may_collide,
                       const std::vector<std::string>& fields) {
    const auto is_there = [&](const std::string& field) {
      return TypeOfField(schema, field) != nullptr;
    };
    ArrayPtr values = input.GetColumnByName(column);
    if (!values && may_collide && std::ranges::all_of(fields, is_there))
      values = SortKeys(input, fields);
    if (values) staged = Unwrap(staged->AddColumn(staged->num_columns(), column, values));
  };
  add(kKeyValuesColumn, KeysMayCollide(schema, generator), generator.key_fields);
  add(kPartitionValuesColumn, PathsMayCollide(schema, generator),
      LiteralPartitionFields(generator));
  return staged;
}

void CheckNoKeysCollide(const Snapshot& snapshot, const StagedRows& staged,
                        const WriteSettings& settings, const KeyGenerator& generator,
                        const MatchedSlices& matched) {
  if (!settings.compares_keys() || generator.key_fields.empty()) return;

  const std::vector<std::pair<std::string, std::shared_ptr<BatchBuffer>>> partitions(
      staged.partitions.begin(), staged.partitions.end());
  snapshot.table().ctx->ForEach(partitions.size(), [&](size_t i) {
    const auto& [path, rows] = partitions[i];
    CollisionCheck(snapshot, settings, generator, staged.key_column, path)
        .Run(*rows, matched.at(path));
  });
}

}  // namespace parka
