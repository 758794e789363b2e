#include "engine/services/check.h"

#include <algorithm>
#include <mutex>

#include <absl/strings/str_replace.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/row_builder.h"
#include "common/text.h"
#include "core/config/instant_time.h"
#include "core/filegroup/file_view.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/slice_reader.h"
#include "core/filegroup/stored_rows.h"
#include "core/filegroup/timeline_checks.h"
#include "core/schema/columns.h"
#include "core/transaction/rollback.h"
#include "engine/metadata_table/verify.h"
#include "engine/services/archiving.h"
#include "engine/services/policy.h"
#include "engine/services/recovery.h"
#include "engine/services/repeated_keys.h"
#include "format/parquet/page_index.h"
#include "format/parquet/parquet_footer.h"
#include "format/parquet/text_search.h"

namespace parka {
namespace {

// A write that trusted wrong ones would store a key a second time, and a reader would miss rows.
void VerifyFileIndexes(const BaseFile& base) {
  if (!base.parquet()) return;
  if (base.parquet()->has_checksums() && base.parquet()->page_index().is_damaged())
    Fail(ErrorKind::kCorrupt, base.path(),
         " is damaged: its page index does not match its CRC checksum. Its rows are whole, but "
         "other engines may skip some until its file group is rewritten or compacted");
  base.parquet()->FooterValue(kBloomFilterKey);  // Reading it verifies its checksum.
  const int column = base.parquet()->schema()->GetFieldIndex(kRecordKeyColumn);
  if (column >= 0) DecodeFile(base.path(), [&] { VerifyTextSearch(*base.parquet(), column); });
}

class Checker {
 public:
  explicit Checker(const ServiceRequest& request)
      : request_(request),
        table_(*request.table),
        timeline_(std::make_shared<Timeline>(request.table)) {}

  std::vector<Finding> Run() {
    CatchDamage([&] { CheckCommits(); });
    if (!timeline_->commits().empty()) CatchDamage([&] { CheckFiles(); });
    CatchDamage([&] { CheckInstants(); });
    std::ranges::stable_sort(findings_, {}, [](const Finding& finding) {
      return std::tuple(!finding.is_error, finding.kind, finding.problem);
    });
    return findings_;
  }

 private:
  void Add(Finding finding) {
    absl::StrReplaceAll({{"TABLE", table_.path}}, &finding.remedy);
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count(findings_, finding.problem, &Finding::problem) == 0)
      findings_.push_back(std::move(finding));
  }

  void AddDamage(const Error& error) {
    const std::string_view text = error.what();
    const std::string problem(text.substr(0, text.rfind(". Restore it")));
    const bool is_missing =
        error.kind() == ErrorKind::kNotFound || problem.find(" is missing") != std::string::npos;
    Add({true, is_missing ? "missing file" : "damaged file", problem,
         "Restore it from a copy. Failing that, if it is a data file, `parka rollback TABLE "
         "INSTANT` "
         "or `parka restore TABLE` goes back to before it, and an overwrite replaces it"});
  }

  // Returns whether all went well.
  bool CatchDamage(const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
      AddDamage(error);
      return false;
    }
  }

  void CheckCommits() {
    lost_commits_ = FindLostCommits(*timeline_);
    for (const InstantTime& time : lost_commits_) {
      Add({true, "missing file", "the file that completed commit " + time.text() + " is missing",
           RemedyForLostCommit(*timeline_, time)});
    }
    for (const InstantTime& time : FindBackdatedCommits(*timeline_)) {
      Add({true, "backdated commit",
           "commit " + time.text() + " sorts before commits that it came after, which hides rows",
           absl::StrCat("Run `parka rollback TABLE ", time,
                        "`, and write its rows again from a JVM in the table's time zone")});
    }
    CheckNoneIsOverwritten();
  }

  // Writers that share no lock may both rewrite one base file, and only the later one's is read.
  void CheckNoneIsOverwritten() {
    std::vector<Instant> commits = timeline_->commits();
    std::ranges::sort(commits, {}, &Instant::time);
    std::map<FileGroupId, InstantTime> last_changed;
    for (const Instant& commit : commits) {
      const CommitMetadata& metadata = timeline_->MetadataOf(commit);
      for (const WriteStat& file : metadata.files) {
        if (file.is_log() || metadata.only_moves_rows()) continue;
        const InstantTime other = std::exchange(last_changed[file.group], commit.time);
        if (!IsDigits(file.previous_commit.text()) || other <= file.previous_commit ||
            other == commit.time)
          continue;
        Add({true, "lost update",
             absl::StrCat("commit ", commit.time, " rewrote a file without the changes of commit ",
                          other),
             absl::StrCat("Write the rows of ", other,
                          " again, and give all writers the same lock")});
      }
    }
  }

  void CheckFiles() {
    const Snapshot snapshot = Snapshot::At(timeline_);
    SliceSelection selection{.on_damage = [&](const Error& error) { AddDamage(error); }};
    selection.checks_archive = CatchDamage([&] { timeline_->CommitsWithArchive(); });
    std::vector<std::vector<FileSlice>> partitions;
    const std::vector<FileSlice> slices = ListSlices(snapshot, selection);
    for (const FileSlice& slice : slices) {
      if (partitions.empty() || partitions.back()[0].group.partition != slice.group.partition)
        partitions.emplace_back();
      partitions.back().push_back(slice);
    }
    table_.ctx->ForEach("checking", partitions.size(), [&](size_t i) {
      std::erase_if(partitions[i], [&](const FileSlice& slice) {
        return !CatchDamage([&] {
          const BatchStream batches = ReadSlice(snapshot, slice, snapshot.schema->stored);
          while (batches()) table_.ctx->CheckCancelled();
          if (slice.base) VerifyFileIndexes(BaseFile(snapshot, slice));
        });
      });
      if (!table_.config.key_fields.empty()) CheckKeys(snapshot, partitions[i]);
    });
    if (findings_.empty()) CheckIndexes(snapshot, slices);
  }

  void CheckIndexes(const Snapshot& snapshot, const std::vector<FileSlice>& slices) {
    const auto remedy = [](const std::string& index) {
      return absl::StrCat("Run `parka index TABLE --drop ", index,
                          "`, and then build what you need again");
    };
    try {
      for (const auto& [index, difference] : VerifyIndexes(snapshot, slices)) {
        Add({true, "wrong index",
             absl::StrCat("the index ", index, " doesn't agree with the table: ", difference),
             remedy(index)});
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
      const std::string_view text = error.what();
      Add({true, "damaged index", std::string(text.substr(0, text.find(". "))), remedy("files")});
    }
  }

  void CheckKeys(const Snapshot& snapshot, const std::vector<FileSlice>& slices) {
    const RepeatedKeys repeated = FindRepeatedKeys(snapshot, slices);
    if (repeated.rows == 0) return;
    const std::string& partition = slices[0].group.partition;
    Add({true, "duplicate keys",
         absl::StrCat(partition.empty() ? "the table" : "the partition " + partition, " has ",
                      Counted(repeated.rows, "row"), " whose key another has too, such as ",
                      Quoted(repeated.example)),
         "An insert doesn't look keys up. Remove every copy with `parka write TABLE FILE --op "
         "delete`, and upsert the rows to keep"});
  }

  std::string RemedyFor(const Instant& instant) const {
    const std::string drop = absl::StrCat("`parka rollback TABLE ", instant.time, "`");
    if (instant.action == Action::kLogCompaction)
      return "Run it with Java Hudi, or drop it with " + drop;
    if (instant.is_write() && instant.state == InstantState::kInflight &&
        !timeline_->IsBeingRolledBack(instant.time) &&
        OwnerOf(table_, instant.time) == Owner::kUnknown)
      return "If you know that its writer is dead, remove it with " + drop;
    if (instant.action == Action::kCompaction) return "Run it with `parka compact TABLE`";
    if (IsLastingPlan(*timeline_, instant))
      return "Run it with `parka cluster TABLE`, or drop it with " + drop;
    if (instant.is_write() && !timeline_->IsBeingRolledBack(instant.time))
      return "Remove it with " + drop;
    if (instant.action == Action::kIndexing) return "Finish or drop the index with Java Hudi";
    return "Finish it with `parka rollback TABLE`";
  }

  void CheckInstants() {
    for (const Instant& instant : timeline_->Pending()) {
      const Owner owner = OwnerOf(table_, instant.time);
      if (owner == Owner::kAlive || instant.action == Action::kSavepoint ||
          std::ranges::count(lost_commits_, instant.time) > 0)
        continue;
      const bool is_waiting =
          instant.state == InstantState::kRequested && IsLastingPlan(*timeline_, instant);
      std::string state = owner == Owner::kUnknown ? "has no heartbeat, so its writer may be dead"
                                                   : "has lost its writer";
      if (is_waiting) state = "is waiting to be run";
      Add({false, is_waiting ? "waiting plan" : "stuck instant",
           absl::StrCat("the ", instant.action, " ", instant.time, " ", state,
                        ". Cleaning and archiving stop at it"),
           RemedyFor(instant)});
    }
    const std::map<InstantTime, PartitionFiles> orphans = FindOrphans(request_.table);
    for (const auto& [time, files] : orphans) {
      if (std::ranges::count(lost_commits_, time) > 0) continue;
      const std::vector<std::string> paths = PathsOf(files);
      Add({false, "orphans",
           absl::StrCat("the instant ", time, " is not on the timeline, but has ",
                        Counted(paths.size(), "file"), ", such as ", paths[0]),
           "Delete them with `parka rollback TABLE`"});
    }
    if (const InstantTime newest = timeline_->NewestTime();
        table_.utc_offset_millis && table_.IsAheadOfClock(newest)) {
      Add({false, "future instant",
           "the time " + newest.text() + " is ahead of the clock, and no write can follow it",
           "Run `parka rollback TABLE INSTANT` with the first such commit, or with no instant if "
           "none is a commit"});
    }
    const Policy policy = Policy::Of(request_);
    if (std::ssize(timeline_->commits()) > policy.max_active_commits) {
      const std::string obstacle =
          FindArchivable(*timeline_, policy.min_active_commits,
                         orphans.empty() ? InstantTime() : orphans.begin()->first)
              .obstacle;
      const size_t end = obstacle.find(". ");
      if (!obstacle.empty())
        Add({false, "archiving blocked", "archiving stops at " + obstacle.substr(0, end),
             obstacle.substr(end + 2)});
    }
    if (const std::string lock = TableLock::HeldByOther(table_, request_.locking());
        !lock.empty()) {
      Add({false, "lock", "another program holds " + lock + ", and every write waits for it",
           "Delete the file if that program is dead"});
    }
  }

  const ServiceRequest& request_;
  const TableContext& table_;
  TimelinePtr timeline_;
  std::vector<InstantTime> lost_commits_;
  std::mutex mutex_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> CheckTable(const ServiceRequest& request) { return Checker(request).Run(); }

BatchPtr FindingsAsRows(const std::vector<Finding>& findings) {
  RowBuilder rows({"severity", "kind", "problem", "remedy"});
  for (const Finding& finding : findings)
    rows.Add({finding.severity(), finding.kind, finding.problem, finding.remedy});
  return rows.Finish();
}

}  // namespace parka
