#include "storage/local/local_storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include <arrow/buffer.h>

#include "common/error.h"
#include "common/operation_context.h"
#include "storage/file_times.h"

namespace parka {
namespace {

bool IsAbsence(int code) { return code == ENOENT || code == ENOTDIR; }

class Descriptor {
 public:
  Descriptor(std::string path, int flags)
      : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() { Close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  const std::string& path() const { return path_; }

  void Close() {
    if (is_open()) close(std::exchange(number_, -1));
  }

  void Write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) FailFileCall("write", path_);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }

  // The file must have all of it.
  BufferPtr Read(int64_t offset, int64_t length) const {
    BufferPtr bytes = Unwrap(arrow::AllocateBuffer(length));
    for (int64_t done = 0; done < length;) {
      const ssize_t count =
          pread(number_, bytes->mutable_data() + done, length - done, offset + done);
      if (count == 0) Fail(ErrorKind::kIo, path_, " shrank while it was being read");
      if (count < 0 && errno != EINTR) FailFileCall("read", path_);
      done += std::max<ssize_t>(count, 0);
    }
    return bytes;
  }

  // Never retried: after a failed sync the kernel may have dropped the pages.
  void Sync() const {
    if (!is_open() || fsync(number_) != 0) FailFileCall("sync", path_);
  }

 private:
  std::string path_;
  int number_;
};

// A file that is opened to be locked. The kernel's lock lasts while any copy of the descriptor is
// open, so a forked process closes those that it inherits.
class LockedFile : public PathLock {
 public:
  explicit LockedFile(const std::string& path) {
    OpenLocks& locks = OpenLocks::Get();
    const std::scoped_lock guard(locks.mutex);
    file_ = std::make_unique<Descriptor>(path, O_RDONLY);
    if (!file_->is_open()) FailFileCall("open", path);
    locks.files.insert(file_.get());
  }
  ~LockedFile() override {
    OpenLocks& locks = OpenLocks::Get();
    const std::scoped_lock guard(locks.mutex);
    locks.files.erase(file_.get());
    file_.reset();
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  int number() const { return file_->number(); }

 private:
  struct OpenLocks {
    static OpenLocks& Get() {
      static OpenLocks* const locks = [] {
        pthread_atfork([] { Get().mutex.lock(); }, [] { Get().mutex.unlock(); },
                       [] {
                         for (Descriptor* file : Get().files) file->Close();
                         Get().mutex.unlock();
                       });
        return new OpenLocks;
      }();
      return *locks;
    }

    std::mutex mutex;
    std::set<Descriptor*> files;
  };

  std::unique_ptr<Descriptor> file_;
};

void SyncParent(const std::string& path) {
  Descriptor(std::string(ParentPath(path)), O_RDONLY | O_DIRECTORY).Sync();
}

// Hadoop keeps a checksum beside each local file, and refuses the file if that has gone stale.
void DropChecksum(const std::string& path) {
  unlink(JoinPath(ParentPath(path), absl::StrCat(".", BaseName(path), ".crc")).c_str());
}

void MakeFolders(const std::string& folder, Durability durability) {
  if (access(folder.c_str(), F_OK) == 0) return;
  MakeFolders(std::string(ParentPath(folder)), durability);
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST)
    FailFileCall("create the folder", folder);
  if (durability == Durability::kSynced) SyncParent(folder);
}

std::unique_ptr<Descriptor> CreateNew(const std::string& path, Durability durability) {
  MakeFolders(std::string(ParentPath(path)), durability);
  auto file = std::make_unique<Descriptor>(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file->is_open()) FailFileCall("create", path);
  return file;
}

// A finished file beside its destination, under a name that no Hudi reader parses.
class StagedFile {
 public:
  StagedFile(const std::string& destination, std::string_view bytes, Durability durability)
      : path_(StagingPathFor(destination)) {
    try {
      const auto file = CreateNew(path_, durability);
      file->Write(bytes);
      if (durability == Durability::kSynced) file->Sync();
    } catch (const Error&) {
      unlink(path());
      throw;
    }
  }
  ~StagedFile() { unlink(path()); }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
};

class LocalInputFile : public InputFile {
 public:
  LocalInputFile(std::unique_ptr<Descriptor> file, Traffic& traffic)
      : file_(std::move(file)), traffic_(traffic) {
    struct stat status{};
    if (fstat(file_->number(), &status) != 0) FailFileCall("inspect", file_->path());
    if (!S_ISREG(status.st_mode)) Fail(ErrorKind::kIo, file_->path(), " is not a regular file");
    size_ = status.st_size;
  }

  int64_t size() const override { return size_; }

  BufferPtr Read(int64_t offset, int64_t length) override {
    offset = std::clamp<int64_t>(offset, 0, size_);
    length = std::clamp<int64_t>(length, 0, size_ - offset);
    ++traffic_.reads;
    traffic_.bytes_read += length;
    return file_->Read(offset, length);
  }

  // Inside the kernel. Returns how much it copied, which is less where file systems don't allow it.
  int64_t CopyTo(const Descriptor& target, ByteRange range) {
    off64_t offset = range.offset;
    const int64_t end = range.offset + range.length;
    while (offset < end && copy_file_range(file_->number(), &offset, target.number(), nullptr,
                                           end - offset, 0) > 0) {
    }
    ++traffic_.reads;
    traffic_.bytes_read += offset - range.offset;
    return offset - range.offset;
  }

 private:
  std::unique_ptr<Descriptor> file_;
  Traffic& traffic_;
  int64_t size_;
};

class LocalOutputFile : public OutputFile {
 public:
  LocalOutputFile(const std::string& path, Traffic& traffic)
      : file_(CreateNew(path, Durability::kSynced)), traffic_(traffic) {}

  void Append(std::string_view bytes) override {
    file_->Write(bytes);
    Appended(std::ssize(bytes));
  }

  void AppendCopy(InputFile& source, ByteRange range) override {
    auto* const local = dynamic_cast<LocalInputFile*>(&source);
    const int64_t copied = local != nullptr ? local->CopyTo(*file_, range) : 0;
    Appended(copied);
    if (copied < range.length)
      OutputFile::AppendCopy(source, {range.offset + copied, range.length - copied});
  }

  void Finish() override {
    file_->Sync();
    SyncParent(file_->path());
  }

 private:
  static constexpr int64_t kWritebackBytes = 4 << 20;

  void Appended(int64_t bytes) {
    size_ += bytes;
    traffic_.bytes_written += bytes;
    if (size_ - flushed_ < kWritebackBytes) return;
    // Only a hint, so that the disk works while we encode. Finish reports any failure.
    sync_file_range(file_->number(), flushed_, size_ - flushed_, SYNC_FILE_RANGE_WRITE);
    flushed_ = size_;
  }

  std::unique_ptr<Descriptor> file_;
  Traffic& traffic_;
  int64_t size_ = 0;
  int64_t flushed_ = 0;
};

class LocalStorage : public Storage, public FileTimes {
 public:
  explicit LocalStorage(Traffic& traffic) : traffic_(traffic) {}

  std::shared_ptr<InputFile> OpenIfExists(const std::string& path) override {
    // O_NONBLOCK keeps a named pipe from hanging the open.
    auto file = std::make_unique<Descriptor>(path, O_RDONLY | O_NONBLOCK);
    if (file->is_open()) return std::make_shared<LocalInputFile>(std::move(file), traffic_);
    if (!IsAbsence(errno)) FailFileCall("open", path);
    return nullptr;
  }

  std::vector<DirectoryEntry> List(const std::string& folder) override {
    ++traffic_.listings;
    std::vector<DirectoryEntry> entries;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing) {
      if (!IsAbsence(errno)) FailFileCall("list", folder);
      return entries;
    }
    while (true) {
      errno = 0;
      const dirent* entry = readdir(listing.get());
      if (entry == nullptr) break;
      const std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      struct stat status{};
      if (fstatat(dirfd(listing.get()), name.c_str(), &status, 0) != 0) {
        if (IsAbsence(errno)) continue;
        FailFileCall("inspect", JoinPath(folder, name));
      }
      entries.push_back({name, S_ISDIR(status.st_mode), status.st_size,
                         status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000});
    }
    if (errno != 0) FailFileCall("list", folder);
    return entries;
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    ++traffic_.writes;
    return std::make_unique<LocalOutputFile>(path, traffic_);
  }

  void Move(const std::string& from, const std::string& to) override {
    ++traffic_.writes;
    DropChecksum(to);
    if (rename(from.c_str(), to.c_str()) != 0) FailFileCall("replace", to);
    SyncParent(to);
  }

  bool PublishIfAbsent(const std::string& path, std::string_view bytes,
                       Durability durability) override {
    if (!Link(path, bytes, durability)) return false;
    if (durability == Durability::kSynced) SyncParent(path);
    return true;
  }

  // Its name needn't last, so the folder isn't synced.
  bool TryToCreateLockFile(const std::string& path, std::string_view bytes) override {
    return Link(path, bytes, Durability::kSynced);
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    traffic_.bytes_written += std::ssize(bytes);
    Move(StagedFile(path, bytes, Durability::kSynced).path(), path);
  }

  void Touch(const std::string& path) override {
    if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) FailFileCall("touch", path);
  }

  void SetModifiedMillis(const std::string& path, int64_t millis) override {
    const timespec time{.tv_sec = millis / 1000, .tv_nsec = millis % 1000 * 1'000'000};
    const std::array times = {time, time};
    const Descriptor file(path, O_RDONLY);
    if (!file.is_open() || futimens(file.number(), times.data()) != 0) FailFileCall("touch", path);
    file.Sync();
  }

  void MakeFolder(const std::string& folder) override { MakeFolders(folder, Durability::kSynced); }

  void Delete(const std::string& path, Durability durability) override {
    ++traffic_.deletes;
    std::error_code failure;
    DropChecksum(path);
    // It stops at an entry that another process has just removed.
    do {
      std::filesystem::remove_all(path, failure);
    } while (failure == std::errc::no_such_file_or_directory && access(path.c_str(), F_OK) == 0);
    if (failure && !IsAbsence(failure.value())) {
      Fail(ErrorKind::kIo, "can't delete ", path, ": ", failure.message());
    }
    if (durability == Durability::kSynced &&
        access(std::string(ParentPath(path)).c_str(), F_OK) == 0) {
      SyncParent(path);
    }
  }

  bool IsLocked(const std::string& path) override {
    const Descriptor file(path, O_RDONLY);
    if (file.is_open() && flock(file.number(), LOCK_SH | LOCK_NB) == 0) return false;
    if (errno != EWOULDBLOCK && !IsAbsence(errno)) FailFileCall("inspect the lock on", path);
    return errno == EWOULDBLOCK;
  }

  std::unique_ptr<PathLock> LockPath(const std::string& path, const OperationContext& ctx,
                                     const LeaseOptions& /*options*/) override {
    auto held = std::make_unique<LockedFile>(path);
    // Polled, since a blocked flock would not notice a cancellation.
    constexpr int kPollsBeforeWarning = 2500;
    for (int polls = 0; flock(held->number(), LOCK_EX | LOCK_NB) != 0; ++polls) {
      if (errno != EWOULDBLOCK && errno != EINTR) FailFileCall("lock", path);
      ctx.CheckCancelled();
      if (polls == kPollsBeforeWarning)
        ctx.warn("waiting for another Parka process, which has locked " + path);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return held;
  }

 private:
  bool Link(const std::string& path, std::string_view bytes, Durability durability) {
    ++traffic_.writes;
    traffic_.bytes_written += std::ssize(bytes);
    const StagedFile staged(path, bytes, durability);
    if (link(staged.path(), path.c_str()) == 0) return true;
    if (errno != EEXIST) FailFileCall("publish", path);
    return false;
  }

  Traffic& traffic_;
};

}  // namespace

std::shared_ptr<Storage> MakeLocalStorage(const OperationContext& ctx) {
  return std::make_shared<LocalStorage>(ctx.traffic);
}

}  // namespace parka
