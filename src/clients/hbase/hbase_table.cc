#include "clients/hbase/hbase_table.h"

#include <optional>

#include <absl/strings/strip.h>

#include "clients/zookeeper/zookeeper_session.h"
#include "common/options/options.h"
#include "common/text.h"
#include "format/protobuf.h"

// The messages are those of HBase's Client.proto, HBase.proto, Cell.proto and ZooKeeper.proto.
namespace parka {
namespace {

using protobuf::AllOf;
using protobuf::BytesOf;
using protobuf::Field;
using protobuf::IntegerOf;

constexpr int64_t kPutMutation = 2;
constexpr int64_t kDeleteMutation = 3;

std::string RegionSpecifier(std::string_view name) {
  return Field(/*type: by name*/ 1, 1) + Field(/*value*/ 2, name);
}

HBaseTable::Row RowOfResult(std::string_view result) {
  HBaseTable::Row row;
  for (const std::string_view cell : AllOf(result, /*cell*/ 1))
    row.emplace(BytesOf(cell, /*qualifier*/ 3), BytesOf(cell, /*value*/ 6));
  return row;
}

// A message that HBase stores, after its magic.
std::string_view StoredMessage(std::string_view bytes) {
  if (!absl::ConsumePrefix(&bytes, "PBUF"))
    Fail(ErrorKind::kIo, "HBase keeps its regions in a form that Parka doesn't know");
  return bytes;
}

void ThrowIfFailed(std::string_view name_and_trace) {
  if (!name_and_trace.empty()) FailInHBase(BytesOf(name_and_trace, 1), BytesOf(name_and_trace, 2));
}

}  // namespace

HBaseTable::HBaseTable(const OperationContext& ctx, Address address)
    : ctx_(ctx), address_(std::move(address)) {
  address_.table = std::string(absl::StripPrefix(address_.table, "default:"));
}

std::vector<HBaseTable::Row> HBaseTable::Get(std::span<const std::string_view> keys) {
  const std::string columns = Field(/*column*/ 2, Field(/*family*/ 1, address_.family));
  const auto get = [&](std::string_view key) {
    return Field(/*get*/ 3, Field(/*row*/ 1, key) + columns);
  };
  std::vector<Row> rows;
  for (const std::string& result : Run(keys, get)) rows.push_back(RowOfResult(result));
  return rows;
}

void HBaseTable::Put(std::span<const std::string_view> keys, const Row& row) {
  std::string values = Field(/*family*/ 1, address_.family);
  for (const auto& [qualifier, value] : row)
    values +=
        Field(/*qualifier_value*/ 2, Field(/*qualifier*/ 1, qualifier) + Field(/*value*/ 2, value));
  const std::string rest =
      Field(/*mutate_type*/ 2, kPutMutation) + Field(/*column_value*/ 3, values);
  Run(keys,
      [&](std::string_view key) { return Field(/*mutation*/ 2, Field(/*row*/ 1, key) + rest); });
}

void HBaseTable::Delete(std::span<const std::string_view> keys) {
  Run(keys, [&](std::string_view key) {
    return Field(/*mutation*/ 2, Field(/*row*/ 1, key) + Field(/*mutate_type*/ 2, kDeleteMutation));
  });
}

std::vector<std::string> HBaseTable::Run(
    std::span<const std::string_view> keys,
    const std::function<std::string(std::string_view)>& action) {
  std::vector<std::string> results(keys.size());
  std::vector<bool> is_done(keys.size());
  const auto attempt = [&] {
    std::map<const Region*, std::string> actions;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (is_done[i]) continue;
      actions[&RegionOf(keys[i])] +=
          Field(/*action*/ 3, Field(/*index*/ 1, static_cast<int64_t>(i)) + action(keys[i]));
    }
    for (const auto& [region, some] : actions) {
      const std::string response = Call(
          region->server, "Multi",
          Field(/*regionAction*/ 1, Field(/*region*/ 1, RegionSpecifier(region->name)) + some));
      const std::string_view outcome = BytesOf(response, /*regionActionResult*/ 1);
      ThrowIfFailed(BytesOf(outcome, /*exception*/ 2));
      for (const std::string_view each : AllOf(outcome, /*resultOrException*/ 1)) {
        ThrowIfFailed(BytesOf(each, /*exception*/ 3));
        const uint64_t index = IntegerOf(each, /*index*/ 1);
        if (index >= keys.size()) throw Unanswered("it answered for a key that wasn't asked for");
        results[index] = BytesOf(each, /*result*/ 2);
        is_done[index] = true;
      }
    }
    if (std::ranges::count(is_done, false) > 0) throw Unanswered("it left out some keys");
  };
  retrier_.Run(ctx_, [&] {
    try {
      attempt();
    } catch (const Unanswered& failure) {
      regions_.clear();
      servers_.clear();
      throw Unanswered(absl::StrCat("HBase doesn't answer for its table ", address_.table, " (",
                                    failure.what(), "). Check that it is up"));
    }
  });
  return results;
}

const HBaseTable::Region& HBaseTable::RegionOf(std::string_view key) {
  if (regions_.empty()) LoadRegions();
  const auto next = regions_.upper_bound(key);
  const Region* region = next == regions_.begin() ? nullptr : &std::prev(next)->second;
  if (region == nullptr || region->server.empty() ||
      (!region->end_key.empty() && key >= region->end_key))
    throw Unanswered("one of its regions isn't open");
  return *region;
}

void HBaseTable::LoadRegions() {
  constexpr int64_t kRowsPerScan = 1000;
  const std::string server = FindMetaServer();
  // A region's row is "TABLE,FIRST KEY,ID". A space sorts before any letter of a longer name.
  const std::string stop = address_.table + " ,,";
  bool has_table = false;
  for (std::string start = address_.table + ",,";;) {
    const std::string scan = Field(/*column*/ 1, Field(/*family*/ 1, "info")) +
                             Field(/*start_row*/ 3, start) + Field(/*stop_row*/ 4, stop);
    const std::string response =
        Call(server, "Scan",
             Field(/*region*/ 1, RegionSpecifier("hbase:meta,,1")) + Field(/*scan*/ 2, scan) +
                 Field(/*number_of_rows*/ 4, kRowsPerScan) + Field(/*close_scanner*/ 5, 1));
    const std::vector<std::string_view> results = AllOf(response, /*results*/ 5);
    if (results.empty()) break;
    has_table = true;
    for (const std::string_view result : results) {
      const std::string name(BytesOf(BytesOf(result, /*cell*/ 1), /*row*/ 1));
      start = name + '\0';
      Row row = RowOfResult(result);
      if (!row.contains("regioninfo")) continue;
      const std::string_view info = StoredMessage(row["regioninfo"]);
      // A region that was split stays listed for a while.
      if (IntegerOf(info, /*offline*/ 5) != 0 || IntegerOf(info, /*split*/ 6) != 0) continue;
      regions_[std::string(BytesOf(info, /*start_key*/ 3))] = {
          name, row["server"], std::string(BytesOf(info, /*end_key*/ 4))};
    }
  }
  if (has_table) return;
  Fail(ErrorKind::kInvalidInput, "HBase has no table ", Quoted(address_.table),
       ". Create it with the column family ", address_.family, ", or check ",
       OptionKey(Option::kHBaseTable));
}

std::string HBaseTable::FindMetaServer() const {
  constexpr int64_t kSessionMillis = 30'000;
  const std::string path =
      absl::StrCat(absl::StripSuffix(address_.znode, "/"), "/meta-region-server");
  const std::optional<std::string> data =
      ZooKeeperSession(ctx_, address_.zookeeper, OptionKey(Option::kHBaseQuorum), kSessionMillis)
          .Data(path);
  if (!data) {
    throw Unanswered(absl::StrCat("ZooKeeper has no node ", path, ", which ",
                                  OptionKey(Option::kHBaseZNode), " decides"));
  }
  ByteReader reader(*data);
  // The byte 255 begins the name of the process that wrote it.
  if (data->starts_with('\xFF')) {
    reader.Byte();
    reader.Take(reader.BigEndian<int32_t>());
  }
  const std::string_view server = BytesOf(StoredMessage(reader.rest()), /*server*/ 1);
  return absl::StrCat(BytesOf(server, /*host_name*/ 1), ":", IntegerOf(server, /*port*/ 2));
}

std::string HBaseTable::Call(const std::string& server, std::string_view method,
                             std::string_view request) {
  constexpr int kRegionServerPort = 16020;
  ctx_.CheckCancelled();
  RegionServer& connection =
      servers_.try_emplace(server, ctx_, HostAndPort(server, kRegionServerPort)).first->second;
  std::string response = connection.Call(method, request);
  retrier_.NoteAnswer();
  return response;
}

}  // namespace parka
