#include "timeline/archive.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include "format/avro_json.h"
#include "format/parquet_reader.h"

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

void ReadParquetArchive(const ParquetReader& file, bool with_commits,
                        std::vector<Instant>& instants) {
  std::vector<int> columns;
  for (int i = 0; i < file.schema()->num_fields(); ++i) {
    const std::string& name = file.schema()->field(i)->name();
    if (name != "plan" && (with_commits || name != "metadata")) columns.push_back(i);
  }
  const BatchStream batches = file.Read(columns);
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

// The manifest that `_version_` names, or else the highest. Empty if there is none.
std::string CurrentManifest(Storage& storage, const std::string& folder) {
  int64_t version = -1;
  const auto named = storage.ReadIfExists(JoinPath(folder, "_version_"));
  if (!named || !absl::SimpleAtoi(*named, &version)) {
    version = -1;
    for (const DirectoryEntry& entry : storage.List(folder)) {
      std::string_view name = entry.name;
      int64_t number = 0;
      if (absl::ConsumePrefix(&name, "manifest_") && absl::SimpleAtoi(name, &number)) {
        version = std::max(version, number);
      }
    }
  }
  return version < 0 ? "" : JoinPath(folder, absl::StrCat("manifest_", version));
}

}  // namespace

std::vector<Instant> ReadArchive(const TableContext& table, bool with_commits) {
  Storage& storage = *table.storage;
  const std::string folder = table.PathOf(table.config.archive_folder);
  std::vector<Instant> instants;
  if (!table.config.has_completion_times()) {
    // The earliest releases kept it beside the active instants.
    for (const std::string& place : {folder, table.TimelinePathOf("")}) {
      for (const DirectoryEntry& entry : storage.List(place)) {
        if (!entry.name.starts_with(".commits_.archive.")) continue;
        const std::string path = JoinPath(place, entry.name);
        const auto file = storage.Open(path);
        DecodeFile(path, [&] { ReadLogArchive(*file, with_commits, instants); });
      }
    }
  } else if (const std::string manifest = CurrentManifest(storage, folder); !manifest.empty()) {
    const std::string listing = storage.Read(manifest);
    std::vector<std::string> names;
    DecodeFile(manifest, [&] {
      const json parsed = json::parse(listing);
      for (const json& file : parsed.at("files")) names.push_back(file.at("fileName"));
    });
    for (const std::string& name : names) {
      const std::string path = JoinPath(folder, BaseName(name));
      ReadParquetArchive(ParquetReader(storage.Open(path), path), with_commits, instants);
    }
  }
  const auto identity = [](const Instant& instant) {
    return std::tie(instant.time, instant.action);
  };
  std::ranges::sort(instants, {}, identity);
  instants.erase(std::ranges::unique(instants, {}, identity).begin(), instants.end());
  return instants;
}

}  // namespace parka
