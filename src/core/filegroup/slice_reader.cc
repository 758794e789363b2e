#include "core/filegroup/slice_reader.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/error.h"
#include "core/filegroup/slice_logs.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

// The conditions that may be pushed down to the base file. If a base row is skipped, an older log
// row that it would have beaten is returned instead. That is harmless only for conditions on the
// key, which the log row then fails too.
Predicate SafeBelowMerge(const TableConfig& config, Predicate predicate) {
  std::erase_if(predicate, [&](const Condition& condition) {
    const bool is_on_key = condition.column == kRecordKeyColumn ||
                           std::ranges::count(config.key_fields, condition.column) > 0;
    return !is_on_key || condition.test == Condition::Test::kIsNull;
  });
  return predicate;
}

// For each shard of the keys in turn: loads the logs, streams the base file past them, and then
// gives the log rows that matched nothing.
class MergedSlice {
 public:
  MergedSlice(Snapshot snapshot, FileSlice slice, SchemaPtr output, const Predicate& predicate,
              FilePart part)
      : snapshot_(std::move(snapshot)),
        slice_(std::move(slice)),
        base_file_(slice_.base ? std::optional(BaseFile(snapshot_, slice_)) : std::nullopt),
        logs_(snapshot_, slice_),
        output_(std::move(output)),
        predicate_(logs_.empty() ? predicate : SafeBelowMerge(config(), predicate)),
        shards_(logs_.empty() ? 1 : ShardsFor(DecodedLogBytes(slice_), *snapshot_.table().ctx)),
        by_position_(shards_ == 1 && logs_.has_positions()),
        part_(by_position_ ? part : FilePart()),
        next_shard_(by_position_ || part.index == 0 ? 0 : shards_) {
    std::vector<std::string> fields = snapshot_.rule->Fields();
    for (const FieldPtr& field : output_->fields()) fields.push_back(field->name());
    if (!by_position_) std::ranges::copy(KeyFields(config()), std::back_inserter(fields));
    columns_ = ColumnsHolding(*snapshot_.schema->stored, fields);
    if (logs_.has_operations() && columns_->GetFieldIndex(kOperationColumn) < 0) {
      // Any block may mark deletes with it, even if the newest commit's files don't.
      columns_ = Unwrap(columns_->AddField(columns_->num_fields(),
                                           arrow::field(kOperationColumn, arrow::utf8())));
    }
  }

  BatchPtr Next() {
    while (overlay_ || next_shard_ < shards_) {
      if (!overlay_) {
        shard_ = {next_shard_++, shards_};
        overlay_.emplace(logs_.Load(columns_, shard_, by_position_));
        if (base_file_) base_ = base_file_->Read(columns_, predicate_, part_);
      }
      BatchPtr rows = base_ ? NextOfBase(*overlay_) : nullptr;
      if (rows) return rows;
      // By position, what is unmatched belongs to rows that were skipped.
      if (!by_position_) rows = overlay_->NextUnmatched();
      if (rows) return SelectColumns(rows, output_);
      overlay_.reset();
    }
    return nullptr;
  }

 private:
  const TableConfig& config() const { return snapshot_.table().config; }

  BatchPtr NextOfBase(Overlay& overlay) {
    const BaseBatch batch = base_();
    if (!batch.rows) {
      base_ = nullptr;
      return nullptr;
    }
    if (by_position_)
      return overlay.Apply(overlay.MatchPositions(*batch.rows, batch.position), *batch.rows,
                           output_);
    const ArrayPtr record_keys = KeysOf(config(), *batch.rows);
    std::vector<std::string_view> keys = TextViews(*record_keys);
    const BatchPtr rows = shard_.Keep(batch.rows, keys);
    return overlay.Apply(overlay.MatchKeys(*rows, keys), *rows, output_);
  }

  Snapshot snapshot_;
  FileSlice slice_;
  // Opened first: an erase removes the logs' positions before it takes rows out of the base file.
  std::optional<BaseFile> base_file_;
  SliceLogs logs_;
  SchemaPtr output_;
  Predicate predicate_;
  int32_t shards_;
  bool by_position_;
  FilePart part_;
  SchemaPtr columns_;

  int32_t next_shard_;
  Shard shard_;
  std::optional<Overlay> overlay_;
  BaseStream base_;
};

}  // namespace

BatchStream ReadSlice(const Snapshot& snapshot, const FileSlice& slice, const SchemaPtr& columns,
                      const Predicate& predicate, FilePart part) {
  if (slice.logs.empty()) {
    return
        [base = BaseFile(snapshot, slice).Read(columns, predicate, part)] { return base().rows; };
  }
  return [merged = std::make_shared<MergedSlice>(snapshot, slice, columns, predicate, part)] {
    return merged->Next();
  };
}

}  // namespace parka
