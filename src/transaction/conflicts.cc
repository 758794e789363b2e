#include "transaction/conflicts.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/error.h"
#include "format/file_names.h"
#include "record/table_schema.h"

namespace parka {
namespace {

template <typename... Parts>
[[noreturn]] void FailConflict(const Parts&... reason) {
  Fail(ErrorKind::kConflict, "another writer got there first: ", reason...,
       ". Nothing was committed; run this again");
}

void CheckDisjoint(const std::set<FileGroupId>& ours, const std::set<FileGroupId>& theirs,
                   std::string_view who) {
  for (const FileGroupId& group : theirs) {
    if (ours.contains(group)) {
      FailConflict(who, " has taken the file group ", JoinPath(group.partition, group.file_id));
    }
  }
}

bool ChangesColumns(const CommitMetadata& theirs, const CommitMetadata& ours) {
  const auto schema = theirs.extra.find("schema");
  return schema != theirs.extra.end() && schema->second.starts_with('{') &&
         !TableSchema::Parse(schema->second)
              .data->Equals(*TableSchema::Parse(ours.extra.at("schema")).data);
}

}  // namespace

void CheckConflicts(const Timeline& read, const Timeline& now, const CommitMetadata& commit,
                    const Assumptions& assumptions) {
  const std::set<FileGroupId> written = commit.Groups();
  std::set<FileGroupId> relied_on = assumptions.groups_read;
  relied_on.insert(written.begin(), written.end());
  // A log that completes after a compaction began joins the next slice, but a base file would not.
  std::set<FileGroupId> rewritten;
  for (const WriteStat& file : commit.files) {
    if (!file.file_name.starts_with('.')) rewritten.insert(file.group);
  }

  if (!read.commits().empty()) {
    const std::string& newest = read.commits().back().time;
    if (now.IsArchived(newest) || !now.IsCommitted(newest)) {
      FailConflict("commit ", newest, " has been archived or rolled back");
    }
  }
  for (const Instant& instant : now.commits()) {
    if (read.IsCommitted(instant.time)) continue;
    const CommitMetadata& theirs = now.MetadataOf(instant);
    const std::string who = "commit " + instant.time;
    const bool is_compaction = theirs.only_moves_rows() && theirs.replaced.empty();
    CheckDisjoint(is_compaction ? rewritten : relied_on, theirs.Groups(), who);
    if (theirs.only_moves_rows()) continue;
    if (ChangesColumns(theirs, commit)) FailConflict(who, " changed the table's columns");
    for (const WriteStat& file : theirs.files) {
      const bool may_add_keys = file.inserts > 0 || file.previous_commit.empty();
      if (may_add_keys && assumptions.partitions_with_new_keys.contains(file.group.partition)) {
        FailConflict(who, " may have inserted the same keys");
      }
    }
  }
  CheckDisjoint(written, now.GroupsUnderClustering(), "clustering");
  const auto is_new_plan = [&](const Instant& instant) {
    return instant.action == "compaction" &&
           std::ranges::count(read.instants(), instant.time, &Instant::time) == 0;
  };
  if (std::ranges::any_of(now.instants(), is_new_plan)) {
    CheckDisjoint(rewritten, now.GroupsUnderCompaction(), "compaction");
  }
}

}  // namespace parka
