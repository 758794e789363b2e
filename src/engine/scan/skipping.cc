#include "engine/scan/skipping.h"

#include <algorithm>
#include <map>

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "core/schema/columns.h"
#include "engine/index/buckets.h"
#include "engine/metadata_table/lookups.h"
#include "engine/metadata_table/record_index_flags.h"

namespace parka {
namespace {

std::set<std::string> PartitionsOf(const std::vector<FileSlice>& slices) {
  std::set<std::string> partitions;
  for (const FileSlice& slice : slices) partitions.insert(slice.group.partition);
  return partitions;
}

// A merged row may take each column from another file, so each condition is tried by itself.
void SkipByStatistics(const MetadataTable& metadata, const Snapshot& snapshot,
                      const Condition& condition, std::vector<FileSlice>& slices) {
  const TableSchema& schema = *snapshot.schema;
  const FieldPtr column = schema.in_files().stored->GetFieldByName(condition.column);
  if (!column || (schema.history && snapshot.cutoff.kind != Cutoff::Kind::kNone)) return;
  const std::map<std::string, ColumnRange> ranges =
      FindRanges(metadata, *column, PartitionsOf(slices));
  const auto had_this_name = [&](const DataFile& file) {
    const StoredName names = schema.history->StoredNames(schema.instant, file.parts.instant);
    const StoredName* name = names.Child(column->name());
    return name != nullptr && name->name == column->name();
  };
  std::erase_if(slices, [&](const FileSlice& slice) {
    const auto may_match = [&](const DataFile& file) {
      const auto range = ranges.find(JoinPath(slice.group.partition, file.name));
      return range == ranges.end() || MayMatch(condition, range->second) ||
             (schema.history && !had_this_name(file));
    };
    return !(slice.base && may_match(*slice.base)) && std::ranges::none_of(slice.logs, may_match);
  });
}

// The values as indexes spell them. Nullopt for a test or a type that they can't answer for.
std::optional<std::vector<std::string>> ValueTextsOf(const Snapshot& snapshot,
                                                     const Condition& condition) {
  const arrow::Type::type type =
      snapshot.schema->stored->GetFieldByName(condition.column)->type()->id();
  if (condition.test != Condition::Test::kIn ||
      (type != arrow::Type::STRING && !arrow::is_integer(type)))
    return std::nullopt;
  std::vector<std::string> texts;
  for (const Literal& value : condition.values) {
    if (std::holds_alternative<double>(value)) return std::nullopt;
    texts.push_back(std::holds_alternative<int64_t>(value) ? absl::StrCat(std::get<int64_t>(value))
                                                           : std::get<std::string>(value));
  }
  return texts;
}

// Record keys among which are those of all rows that meet a condition on the key itself.
std::optional<std::vector<std::string>> KeysNamed(const Snapshot& snapshot,
                                                  const Condition& condition) {
  const TableConfig& config = snapshot.table().config;
  std::optional<std::vector<std::string>> texts = ValueTextsOf(snapshot, condition);
  if (!texts || condition.column == kRecordKeyColumn) return texts;
  if (config.key_fields != std::vector{condition.column} ||
      config.key_generator == KeyGeneratorType::kUnknown)
    return std::nullopt;
  for (const std::string& text : std::vector(*texts))
    texts->push_back(absl::StrCat(condition.column, ":", text));
  return texts;
}

// The same for a column with a secondary index too.
std::optional<std::vector<std::string>> KeysMeeting(const MetadataTable& metadata,
                                                    const Snapshot& snapshot,
                                                    const Condition& condition) {
  if (auto keys = KeysNamed(snapshot, condition)) return keys;
  const TableConfig& config = snapshot.table().config;
  const std::optional<std::vector<std::string>> texts = ValueTextsOf(snapshot, condition);
  if (!texts) return std::nullopt;
  for (const auto& [index, definition] : metadata.definitions().by_name) {
    // Its entries keep the spelling of the type that the column had.
    if (!index.starts_with(kSecondaryPrefix) || !config.HasIndex(index) || snapshot.schema->history)
      continue;
    if (definition.fields == std::vector{condition.column})
      return FindKeysByValue(metadata, index, *texts);
  }
  return std::nullopt;
}

void SkipByKeys(const MetadataTable& metadata, const std::vector<std::string>& keys,
                std::vector<FileSlice>& slices) {
  std::set<FileGroupId> groups;
  for (const std::string& partition : metadata.definitions().partitions_record_index
                                          ? PartitionsOf(slices)
                                          : std::set<std::string>{""}) {
    FindRecordLocations(metadata, {keys.begin(), keys.end()}, partition,
                        [&](std::string_view, const FileGroupId& group) { groups.insert(group); });
  }
  std::erase_if(slices, [&](const FileSlice& slice) { return !groups.contains(slice.group); });
}

// Nullopt if the stored rows don't bear out one way of hashing.
std::optional<Buckets> RecordedBuckets(const Snapshot& snapshot) {
  const Options recorded = Options::StoredIn(snapshot.table().config.properties);
  try {
    return Buckets(snapshot, recorded);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return std::nullopt;
  }
}

// Another writer may have given a partition another number of buckets. So only one that has each
// of the expected buckets, and no other, is taken to be hashed as expected.
void SkipByHash(const Buckets& buckets, const std::vector<std::string>& keys,
                std::vector<FileSlice>& slices) {
  std::map<std::string, std::set<int32_t>> unwanted;
  for (const FileSlice& slice : slices)
    unwanted[slice.group.partition].insert(Buckets::OfGroup(slice.group));
  for (auto& [partition, numbers] : unwanted) {
    const int32_t count = buckets.CountIn(partition);
    if (std::ssize(numbers) != count || *numbers.rbegin() != count - 1) numbers.clear();
    for (size_t i = 0; i < keys.size() && !numbers.empty(); ++i) {
      numbers.erase(buckets.Of(keys[i], count));
      numbers.erase(buckets.OtherOf(keys[i], count));
    }
  }
  std::erase_if(slices, [&](const FileSlice& slice) {
    return unwanted[slice.group.partition].contains(Buckets::OfGroup(slice.group));
  });
}

}  // namespace

void SkipBuckets(const Snapshot& snapshot, const Predicate& predicate,
                 std::vector<FileSlice>& slices) {
  // Confirming the hash opens a few files itself.
  constexpr size_t kMinSlices = 8;
  if (slices.size() < kMinSlices || !std::ranges::all_of(slices, IsBucket, &FileSlice::group))
    return;
  for (const Condition& condition : predicate) {
    const auto keys = KeysNamed(snapshot, condition);
    if (!keys) continue;
    if (const auto buckets = RecordedBuckets(snapshot)) SkipByHash(*buckets, *keys, slices);
    return;
  }
}

void SkipSlices(const MetadataTable& metadata, const Snapshot& snapshot, const Predicate& predicate,
                bool has_newest_rows, std::vector<FileSlice>& slices,
                const std::function<void(const std::string&)>& on_step) {
  const TableConfig& config = snapshot.table().config;
  const bool knows_keys = has_newest_rows && !metadata.is_ahead() &&
                          config.HasIndex(kRecordIndex) && !MayLackLiveKeys(snapshot) &&
                          HasOneLocationForEachKey(*snapshot.timeline);
  for (const Condition& condition : predicate) {
    const auto keys =
        knows_keys && slices.size() > 1 ? KeysMeeting(metadata, snapshot, condition) : std::nullopt;
    if (keys) SkipByKeys(metadata, *keys, slices);
    if (on_step) on_step("index of " + condition.column);
    if (config.HasIndex(kColumnStats) && slices.size() > 1)
      SkipByStatistics(metadata, snapshot, condition, slices);
    if (on_step) on_step("statistics of " + condition.column);
  }
}

}  // namespace parka
