#include "storage/storage.h"

#include <algorithm>
#include <map>
#include <random>

#include <arrow/buffer.h>

#include "common/error.h"
#include "common/operation_context.h"

namespace parka {
namespace {

class ReplacingFile : public OutputFile {
 public:
  ReplacingFile(Storage& storage, const std::string& path)
      : storage_(storage),
        path_(path),
        staged_(StagingPathFor(path)),
        file_(storage.Create(staged_)) {}
  ~ReplacingFile() override {
    try {
      if (file_) storage_.Delete(staged_, Durability::kUnsynced);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no reader takes such a name.
    }
  }
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;

  void Append(std::string_view bytes) override { file_->Append(bytes); }
  void Finish() override {
    file_->Finish();
    storage_.Move(staged_, path_);
    file_.reset();
  }

 private:
  Storage& storage_;
  std::string path_;
  std::string staged_;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace

void OutputFile::AppendCopy(InputFile& source, ByteRange range) {
  Append(std::string_view(*source.Read(range.offset, range.length)));
}

std::unique_ptr<OutputFile> Storage::CreateReplacing(const std::string& path) {
  return std::make_unique<ReplacingFile>(*this, path);
}

int Storage::IoConcurrencyFor(const OperationContext& ctx, int64_t bytes_each) const {
  constexpr int64_t kBytesOfAnyStep = 2 << 20;
  const int64_t fitting = ctx.task_budget() * ctx.threads() / (bytes_each + kBytesOfAnyStep);
  return is_remote() ? static_cast<int>(std::min<int64_t>(fitting, kMaxIoConcurrency)) : 0;
}

std::shared_ptr<InputFile> Storage::Open(const std::string& path) {
  if (auto file = OpenIfExists(path)) return file;
  Fail(ErrorKind::kNotFound, path, " does not exist");
}

std::optional<std::string> Storage::ReadIfExists(const std::string& path) {
  const auto file = OpenIfExists(path);
  if (!file) return std::nullopt;
  return file->Read(0, file->size())->ToString();
}

std::string Storage::Read(const std::string& path) {
  const auto file = Open(path);
  return file->Read(0, file->size())->ToString();
}

void Storage::DeleteFiles(const std::vector<std::string>& paths, const OperationContext& ctx) {
  std::map<std::string_view, std::string> one_of_each_folder;
  for (const std::string& path : paths) one_of_each_folder.emplace(ParentPath(path), path);
  ctx.ForEach(
      "deleting", paths.size(), [&](size_t i) { Delete(paths[i], Durability::kUnsynced); },
      IoConcurrencyFor(ctx));
  if (is_remote()) return;
  for (const auto& [folder, path] : one_of_each_folder) Delete(path, Durability::kSynced);
}

void Storage::SyncFolder(const std::string& folder) {
  if (!is_remote()) Delete(JoinPath(folder, ".parka-absent.tmp"), Durability::kSynced);
}

std::string JoinPath(std::string_view parent, std::string_view child) {
  const bool needs_slash = !parent.empty() && !child.empty() && !parent.ends_with('/');
  return absl::StrCat(parent, needs_slash ? "/" : "", child);
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view ParentPath(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

bool IsStagingName(std::string_view name) {
  return name.starts_with(".parka-") && name.ends_with(".tmp");
}

std::string StagingPathFor(std::string_view path) {
  std::random_device random;
  return JoinPath(ParentPath(path), absl::StrCat(".parka-", random(), "-", random(), ".tmp"));
}

}  // namespace parka
