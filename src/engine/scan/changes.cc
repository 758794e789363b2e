#include "engine/scan/changes.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/filegroup/file_view.h"
#include "core/schema/value_text.h"
#include "engine/scan/group_changes.h"

namespace parka {
namespace {

BatchPtr AsJsonImages(const RowChanges& changes, const GroupChange& group) {
  const int64_t count = (changes.before ? changes.before : changes.after)->num_rows();
  const auto images = [&](const BatchPtr& rows) {
    if (!rows) return Nulls(arrow::utf8(), count);
    const BatchPtr data = SelectColumns(rows, group.after.schema->data);
    TextColumn texts;
    for (int64_t row = 0; row < count; ++row) {
      AppendJsonRow(*data, row, texts.bytes());
      texts.EndValue();
    }
    return texts.Finish();
  };
  const char* kept = changes.before ? "u" : "i";
  return MakeBatch(
      ChangeSchema(), count,
      {RepeatText(changes.after ? kept : "d", count), RepeatText(group.instant.text(), count),
       images(changes.before), images(changes.after)});
}

// The images of a few megabytes of the rows at a time.
BatchStream ImagesOf(const RowChanges& changes, const GroupChange& group) {
  constexpr int64_t kBatchBytes = 4 << 20;
  const int64_t count = (changes.before ? changes.before : changes.after)->num_rows();
  const auto size = [](const BatchPtr& rows) { return rows ? SizeInBytes(*rows) : 0; };
  const int64_t bytes = size(changes.before) + size(changes.after);
  const int64_t step = std::max<int64_t>(count * kBatchBytes / (bytes + 1), 1);
  return [changes, &group, count, step, first = int64_t{0}]() mutable -> BatchPtr {
    if (first >= count) return nullptr;
    const auto part = [&](const BatchPtr& rows) -> BatchPtr {
      return rows ? rows->Slice(first, std::min(step, count - first)) : nullptr;
    };
    BatchPtr images = AsJsonImages({part(changes.before), part(changes.after)}, group);
    first += step;
    return images;
  };
}

}  // namespace

SchemaPtr ChangeSchema() {
  return arrow::schema({arrow::field("op", arrow::utf8()), arrow::field("ts_ms", arrow::utf8()),
                        arrow::field("before", arrow::utf8()),
                        arrow::field("after", arrow::utf8())});
}

Splits PlanChanges(const Snapshot& snapshot, const std::vector<Instant>& commits,
                   const SchemaPtr& output) {
  const auto groups = std::make_shared<std::vector<GroupChange>>();
  for (const Instant& commit : commits) {
    const CommitMetadata& metadata = snapshot.timeline->MetadataOf(commit);
    if (metadata.only_moves_rows()) continue;
    Snapshot before = snapshot.WithRuleAt(commit.time);
    Snapshot after = before;
    before.cutoff = {Cutoff::Kind::kCompletedBefore, commit.sort_time()};
    after.cutoff = {Cutoff::Kind::kCompletedBy, commit.sort_time()};
    std::ranges::move(ChangedGroups(commit, before, after, metadata.Groups()),
                      std::back_inserter(*groups));
  }
  return {groups->size(), [groups, output](size_t index) -> BatchStream {
            return [=, next = CompareSlices((*groups)[index]),
                    images = StreamOf({})]() mutable -> BatchPtr {
              while (true) {
                if (const BatchPtr batch = images()) return SelectColumns(batch, output);
                images = StreamOf({});  // Lets go of its rows before the next are read.
                const std::optional<RowChanges> changes = next();
                if (!changes) return nullptr;
                images = ImagesOf(*changes, (*groups)[index]);
              }
            };
          }};
}

void CheckHistoryIsWhole(const Snapshot& snapshot, const std::vector<Instant>& commits,
                         const InstantTime& since) {
  for (const FileSlice& slice : ListSlices(snapshot, {.without_logs = true})) {
    const InstantTime& time = slice.instant();
    if (snapshot.timeline->SortTimeOf(time) > since &&
        std::ranges::count(commits, time, &Instant::time) == 0) {
      Fail(ErrorKind::kNotFound, "the archive at ",
           snapshot.table().PathOf(snapshot.table().config.archive_folder), " lacks commit ", time,
           ", so changes can be read only since ",
           snapshot.timeline->commits().front().sort_time());
    }
  }
}

}  // namespace parka
