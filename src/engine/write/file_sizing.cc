#include "engine/write/file_sizing.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include <arrow/record_batch.h>

#include "core/config/instant_time.h"
#include "core/schema/columns.h"
#include "core/transaction/conflicts.h"
#include "engine/write/bucket_tasks.h"

namespace parka {
namespace {

class DiscardedFile : public OutputFile {
 public:
  void Append(std::string_view /*bytes*/) override {}
  void Finish() override {}
};

class TaskPlanner {
 public:
  TaskPlanner(const Snapshot& snapshot, const WriteSettings& settings,
              const std::string& key_column, const std::map<FileGroupId, Instant>& planned)
      : snapshot_(snapshot), settings_(settings), key_column_(key_column), planned_(planned) {}

  void Plan(const RoutedPartition& partition, std::vector<GroupTask>& tasks) {
    const std::shared_ptr<BatchBuffer>& inserts = partition.inserts;
    const int64_t total = inserts ? inserts->rows() : 0;
    int64_t next = 0;
    const auto add = [&](const GroupChanges* group, int64_t rows) {
      tasks.push_back({partition.path, group != nullptr ? std::optional(*group) : std::nullopt,
                       inserts, std::exchange(next, next + rows), rows});
    };
    for (const GroupChanges* group : InFillingOrder(partition)) {
      const int64_t left = total - next;
      const int64_t room = settings_.format.max_file_bytes - group->slice.bytes();
      const int64_t rows = left > 0 && TakesInserts(*group) ? RowsThatFit(inserts, left, room) : 0;
      if (group->has_rows() || rows > 0) add(group, rows);
    }
    // Equal shares, each allowed a little over the target rather than leave a sliver.
    const int64_t left = total - next;
    if (left == 0) return;
    const int64_t most = settings_.format.max_file_bytes + settings_.format.max_file_bytes / 16;
    const int64_t per_file = std::max<int64_t>(RowsThatFit(inserts, left, most), 1);
    for (int64_t files = (left + per_file - 1) / per_file; files > 0; --files) {
      add(nullptr, (inserts->rows() - next) / files);
    }
  }

 private:
  // Groups that are being rewritten anyway come first, and then the smallest.
  static std::vector<const GroupChanges*> InFillingOrder(const RoutedPartition& partition) {
    std::vector<const GroupChanges*> groups;
    groups.reserve(partition.groups.size());
    for (const GroupChanges& group : partition.groups) groups.push_back(&group);
    std::ranges::stable_sort(groups, {}, [](const GroupChanges* group) {
      return std::pair(!group->has_rows(), group->slice.bytes());
    });
    return groups;
  }

  // New keys mostly go to base files, since Java's bloom index doesn't look in logs. In a
  // merge-on-read table only a group with no logs, old or new, is rewritten for them.
  bool TakesInserts(const GroupChanges& group) const {
    if (settings_.logs_new_keys && group.outright_deletes) return false;
    const bool has_logs = !settings_.logs_new_keys && snapshot_.table().config.merge_on_read &&
                          (group.has_rows() || !group.slice.logs.empty());
    const std::optional<int64_t>& refill_bytes = settings_.commit_options.refill_bytes;
    return (refill_bytes ? group.slice.bytes() < *refill_bytes : !has_logs) &&
           group.slice.bytes() < settings_.small_file_bytes &&
           !planned_.contains(group.slice.group);
  }

  int64_t RowsThatFit(const std::shared_ptr<BatchBuffer>& inserts, int64_t wanted, int64_t room) {
    // Twice for the key column's copy, and a margin for the other meta columns and bloom filter.
    constexpr int64_t kMetaBytesPerRow = 64;
    const double plain =
        static_cast<double>(inserts->bytes()) / static_cast<double>(inserts->rows());
    const auto fitting = [&](double bytes_per_row) {
      return static_cast<int64_t>(static_cast<double>(room) / bytes_per_row);
    };
    if (fitting(2 * plain + kMetaBytesPerRow) >= wanted) return wanted;
    if (inserts->rows() > 4 * sampled_from_rows_ && !is_sample_full_) Sample(inserts);
    return std::min(wanted, fitting(plain * stored_per_plain_byte_));
  }

  // Encodes some of the rows and discards the bytes, to see how well they compress.
  void Sample(const std::shared_ptr<BatchBuffer>& inserts) {
    constexpr int64_t kMaxSampleBytes = 8 << 20;
    const int64_t bytes =
        std::min({inserts->bytes(), kMaxSampleBytes, 2 * settings_.format.max_file_bytes});
    const double share = static_cast<double>(bytes) / static_cast<double>(inserts->bytes());
    const auto rows = static_cast<int64_t>(std::ceil(share * static_cast<double>(inserts->rows())));
    WriteSettings unbounded = settings_;
    unbounded.format.max_file_bytes = INT64_MAX / 2;
    const WriteJob job{snapshot_, unbounded, key_column_, InstantTime::FromMillis(0),
                       [](auto&&...) { return std::make_unique<DiscardedFile>(); }};
    const GroupTask task{
        .inserts = inserts, .first_insert = (inserts->rows() - rows) / 2, .insert_count = rows};
    stored_per_plain_byte_ = static_cast<double>(RunGroupTask(job, task, 0).at(0).file_size) /
                             static_cast<double>(bytes);
    sampled_from_rows_ = inserts->rows();
    is_sample_full_ = bytes < inserts->bytes();
  }

  const Snapshot& snapshot_;
  const WriteSettings& settings_;
  const std::string& key_column_;
  const std::map<FileGroupId, Instant>& planned_;
  // One sample serves every partition, unless it was small and a much larger one turns up.
  double stored_per_plain_byte_ = 1;
  int64_t sampled_from_rows_ = 0;
  bool is_sample_full_ = false;
};

}  // namespace

std::vector<GroupTask> PlanGroupTasks(const Snapshot& snapshot, const WriteSettings& settings,
                                      const std::string& key_column,
                                      const std::vector<RoutedPartition>& partitions) {
  const std::map<FileGroupId, Instant> planned = snapshot.timeline->PlannedGroups();
  for (const RoutedPartition& partition : partitions) {
    for (const GroupChanges& group : partition.groups) {
      if (group.has_rows()) CheckNotUnderClustering(planned, {group.slice.group});
    }
  }
  if (settings.index.buckets)
    return PlanBucketTasks(*snapshot.table().ctx, settings, key_column, partitions);
  TaskPlanner planner(snapshot, settings, key_column, planned);
  std::vector<GroupTask> tasks;
  for (const RoutedPartition& partition : partitions) planner.Plan(partition, tasks);
  return tasks;
}

}  // namespace parka
