#include "core/lock/zookeeper_lock_provider.h"

#include <algorithm>

#include "clients/zookeeper/zookeeper_session.h"
#include "core/lock/lock_names.h"
#include "core/lock/renewed_lock.h"
#include "storage/lease.h"

namespace parka {
namespace {

// Curator sorts the nodes by what follows this.
constexpr std::string_view kNumberMark = "lock-";

std::string_view NumberOfNode(std::string_view name) {
  const size_t mark = name.rfind(kNumberMark);
  return mark == std::string_view::npos ? name : name.substr(mark + kNumberMark.size());
}

class ZooKeeperLock : public RenewableLock {
 public:
  ZooKeeperLock(const TableContext& table, const Options& options, std::string path)
      : session_(*table.ctx, options.Text(Option::kZooKeeperServers),
                 OptionKey(Option::kZooKeeperServers),
                 options.Number(Option::kZooKeeperSessionMillis)),
        path_(std::move(path)),
        tag_("_c_" + WriterTagOf(table)),
        own_prefix_(absl::StrCat(tag_, "-", table.ctx->NewUuid(), "-", kNumberMark)) {
    session_.CreateEphemeralSequential(JoinPath(path_, own_prefix_));
    // A dead holder's node stays for the length of its session.
    const LeaseOptions waiting{.wait_millis = options.Number(Option::kLockWaitMillis) +
                                              session_.timeout_millis()};
    AwaitLease(path_ + " in ZooKeeper", *table.ctx, waiting, [this] { return TryToTake(); });
  }

  int64_t session_millis() const { return session_.timeout_millis(); }

  bool Renew() override {
    try {
      return session_.Touch(own_node_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kConflict) return false;
      throw;
    }
  }

 private:
  // A repeated request may have made two nodes of ours. Both go with the session.
  LeaseHolder TryToTake() {
    std::vector<std::string> nodes = session_.Children(path_);
    std::ranges::sort(nodes, {}, NumberOfNode);
    if (std::ranges::none_of(nodes, [&](const auto& n) { return n.starts_with(own_prefix_); }))
      Fail(ErrorKind::kConflict, "this writer's node below ", path_, " in ZooKeeper was deleted");
    for (const std::string& node : nodes) {
      if (node.starts_with(own_prefix_)) {
        own_node_ = JoinPath(path_, node);
        return LeaseHolder::kUs;
      }
      if (!node.starts_with(tag_)) break;
      session_.Delete(JoinPath(path_, node));
    }
    return LeaseHolder::kOtherProgram;
  }

  ZooKeeperSession session_;
  std::string path_;
  std::string tag_;
  std::string own_prefix_;
  std::string own_node_;
};

class ZooKeeperLockProvider : public LockProvider {
 public:
  ZooKeeperLockProvider(Options options, std::string path)
      : options_(std::move(options)), path_(std::move(path)) {}

  std::unique_ptr<HeldLock> Acquire(const TableContext& table) const override {
    auto lock = std::make_unique<ZooKeeperLock>(table, options_, path_);
    const int64_t interval_millis = lock->session_millis() / 3;
    return KeepRenewing(std::move(lock), interval_millis);
  }

 private:
  Options options_;
  std::string path_;
};

}  // namespace

std::unique_ptr<LockProvider> MakeZooKeeperLockProvider(const Options& options,
                                                        const std::string& lock_path) {
  return std::make_unique<ZooKeeperLockProvider>(options, lock_path);
}

}  // namespace parka
