// What the engine assumes of storage, asked of the real disk and of its stand-in alike.
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>

#include "process.h"
#include "storage/local_storage.h"

namespace {

thread_local std::vector<std::string>* synced_paths = nullptr;

}  // namespace

// Takes the C library's place in this program, since no kill can show that a sync is missing.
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

  Runtime runtime{1};
  std::string root = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                     ("parka-test-" + runtime.NewUuid());
  std::string file = root + "/folder/file";
};

class StorageContract : public TemporaryFolder, public testing::WithParamInterface<const char*> {
 protected:
  std::vector<std::string> Names(const std::string& folder) {
    std::vector<std::string> names;
    for (const DirectoryEntry& entry : storage->List(folder))
      names.push_back(entry.name + (entry.is_directory ? "/" : ""));
    return names;
  }

  MemoryDisk disk;
  std::shared_ptr<Storage> storage = GetParam() == std::string("local")
                                         ? MakeLocalStorage()
                                         : Mount(disk, runtime.clock, [](const Step&) {});
};

INSTANTIATE_TEST_SUITE_P(, StorageContract, testing::Values("local", "memory"));

TEST_P(StorageContract, OnlyReplaceOverwrites) {
  EXPECT_EQ(storage->ReadIfExists(file), std::nullopt);
  EXPECT_TRUE(storage->PublishIfAbsent(file, "first", Durability::kSynced));
  EXPECT_FALSE(storage->PublishIfAbsent(file, "second", Durability::kSynced));
  EXPECT_THROW(storage->Create(file), Error);
  EXPECT_EQ(storage->Read(file), "first");
  storage->Replace(file, "third");
  EXPECT_EQ(storage->Read(file), "third");
}

TEST_P(StorageContract, ListsOneLevelAndDeletesAll) {
  storage->Create(file)->Finish();
  storage->Replace(root + "/folder.txt", "");
  EXPECT_THAT(Names(root), UnorderedElementsAre("folder/", "folder.txt"));
  EXPECT_THAT(Names(root + "/absent"), ElementsAre());
  for (int time = 0; time < 2; ++time) storage->Delete(root + "/folder", Durability::kSynced);
  EXPECT_THAT(Names(root), ElementsAre("folder.txt"));
}

TEST_P(StorageContract, ALockGoesWithItsHolderAndItsFile) {
  EXPECT_FALSE(storage->IsLocked(file));
  storage->Replace(file, "");
  auto lock = storage->TakeLock(file, runtime);
  storage->Touch(file);
  EXPECT_TRUE(storage->IsLocked(file));
  lock.reset();
  EXPECT_FALSE(storage->IsLocked(file));
  lock = storage->TakeLock(file, runtime);
  storage->Replace(file, "");
  EXPECT_FALSE(storage->IsLocked(file));
}

TEST_F(TemporaryFolder, TheLocalDiskSyncsBytesAndThenNames) {
  const auto storage = MakeLocalStorage();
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
