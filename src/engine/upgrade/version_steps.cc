#include "engine/upgrade/version_steps.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/error.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/keys/keys.h"
#include "core/merge/merge_rule.h"
#include "core/schema/table_schema.h"
#include "engine/index/buckets.h"
#include "engine/metadata_table/definitions.h"
#include "engine/upgrade/key_properties.h"
#include "engine/upgrade/merge_properties.h"
#include "engine/upgrade/unrecorded_keys.h"
#include "engine/write/flink_jobs.h"

namespace parka {
namespace {

constexpr const char* kVersionKey = "hoodie.table.version";
constexpr const char* kInitialVersionKey = "hoodie.table.initial.version";

// Takes a table through the steps. `snapshot_` stays that of the version that it starts at.
class Steps {
 public:
  Steps(const Snapshot& snapshot, const Options& options)
      : snapshot_(WithKeysRecorded(snapshot, options, change_.messages)),
        table_(snapshot_.table()),
        options_(options),
        properties_(table_.config.properties) {
    // The logs were written to merge without an ordering field that is only now recorded.
    change_.needs_compaction =
        table_.config.ordering_fields != snapshot.table().config.ordering_fields;
    if (change_.needs_compaction && table_.config.merge_on_read)
      properties_[kLastUnorderedInstantKey] = snapshot.timeline->NewestTime().text();
    if (!table_.config.given_payload.empty())
      properties_[kPayloadKey] = table_.config.given_payload;
  }

  // Versions 1 to 4 differ in what their writers write from then on, and in the properties that
  // WithKeysRecorded adds.
  void ToNextNumber() {
    const int version = TableConfig::FromProperties(properties_).version;
    properties_[kVersionKey] = absl::StrCat(version + 1);
    properties_[kTimelineLayoutKey] = "1";
  }

  void FourToFive() {
    ToNextNumber();
    // From here on Flink has another default.
    if (IsWrittenByFlink(table_)) properties_.emplace(kPayloadKey, kOverwritePayload);
    if (options_.Flag(Option::kSkipsDefaultPartitionCheck)) return;
    if (const auto folder = FindFolderOfNulls(snapshot_)) {
      Lose("track of the rows in the folder ", Quoted(*folder),
           " that have no partition value, for which later writers look in ", kDefaultPartition,
           " (delete them, and write them again afterwards; or if they will never be updated, give "
           "-o ",
           OptionKey(Option::kSkipsDefaultPartitionCheck), "=true)");
    }
  }

  void FiveToSix() {
    ToNextNumber();
    // Later versions have another default.
    properties_.emplace(kPayloadKey, kOverwritePayload);
    if (table_.config.merge_on_read)
      properties_[kLastHudi0InstantKey] = snapshot_.timeline->NewestTime().text();
    CheckBucketHashing();
    change_.needs_compaction = change_.rebuilds_indexes = true;
  }

  void SixToFive() {
    properties_[kVersionKey] = "5";
    if (table_.config.key_fields.empty()) Lose("its generated keys");
    if (table_.config.HasIndex(kRecordIndex)) LoseIndex("the index ", kRecordIndex);
    StopAskingForRecordIndex();
    CheckBucketHashing();
    properties_.erase(kBucketsAsHudi1Key);
    properties_.erase(kLastHudi0InstantKey);
    if (table_.config.payload().empty() && !snapshot_.rule->ordering_fields.empty())
      properties_.emplace(kPayloadKey, "org.apache.hudi.common.model.DefaultHoodieRecordPayload");
    change_.needs_compaction = change_.rebuilds_indexes = true;
  }

  void SixToEight() {
    SetLayout(8);
    properties_[kInitialVersionKey] = "6";
    KeysToVersion8(snapshot_, options_, properties_);
    MergingToVersion8(properties_);
    change_.needs_compaction = change_.rebuilds_indexes = true;
  }

  void EightToNine() {
    properties_[kVersionKey] = "9";
    properties_["hoodie.table.format"] = "native";
    MergingToVersion9(properties_);
    // Statistics that have no definition would be taken for those of version 9.
    if (table_.config.HasIndex(kColumnStats) &&
        !IndexDefinitions::Load(table_).by_name.contains(kColumnStats))
      change_.rebuilds_indexes = true;
  }

  void NineToEight() {
    properties_[kVersionKey] = "8";
    properties_.erase("hoodie.table.format");
    KeysFromVersion9(properties_);
    for (const std::string& feature : MergingFromVersion9(*snapshot_.schema->data, properties_))
      Lose(feature);
    // Hudi 1.0 fails on a version that it doesn't know.
    if (properties_[kInitialVersionKey] != "6") properties_[kInitialVersionKey] = "8";
    StopAskingForPartitionedIndex();
    if (table_.config.HasIndex(kRecordIndex) &&
        IndexDefinitions::Load(table_).partitions_record_index)
      LoseIndex("the partitioned ", kRecordIndex);
    for (const char* type : {"variant", "vector", "blob"}) {
      if (absl::StrContains(snapshot_.schema->data_json, absl::StrCat(R"("logicalType":")", type)))
        Lose("a column of type ", type);
    }
    if (table_.config.slashes_dates) Lose("folders that are named by dates with slashes");
    if (!table_.storage
             ->List(table_.PathOf(".hoodie/.bucket_index/partition_bucket_index_meta/configs"))
             .empty())
      Lose("a number of buckets for each partition");
    change_.needs_compaction = change_.rebuilds_indexes = true;
  }

  void EightToSix() {
    for (const auto& [key, unused] : LayoutProperties(8)) properties_.erase(key);
    SetLayout(6);
    properties_.erase("hoodie.table.index.defs.path");
    KeysFromVersion8(properties_);
    for (const std::string& feature : MergingFromVersion8(properties_)) Lose(feature);
    for (const std::string& index : table_.config.indexes) {
      if (index == kPartitionStats || index.starts_with(kSecondaryPrefix))
        LoseIndex("the index ", index);
    }
    if (table_.config.IsOn("hoodie.table.multiple.base.file.formats.enable"))
      Lose("base files of several formats");
    CheckConcurrencyMode();
    change_.needs_compaction = change_.rebuilds_indexes = true;
  }

  VersionChange Finish(int version) {
    KeepKeysFindable(snapshot_, options_, TableFeatures::Of(version), properties_, change_);
    change_.config = TableConfig::FromProperties(properties_);
    CompareMergeRules();
    if (!change_.rebuilds_indexes) return change_;
    for (const std::string& index : table_.config.indexes) {
      if (!CanMaintain(index) || index.starts_with(kExpressionPrefix))
        LoseIndex("an index that Parka can't build again, ", index);
    }
    for (const std::string& index : table_.config.inflight_indexes)
      LoseIndex("the unfinished index ", index);
    return change_;
  }

 private:
  template <typename... Parts>
  void Lose(const Parts&... feature) {
    change_.lost_features.push_back(absl::StrCat(feature...));
  }

  void LoseIndex(std::string_view description, const std::string& index) {
    Lose(description, index, " (drop it with `parka index ", table_.path, " --drop ", index, "`)");
  }

  void SetLayout(int version) {
    for (const auto& [key, value] : LayoutProperties(version)) properties_[key] = value;
  }

  // Or every write would try to build it again. Keys stay unique within their partitions.
  void StopAskingForPartitionedIndex() {
    const auto type = properties_.find(std::string(OptionKey(Option::kIndexType)));
    if (type == properties_.end() || type->second != "RECORD_LEVEL_INDEX") return;
    type->second = "BLOOM";
    change_.messages.emplace_back(
        "RECORD_LEVEL_INDEX needs version 9, so the table's index type becomes BLOOM");
  }

  // Keys stay unique across partitions.
  void StopAskingForRecordIndex() {
    for (const char* prefix : {"", "parka."})
      properties_.erase(absl::StrCat(prefix, OptionKey(Option::kRecordIndex)));
    const auto type = properties_.find(std::string(OptionKey(Option::kIndexType)));
    if (type == properties_.end() || !absl::StrContains(type->second, "RECORD_")) return;
    change_.messages.push_back(type->second +
                               " needs version 6, so the table's index type becomes GLOBAL_BLOOM");
    type->second = "GLOBAL_BLOOM";
  }

  // Hudi 0.13's way is the one that versions 5 and 6 have in common.
  void CheckBucketHashing() {
    if (!HasBuckets(snapshot_, options_)) return;
    const Buckets buckets(snapshot_, options_);
    if (const auto key = buckets.FindKeyMissedBy(BucketHashing::kHudi013, snapshot_)) {
      Lose("track of keys such as ", Quoted(*key),
           ", which the writers of that version look for in another bucket (copy the rows into a "
           "new table)");
    }
  }

  // Java doesn't record the mode, but gives the buckets fixed ids in it.
  void CheckConcurrencyMode() {
    const std::string key(OptionKey(Option::kConcurrencyMode));
    const std::string mode = options_.Text(Option::kConcurrencyMode);
    if (mode.empty() ? std::ranges::any_of(ListSlices(snapshot_), HasFixedId, &FileSlice::group)
                     : mode.starts_with("NON_BLOCKING")) {
      Lose("non-blocking concurrency control (if no writer needs it any more, give -o ", key,
           "=OPTIMISTIC_CONCURRENCY_CONTROL)");
    } else if (!mode.empty() && properties_.contains(key)) {
      properties_[key] = mode;
    }
  }

  // No step may change which row wins.
  void CompareMergeRules() {
    const MergeRule& before = *snapshot_.rule;
    const MergeRule after = MergeRule::For(change_.config, *snapshot_.schema->stored_type);
    const auto outcome = [](const MergeRule& rule) {
      return std::tie(rule.ordering_fields, rule.fill, rule.unavailable_marker, rule.delete_field,
                      rule.delete_marker, rule.custom_merger);
    };
    if (outcome(before) != outcome(after) && change_.lost_features.empty())
      Lose("the way that its merge mode and payload class together merge rows");
    if (before.deletes_beat_base != after.deletes_beat_base ||
        before.meta_columns_of_later != after.meta_columns_of_later)
      change_.needs_compaction = true;
  }

  VersionChange change_;
  const Snapshot snapshot_;
  const TableContext& table_;
  const Options& options_;
  Properties properties_;
};

struct Step {
  int older;
  int newer;
  void (Steps::*up)();
  void (Steps::*down)();
};

// No release writes version 7.
constexpr std::array kSteps = {Step{0, 1, &Steps::ToNextNumber, nullptr},
                               Step{1, 2, &Steps::ToNextNumber, nullptr},
                               Step{2, 3, &Steps::ToNextNumber, nullptr},
                               Step{3, 4, &Steps::ToNextNumber, nullptr},
                               Step{4, 5, &Steps::FourToFive, nullptr},
                               Step{5, 6, &Steps::FiveToSix, &Steps::SixToFive},
                               Step{6, 8, &Steps::SixToEight, &Steps::EightToSix},
                               Step{8, 9, &Steps::EightToNine, &Steps::NineToEight}};

}  // namespace

VersionChange PlanVersionChange(const Snapshot& snapshot, const Options& options, int version) {
  const TableContext& table = snapshot.table();
  Steps steps(snapshot, options);
  for (int now = table.config.version; now != version;) {
    const bool goes_up = now < version;
    const auto* step = std::ranges::find(kSteps, now, goes_up ? &Step::older : &Step::newer);
    if (step == kSteps.end()) {
      Fail(ErrorKind::kUnsupported, table.path, " has table version ", table.config.version,
           ", which no release of Hudi writes. Take it to 6 or 8 with Java Hudi");
    }
    if (!goes_up && step->down == nullptr) {
      Fail(ErrorKind::kUnsupported, "can't take ", table.path, " down to version ", version,
           ": Parka goes no lower than ", now,
           ". Copy its rows into a new table with -o hoodie.write.table.version=", version);
    }
    (steps.*(goes_up ? step->up : step->down))();
    now = goes_up ? step->newer : step->older;
  }
  return steps.Finish(version);
}

}  // namespace parka
