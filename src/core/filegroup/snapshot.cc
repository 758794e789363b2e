#include "core/filegroup/snapshot.h"

#include <algorithm>
#include <ranges>

#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include "common/checksum.h"
#include "common/error.h"
#include "core/config/file_names.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "core/timeline/schema_files.h"
#include "format/hfile/hfile.h"
#include "format/parquet/parquet_reader.h"

namespace parka {
namespace {

using Json = nlohmann::ordered_json;

// The Avro schema of a file that the commit wrote, or "".
std::string SchemaInFile(const Snapshot& snapshot, const CommitMetadata& commit) {
  for (const WriteStat& stat : commit.files) {
    const auto name = ParseDataFileName(stat.file_name);
    const std::string path = snapshot.PathOf(stat.group, stat.file_name);
    const auto file = name ? snapshot.table().storage->OpenIfExists(path) : nullptr;
    if (!file) continue;
    return DecodeFile(path, [&]() -> std::string {
      if (name->extension == "hfile") return HFileReader(file).Info("schema");
      if (name->extension == "parquet") {
        const ParquetReader reader(file, path);
        if (const auto stored = reader.FooterValue("parquet.avro.schema"))
          return std::string(*stored);
        // Flink's files have no Avro schema, but its commits do: only this column must come from
        // the file.
        const FieldPtr operation = reader.schema()->GetFieldByName(kOperationColumn);
        return operation ? ToAvroJson(arrow::Schema({operation}), "table") : "";
      }
      if (!name->is_log()) return "";
      for (const LogBlock& block : ScanLogBlocks(*file)) {
        const std::string& schema = block.Get(BlockKey::kSchema);
        if (!schema.empty() && block.Get(BlockKey::kIsPartial) != "true") return schema;
      }
      return "";
    });
  }
  return "";
}

std::shared_ptr<const SchemaHistory> LoadHistory(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  const Snapshot newest_state{.timeline = snapshot.timeline, .exceptions = snapshot.exceptions};
  std::optional<Instant> newest;
  for (const Instant& file : ListSchemaFiles(table)) {
    if (file.completed() && newest_state.Sees(file.time)) newest = file;
  }
  if (!newest) return nullptr;
  const std::string path = SchemaFilePath(table, *newest);
  const std::string json = table.storage->Read(path);
  const Instant* commit = snapshot.timeline->FindWrite(newest->time);
  const CommitMetadata* metadata =
      commit != nullptr && commit->completed() ? &snapshot.timeline->MetadataOf(*commit) : nullptr;
  return DecodeFile(path, [&] {
    if (metadata != nullptr && metadata->extra.contains(kSchemasChecksumKey))
      VerifyChecksum(metadata->extra.at(kSchemasChecksumKey), {json});
    return std::make_shared<SchemaHistory>(json);
  });
}

// Appends the named field if the record lacks it: as the schema `declared_json` has it, or else as
// a string.
void EnsureField(Json& record, const std::string& name, const std::string& declared_json) {
  const auto is_wanted = [&](const Json& field) { return field.at("name") == name; };
  if (std::ranges::any_of(record.at("fields"), is_wanted)) return;
  Json field = {{"name", name}, {"type", {"null", "string"}}, {"default", nullptr}};
  if (!declared_json.empty()) {
    const Json declared = Json::parse(declared_json).at("fields");
    if (const auto found = std::ranges::find_if(declared, is_wanted); found != declared.end()) {
      field = *found;
    }
  }
  record["fields"].push_back(field);
}

struct FoundSchema {
  std::string json;
  InstantTime instant;
  bool has_operation_column = false;
  // The same schema with its column ids, if its writer had schema-on-read.
  std::string with_ids;
};

// The schema of the newest visible commit that recorded one, or else the schema in a data file.
FoundSchema FindSchema(const Snapshot& snapshot, const std::vector<Instant>& commits) {
  FoundSchema found;
  const TableConfig& config = snapshot.table().config;
  found.has_operation_column = config.IsOn(kHasOperationColumnKey);
  // The newest commit with files tells whether there is an operation column.
  bool must_open_file = true;
  std::string in_file;
  for (const Instant& commit : std::views::reverse(commits)) {
    if (!snapshot.Sees(commit.time)) continue;
    found.instant = std::max(found.instant, commit.time);
    if (!found.json.empty() && !must_open_file) continue;
    const CommitMetadata& metadata = snapshot.timeline->MetadataOf(commit);
    if (must_open_file && !metadata.files.empty()) {
      if (!config.created_by_parka || !metadata.is_by_parka())
        in_file = SchemaInFile(snapshot, metadata);
      found.has_operation_column |= metadata.extra.contains(kHasOperationColumnKey);
      must_open_file = false;
    }
    // A table service may complete after a newer schema was committed, so its schema is used only
    // if it is the oldest commit. Some deletes record "null".
    const auto schema = metadata.extra.find("schema");
    if (found.json.empty() && schema != metadata.extra.end() && schema->second.starts_with('{') &&
        (!metadata.only_moves_rows() || &commit == &commits.front())) {
      found.json = schema->second;
      if (const auto ids = metadata.extra.find("latest_schema"); ids != metadata.extra.end())
        found.with_ids = ids->second;
    }
  }
  if (found.json.empty()) found.json = in_file;
  found.has_operation_column |=
      in_file.find(absl::StrCat("\"", kOperationColumn, "\"")) != std::string::npos;
  return found;
}

// The columns' names and types, ignoring nullability.
std::string Shape(const std::string& avro_json) {
  return TypeName(*arrow::struct_(TableSchema::Parse(avro_json).data->fields()));
}

TableSchema ResolveSchema(const Snapshot& snapshot, const std::vector<Instant>& commits) {
  const Timeline& timeline = *snapshot.timeline;
  const TableConfig& config = snapshot.table().config;
  FoundSchema found = FindSchema(snapshot, commits);
  if (found.json.empty()) found = FindSchema(snapshot, timeline.CommitsWithArchive());
  const std::string declared = config.Get({"hoodie.table.create.schema"});
  if (found.json.empty()) found.json = declared;
  if (found.json.empty() && snapshot.cutoff.kind != Cutoff::Kind::kNone) {
    // Before the first commit there are no rows, so the newest schema will do.
    return ResolveSchema({snapshot.timeline}, commits);
  }
  if (found.json.empty()) {
    Fail(ErrorKind::kNotFound, "the table ", snapshot.table().path,
         " has no columns yet: nothing was committed, and it was created without a schema");
  }
  const auto history = LoadHistory(snapshot);
  if (!found.with_ids.empty()) {
    const std::string folder = snapshot.table().PathOf(kSchemaHistoryFolder);
    DecodeFile(folder, [&] {
      const InstantTime version = SchemaHistory::VersionOf(found.with_ids);
      if (version > InstantTime::Earliest() && (!history || !history->HasVersion(version))) {
        Fail(ErrorKind::kCorrupt, "it lacks the schema of commit ", version);
      }
      // The commit's own record has the names and defaults that Java's writers expect.
      if (history && Shape(found.json) != Shape(history->AvroJsonAt(found.instant)))
        found.json = history->AvroJsonAt(found.instant);
    });
  }
  TableSchema schema = DecodeFile(snapshot.table().TimelinePathOf(found.instant.text()), [&] {
    ParseAvroSchema(found.json);  // Bounds the depth.
    Json record = Json::parse(found.json);
    if (config.drops_partition_columns) {
      for (const std::string& field : config.partition_fields) EnsureField(record, field, declared);
    }
    return TableSchema::Parse(record.dump());
  });
  schema.history = history;
  schema.instant = found.instant;
  return found.has_operation_column ? schema.WithOperationColumn() : schema;
}

}  // namespace

Snapshot Snapshot::At(TimelinePtr timeline, Cutoff cutoff) {
  const Snapshot snapshot{std::move(timeline), std::move(cutoff)};
  const bool is_as_of = snapshot.cutoff.kind == Cutoff::Kind::kRequestedBy;
  return snapshot.WithSchema(ResolveSchema(is_as_of ? snapshot : Snapshot{snapshot.timeline},
                                           snapshot.timeline->commits()));
}

Snapshot Snapshot::ForPlan(const TimelinePtr& timeline, const InstantTime& time) {
  const Snapshot newest = At(timeline);
  return newest.schema->history
             ? newest.WithSchema(*At(timeline, {Cutoff::Kind::kRequestedBy, time}).schema)
             : newest;
}

Snapshot Snapshot::After(TimelinePtr timeline, const InstantTime& time,
                         const CommitMetadata& commit) {
  const Snapshot snapshot{.timeline = std::move(timeline), .exceptions = {{time, true}}};
  std::vector<Instant> commits = snapshot.timeline->commits();
  commits.push_back(
      {time,
       {},
       Action::kCommit,
       InstantState::kCompleted,
       std::make_shared<std::string>(SerializeCommitMetadata(
           {.operation = commit.operation, .extra = commit.extra}, false, CommitForm::kJson))});
  return snapshot.WithSchema(ResolveSchema(snapshot, commits));
}

Snapshot Snapshot::WithSchema(TableSchema revised) const {
  const TableConfig& config = table().config;
  if (config.drops_partition_columns) revised.DropFromFiles(config.partition_fields);
  Snapshot result = *this;
  result.schema = std::make_shared<TableSchema>(std::move(revised));
  return result.WithRuleAt(cutoff.time);
}

Snapshot Snapshot::WithRuleAt(const InstantTime& time) const {
  Snapshot result = *this;
  result.rule =
      std::make_shared<MergeRule>(MergeRule::For(table().config, *schema->stored_type, time));
  return result;
}

InstantTime Snapshot::SchemaInstantOf(const InstantTime& file_instant) const {
  // Java's services write the columns that are the newest when they run.
  const Instant* write = schema->history ? timeline->FindWrite(file_instant) : nullptr;
  if (write == nullptr || !write->completed()) return file_instant;
  const CommitMetadata& commit = timeline->MetadataOf(*write);
  const auto with_ids = commit.extra.find("latest_schema");
  if (with_ids == commit.extra.end() || !commit.only_moves_rows()) return file_instant;
  return DecodeFile(table().TimelinePathOf(write->FileName()),
                    [&] { return SchemaHistory::VersionOf(with_ids->second); });
}

bool Snapshot::Sees(const InstantTime& instant_time) const {
  if (const auto found = exceptions.find(instant_time); found != exceptions.end())
    return found->second;
  if (!timeline->IsCommitted(instant_time)) return false;
  if (cutoff.kind == Cutoff::Kind::kNone) return true;
  if (instant_time > cutoff.time) return false;
  if (cutoff.kind == Cutoff::Kind::kRequestedBy) return true;
  const InstantTime completed = timeline->SortTimeOf(instant_time);
  return cutoff.kind == Cutoff::Kind::kCompletedBy ? completed <= cutoff.time
                                                   : completed < cutoff.time;
}

}  // namespace parka
