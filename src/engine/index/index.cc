#include "engine/index/index.h"

#include <algorithm>
#include <map>

#include "engine/index/hbase_index.h"
#include "engine/index/hbase_updates.h"
#include "engine/metadata_table/lookups.h"
#include "engine/metadata_table/record_index_flags.h"

namespace parka {

namespace {

// Later writers go by what the table records, and would then not find the rows.
void CheckBucketsAreAsRecorded(const TableContext& table, const Options& options) {
  const Options recorded = Options::StoredIn(table.config.properties);
  for (const Option option : {Option::kIndexType, Option::kBucketCount, Option::kBucketFields}) {
    const bool is_of_buckets = recorded.Text(Option::kIndexType) == "BUCKET" ||
                               options.Text(Option::kIndexType) == "BUCKET";
    if (!is_of_buckets || !recorded.Has(option) || !options.Has(option) ||
        recorded.Text(option) == options.Text(option))
      continue;
    Fail(ErrorKind::kInvalidInput, table.path, " records ", OptionKey(option), "=",
         recorded.Text(option),
         ", which can't change where there is a bucket index. Leave the option out, or write to a "
         "new table");
  }
}

// Each kind of index has an option for this. Without it, that of another kind counts.
bool MovesRows(const Options& options, std::string_view type) {
  using enum Option;
  if (type == "HBASE") return options.Flag(kHBaseMovesRows);
  Option own = type.ends_with("SIMPLE") ? kSimpleMovesRows : kBloomMovesRows;
  if (type.starts_with("RECORD_")) own = kMovesRows;
  for (const Option option : {own, kMovesRows, kBloomMovesRows, kSimpleMovesRows}) {
    if (options.Has(option)) return options.Flag(option);
  }
  return options.Flag(own);
}

}  // namespace

Index Index::For(const Snapshot& snapshot, const Options& options) {
  const TableContext& table = snapshot.table();
  CheckBucketsAreAsRecorded(table, options);
  std::string type = options.Text(Option::kIndexType);
  Index index{.is_named = !type.empty()};
  const bool starts_over = options.Text(Option::kOperation) == "insert_overwrite_table" &&
                           index.is_named && type != "BUCKET";
  if (!starts_over && HasBuckets(snapshot, options)) {
    if (index.is_named && type != "BUCKET") {
      Fail(ErrorKind::kInvalidInput, table.path, " has a bucket index, which ", type,
           " would break. Leave hoodie.index.type out");
    }
    index.buckets = std::make_shared<Buckets>(snapshot, options);
    return index;
  }
  const bool has_record_index = table.config.HasIndex(kRecordIndex);
  const bool is_partitioned =
      has_record_index && IndexDefinitions::Load(table).partitions_record_index;
  if (type.empty() && has_record_index)
    type = is_partitioned ? "RECORD_LEVEL_INDEX" : "RECORD_INDEX";
  index.moves_rows = MovesRows(options, type);
  index.uses_record_index = type.starts_with("RECORD_");
  index.uses_bloom_filters = !type.ends_with("SIMPLE");
  index.is_global = type.starts_with("GLOBAL_") || type == "RECORD_INDEX" || type == "HBASE";
  if (type == "HBASE") index.hbase = std::make_shared<HBaseIndex>(*table.ctx, options);
  if (index.uses_record_index && has_record_index && index.is_global == is_partitioned) {
    Fail(ErrorKind::kInvalidInput, "the record index of ", table.path, " is a ",
         is_partitioned ? "RECORD_LEVEL_INDEX" : "RECORD_INDEX", ", and not a ", type,
         ". Leave hoodie.index.type out, or drop it with `parka index TABLE --drop record_index`");
  }
  if (has_record_index && !index.is_named && HasFlag(table, RecordIndexFlag::kNotGlobal))
    index.is_global = false;
  if (options.Has(Option::kIndexIsGlobal) &&
      !(index.uses_record_index && (index.is_named || is_partitioned)))
    index.is_global = options.Flag(Option::kIndexIsGlobal);
  index.is_global = index.is_global && !table.config.partition_fields.empty();
  index.may_be_global = !table.config.created_by_parka && !table.config.partition_fields.empty() &&
                        !table.config.key_fields.empty() && !index.is_named && !is_partitioned &&
                        !options.Has(Option::kIndexIsGlobal);
  return index;
}

GroupFinder::GroupFinder(const Index& index, const Snapshot& snapshot)
    : index_(index),
      snapshot_(snapshot),
      trusts_bucket_count_(snapshot.table().config.created_by_parka),
      uses_hbase_(index.hbase && HBaseNamesEveryLocation(*snapshot.timeline)) {
  if (!index.uses_record_index || !snapshot.table().config.HasIndex(kRecordIndex) ||
      !HasOneLocationForEachKey(*snapshot.timeline))
    return;
  may_lack_live_keys_ = MayLackLiveKeys(snapshot);
  metadata_ = MetadataTable::Open(*snapshot.timeline);
  if (metadata_ && metadata_->is_ahead()) metadata_.reset();
}

std::vector<SoughtKeys> GroupFinder::Candidates(std::span<const FileSlice* const> slices,
                                                const KeyMap& keys) const {
  if (slices.empty()) return {};
  if (index_.buckets) return InBuckets(slices, keys);
  if (uses_hbase_) return InHBase(slices, keys);
  return metadata_ ? InRecordIndex(slices, keys) : std::vector<SoughtKeys>(slices.size());
}

std::vector<SoughtKeys> GroupFinder::InBuckets(std::span<const FileSlice* const> slices,
                                               const KeyMap& keys) const {
  const int32_t count = index_.buckets->CountIn(slices[0]->group.partition);
  std::vector<std::vector<int32_t>> by_bucket(count);
  for (int32_t key = 0; key < keys.size(); ++key) {
    const int32_t bucket = index_.buckets->Of(keys.key(key), count);
    const int32_t other = index_.buckets->OtherOf(keys.key(key), count);
    by_bucket[bucket].push_back(key);
    if (other != bucket) by_bucket[other].push_back(key);
  }
  std::vector<SoughtKeys> candidates;
  for (const FileSlice* slice : slices) {
    const int32_t bucket = Buckets::OfGroup(slice->group);
    if (bucket >= count) {
      Fail(ErrorKind::kInvalidInput, "the table has the bucket ", bucket, ", so it has more than ",
           count, ". Give ", OptionKey(Option::kBucketCount), " as its other writers do");
    }
    // Java may have given a partition that lacks some of its buckets fewer of them.
    const bool may_hash_otherwise = !trusts_bucket_count_ && std::ssize(slices) < count;
    candidates.push_back(may_hash_otherwise ? SoughtKeys() : SoughtKeys(by_bucket[bucket]));
  }
  return candidates;
}

// Java changes HBase before it commits, and by default doesn't change it back in a rollback. So an
// entry is only a hint: a key that has none, or isn't where it says, is sought in every group.
std::vector<SoughtKeys> GroupFinder::InHBase(std::span<const FileSlice* const> slices,
                                             const KeyMap& keys) const {
  std::vector<std::string_view> wanted(keys.size());
  for (int32_t key = 0; key < keys.size(); ++key) wanted[key] = keys.key(key);
  std::map<FileGroupId, std::vector<int32_t>> by_group;
  index_.hbase->Find(wanted, [&](size_t key, const HBaseIndex::Entry& entry) {
    if (snapshot_.Sees(entry.commit)) by_group[entry.group].push_back(static_cast<int32_t>(key));
  });
  std::vector<std::vector<int32_t>> confirmed(slices.size());
  snapshot_.table().ctx->ForEach(slices.size(), [&](size_t i) {
    const auto named = by_group.find(slices[i]->group);
    if (named == by_group.end()) return;
    std::ranges::sort(named->second);
    FindKeys(snapshot_, *slices[i], keys, named->second, /*use_bloom_filter=*/false,
             [&](const StoredKey& stored) {
               if (!stored.current().is_delete) confirmed[i].push_back(stored.key_number);
             });
  });
  std::vector<bool> is_found(keys.size());
  for (const std::vector<int32_t>& some : confirmed) {
    for (const int32_t key : some) is_found[key] = true;
  }
  std::vector<int32_t> others;
  for (int32_t key = 0; key < keys.size(); ++key) {
    if (!is_found[key]) others.push_back(key);
  }
  // Listing many keys for each slice would take more memory than it saves work.
  constexpr size_t kMaxListedKeys = 1 << 22;
  std::vector<SoughtKeys> candidates(slices.size());
  for (size_t i = 0; others.size() * slices.size() <= kMaxListedKeys && i < slices.size(); ++i) {
    std::ranges::copy(others, std::back_inserter(confirmed[i]));
    std::ranges::sort(candidates[i].emplace(std::move(confirmed[i])));
  }
  return candidates;
}

std::vector<SoughtKeys> GroupFinder::InRecordIndex(std::span<const FileSlice* const> slices,
                                                   const KeyMap& keys) const {
  std::vector<std::string_view> wanted(keys.size());
  for (int32_t key = 0; key < keys.size(); ++key) wanted[key] = keys.key(key);
  std::map<FileGroupId, std::vector<int32_t>> by_group;
  int32_t found = 0;
  FindRecordLocations(*metadata_, std::move(wanted), slices[0]->group.partition,
                      [&](std::string_view key, const FileGroupId& group) {
                        by_group[group].push_back(keys.Find({&key, 1})[0]);
                        ++found;
                      });
  std::vector<SoughtKeys> candidates(slices.size());
  if (may_lack_live_keys_ && found < keys.size()) return candidates;
  // A writer with another index finds a deleted key in its old base file, so it must return there.
  const bool seeks_deleted = !index_.is_named && found < keys.size();
  for (size_t i = 0; i < slices.size(); ++i) {
    if (seeks_deleted && !slices[i]->logs.empty()) continue;
    std::ranges::sort(candidates[i].emplace(std::move(by_group[slices[i]->group])));
  }
  return candidates;
}

}  // namespace parka
