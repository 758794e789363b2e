// Every byte of a table passes through this interface, so that tests can count and break it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "base/arrow_util.h"

namespace parka {

class Runtime;

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;
  int64_t size = 0;
  int64_t modified_millis = 0;
};

// Thread-safe.
class InputFile {
 public:
  virtual ~InputFile() = default;
  virtual int64_t size() const = 0;
  // Gives fewer bytes than asked only at the end of the file.
  virtual BufferPtr Read(int64_t offset, int64_t length) = 0;
};

// A file that is destroyed unfinished may be left partly written. For one thread at a time.
class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  // Returns once the bytes and the name would survive a power cut.
  virtual void Finish() = 0;
};

// Collects the bytes in a string, which must outlive it.
class StringFile : public OutputFile {
 public:
  explicit StringFile(std::string& bytes) : bytes_(bytes) {}
  void Append(std::string_view bytes) override { bytes_ += bytes; }
  void Finish() override {}

 private:
  std::string& bytes_;
};

// Held until it is destroyed or its process dies.
class Lock {
 public:
  virtual ~Lock() = default;
};

enum class Durability { kSynced, kUnsynced };

// Paths are absolute, with `/` between folders. Calls that create a file also create its folders.
// Failures are thrown as Error. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  // Null if there is no such file.
  virtual std::shared_ptr<InputFile> OpenIfExists(const std::string& path) = 0;
  // In no particular order. Empty if there is no such folder.
  virtual std::vector<DirectoryEntry> List(const std::string& folder) = 0;

  // Fails if the file exists. Others can see it while it grows.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path) = 0;
  // The file appears whole or not at all. Returns false, changing nothing, if it exists. After a
  // failure the file may exist.
  virtual bool PublishIfAbsent(const std::string& path, std::string_view bytes,
                               Durability durability) = 0;
  // Readers see the old bytes or the new. Synced.
  virtual void Replace(const std::string& path, std::string_view bytes) = 0;

  // Sets a file's modification time to now.
  virtual void Touch(const std::string& path) = 0;

  // Synced. Does nothing if it exists.
  virtual void MakeFolder(const std::string& folder) = 0;
  // Removes a file or a whole folder, if it is there. Syncing makes every earlier removal from the
  // same folder last too.
  virtual void Delete(const std::string& path, Durability durability) = 0;

  // Waits for exclusive use, among Parka's processes and threads, of a file or folder that exists.
  virtual std::unique_ptr<Lock> TakeLock(const std::string& path, const Runtime& runtime) = 0;
  virtual bool IsLocked(const std::string& path) = 0;

  // Throws kNotFound if there is no such file.
  std::shared_ptr<InputFile> Open(const std::string& path);
  std::optional<std::string> ReadIfExists(const std::string& path);
  std::string Read(const std::string& path);
  // Synced, once for each folder.
  void DeleteFiles(const std::vector<std::string>& paths, const Runtime& runtime);
};

// Joins with `/`. Either side may be empty.
std::string JoinPath(std::string_view parent, std::string_view child);
// What follows the last `/`, and what precedes it ("" if there is none).
std::string_view BaseName(std::string_view path);
std::string_view ParentPath(std::string_view path);

// Lets Arrow's readers use the file.
std::shared_ptr<arrow::io::RandomAccessFile> AsArrowFile(std::shared_ptr<InputFile> file);
// Bytes in memory, as a file.
std::shared_ptr<InputFile> AsInputFile(BufferPtr bytes);

}  // namespace parka
