// A read that a cluster's tasks share, whether of a snapshot or of a stream's micro-batch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/table.h"

namespace parka {

// See ParkaScanRequest in include/parka/distributed.h.
struct ReadDivision {
  std::optional<std::string> snapshot;
  std::optional<std::string> from_offset;
  std::optional<std::string> to_offset;
  Predicate predicate;
  int64_t min_tasks = 1;
};

struct DividedRead {
  std::string plan;
  std::vector<std::string> tasks;
  int64_t bytes = -1;  // Of the files. Both are -1 if unknown.
  int64_t rows = -1;
};

// Names the commits that the scan sees, for ReadDivision::snapshot.
std::string SnapshotName(const Scan& scan);

// For Query::columns_of, from a snapshot's name and from a read's plan.
InstantTime LastCommitOfSnapshot(std::string_view name);
InstantTime LastCommitOfPlan(std::string_view plan);

DividedRead DivideRead(const Table& table, Scan scan, const ReadDivision& division);

// The batches have the types of InSparkTypes.
BatchStream ReadTask(Scan scan, const std::vector<int>& columns, std::string_view plan,
                     std::string_view task);
// Spark has times only in microseconds, and no time of day or bytes of a fixed size.
SchemaPtr InSparkTypes(const arrow::Schema& columns);

// A stream's offsets are followers' positions. This is the one before what `start` asks for.
std::string FirstOffset(const Table& table, const Query& start);
// The offset that has every commit. It is `previous` itself if that has them all.
std::string NextOffset(const Table& table, const std::string& previous);

}  // namespace parka
