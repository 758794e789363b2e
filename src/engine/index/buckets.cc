#include "engine/index/buckets.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <regex>
#include <set>

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <arrow/array.h>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/sample.h"
#include "core/filegroup/slice_reader.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "format/utf16.h"

namespace parka {
namespace {

constexpr size_t kNumberDigits = 8;
constexpr int32_t kMaxBuckets = 100'000;
constexpr std::string_view kFixedIdEnd = "-0000-0000-0000-000000000000-0";
constexpr size_t kNone = std::string_view::npos;

// Where the value after `colon` ends: at the last comma before the next colon that follows a comma.
size_t EndOfValue(std::string_view key, size_t colon) {
  const size_t comma = key.find(',', colon);
  const size_t next_colon = comma == kNone ? kNone : key.find(':', comma);
  return next_colon == kNone ? key.size() : key.rfind(',', next_colon);
}

// What follows "FIELD:" in the key, up to a comma or colon.
std::string_view FirstPartOfValue(std::string_view key, std::string_view field) {
  for (const std::string_view part : absl::StrSplit(key, ',')) {
    const std::pair<std::string_view, std::string_view> entry = absl::StrSplit(part, ':');
    if (entry.first == field) return entry.second;
  }
  return "";
}

// The hash of a Java list of the fields' values, which are parsed back out of the key.
int32_t HashOf(std::string_view key, const std::vector<std::string>& fields,
               BucketHashing hashing) {
  uint32_t hash = 1;
  bool has_values = false;
  const auto add = [&](std::string_view value) {
    hash = 31 * hash + static_cast<uint32_t>(JavaHash(value));
    has_values = true;
  };
  const auto add_named = [&](std::string_view name, std::string_view value) {
    if (std::ranges::count(fields, name) > 0)
      add(value == "__null__" || value == "__empty__" ? "" : value);
  };
  if (key.find(':') == kNone && hashing != BucketHashing::kParka01) {
    add(key);
  } else if (hashing == BucketHashing::kHudi011) {
    for (const std::string& field : fields) add(FirstPartOfValue(key, field));
  } else if (hashing != BucketHashing::kHudi1) {
    for (const std::string_view part :
         absl::StrSplit(key.substr(0, key.find_last_not_of(',') + 1), ',')) {
      const size_t colon = part.find(':');
      colon == kNone ? add(part) : add_named(part.substr(0, colon), part.substr(colon + 1));
    }
  } else {
    for (size_t start = 0; key.find(',') != kNone && key.find(':', start) != kNone;) {
      const size_t colon = key.find(':', start);
      const size_t end = EndOfValue(key, colon);
      add_named(key.substr(start, colon - start), key.substr(colon + 1, end - colon - 1));
      start = end + 1;
    }
    if (!has_values) add(key);
  }
  return static_cast<int32_t>(hash & INT32_MAX);
}

// Whether some number of buckets puts all of `keys` in `bucket`. It would divide every key's hash
// less the bucket.
bool SomeCountFits(int32_t bucket, const std::vector<std::string_view>& keys,
                   const std::vector<std::string>& fields, BucketHashing hashing) {
  int64_t multiple = 0;
  for (const std::string_view key : keys)
    multiple = std::gcd(multiple, int64_t{HashOf(key, fields, hashing)} - bucket);
  return std::ranges::any_of(std::views::iota(bucket + 1, kMaxBuckets + 1),
                             [&](int32_t count) { return multiple % count == 0; });
}

// False if the stored keys show that no bucket index, on any of the key's fields, placed them.
bool KeysMayBeInBuckets(const Snapshot& snapshot) {
  constexpr size_t kMaxFieldsToCombine = 8;
  const TableConfig& config = snapshot.table().config;
  if (config.key_fields.size() > kMaxFieldsToCombine) return true;
  for (const SampledRows& sample : SampleRows(snapshot, KeyFields(config))) {
    if (!IsBucket(sample.group) || config.key_fields.empty()) return false;
    const int32_t bucket = Buckets::OfGroup(sample.group);
    const ArrayPtr column = KeysOf(config, *sample.rows);
    std::vector<std::string_view> keys;
    for (const std::string_view key : TextViews(*column)) keys.push_back(key);
    bool fits = false;
    for (size_t subset = 1; !fits && subset < size_t{1} << config.key_fields.size(); ++subset) {
      std::vector<std::string> fields;
      for (size_t i = 0; i < config.key_fields.size(); ++i) {
        if ((subset >> i & 1) != 0) fields.push_back(config.key_fields[i]);
      }
      for (const BucketHashing hashing :
           {BucketHashing::kHudi011, BucketHashing::kHudi013, BucketHashing::kHudi1})
        fits = fits || SomeCountFits(bucket, keys, fields, hashing);
    }
    if (!fits) return false;
  }
  return true;
}

}  // namespace

bool IsBucket(const FileGroupId& group) {
  return group.file_id.starts_with("000") && group.file_id.size() > kNumberDigits &&
         IsDigits(group.file_id.substr(0, kNumberDigits));
}

bool HasFixedId(const FileGroupId& group) { return group.file_id.ends_with(kFixedIdEnd); }

bool HasBuckets(const Snapshot& snapshot, const Options& options) {
  if (options.Text(Option::kIndexType) == "BUCKET") return true;
  std::set<std::string> file_ids;
  for (const Instant& commit : std::views::reverse(snapshot.timeline->commits())) {
    const CommitMetadata& metadata = snapshot.timeline->MetadataOf(commit);
    if (!std::ranges::all_of(metadata.files, IsBucket, &WriteStat::group)) return false;
    for (const WriteStat& file : metadata.files) file_ids.insert(file.group.file_id);
    if (metadata.operation == "INSERT_OVERWRITE_TABLE") break;
  }
  // One random UUID in 43,000 begins like a bucket's ID, so a single file group proves little.
  return file_ids.size() > 1 || (file_ids.size() == 1 && KeysMayBeInBuckets(snapshot));
}

std::string NewRandomFileId(const OperationContext& ctx) {
  FileGroupId group;
  do {
    group.file_id = ctx.NewUuid() + "-0";
  } while (IsBucket(group));
  return group.file_id;
}

Buckets::Buckets(const Snapshot& snapshot, const Options& options)
    : count_(static_cast<int32_t>(
          std::min<int64_t>(options.Number(Option::kBucketCount), kMaxBuckets + 1))),
      fields_(SplitList(options.Text(Option::kBucketFields))),
      other_hashing_(snapshot.table().config.features.has_hudi013_bucket_hashing
                         ? BucketHashing::kHudi1
                         : BucketHashing::kHudi011),
      may_have_parka01_keys_(snapshot.table().config.features.has_hudi013_bucket_hashing),
      has_fixed_ids_(options.Text(Option::kConcurrencyMode).starts_with("NON_BLOCKING")) {
  const TableContext& table = snapshot.table();
  const TableFeatures& features = table.config.features;
  if (features.has_hudi1_bucket_hashing || !features.may_have_hudi013_bucket_hashing ||
      (features.has_hudi013_bucket_hashing && table.config.IsOn(kBucketsAsHudi1Key)))
    std::swap(hashing_, other_hashing_);
  if (count_ < 1 || count_ > kMaxBuckets)
    Fail(ErrorKind::kInvalidInput, OptionKey(Option::kBucketCount), " must be from 1 to ",
         kMaxBuckets);
  const auto is_key = [&](const std::string& field) {
    return std::ranges::count(table.config.key_fields, field) > 0;
  };
  if (table.config.key_fields.empty() || !std::ranges::all_of(fields_, is_key)) {
    Fail(ErrorKind::kInvalidInput, "a bucket index needs a key, and ",
         OptionKey(Option::kBucketFields),
         " must be among its fields: ", JoinList(table.config.key_fields));
  }
  if (fields_.empty()) fields_ = table.config.key_fields;
  LoadPartitionRules(snapshot);
  if (options.Text(Option::kOperation) == "insert_overwrite_table" &&
      options.Has(Option::kBucketCount))
    return;

  for (const Instant& commit : snapshot.timeline->commits()) {
    if (commit.action != Action::kReplaceCommit) continue;
    std::ranges::copy_if(snapshot.timeline->MetadataOf(commit).replaced,
                         std::inserter(replaced_, replaced_.end()), HasFixedId);
  }
  std::vector<StoredKey> stored;
  for (const SampledRows& sample : SampleRows(snapshot, KeyFields(table.config))) {
    has_fixed_ids_ = has_fixed_ids_ || HasFixedId(sample.group);
    const ArrayPtr keys = KeysOf(table.config, *sample.rows);
    for (const std::string_view key : TextViews(*keys))
      stored.push_back({std::string(key), sample.group});
  }
  if (stored.empty()) return;
  if (!options.Has(Option::kBucketCount) && !has_stored_count_ && !table.config.created_by_parka)
    InferCount(stored, table.path);
  if (Explained(stored, other_hashing_) > Explained(stored, hashing_))
    std::swap(hashing_, other_hashing_);
  for (const auto& [key, group] : stored) {
    const int32_t count = CountIn(group.partition);
    if (OfGroup(group) == Of(key, count) || OfGroup(group) == OtherOf(key, count)) continue;
    Fail(ErrorKind::kInvalidInput, "the key ", Quoted(key), " of ", table.path, " is in bucket ",
         OfGroup(group), ", which doesn't fit ", Counted(count, "bucket"), " by ",
         JoinList(fields_), ". Give ", OptionKey(Option::kBucketCount), " and ",
         OptionKey(Option::kBucketFields), " as the table's other writers do");
  }
}

void Buckets::LoadPartitionRules(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  const std::string folder =
      table.PathOf(".hoodie/.bucket_index/partition_bucket_index_meta/configs");
  std::string newest;
  for (const DirectoryEntry& entry : table.storage->List(folder)) {
    const std::string time = entry.name.substr(0, entry.name.find('.'));
    if (IsDigits(time) && (time.starts_with('0') || snapshot.Sees(InstantTime(time))))
      newest = std::max(newest, entry.name);
  }
  if (newest.empty()) return;
  const std::string path = JoinPath(folder, newest);
  const std::string text = table.storage->Read(path);
  DecodeFile(path, [&] {
    const auto checked = [](int32_t count) {
      if (count < 1) Fail(ErrorKind::kCorrupt, "it gives ", count, " buckets");
      return count;
    };
    const auto config = nlohmann::json::parse(text);
    count_ = checked(config.at("defaultBucketNumber"));
    for (const std::string_view rule :
         absl::StrSplit(config.at("expressions").get<std::string>(), ';', absl::SkipWhitespace())) {
      const std::vector<std::string> parts = SplitList(rule);
      partition_rules_.emplace_back(
          [pattern = std::regex(parts.at(0)),
           count = checked(std::stoi(parts.at(1)))](const std::string& partition) {
            return std::regex_match(partition, pattern) ? count : 0;
          });
    }
  });
  has_stored_count_ = true;
}

// The count divides every key's hash less its bucket.
void Buckets::InferCount(const std::vector<StoredKey>& stored, const std::string& table_path) {
  std::vector<int32_t> counts;
  for (const BucketHashing hashing : {hashing_, other_hashing_}) {
    int64_t multiple = 0;
    int32_t least = 1;
    for (const auto& [key, group] : stored) {
      multiple = std::gcd(multiple, int64_t{Hash(key, hashing)} - OfGroup(group));
      least = std::max(least, OfGroup(group) + 1);
    }
    for (int32_t count = least; count <= kMaxBuckets; ++count) {
      if (multiple % count == 0 && std::ranges::count(counts, count) == 0) counts.push_back(count);
      if (counts.size() > 1) break;
    }
  }
  // Any hash fits one bucket, so that is believed only of many keys.
  constexpr size_t kManyKeys = 64;
  const bool is_sure =
      counts.size() == 1 && (counts[0] > 1 || (stored.size() >= kManyKeys && fields_.size() == 1));
  if (!is_sure) {
    Fail(ErrorKind::kInvalidInput, table_path,
         " has a bucket index, whose number of buckets it doesn't record and its rows don't show. "
         "Give ",
         OptionKey(Option::kBucketCount), ", and ", OptionKey(Option::kBucketFields),
         " if it is set, as the table's other writers do");
  }
  count_ = counts[0];
}

size_t Buckets::Explained(const std::vector<StoredKey>& stored, BucketHashing hashing) const {
  return std::ranges::count_if(stored, [&](const StoredKey& entry) {
    return Hash(entry.key, hashing) % CountIn(entry.group.partition) == OfGroup(entry.group);
  });
}

std::optional<std::string> Buckets::FindKeyMissedBy(BucketHashing hashing,
                                                    const Snapshot& snapshot) const {
  const TableConfig& config = snapshot.table().config;
  const SchemaPtr columns = ColumnsHolding(*snapshot.schema->stored, KeyFields(config));
  for (const FileSlice& slice : ListSlices(snapshot)) {
    const int32_t count = CountIn(slice.group.partition);
    const BatchStream batches = ReadSlice(snapshot, slice, columns);
    while (const BatchPtr rows = batches()) {
      const ArrayPtr keys = KeysOf(config, *rows);
      for (const std::string_view key : TextViews(*keys)) {
        if (Hash(key, hashing) % count != OfGroup(slice.group)) return std::string(key);
      }
    }
  }
  return std::nullopt;
}

int32_t Buckets::CountIn(const std::string& partition) const {
  for (const auto& rule : partition_rules_) {
    if (const int32_t count = rule(partition); count > 0) return count;
  }
  return count_;
}

int32_t Buckets::Hash(std::string_view key, BucketHashing hashing) const {
  return HashOf(key, fields_, hashing);
}

int32_t Buckets::OfGroup(const FileGroupId& group) {
  if (!IsBucket(group)) {
    Fail(ErrorKind::kInvalidInput, "the file group ", JoinPath(group.partition, group.file_id),
         " is no bucket, so the table wasn't written with a bucket index. Leave hoodie.index.type "
         "out, or overwrite the whole table");
  }
  return std::stoi(group.file_id.substr(0, kNumberDigits));
}

std::string Buckets::NewFileId(const std::string& partition, int32_t bucket, bool overwrites,
                               const OperationContext& ctx) const {
  const std::string number = absl::StrFormat("%08d", bucket);
  std::string fixed = absl::StrCat(number, kFixedIdEnd);
  if (has_fixed_ids_ && !overwrites && !replaced_.contains({partition, fixed})) return fixed;
  return absl::StrCat(number, ctx.NewUuid().substr(kNumberDigits), "-0");
}

}  // namespace parka
