// What the engine assumes of storage, asked of the real disk and of its stand-in alike, and of
// S3 or HDFS if PARKA_REMOTE_FOLDER names a folder there.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include <arrow/buffer.h>
#include <gmock/gmock.h>

#include "common/text.h"
#include "process.h"
#include "storage/local/local_storage.h"
#include "storage/location.h"

namespace {

thread_local std::vector<std::string>* synced_paths = nullptr;

}  // namespace

// Replaces the C library's fsync in this program, to record syncs: killing a process can't show
// that one is missing.
extern "C" int fsync(int fd) {  // NOLINT(readability-identifier-naming)
  if (synced_paths != nullptr)
    synced_paths->push_back(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)));
  return static_cast<int>(syscall(SYS_fsync, fd));
}

namespace parka {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class TemporaryFolder : public testing::Test {
 protected:
  ~TemporaryFolder() override { std::filesystem::remove_all(root); }

  std::shared_ptr<Runtime> runtime = std::make_shared<Runtime>(1);
  OperationContext ctx{runtime};
  std::string root = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                     ("parka-test-" + ctx.NewUuid());
  std::string file = root + "/folder/file";
};

class StorageContract : public TemporaryFolder, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "remote") return;
    const auto folder = EnvironmentVariable("PARKA_REMOTE_FOLDER");
    if (!folder) GTEST_SKIP() << "tests/storage/test_remote.py runs this, with a server";
    root = JoinPath(*folder, ctx.NewUuid());
    file = root + "/folder/file";
    storage = Locate(ctx, root).storage;
  }

  std::vector<std::string> Names(const std::string& folder) {
    std::vector<std::string> names;
    for (const DirectoryEntry& entry : storage->List(folder))
      names.push_back(entry.name + (entry.is_directory ? "/" : ""));
    return names;
  }

  // A MemoryDisk is for one thread.
  int threads() const { return GetParam() == "memory" ? 1 : 8; }

  MemoryDisk disk;
  std::shared_ptr<Storage> storage = GetParam() == "local"
                                         ? MakeLocalStorage(ctx)
                                         : Mount(disk, runtime->clock, [](const Step&) {});
};

INSTANTIATE_TEST_SUITE_P(, StorageContract, testing::Values("local", "memory", "remote"),
                         [](const auto& kind) { return kind.param; });

TEST_P(StorageContract, OnlyReplaceOverwrites) {
  EXPECT_EQ(storage->ReadIfExists(file), std::nullopt);
  EXPECT_TRUE(storage->PublishIfAbsent(file, "first", Durability::kSynced));
  EXPECT_FALSE(storage->PublishIfAbsent(file, "second", Durability::kSynced));
  EXPECT_THROW(storage->Create(file)->Finish(), Error);
  EXPECT_EQ(storage->Read(file), "first");
  storage->Replace(file, "third");
  EXPECT_EQ(storage->Read(file), "third");
}

TEST_P(StorageContract, ListsOneLevelAndDeletesAll) {
  storage->Create(file)->Finish();
  storage->Replace(root + "/folder.txt", "");
  EXPECT_THAT(Names(root), UnorderedElementsAre("folder/", "folder.txt"));
  EXPECT_THAT(Names(root + "/absent"), ElementsAre());
  for (int time = 0; time < 2; ++time) storage->DeleteFolder(root + "/folder", Durability::kSynced);
  EXPECT_THAT(Names(root), ElementsAre("folder.txt"));
}

TEST_P(StorageContract, ALongListingIsWhole) {
  constexpr size_t kFiles = 1050;  // Past one page of S3 and of HDFS.
  ForEachConcurrently(
      kFiles,
      [&](size_t i) {
        storage->PublishIfAbsent(absl::StrCat(file, " +", i), "", Durability::kUnsynced);
      },
      threads());
  const std::vector<std::string> names = Names(root + "/folder");
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), kFiles);
  EXPECT_THAT(names, testing::Contains("file +1049"));
}

TEST_P(StorageContract, AnyRangeOfALargeFileIsRead) {
  std::string bytes(20 << 20, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i * i >> 7);
  const auto output = storage->Create(file);
  for (size_t i = 0; i < bytes.size(); i += 3'000'000)
    output->Append(std::string_view(bytes).substr(i, 3'000'000));
  output->Finish();
  const auto input = storage->Open(file);
  const int64_t size = std::ssize(bytes);
  ASSERT_EQ(input->size(), size);
  const std::vector<ByteRange> ranges = {
      {0, 1}, {5, 300'000}, {400'000, 9}, {1 << 20, 17 << 20}, {size - 3, 10}, {size, 1}};
  for (const bool prefetches : {false, true}) {
    const auto kept = prefetches ? input->Prefetch(ranges) : nullptr;
    for (const auto [offset, length] : ranges)
      EXPECT_TRUE(input->Read(offset, length)->ToString() == bytes.substr(offset, length))
          << offset;
  }
}

TEST_P(StorageContract, AReplacingFileAppearsWhenItIsFinished) {
  storage->Replace(file, "old");
  storage->CreateReplacing(file)->Append("abandoned");
  const auto output = storage->CreateReplacing(file);
  output->Append("new");
  EXPECT_EQ(storage->Read(file), "old");
  output->Finish();
  storage->Move(file, file + "2");
  EXPECT_THAT(Names(root + "/folder"), ElementsAre("file2"));
  EXPECT_EQ(storage->Read(file + "2"), "new");
}

TEST_P(StorageContract, OneOfManyPublishersWins) {
  std::atomic<int> winners = 0;
  ForEachConcurrently(
      8,
      [&](size_t) { winners += storage->PublishIfAbsent(file, "", Durability::kSynced) ? 1 : 0; },
      threads());
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(storage->Read(file), "");
}

TEST_P(StorageContract, ALockExcludesOthers) {
  storage->Replace(file, "");
  const auto append = [&](size_t) {
    const auto own = storage->is_remote() ? Locate(ctx, root).storage : storage;
    const auto lock = own->LockPath(root, ctx, {});
    own->Replace(file, own->Read(file) + "x");
  };
  ForEachConcurrently(16, append, threads());
  EXPECT_EQ(storage->Read(file), std::string(16, 'x'));
}

TEST_P(StorageContract, ALockOnDiskGoesWithItsHolderAndItsFile) {
  if (storage->is_remote()) GTEST_SKIP() << "a lease is tested with paused processes";
  EXPECT_FALSE(storage->IsLocked(file));
  storage->Replace(file, "");
  auto lock = storage->LockPath(file, ctx, {});
  storage->Touch(file);
  EXPECT_TRUE(storage->IsLocked(file));
  lock.reset();
  EXPECT_FALSE(storage->IsLocked(file));
  lock = storage->LockPath(file, ctx, {});
  storage->Replace(file, "");
  EXPECT_FALSE(storage->IsLocked(file));
}

TEST_F(TemporaryFolder, AForkedProcessDoesNotKeepItsParentsLock) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "at a fork, DuckDB's allocator takes more locks than ThreadSanitizer can track";
#endif
  const auto storage = MakeLocalStorage(ctx);
  storage->Replace(file, "");
  auto lock = storage->LockPath(file, ctx, {});
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) _exit(raise(SIGSTOP));
  waitpid(child, nullptr, WUNTRACED);
  EXPECT_TRUE(storage->IsLocked(file));
  lock.reset();
  EXPECT_FALSE(storage->IsLocked(file));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(TemporaryFolder, TheLocalDiskSyncsBytesAndThenNames) {
  const auto storage = MakeLocalStorage(ctx);
  const auto syncs_of = [](const std::function<void()>& work) {
    std::vector<std::string> paths;
    synced_paths = &paths;
    work();
    synced_paths = nullptr;
    return paths;
  };
  const std::string folder = root + "/folder";
  storage->MakeFolder(root);
  EXPECT_THAT(syncs_of([&] { storage->Create(file)->Finish(); }), ElementsAre(root, file, folder));
  EXPECT_THAT(syncs_of([&] { storage->Replace(file, "a"); }),
              ElementsAre(HasSubstr(".tmp"), folder));
  storage->Delete(file, Durability::kUnsynced);
  EXPECT_THAT(syncs_of([&] { storage->Delete(file, Durability::kSynced); }), ElementsAre(folder));
  EXPECT_THAT(syncs_of([&] { storage->PublishIfAbsent(file, "b", Durability::kSynced); }),
              ElementsAre(HasSubstr(".tmp"), folder));
}

}  // namespace
}  // namespace parka
