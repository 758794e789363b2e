#include "engine/write/row_routes.h"

#include <algorithm>
#include <numeric>
#include <span>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/schema/columns.h"
#include "engine/write/precombine.h"

namespace parka {
namespace {

std::vector<BatchBuffer*> PointersTo(const std::vector<std::shared_ptr<BatchBuffer>>& buffers) {
  std::vector<BatchBuffer*> pointers(buffers.size());
  std::ranges::transform(buffers, pointers.begin(), &std::shared_ptr<BatchBuffer>::get);
  return pointers;
}

// They share the memory budget of `rows`.
std::vector<std::shared_ptr<BatchBuffer>> NewBuffers(const BatchBuffer& rows, size_t count) {
  std::vector<std::shared_ptr<BatchBuffer>> buffers(count);
  for (auto& buffer : buffers) buffer = std::make_shared<BatchBuffer>(rows.area());
  return buffers;
}

// `routes` are in order, and `first_row` is the number of the batch's first.
void AppendSparse(const BatchPtr& batch, int64_t first_row, const RowRoutes::Sparse& routes,
                  std::span<BatchBuffer* const> targets) {
  std::vector<int32_t> rows;
  std::vector<int32_t> groups;
  for (auto route = std::ranges::lower_bound(routes, std::pair(first_row, 0));
       route != routes.end() && route->first < first_row + batch->num_rows(); ++route) {
    rows.push_back(static_cast<int32_t>(route->first - first_row));
    groups.push_back(route->second);
  }
  if (!rows.empty()) AppendByGroup(TakeRows(batch, rows), groups, targets);
}

// A group keeps positions only if every one of its changes has one.
void DistributePositions(const RowRoutes& routes, std::vector<GroupChanges>& groups) {
  for (size_t row = 0; row < routes.positions.size(); ++row) {
    if (routes.positions[row] != kNoPosition)
      groups[routes.by_row[row]].positions.push_back(routes.positions[row]);
  }
  for (GroupChanges& group : groups) {
    if (!group.rows || group.outright_deletes || group.rows->rows() != std::ssize(group.positions))
      group.positions = {};
  }
}

}  // namespace

std::vector<std::shared_ptr<BatchBuffer>> DistributeRows(const BatchBuffer& rows,
                                                         const std::string& key_column,
                                                         RowRoutes routes, size_t partitions,
                                                         std::vector<GroupChanges>& groups) {
  const auto buffers = NewBuffers(rows, groups.size() + partitions);
  const auto deletes = NewBuffers(rows, routes.outright_deletes.empty() ? 0 : groups.size());
  const std::vector<BatchBuffer*> targets = PointersTo(buffers);
  const std::vector<BatchBuffer*> delete_targets = PointersTo(deletes);
  std::ranges::sort(routes.further_groups);
  std::ranges::sort(routes.outright_deletes);
  int64_t first_row = 0;
  const BatchStream batches = rows.Read();
  while (const BatchPtr batch = batches()) {
    AppendByGroup(batch, std::span(routes.by_row).subspan(first_row, batch->num_rows()), targets);
    AppendSparse(batch, first_row, routes.further_groups, targets);
    AppendSparse(SelectColumns(batch, ColumnsHolding(*batch->schema(), {key_column})), first_row,
                 routes.outright_deletes, delete_targets);
    first_row += batch->num_rows();
  }
  for (const auto& buffer : buffers) buffer->Seal();
  for (const auto& buffer : deletes) buffer->Seal();
  for (size_t group = 0; group < groups.size(); ++group) {
    if (buffers[group]->rows() > 0) groups[group].rows = buffers[group];
    if (!deletes.empty() && deletes[group]->rows() > 0)
      groups[group].outright_deletes = deletes[group];
  }
  DistributePositions(routes, groups);
  return {buffers.begin() + std::ssize(groups), buffers.end()};
}

std::vector<std::shared_ptr<BatchBuffer>> ShardByKey(const BatchBuffer& rows, const MergeRule& rule,
                                                     const std::string& key_column, int32_t count) {
  auto shards = NewBuffers(rows, count);
  int64_t next_row = 0;
  const BatchStream batches = ReadKeysAndVersions(rows, rule, key_column);
  while (const BatchPtr batch = batches()) {
    std::vector<int64_t> numbers(batch->num_rows());
    std::iota(numbers.begin(), numbers.end(),
              std::exchange(next_row, next_row + batch->num_rows()));
    const BatchPtr narrow = Unwrap(
        batch->AddColumn(0, kRowNumberColumn,
                         std::make_shared<arrow::Int64Array>(
                             batch->num_rows(), arrow::Buffer::FromVector(std::move(numbers)))));
    std::vector<int32_t> groups;
    for (const std::string_view key : TextViews(*batch->GetColumnByName(key_column))) {
      groups.push_back(ShardOf(key, count));
    }
    AppendByGroup(narrow, groups, PointersTo(shards));
  }
  for (const auto& shard : shards) shard->Seal();
  return shards;
}

}  // namespace parka
