// A session with a ZooKeeper ensemble: the few requests that a lock and HBase's client need, in
// ZooKeeper's own protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/socket.h"
#include "storage/retry.h"

namespace parka {

// It outlasts a broken connection, so a request may reach the ensemble twice. Once it has expired,
// every request throws kConflict. For one thread at a time.
class ZooKeeperSession {
 public:
  // `servers` is like "a:2181,b:2181/root", where paths are then below the root. The session ends
  // if it sends nothing for the timeout. Messages name `option` as the one that gives the servers.
  // The context must outlive it.
  ZooKeeperSession(const OperationContext& ctx, std::string_view servers, std::string_view option,
                   int64_t timeout_millis);
  // Ends it, which deletes its ephemeral nodes.
  ~ZooKeeperSession();
  ZooKeeperSession(const ZooKeeperSession&) = delete;
  ZooKeeperSession& operator=(const ZooKeeperSession&) = delete;

  // After the first request, the one that the ensemble has granted.
  int64_t timeout_millis() const { return timeout_millis_; }

  // Makes a node that goes with the session, and any missing parents, which stay. ZooKeeper ends
  // its name with a rising number.
  void CreateEphemeralSequential(const std::string& path);
  std::vector<std::string> Children(const std::string& path);
  // Nullopt if there is no such node.
  std::optional<std::string> Data(const std::string& path);
  // Returns whether the node is there. As a write, it asks the leader, and not a server that may
  // lag behind.
  bool Touch(const std::string& path);
  // Does nothing if it is gone.
  void Delete(const std::string& path);

 private:
  void Connect();
  // Nullopt if the node is missing, or for a creation its parent. "" if that one exists already.
  std::optional<std::string> Request(int32_t operation, const std::string& path,
                                     std::string_view rest);
  std::string Exchange(int32_t operation, std::string_view body);
  void Create(const std::string& path, int32_t flags);

  const OperationContext& ctx_;
  std::string option_;
  std::vector<std::string> addresses_;
  size_t current_ = 0;
  std::string root_;
  int64_t timeout_millis_;
  std::optional<Socket> socket_;
  Retrier retrier_;
  // What a new connection needs to go on with the session.
  int64_t id_ = 0;
  std::string password_ = std::string(16, '\0');
  int64_t last_transaction_ = 0;
  int32_t last_request_ = 0;
};

}  // namespace parka
