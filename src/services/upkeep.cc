#include "services/upkeep.h"

#include <algorithm>

#include "maintenance/archiving.h"
#include "maintenance/cleaning.h"
#include "maintenance/compaction.h"
#include "maintenance/policy.h"
#include "metadata/upkeep.h"
#include "services/clustering.h"
#include "transaction/heartbeat.h"

namespace parka {
namespace {

class Upkeep {
 public:
  explicit Upkeep(const ServiceRequest& request)
      : request_(request), policy_(Policy::Of(request)) {}

  ServiceReport Run() {
    if (policy_.compacts) Attempt("compaction", [&] { return CompactIfDue(); });
    if (request_.options.Flag(Option::kClusterInline)) {
      Attempt("clustering", [&] {
        const bool is_due =
            IsClusteringDue(timeline(), request_.options.Number(Option::kClusterCommits));
        return is_due ? Cluster(request_, /*only_schedule=*/false) : ServiceReport();
      });
    }
    if (policy_.cleans) {
      // Commits that are archived no longer point the cleaner to their partitions.
      Attempt("cleaning", [&] {
        return Clean(request_, timeline(),
                     IsArchivingDue() ? CleanScope::kWholeTable : CleanScope::kRecentPartitions);
      });
    }
    Attempt("upkeep of the metadata table", [&] { return MaintainMetadataTable(request_); });
    Attempt("archiving", [&] { return IsArchivingDue() ? Archive(request_) : ServiceReport(); });
    return report_;
  }

 private:
  const Timeline& timeline() {
    if (!timeline_) timeline_.emplace(request_.table);
    return *timeline_;
  }

  void Attempt(std::string_view service, const std::function<ServiceReport()>& run) {
    const Runtime& runtime = *request_.table->runtime;
    if (runtime.cancelled()) return;
    try {
      const ServiceReport report = run();
      report_.Add(report);
      if (report.instants.empty()) return;
    } catch (const std::exception& failure) {
      // After a conflict, the other writer or the next one does the work.
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (error == nullptr || error->kind() != ErrorKind::kConflict) {
        runtime.warn(absl::StrCat("the write is committed, but the ", service,
                                  " after it stopped: ", failure.what()));
      }
    }
    timeline_.reset();
  }

  ServiceReport CompactIfDue() {
    const bool is_due = IsCompactionDue(timeline(), policy_.delta_commits);
    if (policy_.only_schedules_compaction)
      return is_due ? ScheduleCompaction(request_) : ServiceReport();
    const auto was_killed = [&](const Instant& instant) {
      return instant.action == "compaction" &&
             OwnerOf(*request_.table, instant.time) == Owner::kDeadParka;
    };
    if (!is_due && std::ranges::none_of(timeline().Pending(), was_killed)) return {};
    ServiceReport report = RunCompactionPlans(request_);
    if (is_due && !ScheduleCompaction(request_).instants.empty())
      report.Add(RunCompactionPlans(request_));
    return report;
  }

  bool IsArchivingDue() {
    return policy_.archives && std::ssize(timeline().commits()) > policy_.max_active_commits &&
           !FindArchivable(timeline(), policy_.min_active_commits).commits.empty();
  }

  const ServiceRequest& request_;
  Policy policy_;
  std::optional<Timeline> timeline_;
  ServiceReport report_;
};

}  // namespace

ServiceReport RunUpkeep(const ServiceRequest& request) { return Upkeep(request).Run(); }

}  // namespace parka
