#include "timeline/archive.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <nlohmann/json.hpp>

#include "format/avro_json.h"
#include "format/parquet_reader.h"
#include "timeline/manifest.h"

namespace parka {
namespace {

using nlohmann::json;

Instant Archived(std::string time, std::string completion, std::string action,
                 std::string content) {
  return {std::move(time), std::move(completion), std::move(action), InstantState::kCompleted,
          std::make_shared<std::string>(std::move(content))};
}

void ReadLogArchive(InputFile& file, bool with_commits, std::vector<Instant>& instants) {
  // A torn block is an archival that died; its instants stayed active and were archived again.
  for (const LogBlock& block : ScanLogBlocks(file)) {
    if (block.type != BlockType::kAvro) continue;
    const AvroTypePtr type = ParseAvroSchema(block.Get(BlockKey::kSchema));
    const BufferPtr content = file.Read(block.content_offset, block.content_size);
    ByteReader reader{std::string_view(*content)};
    reader.Take(8);  // The version and the count.
    while (!reader.empty()) {
      ByteReader record(reader.Take(reader.BigEndian<int32_t>()));
      const json entry = DecodeAvroValue(*type, record);
      if (entry.value("actionState", "COMPLETED") != "COMPLETED") continue;
      std::string commit;
      for (const char* key : {"hoodieCommitMetadata", "hoodieReplaceCommitMetadata"}) {
        if (with_commits && entry.contains(key)) commit = entry[key].dump();
      }
      instants.push_back(Archived(entry.at("commitTime"), "", entry.at("actionType"), commit));
    }
  }
}

bool MayHold(const ParquetReader& file, int row_group, const std::string& time) {
  const int column = file.schema()->GetFieldIndex("instantTime");
  if (time.empty() || column < 0) return true;
  const ColumnRange range = file.Range(row_group, column);
  return !range.min || (range.min->ToString() <= time && time <= range.max->ToString());
}

void ReadParquetArchive(const ParquetReader& file, bool with_commits, const std::string& around,
                        std::vector<Instant>& instants) {
  std::vector<int> columns;
  for (int i = 0; i < file.schema()->num_fields(); ++i) {
    const std::string& name = file.schema()->field(i)->name();
    if (name != "plan" && (with_commits || name != "metadata")) columns.push_back(i);
  }
  const BatchStream batches = Chain(file.row_groups(), [&](size_t index) {
    const int group = static_cast<int>(index);
    return MayHold(file, group, around) ? file.ReadRowGroup(group, columns) : StreamOf({});
  });
  while (const BatchPtr batch = batches()) {
    const auto text = [&](const char* name, int64_t row) {
      const ArrayPtr column = batch->GetColumnByName(name);
      const bool is_text = column && arrow::is_binary_like(column->type_id());
      return is_text ? As<arrow::BinaryArray>(*column).GetString(row) : "";
    };
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      instants.push_back(Archived(text("instantTime", row), text("completionTime", row),
                                  text("action", row), text("metadata", row)));
    }
  }
}

std::vector<Instant> ReadHistory(const TableContext& table, bool with_commits,
                                 const std::string& around) {
  for (Manifest manifest = Manifest::Load(table);;) {
    try {
      std::vector<Instant> instants;
      for (const HistoryFile& file : manifest.files) {
        if (!around.empty() && (around < file.first || around > file.last)) continue;
        const std::string path = table.HistoryPathOf(file.name);
        ReadParquetArchive(ParquetReader(table.storage->Open(path), path), with_commits, around,
                           instants);
      }
      return instants;
    } catch (const Error& error) {
      // An archival may have merged the file into another meanwhile.
      const int64_t version = manifest.version;
      if (error.kind() == ErrorKind::kNotFound) manifest = Manifest::Load(table);
      if (manifest.version == version) throw;
    }
  }
}

}  // namespace

bool HasArchive(const TableContext& table) {
  if (table.config.has_completion_times()) return Manifest::Load(table).version > 0;
  return std::ranges::any_of(
      table.storage->List(table.HistoryPathOf("")),
      [](const DirectoryEntry& entry) { return entry.name.starts_with(kLogArchivePrefix); });
}

std::vector<Instant> ReadArchive(const TableContext& table, bool with_commits,
                                 const std::string& around) {
  Storage& storage = *table.storage;
  const std::string folder = table.PathOf(table.config.archive_folder);
  std::vector<Instant> instants;
  if (!table.config.has_completion_times()) {
    // The earliest releases kept it beside the active instants.
    for (const std::string& place : {folder, table.TimelinePathOf("")}) {
      for (const DirectoryEntry& entry : storage.List(place)) {
        if (!entry.name.starts_with(kLogArchivePrefix)) continue;
        const std::string path = JoinPath(place, entry.name);
        const auto file = storage.Open(path);
        DecodeFile(path, [&] { ReadLogArchive(*file, with_commits, instants); });
      }
    }
  } else {
    instants = ReadHistory(table, with_commits, around);
  }
  const auto identity = [](const Instant& instant) {
    return std::tie(instant.time, instant.action);
  };
  std::ranges::sort(instants, {}, identity);
  instants.erase(std::ranges::unique(instants, {}, identity).begin(), instants.end());
  return instants;
}

}  // namespace parka
