#include "storage/object_store_lease.h"

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <arrow/buffer.h>
#include <nlohmann/json.hpp>

#include "storage/retry.h"

namespace parka {
namespace {

using nlohmann::json;

constexpr std::string_view kOwnerPrefix = "parka-";
// How far machines' clocks may differ, as in Java's provider.
constexpr int64_t kClockDriftMillis = 500;
constexpr const char* kLockName = ".locks/table_lock.json";
constexpr const char* kRepeatedKey = "parkaRepeated";
constexpr size_t kMaxSettledWrites = 64;
// S3 refuses a request that was signed longer ago than this.
constexpr int64_t kSignatureLifeMillis = int64_t{15} * 60 * 1000;

std::vector<ObjectStoreLease::RepeatedWrite> RepeatedWritesIn(const json& lock) {
  std::vector<ObjectStoreLease::RepeatedWrite> writes;
  if (!lock.contains(kRepeatedKey)) return writes;
  for (const json& entry : lock.at(kRepeatedKey)) {
    ObjectStoreLease::RepeatedWrite& write = writes.emplace_back();
    entry.at("name").get_to(write.name);
    entry.at("token").get_to(write.token);
    entry.at("deleted").get_to(write.is_deleted);
    write.settles_at_millis = entry.value("settlesAt", int64_t{0});
  }
  return writes;
}

}  // namespace

ObjectStoreLease::ObjectStoreLease(std::shared_ptr<const ObjectStore> store, std::string folder,
                                   const LeaseOptions& options)
    : store_(std::move(store)),
      clock_(store_->ctx().clock()),
      folder_(std::move(folder)),
      key_(folder_ + kLockName),
      length_millis_(options.length_millis),
      owner_(absl::StrCat(kOwnerPrefix, store_->ctx().NewUuid())) {
  AwaitLease(store_->PathOf(key_), store_->ctx(), options, [this] { return TryToTake(); });
  try {
    store_->CheckPreconditionsAreHonoured(key_, Content(valid_until_, /*is_released=*/false));
    if (intent_) {  // The last holder's, which it may not have made.
      store_->Put(intent_->write, intent_->bytes, /*fence=*/nullptr);
      NoteRepeated(intent_->write);
    }
    intent_.reset();
  } catch (const Error&) {
    Release();
    throw;
  }
  ticker_ = std::make_unique<Ticker>(length_millis_ / 4, [this] {
    try {
      const std::scoped_lock lock(mutex_);
      if (valid_until_ > 0) Swap();
    } catch (const Error& error) {
      store_->ctx().warn(error.what());
    }
  });
}

ObjectStoreLease::~ObjectStoreLease() { Release(); }

void ObjectStoreLease::Release() noexcept {
  ticker_.reset();
  try {
    if (valid_until_ > 0) Swap(/*is_released=*/true);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it runs out by itself.
  }
}

LeaseHolder ObjectStoreLease::TryToTake() {
  const std::optional<StoredObject> found = store_->Get(key_);
  version_ = found ? found->version : kNoVersion;
  intent_.reset();
  repeated_.clear();
  std::optional<LeaseHolder> holder;
  if (found)
    DecodeFile(store_->PathOf(key_), [&] {
      const json lock = json::parse(std::string_view(*found->bytes));
      repeated_ = RepeatedWritesIn(lock);
      if (!lock.at("expired") && clock_.NowMillis() - kClockDriftMillis <= lock.at("validUntil")) {
        holder = lock.value("owner", "").starts_with(kOwnerPrefix) ? LeaseHolder::kAwaited
                                                                   : LeaseHolder::kOtherProgram;
      } else if (const auto intent = lock.find("parkaIntent"); intent != lock.end()) {
        const std::string name = intent->at("name");
        intent_ =
            Intent{ObjectWrite{folder_ + name, intent->at("expectedVersion"), intent->at("token")}};
        if (absl::StrContains(name, "../") ||
            !absl::Base64Unescape(intent->at("bytes").get<std::string>(), &intent_->bytes))
          Fail(ErrorKind::kCorrupt, "the write that it records is malformed");
      }
    });
  if (holder) return *holder;
  return Swap() ? LeaseHolder::kUs : LeaseHolder::kAwaited;
}

std::string ObjectStoreLease::Content(int64_t valid_until, bool is_released) const {
  json lock = {{"expired", is_released}, {"validUntil", valid_until}, {"owner", owner_}};
  // A version may be a hash of the content, as on S3, so no two swaps may store the same content.
  lock["parkaFollows"] = version_;
  if (intent_) {
    lock["parkaIntent"] = {{"name", intent_->write.key.substr(folder_.size())},
                           {"expectedVersion", intent_->write.expected_version},
                           {"token", intent_->write.token},
                           {"bytes", absl::Base64Escape(intent_->bytes)}};
  }
  for (const RepeatedWrite& write : repeated_) {
    const json entry = {{"name", write.name},
                        {"token", write.token},
                        {"deleted", write.is_deleted},
                        {"settlesAt", write.settles_at_millis}};
    lock[kRepeatedKey].push_back(entry);
  }
  return lock.dump();
}

bool ObjectStoreLease::Swap(bool is_released) {
  const int64_t valid_until = clock_.NowMillis() + length_millis_;
  const auto version = store_->Put({key_, version_, store_->ctx().NewUuid()},
                                   Content(valid_until, is_released), /*fence=*/nullptr);
  version_ = version.value_or(version_);
  valid_until_ = version ? valid_until : 0;
  has_stored_intent_ = intent_.has_value();
  return version.has_value();
}

void ObjectStoreLease::RenewIfDue() {
  if (valid_until_ == 0 || (valid_until_ - clock_.NowMillis() < length_millis_ / 2 && !Swap()))
    FailLeaseLost(store_->PathOf(key_));
}

bool ObjectStoreLease::SettleLostIntent(int64_t began_millis) const {
  const ObjectWrite& write = intent_.value().write;
  const auto lock = store_->Get(key_);
  const bool is_waiting = lock && absl::StrContains(std::string_view(*lock->bytes), write.token);
  const auto object = store_->Head(write.key);
  if (object && object->token == write.token) return true;
  // After a long pause, the write may have been made and its file archived since.
  if (is_waiting || clock_.NowMillis() - began_millis >= length_millis_)
    Fail(ErrorKind::kIo, "this writer lost its lease while it was writing ",
         store_->PathOf(write.key));
  FailLeaseLost(store_->PathOf(key_));
}

bool ObjectStoreLease::Put(const ObjectWrite& write, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (valid_until_ == 0) FailLeaseLost(store_->PathOf(key_));
  if (intent_)
    Fail(ErrorKind::kIo, "the write of ", store_->PathOf(intent_->write.key), " got no answer");
  const int64_t began_millis = clock_.NowMillis();
  intent_ = {write, std::string(bytes)};
  if (!Swap()) return SettleLostIntent(began_millis);
  // The lease is checked before each attempt. If this process has paused, the next holder has made
  // the write and may have archived its file since, so it must not be sent again.
  int attempts = 0;
  const auto renew_if_due = [&] {
    if (++attempts == 2) NoteRepeated(write);
    RenewIfDue();
  };
  try {
    const bool is_written = store_->Put(write, bytes, renew_if_due).has_value();
    intent_.reset();
    return is_written;
  } catch (const Unanswered&) {
    throw;
  } catch (const Error&) {
    if (valid_until_ == 0) return SettleLostIntent(began_millis);
    intent_.reset();
    throw;
  }
}

void ObjectStoreLease::Confirm() {
  const std::scoped_lock lock(mutex_);
  // Clears the recorded write, which the next holder would repeat even if its object is deleted.
  if (valid_until_ > 0 && has_stored_intent_) Swap();
  RenewIfDue();
}

void ObjectStoreLease::NoteRepeated(const ObjectWrite& write) {
  if (std::ranges::count(repeated_, write.token, &RepeatedWrite::token) > 0) return;
  const int64_t now = clock_.NowMillis();
  while (repeated_.size() >= kMaxSettledWrites && repeated_.front().settles_at_millis <= now)
    repeated_.erase(repeated_.begin());
  RepeatedWrite& noted = repeated_.emplace_back();
  noted.name = write.key.substr(folder_.size());
  noted.token = write.token;
  // Further attempts may be signed until the lease ends.
  noted.settles_at_millis = now + length_millis_ + kSignatureLifeMillis;
}

int64_t ObjectStoreLease::MillisUntilSettled(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  int64_t millis = 0;
  for (const RepeatedWrite& write : repeated_) {
    if (folder_ + write.name == key)
      millis = std::max(millis, write.settles_at_millis - clock_.NowMillis());
  }
  return millis;
}

void ObjectStoreLease::NoteDelete(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  bool has_changed = false;
  for (RepeatedWrite& write : repeated_) {
    if (!write.is_deleted && folder_ + write.name == key) write.is_deleted = has_changed = true;
  }
  if (has_changed && (valid_until_ == 0 || !Swap())) FailLeaseLost(store_->PathOf(key_));
}

std::vector<ObjectWrite> ObjectStoreLease::DeletedWritesOf(const ObjectStore& store,
                                                           const std::string& folder) {
  std::vector<ObjectWrite> deleted;
  const std::string key = folder + kLockName;
  const std::optional<StoredObject> found = store.Get(key);
  if (!found) return deleted;
  const std::vector<RepeatedWrite> writes = DecodeFile(store.PathOf(key), [&] {
    return RepeatedWritesIn(json::parse(std::string_view(*found->bytes)));
  });
  for (const RepeatedWrite& write : writes) {
    if (write.is_deleted)
      deleted.push_back(ObjectWrite{folder + write.name, kAnyVersion, write.token});
  }
  return deleted;
}

void ObjectStoreLease::ConfirmTimeLeft() {
  const std::scoped_lock lock(mutex_);
  RenewIfDue();
}

}  // namespace parka
