#include "catalog/hive/hive_metastore.h"

#include <algorithm>
#include <functional>

#include <absl/strings/match.h>

#include "clients/hive/hive_client.h"
#include "common/text.h"
#include "core/keys/keys.h"
#include "storage/retry.h"

namespace parka {
namespace {

using Thrift = ThriftValue;

// The ids of the fields of hive_metastore.thrift's structs.
enum TableField {
  kTableName = 1,
  kTableDatabase = 2,
  kTableOwner = 3,
  kTableStorage = 7,
  kTablePartitionKeys = 8,
  kTableParameters = 9,
  kViewOriginalText = 10,
  kViewExpandedText = 11,
  kTableType = 12,
};
enum StorageField {
  kColumns = 1,
  kLocation = 2,
  kInputFormat = 3,
  kOutputFormat = 4,
  kIsCompressed = 5,
  kBucketCount = 6,
  kSerde = 7,
};
enum SerdeField { kSerdeLibrary = 2, kSerdeParameters = 3 };
enum PartitionField {
  kValues = 1,
  kPartitionDatabase = 2,
  kPartitionTable = 3,
  kPartitionStorage = 6
};

// As Hive's own client, since each comes with all its columns.
constexpr size_t kFetchedAtOnce = 300;

std::vector<HiveColumn> ColumnsIn(const Thrift& list) {
  std::vector<HiveColumn> columns;
  for (const Thrift& item : list.items())
    columns.push_back({item[1].text(), item[2].text(), item[3].text()});
  return columns;
}

Thrift ThriftOf(const std::vector<HiveColumn>& columns) {
  std::vector<Thrift> items;
  for (const auto& [name, type, comment] : columns)
    items.push_back(Thrift::Struct({{1, name}, {2, type}, {3, comment}}));
  return Thrift::List(Thrift::Type::kStruct, std::move(items));
}

HiveTable TableIn(const Thrift& stored) {
  const Thrift& storage = stored[kTableStorage];
  HiveTable table;
  table.name = {stored[kTableDatabase].text(), stored[kTableName].text()};
  table.type = stored[kTableType].text();
  table.location = storage[kLocation].text();
  table.columns = ColumnsIn(storage[kColumns]);
  table.partition_keys = ColumnsIn(stored[kTablePartitionKeys]);
  table.input_format = storage[kInputFormat].text();
  table.output_format = storage[kOutputFormat].text();
  table.serde = storage[kSerde][kSerdeLibrary].text();
  table.serde_parameters = storage[kSerde][kSerdeParameters].TextMap();
  table.parameters = stored[kTableParameters].TextMap();
  table.view_text = stored[kViewExpandedText].text();
  table.stored = stored;
  return table;
}

// With these fields on top of `storage`.
Thrift StorageOf(const HiveTable& table, const std::string& location, Thrift storage = {}) {
  if (storage.is_absent())
    storage =
        Thrift::Struct({{kIsCompressed, Thrift::Bool(false)}, {kBucketCount, Thrift::I32(0)}});
  Thrift serde = storage[kSerde];
  serde.Set(kSerdeLibrary, table.serde);
  serde.Set(kSerdeParameters, table.serde_parameters);
  if (ColumnsIn(storage[kColumns]) != table.columns) storage.Set(kColumns, ThriftOf(table.columns));
  if (table.view_text.empty()) storage.Set(kLocation, location);
  storage.Set(kInputFormat, table.input_format);
  storage.Set(kOutputFormat, table.output_format);
  storage.Set(kSerde, std::move(serde));
  return storage;
}

Thrift ThriftOf(const HiveTable& table) {
  Thrift stored = table.stored.has_value()
                      ? std::any_cast<Thrift>(table.stored)
                      : Thrift::Struct({{kTablePartitionKeys, ThriftOf(table.partition_keys)}});
  stored.Set(kTableName, table.name.name);
  stored.Set(kTableDatabase, table.name.database);
  stored.Set(kTableStorage, StorageOf(table, table.location, stored[kTableStorage]));
  stored.Set(kTableParameters, table.parameters);
  stored.Set(kTableType, table.type);
  if (!table.view_text.empty()) {
    stored.Set(kViewOriginalText, table.view_text);
    stored.Set(kViewExpandedText, table.view_text);
  }
  return stored;
}

Thrift ThriftOf(const HiveTable& table, const HivePartitions& partitions) {
  std::vector<Thrift> items;
  for (const auto& [values, location] : partitions) {
    items.push_back(Thrift::Struct({{kValues, values},
                                    {kPartitionDatabase, table.name.database},
                                    {kPartitionTable, table.name.name},
                                    {kPartitionStorage, StorageOf(table, location)}}));
  }
  return Thrift::List(Thrift::Type::kStruct, std::move(items));
}

// Such as "city=oslo/day=1".
std::vector<std::string> NamesOf(const HiveTable& table, const HivePartitions& partitions) {
  std::vector<std::string> names;
  for (const auto& [values, location] : partitions) {
    std::vector<std::string> parts;
    for (size_t i = 0; i < values.size(); ++i) {
      parts.push_back(
          absl::StrCat(UrlEncoded(absl::AsciiStrToLower(table.partition_keys.at(i).name)), "=",
                       UrlEncoded(values[i])));
    }
    names.push_back(JoinList(parts, "/"));
  }
  return names;
}

// Calls `fetch` with a list of a few of the names at a time.
template <typename Fetch>
void ForEachFew(const std::vector<std::string>& names, const Fetch& fetch) {
  for (size_t start = 0; start < names.size(); start += kFetchedAtOnce) {
    fetch(Thrift(std::vector(names.begin() + start,
                             names.begin() + std::min(start + kFetchedAtOnce, names.size()))));
  }
}

// Without INSERT_ONLY_TABLES, Hive 3 refuses even to describe such a table.
Thrift Capabilities() {
  return Thrift::Struct({{1, Thrift::List(Thrift::Type::kI32, {Thrift::I32(2)})}});
}

class HiveMetastore : public Metastore {
 public:
  HiveMetastore(const OperationContext& ctx, const std::string& servers, const Options& options)
      : client_(ctx, FirstNotEmpty({servers, options.Text(Option::kMetastoreUris)}),
                HadoopSettings::WithHiveSite(ctx, options), OptionKey(Option::kMetastoreUris)),
        uri_{.servers = JoinList(client_.addresses())},
        batch_size_(options.Number(Option::kSyncBatchSize)) {}

  const CatalogUri& uri() const override { return uri_; }

  std::vector<std::string> ListDatabases() override {
    return client_.Call("get_all_databases", {}).Texts();
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    const auto found = client_.CallUnless(/*NoSuchObject*/ 1, "get_database", {{1, name}});
    if (!found) return std::nullopt;
    return Database{(*found)[2].text(), (*found)[3].text()};
  }

  bool CreateDatabase(const std::string& name, const Database& database) override {
    Thrift request = Thrift::Struct({{1, name}, {2, database.comment}});
    if (!database.location.empty()) request.Set(3, database.location);
    bool is_new = false;
    Add(
        [&] {
          is_new = client_.CallUnless(/*AlreadyExists*/ 1, "create_database", {{1, request}})
                       .has_value();
        },
        [&] { return FindDatabase(name).has_value(); });
    return is_new;
  }

  void DropDatabase(const std::string& name) override {
    // A cascade in the metastore deletes the folders of tables that lie outside the database's.
    for (const std::string& table : TableNamesIn(name)) DropTable({name, table});
    client_.CallUnless(
        /*NoSuchObject*/ 1, "drop_database",
        {{1, name}, {/*deleteData*/ 2, Thrift::Bool(false)}, {/*cascade*/ 3, Thrift::Bool(false)}});
  }

  std::vector<HiveTable> ListTables(const std::string& database) override {
    std::vector<HiveTable> tables;
    ForEachFew(TableNamesIn(database), [&](const Thrift& names) {
      const Thrift found =
          client_.Call("get_table_objects_by_name_req",
                       {{1, Thrift::Struct({{1, database}, {2, names}, {3, Capabilities()}})}});
      for (const Thrift& table : found[1].items()) tables.push_back(TableIn(table));
    });
    return tables;
  }

  // Hive 4 no longer has get_table.
  std::optional<HiveTable> FindTable(const TableName& name) override {
    const auto found = client_.CallUnless(
        /*NoSuchObject*/ 2, "get_table_req",
        {{1, Thrift::Struct({{1, name.database}, {2, name.name}, {3, Capabilities()}})}});
    return found ? std::optional(TableIn((*found)[1])) : std::nullopt;
  }

  void CreateTable(const HiveTable& table) override {
    Thrift request = ThriftOf(table);
    request.Set(kTableOwner, client_.UserName());
    Add(
        [&] {
          if (client_.CallUnless(/*AlreadyExists*/ 1, "create_table", {{1, request}})) return;
          Fail(ErrorKind::kConflict, "the table ", table.name.ToString(), " has just been created");
        },
        [&] { return FindTable(table.name).has_value(); });
  }

  void AlterTable(const HiveTable& old, const HiveTable& changed) override {
    // Its statistics would count old versions of files, and take a listing of the whole table.
    std::map<std::string, std::string> context = {{"DO_NOT_UPDATE_STATS", "true"}};
    if (!old.partition_keys.empty() && old.columns != changed.columns) context["CASCADE"] = "true";
    client_.Call("alter_table_with_environment_context", {{1, old.name.database},
                                                          {2, old.name.name},
                                                          {3, ThriftOf(changed)},
                                                          {4, Thrift::Struct({{1, context}})}});
  }

  void RenameTable(const HiveTable& table, const TableName& to) override {
    // The metastore would move a managed table's folder.
    HiveTable external = table;
    external.type = "EXTERNAL_TABLE";
    external.parameters["EXTERNAL"] = "TRUE";
    external.parameters.erase("TRANSLATED_TO_EXTERNAL");
    if (external != table) AlterTable(table, external);
    HiveTable renamed = external;
    renamed.name = to;
    AlterTable(external, renamed);
    if (external == table) return;
    HiveTable restored = table;
    restored.name = to;
    AlterTable(renamed, restored);
  }

  void DropTable(const TableName& name) override {
    client_.CallUnless(
        /*NoSuchObject*/ 1, "drop_table",
        {{1, name.database}, {2, name.name}, {/*deleteData*/ 3, Thrift::Bool(false)}});
  }

  HivePartitions ListPartitions(const HiveTable& table, std::optional<int16_t> limit) override {
    const Thrift names = client_.Call(
        "get_partition_names",
        {{1, table.name.database}, {2, table.name.name}, {3, Thrift::I16(limit.value_or(-1))}});
    return FetchPartitions(table, names.Texts());
  }

  HivePartitions FindPartitions(const HiveTable& table, const HivePartitions& wanted) override {
    return FetchPartitions(table, NamesOf(table, wanted));
  }

  void AddPartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, batch_size_)) {
      const Thrift request = Thrift::Struct({{1, table.name.database},
                                             {2, table.name.name},
                                             {3, ThriftOf(table, batch)},
                                             {/*ifNotExists*/ 4, Thrift::Bool(true)},
                                             {/*needResult*/ 5, Thrift::Bool(false)}});
      Add([&] { client_.Call("add_partitions_req", {{1, request}}); },
          [&] { return !FindPartitions(table, batch).empty(); });
    }
  }

  void RelocatePartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, batch_size_)) {
      client_.Call("alter_partitions",
                   {{1, table.name.database}, {2, table.name.name}, {3, ThriftOf(table, batch)}});
    }
  }

  void DropPartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, batch_size_)) {
      client_.Call("drop_partitions_req",
                   {{1, Thrift::Struct({{1, table.name.database},
                                        {2, table.name.name},
                                        {3, Thrift::Struct({{1, NamesOf(table, batch)}})},
                                        {/*deleteData*/ 4, Thrift::Bool(false)},
                                        {/*ifExists*/ 5, Thrift::Bool(true)},
                                        {/*needResult*/ 8, Thrift::Bool(false)}})}});
    }
  }

 private:
  // Two clients that add one thing at once both pass the metastore's check, and its database then
  // refuses one of them. That one gets kConflict, so that it looks again.
  static void Add(const std::function<void()>& add, const std::function<bool()>& exists) {
    try {
      add();
    } catch (const Unanswered&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kIo || !exists()) throw;
      Fail(ErrorKind::kConflict, error.what());
    }
  }

  std::vector<std::string> TableNamesIn(const std::string& database) {
    return client_.Call("get_all_tables", {{1, database}}).Texts();
  }

  HivePartitions FetchPartitions(const HiveTable& table, const std::vector<std::string>& names) {
    HivePartitions partitions;
    ForEachFew(names, [&](const Thrift& some) {
      const Thrift found = client_.Call(
          "get_partitions_by_names", {{1, table.name.database}, {2, table.name.name}, {3, some}});
      for (const Thrift& partition : found.items())
        partitions[partition[kValues].Texts()] = partition[kPartitionStorage][kLocation].text();
    });
    return partitions;
  }

  HiveClient client_;
  CatalogUri uri_;
  int64_t batch_size_;
};

}  // namespace

std::unique_ptr<Metastore> OpenHiveMetastore(const OperationContext& ctx,
                                             const std::string& servers, const Options& options) {
  return std::make_unique<HiveMetastore>(ctx, servers, options);
}

}  // namespace parka
