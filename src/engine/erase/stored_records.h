// The records that a table's files hold, whether or not any state of the table shows them: those of
// old base files, of every log block and of change files.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/filegroup/snapshot.h"
#include "core/filegroup/stored_rows.h"
#include "core/keys/keys.h"
#include "format/log/log_file.h"
#include "format/row_source.h"

namespace parka {

struct StoredFile {
  FileGroupId group;
  std::string name;
  DataFileName parts;
  int64_t size = 0;

  std::string relative_path() const { return JoinPath(group.partition, name); }
};

// Every base, log and change file, but for those that unfinished writes are making.
std::vector<StoredFile> ListStoredFiles(const Timeline& timeline);

// A base file, or one data or change block of a log.
class StoredRecords {
 public:
  // The snapshot and the generator must outlive it.
  StoredRecords(const Snapshot& snapshot, const KeyGenerator& generator, std::string partition,
                InstantTime instant, std::shared_ptr<const RowSource> source, bool are_changes);

  const InstantTime& instant() const { return instant_; }
  const RowSource& source() const { return *source_; }
  bool are_changes() const { return are_changes_; }

  // The file's columns that KeysOf needs.
  const std::vector<int>& key_columns() const { return key_columns_; }
  // The key of each record in a batch of those columns. Change records don't have a generated key,
  // so their whole content stands for it.
  ArrayPtr KeysOf(const BatchPtr& records) const;

  // The rows that the records hold, in some of the snapshot's stored columns, which include the
  // record key. A change record holds up to two.
  BatchStream ReadRows(const SchemaPtr& columns) const;

 private:
  // The rows before or after the changes, and the record that each is of.
  std::pair<BatchPtr, std::vector<int32_t>> ImagesIn(const arrow::RecordBatch& changes,
                                                     const char* image,
                                                     const SchemaPtr& columns) const;
  ArrayPtr KeysOfChanges(const arrow::RecordBatch& changes) const;

  const Snapshot* snapshot_;
  const KeyGenerator* generator_;
  std::string partition_;
  InstantTime instant_;
  std::shared_ptr<const RowSource> source_;
  bool are_changes_;
  std::optional<StoredRows> key_rows_;
  std::vector<int> key_columns_;
};

// One of a table's files, opened. The snapshot and the generator must outlive it.
class StoredFileReader {
 public:
  // Throws kUnsupported for a base file that isn't Parquet.
  StoredFileReader(const Snapshot& snapshot, const KeyGenerator& generator, const StoredFile& file);

  // False if a cleaner has deleted it since it was listed. It then has no records.
  bool exists() const { return input_ != nullptr; }
  const std::string& path() const { return path_; }
  const std::shared_ptr<InputFile>& input() const { return input_; }

  // Null unless it is a base file.
  const std::shared_ptr<const ParquetReader>& base() const { return base_; }
  StoredRecords RecordsOfBase() const;

  const std::vector<LogBlock>& blocks() const { return blocks_; }
  static bool HasRecords(const LogBlock& block) { return block.type >= BlockType::kAvro; }
  StoredRecords RecordsOf(const LogBlock& block) const;
  BufferPtr ContentOf(const LogBlock& block) const;

 private:
  const Snapshot* snapshot_;
  const KeyGenerator* generator_;
  StoredFile file_;
  std::string path_;
  std::shared_ptr<InputFile> input_;
  std::shared_ptr<const ParquetReader> base_;
  std::vector<LogBlock> blocks_;
};

// The rows with `keys` as their record key column, which a table without meta columns leaves null.
BatchPtr WithRecordKeys(const BatchPtr& rows, const ArrayPtr& keys);

}  // namespace parka
