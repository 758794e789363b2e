// A source that ingests each file below a folder once. The checkpoint names the files, so their
// order of modification doesn't matter.
#include <algorithm>
#include <deque>
#include <set>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "connectors/files/dms.h"
#include "connectors/files/folders.h"
#include "connectors/ingest/source.h"
#include "connectors/streamer/streamer_checkpoint.h"

namespace parka {
namespace {

constexpr const char* kFolderKey = "parka.ingest.folder";
// Each is a JSON object from a file's escaped name to its size and time. A commit has one or the
// other.
constexpr const char* kNewFilesKey = "parka.ingest.files.new";
constexpr const char* kAllFilesKey = "parka.ingest.files.all";
// Beside a full list: the latest modification time among the files that it no longer names.
constexpr const char* kForgottenKey = "parka.ingest.files.forgotten";
// Files no newer than this were taken by Hudi Streamer, or are left out by --checkpoint.
constexpr const char* kStartKey = "parka.ingest.files.start";
// Of the files that have left the folder, the list keeps the newest, in case they come back.
constexpr size_t kMaxRemovedFiles = 1000;
// A full list is written this often, so that resuming seldom has to read the archived timeline.
constexpr int kCommitsPerFullList = 16;
constexpr size_t kMaxFilesPerCommit = 1000;

using FileList = std::map<std::string, std::pair<int64_t, int64_t>>;

// Streamer's checkpoint of a folder is the modification time of the last file that it took.
std::optional<int64_t> MillisOfCheckpoint(std::string_view text) {
  constexpr int64_t kMaxMillis = 9'999'999'999'999;  // An instant has more digits.
  int64_t millis = 0;
  if (!absl::SimpleAtoi(text, &millis) || millis > kMaxMillis) return std::nullopt;
  return millis;
}

class FolderSource : public Source {
 public:
  FolderSource(const OperationContext& ctx, const IngestSettings& settings, Location folder,
               std::vector<std::string> excluded)
      : ctx_(ctx),
        settings_(settings),
        folder_(std::move(folder)),
        excluded_(std::move(excluded)),
        streamer_start_(settings.streamer.checkpoint) {}

  bool IsOwn(const ExtraMetadata& metadata) const override {
    const auto found = metadata.find(kFolderKey);
    if (found != metadata.end()) return found->second == folder_.path;
    return settings_.streamer.has_source() &&
           MillisOfCheckpoint(StreamerCheckpoint::Parse(metadata).position).has_value();
  }

  void Resume(const History& history) override {
    taken_.clear();
    forgotten_millis_.reset();
    waiting_.clear();
    has_listed_ = false;
    commits_since_full_list_ = 0;
    for (const ExtraMetadata* metadata = ResumeStart(history()); metadata != nullptr;
         metadata = history(), ++commits_since_full_list_) {
      const bool is_full = metadata->contains(kAllFilesKey);
      taken_.merge(DecodeFile("the checkpoint of " + folder_.path, [&] {
        return nlohmann::json::parse(metadata->at(is_full ? kAllFilesKey : kNewFilesKey))
            .get<FileList>();
      }));
      if (metadata->contains(kForgottenKey)) {
        forgotten_millis_ = DecodeFile("the checkpoint of " + folder_.path, [&] {
          return nlohmann::json::parse(metadata->at(kForgottenKey)).get<int64_t>();
        });
      }
      if (is_full) return;
    }
    if (commits_since_full_list_ > 0) {
      Fail(ErrorKind::kCorrupt,
           "the table's archive has lost the list of the files that were taken from ", folder_.path,
           ". Restore it from a copy, or move the new files to another folder");
    }
    commits_since_full_list_ = kCommitsPerFullList;
  }

  std::optional<MicroBatch> Take(int64_t deadline_millis) override {
    if (waiting_.empty() && settings_.follows && has_listed_)
      SleepUntil(ctx_, deadline_millis, settings_.should_stop);
    if (waiting_.empty() && (settings_.follows || !has_listed_)) FindNewFiles();
    std::vector<FileSource> files;
    FileList added;
    for (int64_t bytes = 0;
         !waiting_.empty() && bytes < settings_.commit_bytes && files.size() < kMaxFilesPerCommit;
         waiting_.pop_front()) {
      const DirectoryEntry& file = waiting_.front();
      files.push_back(
          {{folder_.storage, JoinPath(folder_.path, file.name)}, settings_.files.encoding});
      added[absl::CEscape(file.name)] = {file.size, file.modified_millis};
      bytes += file.size;
    }
    if (files.empty()) return std::nullopt;
    taken_.insert(added.begin(), added.end());
    return MicroBatch{
        .open = std::bind_front(&FolderSource::Open, this, files),
        .checkpoint = [this, added](const TableFeatures&) { return ExtraMetadataFor(added); },
        .lag = std::ssize(waiting_),
        .lag_unit = "file"};
  }

  void ExpectDmsFiles() override { takes_dms_files_ = true; }
  bool is_caught_up() const override { return has_listed_ && waiting_.empty(); }

 private:
  // Returns `newest`, or null if a time takes the place of the files that the commits name.
  const ExtraMetadata* ResumeStart(const ExtraMetadata* newest) {
    const std::optional<std::string> given = streamer_start_.Resume(newest);
    start_millis_.reset();
    if (given) {
      start_millis_ = MillisOfCheckpoint(*given);
      if (!start_millis_)
        Fail(ErrorKind::kUsage, "a folder's --checkpoint is a time in milliseconds since 1970");
      return nullptr;
    }
    if (newest != nullptr && newest->contains(kStartKey)) {
      start_millis_ = DecodeFile("the checkpoint of " + folder_.path, [&] {
        return nlohmann::json::parse(newest->at(kStartKey)).get<int64_t>();
      });
    }
    return newest;
  }

  ExtraMetadata ExtraMetadataFor(const FileList& added) {
    const bool is_full = ++commits_since_full_list_ > kCommitsPerFullList;
    ExtraMetadata metadata;
    metadata[kFolderKey] = folder_.path;
    if (start_millis_) metadata[kStartKey] = absl::StrCat(*start_millis_);
    streamer_start_.AddExtraMetadata(metadata);
    if (!is_full) {
      metadata[kNewFilesKey] = nlohmann::json(added).dump();
      return metadata;
    }
    commits_since_full_list_ = 0;
    ForgetRemovedFiles();
    metadata[kAllFilesKey] = nlohmann::json(taken_).dump();
    if (forgotten_millis_) metadata[kForgottenKey] = absl::StrCat(*forgotten_millis_);
    return metadata;
  }

  void ForgetRemovedFiles() {
    std::vector<std::pair<int64_t, std::string>> removed;
    for (const auto& [name, state] : taken_) {
      if (!listed_.contains(name)) removed.emplace_back(state.second, name);
    }
    std::ranges::sort(removed);
    for (size_t i = 0; i + kMaxRemovedFiles < removed.size(); ++i) {
      taken_.erase(removed[i].second);
      forgotten_millis_ = std::max(forgotten_millis_.value_or(INT64_MIN), removed[i].first);
    }
  }

  // Throws if it can't tell: the file has changed, or may be one that the checkpoint has forgotten.
  bool IsTaken(const DirectoryEntry& file) const {
    const auto taken = taken_.find(absl::CEscape(file.name));
    if (taken == taken_.end() && start_millis_ && file.modified_millis <= *start_millis_)
      return true;
    if (taken != taken_.end() && taken->second != std::pair(file.size, file.modified_millis)) {
      Fail(ErrorKind::kInvalidInput, JoinPath(folder_.path, file.name),
           " has changed since a file of that name was ingested. To have all its rows taken, "
           "rename it; if it has no new ones, move it away");
    }
    if (taken == taken_.end() && file.size > 0 && forgotten_millis_ &&
        file.modified_millis <= *forgotten_millis_) {
      Fail(ErrorKind::kInvalidInput, JoinPath(folder_.path, file.name),
           " is as old as files that were ingested and removed, and may be one of them. To have "
           "it taken, renew its modification time; otherwise move it away");
    }
    return taken != taken_.end();
  }

  std::vector<NamedFile> Open(const std::vector<FileSource>& sources,
                              const Destination& destination) const {
    std::vector<NamedFile> files(sources.size());
    ctx_.ForEach(sources.size(), [&](size_t i) {
      try {
        files[i] = OpenUserFile(sources[i], settings_.files, destination, ctx_);
      } catch (const Error& error) {
        const bool is_files_fault =
            error.kind() == ErrorKind::kInvalidInput || error.kind() == ErrorKind::kCorrupt;
        if (!destination.on_bad_record || !is_files_fault) throw;
        destination.on_bad_record(
            {sources[i].path(), absl::StrCat("the whole file is left out: ", error.what())});
      }
    });
    std::vector<FolderValues> values;
    for (const FileSource& source : sources)
      values.push_back(ValuesInFolders(ParentPath(source.path().substr(folder_.path.size()))));
    // Hudi Streamer loads files by their paths, and so has no columns from folders.
    if (!settings_.streamer.has_source()) AddFolderColumns(files, values, destination);
    std::erase_if(files, [](const NamedFile& named) { return !named.file; });
    return files;
  }

  void List(const std::string& below, int depth, std::vector<DirectoryEntry>& files) const {
    const std::string folder = JoinPath(folder_.path, below);
    if (depth > kMaxFolderDepth)
      Fail(ErrorKind::kInvalidInput, folder, " lies more than ", kMaxFolderDepth,
           " folders deep. Move it");
    const std::vector<DirectoryEntry> entries = folder_.storage->List(folder);
    if (std::ranges::count(entries, kMetaFolder, &DirectoryEntry::name) > 0) {
      Fail(ErrorKind::kInvalidInput, folder,
           " is a Hudi table, whose files hold old rows too. Move it away, or name it with --from");
    }
    for (DirectoryEntry entry : entries) {
      if (IsHiddenInput(entry) || std::ranges::count(excluded_, JoinPath(folder, entry.name)) > 0)
        continue;
      entry.name = JoinPath(below, entry.name);
      entry.is_directory ? List(entry.name, depth + 1, files) : files.push_back(std::move(entry));
    }
  }

  void FindNewFiles() {
    std::vector<DirectoryEntry> files;
    List("", 0, files);
    std::ranges::sort(files, {}, [](const DirectoryEntry& file) {
      return std::tie(file.modified_millis, file.name);
    });
    // Where a file shows while it grows, --follow waits until it stops changing.
    const bool waits = settings_.follows && folder_.storage->shows_unfinished_files();
    const std::set<std::string> earlier = std::exchange(unsettled_, {});
    listed_.clear();
    for (const DirectoryEntry& file : files) {
      listed_.insert(absl::CEscape(file.name));
      if (IsTaken(file)) continue;
      const std::string state = absl::StrCat(file.size, " ", file.modified_millis, " ", file.name);
      if (waits && !earlier.contains(state)) {
        unsettled_.insert(state);
      } else if (file.size > 0) {
        waiting_.push_back(file);
      }
    }
    // A DMS full load goes first, or it would bring back rows that the change files have deleted.
    std::ranges::stable_partition(waiting_, std::bind_front(&FolderSource::IsDmsFullLoad, this));
    has_listed_ = true;
  }

  bool IsDmsFullLoad(const DirectoryEntry& file) const {
    const std::optional<bool> by_name = IsNamedAsFullLoad(file.name);
    if (by_name || !takes_dms_files_ || waiting_.size() == 1) return by_name.value_or(false);
    // What is wrong with the file is reported when it is taken.
    OperationContext quiet(std::make_shared<Runtime>(1, ctx_.memory_limit()));
    quiet.warn = [](const std::string&) {};
    const Destination any{.on_bad_record = [](const BadRecord&) {}, .takes_any_row = true};
    const Location location{folder_.storage, JoinPath(folder_.path, file.name)};
    try {
      return IsFullLoad(
          OpenUserFile({location, settings_.files.encoding}, settings_.files, any, quiet));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalidInput && error.kind() != ErrorKind::kCorrupt) throw;
      return false;
    }
  }

  const OperationContext& ctx_;
  const IngestSettings& settings_;
  Location folder_;
  std::vector<std::string> excluded_;
  StreamerStart streamer_start_;
  std::optional<int64_t> start_millis_;
  FileList taken_;
  std::optional<int64_t> forgotten_millis_;
  int commits_since_full_list_ = 0;
  bool has_listed_ = false;
  bool takes_dms_files_ = false;
  std::deque<DirectoryEntry> waiting_;
  std::set<std::string> unsettled_;
  std::set<std::string> listed_;  // Escaped, as in `taken_`.
};

}  // namespace

std::unique_ptr<Source> MakeFolderSource(const OperationContext& ctx,
                                         const IngestSettings& settings, Location folder,
                                         const std::vector<std::string>& excluded) {
  return std::make_unique<FolderSource>(ctx, settings, std::move(folder), excluded);
}

}  // namespace parka
