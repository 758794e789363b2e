// Reads and writes rows of one column family of an HBase table, by their keys. It finds the
// table's regions as HBase's own client does: through ZooKeeper, and then in `hbase:meta`.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/hbase/region_server.h"
#include "storage/retry.h"

namespace parka {

// It connects when it is first used, and repeats a request until the region's server answers. Each
// call is one request to each region that has any of its keys. For one thread at a time.
class HBaseTable {
 public:
  struct Address {
    std::string zookeeper;  // As ZooKeeperSession takes it.
    std::string znode;
    std::string table;  // NAME or NAMESPACE:NAME.
    std::string family;
  };
  // Values by their columns' qualifiers.
  using Row = std::map<std::string, std::string, std::less<>>;

  // The context must outlive it.
  HBaseTable(const OperationContext& ctx, Address address);

  // A row for each key, which is empty if there is none.
  std::vector<Row> Get(std::span<const std::string_view> keys);
  // Gives each key these values.
  void Put(std::span<const std::string_view> keys, const Row& row);
  void Delete(std::span<const std::string_view> keys);

 private:
  struct Region {
    std::string name;
    std::string server;
    std::string end_key;  // Empty for the last.
  };

  // `action` gives the field of an Action message for a key. Returns the Result message of each.
  std::vector<std::string> Run(std::span<const std::string_view> keys,
                               const std::function<std::string(std::string_view)>& action);
  const Region& RegionOf(std::string_view key);
  void LoadRegions();
  std::string FindMetaServer() const;
  std::string Call(const std::string& server, std::string_view method, std::string_view request);

  const OperationContext& ctx_;
  Address address_;
  Retrier retrier_;
  std::map<std::string, Region, std::less<>> regions_;  // By their first keys.
  std::map<std::string, RegionServer> servers_;
};

}  // namespace parka
