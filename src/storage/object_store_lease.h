// The lease on a folder of an ObjectStore, in the form of Java's StorageBasedLockProvider, so that
// it excludes Java's writers too.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/ticker.h"
#include "storage/lease.h"
#include "storage/object_store.h"

namespace parka {

// The lock is one object, which is replaced by conditional writes and never deleted.
//
// A holder that pauses past its lease can't be kept from writing other objects when it wakes. So
// each write is first recorded in the lock object, as an intent, and the next holder makes that
// write before any of its own. The paused holder's copy then fails its precondition.
//
// That copy may also arrive after the object has been deleted, and so put it back. The lock object
// therefore lists the last few writes that were sent twice, and whether their objects were
// deleted: see Storage::FindLateWrites. Thread-safe.
class ObjectStoreLease {
 public:
  // Waits until the lease is ours. `folder` is a prefix of keys, with its last `/`.
  ObjectStoreLease(std::shared_ptr<const ObjectStore> store, std::string folder,
                   const LeaseOptions& options);
  ~ObjectStoreLease();
  ObjectStoreLease(const ObjectStoreLease&) = delete;
  ObjectStoreLease& operator=(const ObjectStoreLease&) = delete;

  bool Guards(const std::string& key) const { return key.starts_with(folder_); }
  // ObjectStore::Put, for a conditional write of a key that it guards.
  bool Put(const ObjectWrite& write, std::string_view bytes);
  // Throws unless the lease has time left for a change that can't be recorded.
  void Confirm();
  // The same for a key that no recorded write can have.
  void ConfirmTimeLeft();
  // To be called before the key is deleted.
  void NoteDelete(const std::string& key);
  // See Storage::MillisUntilSettled.
  int64_t MillisUntilSettled(const std::string& key);

  // The writes that may land late, and whose objects were deleted. It needs no lease.
  static std::vector<ObjectWrite> DeletedWritesOf(const ObjectStore& store,
                                                  const std::string& folder);

  // A write of which a copy may still be on its way.
  struct RepeatedWrite {
    std::string name;  // Below the folder.
    std::string token;
    bool is_deleted = false;
    int64_t settles_at_millis =
        0;  // When the store stops accepting a copy that was signed in time.
  };

 private:
  struct Intent {
    ObjectWrite write;
    std::string bytes;
  };

  LeaseHolder TryToTake();
  std::string Content(int64_t valid_until, bool is_released) const;
  // Stores the lease anew, with the intent. Returns false if another writer has taken it.
  bool Swap(bool is_released = false);
  void RenewIfDue();
  void NoteRepeated(const ObjectWrite& write);
  // For a lease that was lost during Put, when the intent may have been stored all the same.
  // Returns true if the next holder has made the write. Throws kConflict if nobody will, and
  // otherwise kIo.
  bool SettleLostIntent(int64_t began_millis) const;
  void Release() noexcept;

  std::shared_ptr<const ObjectStore> store_;
  Clock& clock_;
  std::string folder_;
  std::string key_;
  int64_t length_millis_;
  std::string owner_;

  std::mutex mutex_;
  std::string version_;      // Of the lock object.
  int64_t valid_until_ = 0;  // 0 once the lease is lost.
  // Set until its write is known to have been made or refused.
  std::optional<Intent> intent_;
  std::vector<RepeatedWrite> repeated_;  // Oldest first.
  bool has_stored_intent_ = false;
  std::unique_ptr<Ticker> ticker_;
};

}  // namespace parka
