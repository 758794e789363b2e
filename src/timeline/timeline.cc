#include "timeline/timeline.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "format/avro_json.h"
#include "timeline/archive.h"

namespace parka {
namespace {

using nlohmann::json;

// A listing is not a snapshot: it may show a commit but miss an earlier one. Two that agree do not.
std::vector<std::string> StableListing(const TableContext& table) {
  constexpr int kMostAttempts = 1000;
  std::vector<std::string> previous;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    std::vector<std::string> names;
    for (DirectoryEntry& entry : table.storage->List(table.TimelinePathOf(""))) {
      if (!entry.is_directory && !entry.name.starts_with('.'))
        names.push_back(std::move(entry.name));
    }
    std::ranges::sort(names);
    if (attempt > 0 && names == previous) return names;
    previous = std::move(names);
  }
  Fail(ErrorKind::kConflict, "the timeline of ", table.path,
       " changes faster than it can be listed");
}

// Calls `use` with the Avro record in an instant's file, unless the file is empty or gone.
template <typename Use>
void WithRecord(const TableContext& table, const Instant& instant, const Use& use) {
  const std::string path = table.TimelinePathOf(instant.FileName());
  const auto bytes = table.storage->ReadIfExists(path);
  if (bytes && !bytes->empty()) DecodeFile(path, [&] { use(ReadAvroContainer(*bytes)); });
}

FileGroupId GroupOf(const json& operation) {
  return {operation.value("partitionPath", ""), operation.at("fileId")};
}

}  // namespace

Timeline::Timeline(TableContextPtr table) : table_(std::move(table)) {
  std::map<std::pair<std::string, std::string>, Instant> furthest;
  for (const std::string& name : StableListing(*table_)) {
    const std::optional<Instant> instant = ParseInstantFileName(name);
    if (!instant) continue;
    const auto [entry, is_new] =
        furthest.try_emplace({instant->time, instant->is_write() ? "" : instant->action}, *instant);
    if (instant->state > entry->second.state) entry->second = *instant;
  }
  for (const auto& [identity, instant] : furthest) instants_.push_back(instant);
  for (const Instant& instant : instants_) {
    if (!instant.is_write()) continue;
    writes_[instant.time] = &instant;
    if (!instant.completed()) continue;
    commits_.push_back(instant);
    // A savepoint keeps its commit active while later ones are archived.
    if (first_active_.empty() && !furthest.contains({instant.time, "savepoint"})) {
      first_active_ = instant.time;
    }
  }
  if (first_active_.empty() && !commits_.empty()) first_active_ = commits_[0].time;
  std::ranges::stable_sort(commits_, {}, &Instant::sort_time);
}

std::vector<Instant> Timeline::CommitsWithArchive() const {
  const std::scoped_lock lock(mutex_);
  if (!archive_) archive_ = ReadArchive(*table_, /*with_commits=*/true);
  std::vector<Instant> all = commits_;
  std::ranges::copy_if(*archive_, std::back_inserter(all), [&](const Instant& instant) {
    return instant.is_write() && IsArchived(instant.time);
  });
  std::ranges::stable_sort(all, {}, &Instant::sort_time);
  return all;
}

bool Timeline::IsArchived(const std::string& time) const {
  return time < first_active_ && !writes_.contains(time);
}

bool Timeline::IsCommitted(const std::string& time) const {
  const auto found = writes_.find(time);
  return found != writes_.end() ? found->second->completed() : time < first_active_;
}

const std::map<std::string, std::string>& Timeline::ArchivedSortTimes() const {
  const std::scoped_lock lock(mutex_);
  if (!archived_sort_times_) {
    std::map<std::string, std::string> times;
    for (const Instant& instant : ReadArchive(*table_, /*with_commits=*/false)) {
      if (instant.is_write()) times[instant.time] = instant.sort_time();
    }
    archived_sort_times_ = std::move(times);
  }
  return *archived_sort_times_;
}

std::string Timeline::SortTimeOf(const std::string& time) const {
  if (!table_->config.has_completion_times()) return time;
  if (const auto found = writes_.find(time); found != writes_.end())
    return found->second->sort_time();
  const auto found = ArchivedSortTimes().find(time);
  return found == ArchivedSortTimes().end() ? time : found->second;
}

bool Timeline::ArchiveReachesPast(const std::string& time) const {
  // Archiving goes by the time of the request, and a long write may complete after later ones.
  return time < first_active_ ||
         (table_->config.has_completion_times() &&
          std::ranges::any_of(
              ArchivedSortTimes(), [&](const auto& entry) { return entry.second > time; }));
}

std::string Timeline::NewestTime() const {
  std::string newest;
  for (const Instant& instant : instants_) {
    newest = std::max({newest, instant.time, instant.completion_time});
  }
  return newest;
}

const CommitMetadata& Timeline::MetadataOf(const Instant& commit) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = metadata_.find(commit.time); found != metadata_.end())
      return found->second;
  }
  const auto& archived = commit.archived_content;
  const std::string path = archived ? table_->PathOf(table_->config.archive_folder)
                                    : table_->TimelinePathOf(commit.FileName());
  const std::string bytes = archived ? *archived : table_->storage->Read(path);
  CommitMetadata parsed = DecodeFile(path, [&] { return ParseCommitMetadata(bytes); });
  const std::scoped_lock lock(mutex_);
  return metadata_.try_emplace(commit.time, std::move(parsed)).first->second;
}

std::set<FileGroupId> Timeline::GroupsUnderClustering() const {
  std::set<FileGroupId> groups;
  for (const Instant& instant : instants_) {
    if (instant.completed() ||
        (instant.action != "clustering" && instant.action != "replacecommit")) {
      continue;
    }
    WithRecord(*table_, {.time = instant.time, .action = instant.action}, [&](const json& request) {
      for (const json& input : request.value("/clusteringPlan/inputGroups"_json_pointer, json())) {
        for (const json& slice : input.at("slices")) groups.insert(GroupOf(slice));
      }
    });
  }
  return groups;
}

std::set<FileGroupId> Timeline::GroupsUnderCompaction() const {
  std::set<FileGroupId> groups;
  for (const Instant& instant : instants_) {
    if (instant.action != "compaction" && instant.action != "logcompaction") continue;
    WithRecord(*table_, {.time = instant.time, .action = instant.action}, [&](const json& plan) {
      for (const json& operation : plan.value("operations", json()))
        groups.insert(GroupOf(operation));
    });
  }
  return groups;
}

std::string Timeline::EarliestRetained() const {
  const auto clean =
      std::ranges::find(instants_.rbegin(), instants_.rend(), "clean", &Instant::action);
  std::string earliest;
  if (clean != instants_.rend() && clean->completed()) {
    WithRecord(*table_, *clean,
               [&](const json& result) { earliest = result.value("earliestCommitToRetain", ""); });
  }
  return earliest;
}

}  // namespace parka
