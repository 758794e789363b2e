#include "connectors/statements/merged_rows.h"

#include <algorithm>
#include <deque>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "common/spill/batch_buffer.h"
#include "common/text.h"
#include "connectors/statements/statement_rows.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/write/key_forms.h"
#include "engine/write/staging.h"

namespace parka {
namespace {

template <typename Keep>
std::vector<int32_t> RowsWhere(int64_t count, const Keep& keep) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < count; ++row) {
    if (keep(row)) rows.push_back(row);
  }
  return rows;
}

class ClauseApplier {
 public:
  ClauseApplier(MergeActions actions, const Table& table, const Options& options, BatchStream rows)
      : actions_(std::move(actions)),
        snapshot_(table.snapshot()),
        columns_(snapshot_.schema->data),
        generator_(FindKeyGenerator(snapshot_, table.WriterOptions(options))),
        spelling_(SqlSpelling(table)),
        later_write_wins_(options.Text(Option::kMergeMode) == "COMMIT_TIME_ORDERING"),
        rows_(std::move(rows)),
        inserts_(std::make_shared<SpillArea>(ctx(), ctx().task_budget() / 2)),
        new_key_start_(ctx().NewUuid()) {}

  BatchPtr NextChange() {
    while (ready_.empty() && !last_) {
      if (const BatchPtr batch = rows_()) {
        Add(batch);
      } else {
        inserts_.Seal();
        last_ = inserts_.Read();
      }
    }
    if (ready_.empty()) return nullptr;
    const BatchPtr batch = ready_.front();
    ready_.pop_front();
    return batch;
  }

  BatchPtr NextInsert() { return last_(); }

 private:
  const OperationContext& ctx() const { return *snapshot_.table().ctx; }

  // Each row's record key and partition path.
  struct HoodieKeys {
    ArrayPtr keys;
    ArrayPtr paths;
  };

  void Add(const BatchPtr& batch) {
    const ArrayPtr clauses = batch->GetColumnByName(MergeColumns::kClause);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (IntegerAt(*clauses, row) != MergeColumns::kDisagreement) continue;
      Fail(ErrorKind::kUnsupported,
           "an ON that disagrees with the key isn't supported. For the stored row ",
           Quoted(ValueText(*generator_.Keys(*Values(*batch->Slice(row, 1), std::nullopt)), 0)),
           " only one of the two finds a source row, and Java Hudi goes by the key. Move the "
           "conditions on other columns than the key and partition to WHEN MATCHED AND, and "
           "compare a partition column that may be null with <=>, and one that may be empty as "
           "nullif(value, ''). Or, to "
           "match by other columns, give the source's key column another name");
    }
    for (size_t i = 0; i < actions_.clauses.size(); ++i) {
      const BatchPtr rows = TakeRows(batch, RowsWhere(batch->num_rows(), [&](int32_t row) {
                                       return std::cmp_equal(IntegerAt(*clauses, row), i);
                                     }));
      try {
        if (rows->num_rows() > 0) Apply(i, *rows);
      } catch (const BadValue& bad) {
        Fail(bad.kind(), "clause ", i + 1, " of the MERGE, column ", bad.column, ": ", bad.what());
      }
    }
  }

  // What `clause` assigns, and otherwise what is stored.
  BatchPtr Values(const arrow::RecordBatch& rows, std::optional<size_t> clause) const {
    std::vector<int> sources;
    for (const FieldPtr& column : columns_->fields()) {
      const int assigned =
          clause ? rows.schema()->GetFieldIndex(MergeColumns::New(*clause, column->name())) : -1;
      sources.push_back(assigned >= 0
                            ? assigned
                            : rows.schema()->GetFieldIndex(MergeColumns::Old(column->name())));
    }
    return Assign(rows, columns_, sources, spelling_);
  }

  HoodieKeys HoodieKeysOf(const arrow::RecordBatch& values) {
    TextColumn keys;
    TextColumn paths;
    const Partitioning partitioning = generator_.Partition(values);
    for (const int32_t number : partitioning.rows) {
      paths.bytes() += partitioning.paths[number];
      paths.EndValue();
      if (generator_.key_fields.empty())
        absl::StrAppend(&keys.bytes(), new_key_start_, "_", new_keys_++);
      keys.EndValue();
    }
    return {generator_.key_fields.empty() ? keys.Finish() : generator_.Keys(values),
            paths.Finish()};
  }

  enum class Change { kUpsert, kInsert, kDelete };

  // Unless it `is_ordered`, a delete gets null ordering values, and so wins over any stored row.
  BatchPtr ForWriter(const BatchPtr& values, const HoodieKeys& target, Change change,
                     bool is_ordered = true) const {
    const bool deletes = change == Change::kDelete;
    arrow::FieldVector fields;
    for (const FieldPtr& field : columns_->fields()) fields.push_back(field->WithNullable(true));
    std::vector<ArrayPtr> columns = values->columns();
    for (const std::string& field :
         is_ordered ? std::vector<std::string>() : snapshot_.rule->ordering_fields) {
      ArrayPtr& column = columns.at(RootColumnOf(*columns_, field));
      column = Nulls(column->type(), column->length());
    }
    const auto flags = [&](bool flag) {
      return Unwrap(arrow::MakeArrayFromScalar(arrow::BooleanScalar(flag), values->num_rows()));
    };
    for (const auto& [name, column] : {std::pair(kIsDeletedColumn, flags(deletes)),
                                       {kIsInsertColumn, flags(change == Change::kInsert)},
                                       {kRecordKeyColumn, target.keys},
                                       {kPartitionColumn, target.paths}}) {
      if (const int own = columns_->GetFieldIndex(name); own < 0) {
        fields.push_back(arrow::field(name, column->type()));
        columns.push_back(column);
      } else if (deletes) {
        columns[own] = Unwrap(CastArray(column, fields[own]->type()));
      }
    }
    return MakeBatch(arrow::schema(fields), values->num_rows(), columns);
  }

  void Apply(size_t number, const arrow::RecordBatch& rows) {
    const MergeAction action = actions_.clauses[number];
    const BatchPtr values = Values(rows, number);
    if (action == MergeAction::kInsert) {
      return inserts_.Append(ForWriter(values, HoodieKeysOf(*values),
                                       actions_.is_upsert ? Change::kUpsert : Change::kInsert));
    }
    const BatchPtr old = Values(rows, std::nullopt);
    HoodieKeys stored{rows.GetColumnByName(MergeColumns::Old(kRecordKeyColumn)),
                      rows.GetColumnByName(MergeColumns::Old(kPartitionColumn))};
    if (!stored.keys) stored = HoodieKeysOf(*old);
    const ArrayPtr matches = rows.GetColumnByName(MergeColumns::kMatchCount);
    for (const int32_t row :
         RowsWhere(rows.num_rows(), [&](int32_t at) { return IntegerAt(*matches, at) > 1; })) {
      Fail(ErrorKind::kInvalidInput, "several source rows match the row with the key ",
           Quoted(ValueText(*stored.keys, row)),
           ", and no ordering field chooses among them. Leave one in the source");
    }
    const auto assigns = [&](const std::vector<std::string>& fields) {
      return std::ranges::any_of(fields, [&](const std::string& field) {
        return rows.GetColumnByName(MergeColumns::New(
                   number, columns_->field(RootColumnOf(*columns_, field))->name())) != nullptr;
      });
    };
    if (action == MergeAction::kDelete) {
      ready_.push_back(
          ForWriter(values, stored, Change::kDelete, assigns(snapshot_.rule->ordering_fields)));
      return;
    }
    if (assigns(generator_.key_fields) && !generator_.Keys(*values)->Equals(generator_.Keys(*old)))
      Fail(ErrorKind::kUnsupported,
           "MERGE can't change a row's key. Delete the row and insert the new one");
    if (assigns(generator_.partition_fields)) return UpdateOrMove(values, old, stored);
    ready_.push_back(ForWriter(values, stored, Change::kUpsert));
  }

  // A stale row stays where it is, for the writer to count.
  void UpdateOrMove(const BatchPtr& values, const BatchPtr& old, const HoodieKeys& stored) {
    const ArrayPtr to = HoodieKeysOf(*values).paths;
    const ArrayPtr from = generator_.Paths(*old);
    const VersionReader new_versions(*snapshot_.rule, *values);
    const VersionReader old_versions(*snapshot_.rule, *old);
    const auto moves = [&](int32_t row) {
      return As<arrow::StringArray>(*to).GetView(row) !=
                 As<arrow::StringArray>(*from).GetView(row) &&
             (later_write_wins_ || Supersedes(new_versions.At(row), old_versions.At(row)));
    };
    ready_.push_back(TakeRows(ForWriter(values, stored, Change::kUpsert),
                              RowsWhere(values->num_rows(), std::not_fn(moves))));
    const std::vector<int32_t> moving = RowsWhere(values->num_rows(), moves);
    if (moving.empty()) return;
    ready_.push_back(
        TakeRows(ForWriter(old, stored, Change::kDelete, /*is_ordered=*/false), moving));
    inserts_.Append(TakeRows(ForWriter(values, {stored.keys, to}, Change::kUpsert), moving));
  }

  const MergeActions actions_;
  const Snapshot snapshot_;
  const SchemaPtr columns_;
  const KeyGenerator generator_;
  const Spelling spelling_;
  const bool later_write_wins_;
  const BatchStream rows_;
  std::deque<BatchPtr> ready_;
  BatchBuffer inserts_;
  BatchStream last_;
  const std::string new_key_start_;  // For a table whose keys are generated.
  int64_t new_keys_ = 0;
};

}  // namespace

bool MergeActions::inserts() const { return std::ranges::count(clauses, MergeAction::kInsert) > 0; }

MergedRows ApplyMergeClauses(const MergeActions& actions, const Table& table,
                             const Options& options, const BatchStream& joined) {
  const auto applier = std::make_shared<ClauseApplier>(actions, table, options, joined);
  return {std::bind_front(&ClauseApplier::NextChange, applier),
          std::bind_front(&ClauseApplier::NextInsert, applier)};
}

}  // namespace parka
