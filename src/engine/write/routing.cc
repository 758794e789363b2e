#include "engine/write/routing.h"

#include <algorithm>
#include <mutex>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/error.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/schema/columns.h"
#include "engine/index/remembered_deletes.h"
#include "engine/write/merge_decision.h"
#include "engine/write/precombine.h"
#include "engine/write/row_routes.h"

namespace parka {
namespace {

// Decides where each row of one partition goes, or of all if the write spans partitions. RouteShard
// has the steps, and RouteKey the cases. A key's `matches` are the decisions against each of its
// stored copies, which is usually one.
class Router {
 public:
  // `result` has the groups, and as its inserts all the rows.
  Router(const Snapshot& snapshot, const WriteSettings& settings, const GroupFinder& finder,
         RememberedDeletes& deletes, const StagedRows& staged, RoutedPartition& result)
      : snapshot_(snapshot),
        settings_(settings),
        finder_(finder),
        deletes_(deletes),
        key_column_(staged.key_column),
        paths_(staged.paths),
        input_(result.inserts),
        rows_(*input_),
        result_(result),
        first_insert_route_(static_cast<int32_t>(result.groups.size())),
        decider_(snapshot, settings) {
    if (!settings.index.buckets || !settings.looks_up_keys()) return;
    bucket_groups_.resize(settings.index.buckets->CountIn(result.path), first_insert_route_);
    for (int32_t group = 0; group < first_insert_route_; ++group) {
      const size_t bucket = Buckets::OfGroup(result.groups[group].slice.group);
      if (bucket < bucket_groups_.size()) bucket_groups_[bucket] = group;
    }
  }

  // Returns the rows of new keys, by their partition's number.
  std::vector<std::shared_ptr<BatchBuffer>> Route() {
    if (AreAllNewAndDistinct()) {
      result_.counts.inserted += rows_.rows();
      return {input_};
    }
    routes_.by_row.resize(rows_.rows(), RowRoutes::kDropped);
    if (first_insert_route_ > 0) routes_.positions.resize(rows_.rows(), kNoPosition);
    const BatchPtr first = ReadKeysAndVersions(rows_, *snapshot_.rule, key_column_)();
    const auto& keys = As<arrow::StringArray>(*first->GetColumnByName(key_column_));
    constexpr int64_t kBytesPerDeleteCheck = 192;
    const int64_t bytes_per_key = keys.total_values_length() / keys.length() +
                                  KeyMap::kBytesPerKey + int64_t{sizeof(WinningRow)} +
                                  (ChecksRememberedDeletes() ? kBytesPerDeleteCheck : 0);
    const int32_t shards = ShardsFor(rows_.rows() * bytes_per_key, *snapshot_.table().ctx);
    if (shards == 1) {
      RouteShard(rows_);
    } else {
      const auto narrow = ShardByKey(rows_, *snapshot_.rule, key_column_, shards);
      snapshot_.table().ctx->ForEach(shards, [&](size_t shard) { RouteShard(*narrow[shard]); });
    }
    // If all are new, they stay in the buffer that they are in.
    if (std::ranges::count(routes_.by_row, first_insert_route_) == rows_.rows() &&
        routes_.outright_deletes.empty())
      return {input_};
    return DistributeRows(rows_, key_column_, std::move(routes_),
                          std::max<size_t>(paths_.size(), 1), result_.groups);
  }

 private:
  // Routes all the rows of some keys. Several shards run at once.
  void RouteShard(const BatchBuffer& rows) {
    if (rows.rows() == 0) return;
    auto [keys, winners, repeats, counts] = Precombine(
        rows, key_column_, snapshot_, settings_, std::bind_front(&Router::KeepsRepeats, this));
    const std::vector<MergeDecision> matches = FindMatches(keys, winners);
    const std::vector<bool> is_stale = CheckRememberedDeletes(keys, winners, matches);
    const std::scoped_lock lock(mutex_);
    auto match = matches.begin();
    for (int32_t key = 0; key < std::ssize(winners); ++key) {
      const auto first = match;
      while (match != matches.end() && match->key == key) ++match;
      if (!is_stale.empty() && is_stale[key]) {
        ++counts.stale;
      } else {
        RouteKey(keys.key(key), winners[key], {first, match}, counts);
      }
    }
    // An insert's further rows with a key are kept or dropped with its first.
    for (const RepeatedRow& repeat : repeats) {
      const bool is_dropped = routes_.by_row[winners[repeat.key].row] == RowRoutes::kDropped;
      if (!is_dropped) routes_.by_row[repeat.row] = first_insert_route_ + repeat.partition;
      ++(is_dropped ? counts.duplicates : counts.inserted);
    }
    result_.counts += counts;
  }

  // A row that is given no route is dropped.
  void RouteKey(std::string_view key, const WinningRow& winner,
                std::span<const MergeDecision> matches, RowCounts& counts) {
    if (settings_.checks_duplicates() && IsDuplicate(key, matches)) {
      ++counts.duplicates;
    } else if (settings_.looks_up_keys() && !matches.empty()) {
      if (settings_.changes_chosen_rows) CheckOnlyChosenRowsChange(key, winner, matches);
      if (winner.has_only_inserts) CheckReplacesNoRow(key, matches);
      if (OverrideStoredKey(winner, matches, counts)) return;
      if (MoveKey(winner, matches, counts)) return;
      RouteStoredKey(winner, matches, counts);
    } else if (winner.version.is_delete) {
      ++counts.absent;
    } else {
      RouteNewKey(key, winner);
      ++counts.inserted;
    }
  }

  // Whether all the key's rows are inserted, whatever their ordering values.
  bool KeepsRepeats(std::string_view key) const {
    return !settings_.combines_keys &&
           (!settings_.inserts_into_logs || RouteOfNewKey(key) == first_insert_route_);
  }

  bool ChecksRememberedDeletes() const {
    return !deletes_.empty() && settings_.looks_up_keys() && !settings_.later_write_wins;
  }

  // The fast path of a first load: one partition with no file groups, no deletes and no repeated
  // key. It needs only a hash of each key, and may say no when the answer is yes.
  bool AreAllNewAndDistinct() const {
    if (first_insert_route_ > 0 || settings_.spans_partitions() ||
        settings_.operation == Operation::kDelete || ChecksRememberedDeletes() ||
        rows_.rows() * int64_t{sizeof(uint64_t)} > snapshot_.table().ctx->task_budget())
      return false;
    DuplicateCheck keys(rows_.rows());
    const BatchStream batches = ReadKeysAndVersions(rows_, *snapshot_.rule, key_column_);
    while (const BatchPtr batch = batches()) {
      const VersionReader versions(*snapshot_.rule, *batch);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        if (versions.IsDelete(row)) return false;
      }
      keys.Add(TextViews(*batch->GetColumnByName(key_column_)));
    }
    return !keys.MayHaveDuplicates();
  }

  // Whether a deleted key can come back in a log although a compaction is pending. A plan that
  // takes in all the logs can't revive a row that they hide. It does drop the deleted key, which is
  // then a new key in that log.
  bool CanLogDeletedKeys(const GroupChanges& group) const {
    const auto follows_plan = [&](const DataFile& log) {
      return FollowsPlan(*snapshot_.timeline, log, group.compaction);
    };
    return settings_.logs_new_keys && std::ranges::none_of(group.slice.logs, follows_plan);
  }

  // Looks the keys up through the index. The result is ordered by key, and then by group.
  std::vector<MergeDecision> FindMatches(const KeyMap& keys,
                                         const std::vector<WinningRow>& winners) const {
    if (!settings_.looks_up_keys() && !settings_.checks_duplicates()) return {};
    std::vector<std::vector<MergeDecision>> by_group(result_.groups.size());
    std::vector<const FileSlice*> slices;
    for (const GroupChanges& group : result_.groups) slices.push_back(&group.slice);
    const std::vector<SoughtKeys> candidates = finder_.Candidates(slices, keys);
    int64_t max_bytes = 0;
    for (const FileSlice* slice : slices)
      max_bytes = std::max(max_bytes, slice->bytes() + DecodedLogBytes(*slice));
    // A lone small file on remote storage gives its keys in one request, as it would its filter.
    constexpr int64_t kSmallFileBytes = 16 << 20;
    const bool uses_filters =
        settings_.index.uses_bloom_filters && !(snapshot_.table().storage->is_remote() &&
                                                slices.size() == 1 && max_bytes < kSmallFileBytes);
    const auto search = [&](size_t group) {
      const bool is_planned = !result_.groups[group].compaction.empty();
      const bool logs_deleted_keys = is_planned && CanLogDeletedKeys(result_.groups[group]);
      FindKeys(snapshot_, *slices[group], keys, candidates[group], uses_filters,
               [&](const StoredKey& stored) {
                 const bool awaits_compaction =
                     is_planned && !(logs_deleted_keys && stored.current().is_delete);
                 by_group[group].push_back(decider_.Decide(winners[stored.key_number].version,
                                                           stored, static_cast<int32_t>(group),
                                                           awaits_compaction));
               });
    };
    snapshot_.table().ForEachInParallelIo(by_group.size(), search, max_bytes);
    std::vector<MergeDecision> matches;
    for (const std::vector<MergeDecision>& some : by_group)
      matches.insert(matches.end(), some.begin(), some.end());
    std::ranges::stable_sort(matches, {}, &MergeDecision::key);
    return matches;
  }

  // Remembers the deletes among the winners. Returns, for each key, whether it has no live row and
  // an earlier write deleted it with a greater ordering value; or nothing if none can have.
  std::vector<bool> CheckRememberedDeletes(const KeyMap& keys,
                                           const std::vector<WinningRow>& winners,
                                           const std::vector<MergeDecision>& matches) {
    if (!settings_.looks_up_keys()) return {};
    std::vector<bool> is_live(ChecksRememberedDeletes() ? winners.size() : 0);
    for (const MergeDecision& match : matches) {
      if (match.is_live && !is_live.empty()) is_live[match.key] = true;
    }
    std::vector<OrderedKey> deletes;
    std::vector<OrderedKey> rows;
    std::vector<int32_t> numbers;
    for (int32_t key = 0; key < std::ssize(winners); ++key) {
      const RecordVersion& version = winners[key].version;
      const bool is_new = !is_live.empty() && !is_live[key] && !KeepsRepeats(keys.key(key));
      if ((!version.is_delete && !is_new) || version.ordering.empty() ||
          version.ordering_is_ignored)
        continue;
      const std::string& partition = paths_.empty() ? result_.path : paths_[winners[key].partition];
      (version.is_delete ? deletes : rows).push_back({keys.key(key), partition, version.ordering});
      if (!version.is_delete) numbers.push_back(key);
    }
    deletes_.Add(deletes);
    const std::vector<bool> found = deletes_.FindStale(rows);
    std::vector<bool> is_stale(is_live.size());
    for (size_t i = 0; i < numbers.size(); ++i) is_stale[numbers[i]] = found[i];
    return is_stale;
  }

  // SQL's UPDATE and DELETE choose rows, but changes are applied by key, and so would also reach
  // copies of the key that weren't chosen.
  static void CheckOnlyChosenRowsChange(std::string_view key, const WinningRow& winner,
                                        std::span<const MergeDecision> matches) {
    const int64_t copies = std::ranges::count_if(matches, &MergeDecision::is_live);
    if (copies <= 1 || (winner.version.is_delete && winner.input_rows >= copies)) return;
    Fail(ErrorKind::kUnsupported, "the key ", Quoted(key), " has ", copies,
         " rows in one partition, which this statement can't tell apart. Delete them all by key, "
         "and insert the ones to keep");
  }

  static void CheckReplacesNoRow(std::string_view key, std::span<const MergeDecision> matches) {
    if (std::ranges::none_of(matches, &MergeDecision::is_live)) return;
    Fail(ErrorKind::kUnsupported, "an ON that disagrees with the key isn't supported. The MERGE ",
         "would insert the key ", Quoted(key),
         " over a stored row that ON didn't match. Match by the key, and by the partition with "
         "<=>, and move other conditions to WHEN MATCHED AND");
  }

  // An update or a delete, which goes to every live copy that it beats. A key that is deleted
  // everywhere goes back to the first group that had it, where Java will look for it.
  void RouteStoredKey(const WinningRow& winner, std::span<const MergeDecision> matches,
                      RowCounts& counts) {
    const bool is_live = std::ranges::any_of(matches, &MergeDecision::is_live);
    const bool is_delete = winner.version.is_delete;
    // The count that the row adds to if it wins.
    int64_t RowCounts::* outcome = is_delete ? &RowCounts::absent : &RowCounts::inserted;
    if (is_live) outcome = is_delete ? &RowCounts::deleted : &RowCounts::updated;
    bool won = false;
    int32_t last_target = RowRoutes::kDropped;
    for (const MergeDecision& match : matches) {
      GroupChanges& group = result_.groups[match.group];
      group.was_matched = true;
      if (match.is_live != is_live) continue;  // Deleted copies count only if none is live.
      if (!match.wins && !match.fills_gaps) continue;
      if (won && !is_live) continue;  // A deleted key comes back in one group only.
      won = won || match.wins;
      if (!match.is_needed) continue;
      // A log changes only the first copy of a key, so a group with several must be rewritten.
      group.needs_rewrite = group.needs_rewrite || !match.fits_log ||
                            (matches.size() > 1 &&
                             std::ranges::count(matches, match.group, &MergeDecision::group) > 1);
      ++(group.counts.*outcome);
      if (last_target == RowRoutes::kDropped) {
        routes_.by_row[winner.row] = match.group;
        if (matches.size() == 1) routes_.positions[winner.row] = match.position;
      } else if (last_target != match.group) {
        routes_.further_groups.emplace_back(winner.row, match.group);
      }
      last_target = match.group;
    }
    ++(won || outcome == &RowCounts::absent ? counts.*outcome : counts.stale);
  }

  // Under a global index, takes the key out of the other partitions. Returns false, having done
  // nothing, if the row is to be treated as in any one partition.
  bool MoveKey(const WinningRow& winner, std::span<const MergeDecision> matches,
               RowCounts& counts) {
    if (!settings_.spans_partitions() || winner.version.is_delete) return false;
    const auto is_in_new_partition = [&](const MergeDecision& match) {
      return result_.groups[match.group].slice.group.partition == paths_[winner.partition];
    };
    const bool is_live = std::ranges::any_of(matches, &MergeDecision::is_live);
    if (std::ranges::all_of(matches, is_in_new_partition) ||
        (is_live && !settings_.index.moves_rows))
      return false;
    for (const MergeDecision& match : matches) result_.groups[match.group].was_matched = true;
    if (std::ranges::any_of(matches, [&](const MergeDecision& match) {
          return match.is_live == is_live && !match.wins;
        })) {
      ++counts.stale;
      return true;
    }
    // A group of the new partition that has or had the key takes the row. Otherwise it is inserted.
    const MergeDecision* target = nullptr;
    for (const MergeDecision& match : matches) {
      if (is_in_new_partition(match) && (target == nullptr || (match.is_live && !target->is_live)))
        target = &match;
    }
    for (const MergeDecision& match : matches) {
      if (match.is_live && (target == nullptr || match.group != target->group))
        AddOutrightDelete(winner, match, matches);
    }
    routes_.by_row[winner.row] =
        target != nullptr ? target->group : first_insert_route_ + winner.partition;
    if (target != nullptr) {
      GroupChanges& group = result_.groups[target->group];
      group.needs_rewrite = group.needs_rewrite || !target->fits_log;
      ++(target->is_live ? group.counts.updated : group.counts.inserted);
    }
    ++(is_live ? counts.updated : counts.inserted);
    return true;
  }

  // Deletes the stored rows outright, and takes the winner for a new key. Returns false, having
  // done nothing, if merging it with them gives the same.
  bool OverrideStoredKey(const WinningRow& winner, std::span<const MergeDecision> matches,
                         RowCounts& counts) {
    const auto would_remain = [](const MergeDecision& match) {
      return match.is_live && (!match.wins || match.fills_gaps);
    };
    if (!winner.overrides_stored || std::ranges::none_of(matches, would_remain)) return false;
    for (const MergeDecision& match : matches) {
      result_.groups[match.group].was_matched = true;
      if (match.is_live) AddOutrightDelete(winner, match, matches);
    }
    if (!winner.version.is_delete)
      routes_.by_row[winner.row] = first_insert_route_ + winner.partition;
    ++(winner.version.is_delete ? counts.deleted : counts.updated);
    return true;
  }

  // Deletes the key from the match's group.
  void AddOutrightDelete(const WinningRow& winner, const MergeDecision& match,
                         std::span<const MergeDecision> matches) {
    GroupChanges& group = result_.groups[match.group];
    routes_.outright_deletes.emplace_back(winner.row, match.group);
    group.needs_rewrite =
        group.needs_rewrite || std::ranges::count(matches, match.group, &MergeDecision::group) > 1;
    ++group.counts.deleted;
  }

  // An insert. Under a bucket index it goes to its bucket's group, if there is one yet.
  void RouteNewKey(std::string_view key, const WinningRow& winner) {
    int32_t& route = routes_.by_row[winner.row] = first_insert_route_ + winner.partition;
    if (bucket_groups_.empty()) return;
    route = RouteOfNewKey(key);
    if (route != first_insert_route_) ++result_.groups[route].counts.inserted;
  }

  // Under a bucket index.
  int32_t RouteOfNewKey(std::string_view key) const {
    const auto buckets = static_cast<int32_t>(bucket_groups_.size());
    return bucket_groups_[settings_.index.buckets->Of(key, buckets)];
  }

  // Applies the duplicate policy. Returns false if the key is free for an insert.
  bool IsDuplicate(std::string_view key, std::span<const MergeDecision> matches) {
    for (const MergeDecision& match : matches) result_.groups[match.group].was_matched = true;
    if (std::ranges::none_of(matches, &MergeDecision::is_live)) return false;
    if (settings_.duplicate_policy == DuplicatePolicy::kDrop) return true;
    Fail(ErrorKind::kInvalidInput, "duplicate key: the table has ", Quoted(key),
         " already. Upsert the row, or leave it out with ",
         OptionKey(Option::kInsertDuplicatePolicy), "=drop. Nothing was committed");
  }

  const Snapshot& snapshot_;
  const WriteSettings& settings_;
  const GroupFinder& finder_;
  RememberedDeletes& deletes_;
  const std::string& key_column_;
  const std::vector<std::string>& paths_;
  const std::shared_ptr<BatchBuffer> input_;
  const BatchBuffer& rows_;
  RoutedPartition& result_;
  // The route of a new key, before its partition's number is added.
  const int32_t first_insert_route_;
  std::vector<int32_t> bucket_groups_;  // The route of a new key in each bucket.
  const MergeDecider decider_;

  std::mutex mutex_;
  RowRoutes routes_;
};

}  // namespace

std::vector<RoutedPartition> RouteRows(const Snapshot& snapshot, const WriteSettings& settings,
                                       const GroupFinder& finder, RememberedDeletes& deletes,
                                       const StagedRows& staged, const std::string& path,
                                       std::vector<GroupChanges> groups) {
  RoutedPartition all{
      .path = path, .groups = std::move(groups), .inserts = staged.partitions.at(path)};
  if (!settings.compares_keys()) {
    all.counts.inserted = all.inserts->rows();
    return {all};
  }
  const std::vector<std::shared_ptr<BatchBuffer>> inserts =
      Router(snapshot, settings, finder, deletes, staged, all).Route();
  all.inserts = inserts[0];
  if (!settings.spans_partitions()) return {all};
  std::map<std::string, RoutedPartition> by_path;
  for (GroupChanges& group : all.groups)
    by_path[group.slice.group.partition].groups.push_back(std::move(group));
  for (size_t i = 0; i < std::min(staged.paths.size(), inserts.size()); ++i)
    by_path[staged.paths[i]].inserts = inserts[i];
  // The first entry holds only the counts, which are those of all the partitions.
  std::vector<RoutedPartition> routed = {{.counts = all.counts}};
  for (auto& [name, partition] : by_path) routed.emplace_back(std::move(partition)).path = name;
  return routed;
}

}  // namespace parka
