#include "connectors/distributed/reads.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "connectors/distributed/plan.h"
#include "connectors/files/convert.h"
#include "engine/follower.h"
#include "engine/scan/row_estimate.h"

namespace parka {
namespace {

constexpr int64_t kBytesPerReadTask = 128 << 20;
// What opening a file is taken to cost.
constexpr int64_t kBytesPerSlice = 4 << 20;

struct ReadPlan {
  SeenCommits seen;
  // Those of the seen commits that come after a micro-batch, and those that are in it.
  std::set<InstantTime> later;
  std::optional<std::set<InstantTime>> only;
  // CBOR, since JSON has neither infinity nor every string of bytes.
  std::vector<uint8_t> predicate;

  void ApplyTo(Scan& scan) const {
    std::map<InstantTime, bool> hidden = seen.UnseenIn(*scan.snapshot().timeline);
    for (const InstantTime& commit : later) hidden[commit] = false;
    scan.Hide(hidden);
    if (only) scan.TakeOnly(*only);
  }
};

// NOLINTNEXTLINE(misc-use-internal-linkage): the macro's functions.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadPlan, seen, later, only, predicate)

std::vector<uint8_t> EncodePredicate(const Predicate& predicate) {
  nlohmann::json all = nlohmann::json::array();
  for (const Condition& condition : predicate) {
    nlohmann::json values = nlohmann::json::array();
    for (const Literal& value : condition.values)
      std::visit([&](const auto& typed) { values.push_back(typed); }, value);
    all.push_back(nlohmann::json::array({condition.column, condition.test, values}));
  }
  return nlohmann::json::to_cbor(all);
}

Predicate DecodePredicate(const std::vector<uint8_t>& bytes) {
  Predicate predicate;
  for (const nlohmann::json& each : nlohmann::json::from_cbor(bytes)) {
    Condition& condition =
        predicate.emplace_back(each.at(0).get<std::string>(), each.at(1).get<Condition::Test>());
    for (const nlohmann::json& value : each.at(2)) {
      if (value.is_string()) {
        condition.values.emplace_back(value.get<std::string>());
      } else {
        condition.values.push_back(value.is_number_float() ? Literal(value.get<double>())
                                                           : Literal(value.get<int64_t>()));
      }
    }
  }
  return predicate;
}

void AddMicroBatch(const Table& table, const FollowPosition& from, const FollowPosition& to,
                   ReadPlan& plan) {
  const Follower at_end(table, to);
  for (const Instant& commit : at_end.backlog()) plan.later.insert(commit.time);
  if (from.is_at_start()) return;
  plan.only.emplace();
  const Follower at_start(table, from);
  for (const Instant& commit : at_start.backlog()) {
    if (to.Has(commit.time)) plan.only->insert(commit.time);
  }
}

std::vector<std::string> TasksOfSlices(const std::vector<FileSlice>& slices, int64_t min_tasks) {
  int64_t total = 0;
  for (const FileSlice& slice : slices) total += slice.bytes() + kBytesPerSlice;
  const int64_t share = std::min(kBytesPerReadTask, total / min_tasks);
  std::vector<std::string> tasks;
  std::vector<FileSlice> some;
  int64_t bytes = 0;
  for (const FileSlice& slice : slices) {
    some.push_back(slice);
    bytes += slice.bytes() + kBytesPerSlice;
    if (bytes < share && &slice != &slices.back()) continue;
    tasks.push_back(ToJson(std::exchange(some, {})));
    bytes = 0;
  }
  return tasks;
}

TypePtr SparkTypeOf(const TypePtr& type) {
  switch (type->id()) {
    case arrow::Type::TIMESTAMP: {
      const auto& time = As<arrow::TimestampType>(*type);
      return time.unit() == arrow::TimeUnit::NANO
                 ? arrow::int64()
                 : arrow::timestamp(arrow::TimeUnit::MICRO, time.timezone());
    }
    case arrow::Type::TIME32:
      return arrow::int32();
    case arrow::Type::TIME64:
      return arrow::int64();
    case arrow::Type::FIXED_SIZE_BINARY:
      return arrow::binary();
    default:
      arrow::FieldVector fields = type->fields();
      for (FieldPtr& field : fields) field = field->WithType(SparkTypeOf(field->type()));
      return WithChildFields(type, fields);
  }
}

}  // namespace

std::string SnapshotName(const Scan& scan) {
  return ToJson(SeenCommits::Of(*scan.snapshot().timeline));
}

InstantTime LastCommitOfSnapshot(std::string_view name) {
  const auto seen = FromJson<SeenCommits>(name);
  return seen.times.empty() ? InstantTime() : *seen.times.rbegin();
}

InstantTime LastCommitOfPlan(std::string_view plan) {
  return LastCommitOfSnapshot(ToJson(FromJson<ReadPlan>(plan).seen));
}

DividedRead DivideRead(const Table& table, Scan scan, const ReadDivision& division) {
  ReadPlan plan{.seen = FromJson<SeenCommits>(division.snapshot.value_or(SnapshotName(scan))),
                .predicate = EncodePredicate(division.predicate)};
  if (division.from_offset && division.to_offset) {
    AddMicroBatch(table, FollowPosition::Parse(*division.from_offset),
                  FollowPosition::Parse(*division.to_offset), plan);
  }
  plan.ApplyTo(scan);
  DividedRead read{ToJson(plan)};
  if (scan.query().changes) {
    // Each task plans them all again, and takes its share.
    for (int64_t i = 0; i < division.min_tasks; ++i)
      read.tasks.push_back(ToJson(std::pair(i, division.min_tasks)));
    return read;
  }
  const std::vector<FileSlice> slices = scan.FindSlices(division.predicate);
  read.tasks = TasksOfSlices(slices, division.min_tasks);
  read.bytes = 0;
  for (const FileSlice& slice : slices) read.bytes += slice.bytes();
  const Query& query = scan.query();
  if (division.predicate.empty() && !plan.only && !query.since && !query.as_of)
    read.rows = EstimateTableRows(scan.snapshot());
  return read;
}

BatchStream ReadTask(Scan scan, const std::vector<int>& columns, std::string_view plan_text,
                     std::string_view task) {
  const auto plan = FromJson<ReadPlan>(plan_text);
  plan.ApplyTo(scan);
  BatchStream batches;
  if (scan.query().changes) {
    const auto [index, count] = FromJson<std::pair<size_t, size_t>>(task);
    const Splits splits = scan.Plan(columns);
    batches = Chain(splits.count, [=](size_t split) {
      return split % count == index ? splits.open(split) : StreamOf({});
    });
  } else {
    const Splits splits = scan.PlanSlices(FromJson<std::vector<FileSlice>>(task), columns,
                                          DecodePredicate(plan.predicate));
    batches = Chain(splits.count, splits.open);
  }
  return [batches, schema = InSparkTypes(*scan.SchemaOf(columns))]() -> BatchPtr {
    const BatchPtr batch = batches();
    if (!batch) return nullptr;
    std::vector<ArrayPtr> values = batch->columns();
    for (int i = 0; i < schema->num_fields(); ++i) {
      const TypePtr& type = schema->field(i)->type();
      if (!values[i]->type()->Equals(type)) values[i] = Unwrap(CastArray(values[i], type));
    }
    return MakeBatch(schema, batch->num_rows(), std::move(values));
  };
}

SchemaPtr InSparkTypes(const arrow::Schema& columns) {
  return arrow::schema(SparkTypeOf(arrow::struct_(columns.fields()))->fields());
}

std::string FirstOffset(const Table& table, const Query& start) {
  return Follower::Since(table, start).position().value_or(FollowPosition()).ToJson();
}

std::string NextOffset(const Table& table, const std::string& previous) {
  const FollowPosition position = FollowPosition::Parse(previous);
  if (position.is_at_start())
    return table.timeline().commits().empty() ? previous : FirstOffset(table, {});
  Follower follower(table, position);
  if (follower.backlog().empty()) return previous;
  follower.SkipBacklog();
  return follower.position().value().ToJson();
}

}  // namespace parka
