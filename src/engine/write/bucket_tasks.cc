#include "engine/write/bucket_tasks.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/schema/columns.h"
#include "engine/index/buckets.h"

namespace parka {
namespace {

class BucketPlanner {
 public:
  BucketPlanner(const Buckets& buckets, const std::string& key_column,
                const RoutedPartition& partition)
      : buckets_(buckets),
        key_column_(key_column),
        partition_(partition),
        count_(buckets.CountIn(partition.path)) {}

  std::vector<GroupTask> Plan() const {
    std::map<int32_t, GroupTask> inserts = InsertsByBucket();
    std::vector<GroupTask> tasks;
    for (const GroupChanges& group : partition_.groups) {
      const int32_t bucket = Buckets::OfGroup(group.slice.group);
      const auto own = inserts.extract(bucket);
      if (!own && !group.has_rows()) continue;
      tasks.push_back(own ? own.mapped()
                          : GroupTask{.partition = partition_.path, .bucket = bucket});
      tasks.back().changes = group;
    }
    for (auto& [bucket, task] : inserts) tasks.push_back(std::move(task));
    return tasks;
  }

 private:
  std::vector<int32_t> BucketsOf(const arrow::RecordBatch& batch) const {
    std::vector<int32_t> buckets;
    for (const std::string_view key : TextViews(*batch.GetColumnByName(key_column_)))
      buckets.push_back(buckets_.Of(key, count_));
    return buckets;
  }

  std::map<int32_t, GroupTask> InsertsByBucket() const {
    std::shared_ptr<BatchBuffer> rows = partition_.inserts;
    if (rows->rows() == 0) return {};
    std::vector<int64_t> counts(count_);
    bool is_in_order = true;
    int32_t last = 0;
    const BatchStream keys = rows->ReadColumns(ColumnsHolding(*rows->schema(), {key_column_}));
    while (const BatchPtr batch = keys()) {
      for (const int32_t bucket : BucketsOf(*batch)) {
        is_in_order = is_in_order && std::exchange(last, bucket) <= bucket;
        ++counts[bucket];
      }
    }
    if (!is_in_order) rows = InBucketOrder(*rows);
    std::map<int32_t, GroupTask> tasks;
    int64_t first = 0;
    for (int32_t bucket = 0; bucket < count_; first += counts[bucket++]) {
      if (counts[bucket] > 0)
        tasks[bucket] = {partition_.path, std::nullopt, rows, first, counts[bucket], bucket};
    }
    return tasks;
  }

  std::shared_ptr<BatchBuffer> InBucketOrder(const BatchBuffer& rows) const {
    auto ordered = std::make_shared<BatchBuffer>(rows.area());
    const std::vector<BatchBuffer*> targets(count_, ordered.get());
    std::vector<int64_t> positions(count_);
    std::iota(positions.begin(), positions.end(), 0);
    const BatchStream batches = rows.Read();
    while (const BatchPtr batch = batches())
      AppendByGroup(batch, BucketsOf(*batch), targets, positions);
    ordered->Seal();
    return ordered;
  }

  const Buckets& buckets_;
  const std::string& key_column_;
  const RoutedPartition& partition_;
  const int32_t count_;
};

}  // namespace

std::vector<GroupTask> PlanBucketTasks(const OperationContext& ctx, const WriteSettings& settings,
                                       const std::string& key_column,
                                       const std::vector<RoutedPartition>& partitions) {
  for (const RoutedPartition& partition : partitions) {
    if (!settings.needs_empty_buckets || partition.groups.empty()) continue;
    Fail(ErrorKind::kInvalidInput, "the buckets of the partition ", Quoted(partition.path),
         " have files already. As in Java, a copy-on-write partition takes only one bulk insert "
         "with ",
         OptionKey(Option::kUsesRowWriter), "=false. Upsert, or leave that option out");
  }
  std::vector<std::vector<GroupTask>> by_partition(partitions.size());
  ctx.ForEach(partitions.size(), [&](size_t i) {
    by_partition[i] = BucketPlanner(*settings.index.buckets, key_column, partitions[i]).Plan();
  });
  std::vector<GroupTask> tasks;
  for (std::vector<GroupTask>& some : by_partition)
    std::ranges::move(some, std::back_inserter(tasks));
  return tasks;
}

}  // namespace parka
