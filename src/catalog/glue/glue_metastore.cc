#include "catalog/glue/glue_metastore.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "catalog/hudi_entries.h"
#include "clients/aws/aws_service.h"
#include "common/text.h"

namespace parka {
namespace {

using nlohmann::json;

constexpr std::string_view kNotFound = "EntityNotFoundException";
constexpr std::string_view kExists = "AlreadyExistsException";

// Glue's limits for one request.
constexpr int64_t kMaxFetched = 1000;
constexpr int64_t kMaxChanged = 100;
constexpr int64_t kMaxDeleted = 25;

// Glue leaves out what is unset, and some of its imitations give null.
template <typename Value>
Value Member(const json& object, const char* name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? Value() : found->get<Value>();
}

std::string TextOf(const json& object, const char* name) {
  return Member<std::string>(object, name);
}

std::vector<HiveColumn> GlueColumnsIn(const json& list) {
  std::vector<HiveColumn> columns;
  for (const json& item : list)
    columns.push_back({TextOf(item, "Name"), TextOf(item, "Type"), TextOf(item, "Comment")});
  return columns;
}

// A column that is among `stored` keeps its other members.
json JsonOf(const std::vector<HiveColumn>& columns, const json& stored) {
  if (stored.is_array() && GlueColumnsIn(stored) == columns) return stored;
  std::map<std::string, json> by_name;
  for (const json& item : stored) by_name[TextOf(item, "Name")] = item;
  json list = json::array();
  for (const auto& [name, type, comment] : columns) {
    json& item = by_name[name];
    item.update({{"Name", name}, {"Type", type}, {"Comment", comment}});
    list.push_back(item);
  }
  return list;
}

HiveTable GlueTableIn(const json& stored, const std::string& database) {
  using Parameters = std::map<std::string, std::string>;
  const auto storage = Member<json>(stored, "StorageDescriptor");
  const auto serde = Member<json>(storage, "SerdeInfo");
  HiveTable table;
  table.name = {database, TextOf(stored, "Name")};
  table.type = TextOf(stored, "TableType");
  table.location = TextOf(storage, "Location");
  table.columns = GlueColumnsIn(Member<json>(storage, "Columns"));
  table.partition_keys = GlueColumnsIn(Member<json>(stored, "PartitionKeys"));
  table.input_format = TextOf(storage, "InputFormat");
  table.output_format = TextOf(storage, "OutputFormat");
  table.serde = TextOf(serde, "SerializationLibrary");
  table.serde_parameters = Member<Parameters>(serde, "Parameters");
  table.parameters = Member<Parameters>(stored, "Parameters");
  table.view_text = TextOf(stored, "ViewExpandedText");
  table.stored.emplace<json>(stored);
  return table;
}

json StoredJsonOf(const HiveTable& table) {
  return table.stored.has_value() ? *std::any_cast<json>(&table.stored) : json::object();
}

json GlueStorageOf(const HiveTable& table) {
  auto storage = Member<json>(StoredJsonOf(table), "StorageDescriptor");
  storage["Columns"] = JsonOf(table.columns, Member<json>(storage, "Columns"));
  storage.emplace("NumberOfBuckets", 0);  // Trino fails without it, and a mock of Glue adds none.
  storage["Location"] = table.location;
  storage["InputFormat"] = table.input_format;
  storage["OutputFormat"] = table.output_format;
  storage["SerdeInfo"]["SerializationLibrary"] = table.serde;
  storage["SerdeInfo"]["Parameters"] = table.serde_parameters;
  return storage;
}

// Glue refuses the members of a Table that a TableInput lacks.
json InputOf(const HiveTable& table) {
  const json stored = StoredJsonOf(table);
  json input = {{"Name", table.name.name},
                {"TableType", table.type},
                {"StorageDescriptor", GlueStorageOf(table)},
                {"Parameters", table.parameters}};
  input["PartitionKeys"] = JsonOf(table.partition_keys, Member<json>(stored, "PartitionKeys"));
  if (!table.view_text.empty())
    input.update({{"ViewOriginalText", table.view_text}, {"ViewExpandedText", table.view_text}});
  for (const char* kept :
       {"Description", "Owner", "Retention", "LastAccessTime", "LastAnalyzedTime"}) {
    if (const auto value = Member<json>(stored, kept); !value.is_null()) input[kept] = value;
  }
  return input;
}

json InputsOf(const HiveTable& table, const HivePartitions& partitions) {
  json storage = GlueStorageOf(table);
  json inputs = json::array();
  for (const auto& [values, location] : partitions) {
    storage["Location"] = location;
    inputs.push_back({{"Values", values}, {"StorageDescriptor", storage}});
  }
  return inputs;
}

json GlueKeysOf(const HivePartitions& partitions) {
  json keys = json::array();
  for (const auto& [values, location] : partitions) keys.emplace_back()["Values"] = values;
  return keys;
}

void AddPartitionsIn(const json& answer, HivePartitions& partitions) {
  for (const json& partition : Member<json>(answer, "Partitions")) {
    partitions[Member<std::vector<std::string>>(partition, "Values")] =
        TextOf(Member<json>(partition, "StorageDescriptor"), "Location");
  }
}

// Athena takes a column that a partition lacks for null, but refuses one of another type.
bool ChangesAType(const HiveTable& old, const HiveTable& changed) {
  return std::ranges::any_of(old.columns, [&](const HiveColumn& column) {
    const auto now = std::ranges::find(changed.columns, column.name, &HiveColumn::name);
    return now != changed.columns.end() && now->type != column.type;
  });
}

class Glue : public Metastore {
 public:
  Glue(const OperationContext& ctx, const Options& options)
      : ctx_(ctx), skips_archive_(options.Flag(Option::kGlueSkipsArchive)) {
    const HadoopSettings settings = HadoopSettings::WithHiveSite(ctx, options);
    endpoint_ =
        FirstNotEmpty({options.Text(Option::kGlueEndpoint), settings.Get("aws.glue.endpoint")});
    service_ =
        ConnectToAws(AwsService::Kind::kGlue,
                     FirstNotEmpty({options.Text(Option::kGlueRegion), settings.Get("aws.region")}),
                     endpoint_, settings);
    catalog_id_ = FirstNotEmpty(
        {options.Text(Option::kGlueCatalogId), settings.Get("hive.metastore.glue.catalogid")});
  }

  const CatalogUri& uri() const override { return uri_; }

  Options address() const override {
    Options options;
    options.Set(Option::kGlueRegion, service_->region());
    options.Set(Option::kGlueCatalogId, catalog_id_);
    options.Set(Option::kGlueEndpoint, endpoint_);
    return options;
  }

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names;
    ForEachPage("GetDatabases", json::object(), [&](const json& page) {
      for (const json& database : Member<json>(page, "DatabaseList"))
        names.push_back(TextOf(database, "Name"));
      return true;
    });
    return names;
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    const json found = Call("GetDatabase", {{"Name", name}}, kNotFound);
    if (found.is_null()) return std::nullopt;
    const auto database = Member<json>(found, "Database");
    return Database{TextOf(database, "Description"), TextOf(database, "LocationUri")};
  }

  bool CreateDatabase(const std::string& name, const Database& database) override {
    json input = {{"Name", name}, {"Description", database.comment}};
    if (!database.location.empty()) input["LocationUri"] = database.location;
    return !Call("CreateDatabase", {{"DatabaseInput", input}}, kExists).is_null();
  }

  void DropDatabase(const std::string& name) override {
    // Glue itself deletes a database's tables only some time later.
    for (const HiveTable& table : ListTables(name)) DropTable(table.name);
    Call("DeleteDatabase", {{"Name", name}}, kNotFound);
  }

  std::vector<HiveTable> ListTables(const std::string& database) override {
    std::vector<HiveTable> tables;
    ForEachPage("GetTables", {{"DatabaseName", database}}, [&](const json& page) {
      for (const json& table : Member<json>(page, "TableList"))
        tables.push_back(GlueTableIn(table, database));
      return true;
    });
    return tables;
  }

  std::optional<HiveTable> FindTable(const TableName& name) override {
    const json found =
        Call("GetTable", {{"DatabaseName", name.database}, {"Name", name.name}}, kNotFound);
    if (found.is_null()) return std::nullopt;
    return GlueTableIn(Member<json>(found, "Table"), name.database);
  }

  void CreateTable(const HiveTable& table) override {
    const json request = {{"DatabaseName", table.name.database}, {"TableInput", InputOf(table)}};
    if (Call("CreateTable", request, kExists).is_null())
      Fail(ErrorKind::kConflict, "the table ", table.name.ToString(), " has just been created");
  }

  void AlterTable(const HiveTable& old, const HiveTable& changed) override {
    // First, so that a failure leaves the change to be found again.
    if (!old.partition_keys.empty() && ChangesAType(old, changed))
      RelocatePartitions(changed, ListPartitions(old, std::nullopt));
    json request = {{"DatabaseName", old.name.database},
                    {"TableInput", InputOf(changed)},
                    {"SkipArchive", skips_archive_}};
    if (const std::string version = TextOf(StoredJsonOf(old), "VersionId"); !version.empty())
      request["VersionId"] = version;
    if (Call("UpdateTable", request, "ConcurrentModificationException").is_null())
      Fail(ErrorKind::kConflict, "another writer has just changed ", old.name.ToString());
  }

  // Glue has no such call.
  void RenameTable(const HiveTable& table, const TableName& to) override {
    HiveTable renamed = table;
    renamed.name = to;
    renamed.parameters.erase(kSyncedTimeKey);  // Its next sync then adds any that are missing.
    CreateTable(renamed);
    if (!table.partition_keys.empty()) AddPartitions(renamed, ListPartitions(table, std::nullopt));
    DropTable(table.name);
  }

  void DropTable(const TableName& name) override {
    Call("DeleteTable", {{"DatabaseName", name.database}, {"Name", name.name}}, kNotFound);
  }

  HivePartitions ListPartitions(const HiveTable& table, std::optional<int16_t> limit) override {
    json request = RequestAbout(table, "ExcludeColumnSchema", true);
    request["MaxResults"] = limit.value_or(kMaxFetched);
    HivePartitions partitions;
    ForEachPage("GetPartitions", request, [&](const json& page) {
      AddPartitionsIn(page, partitions);
      return !limit || partitions.empty();
    });
    return partitions;
  }

  HivePartitions FindPartitions(const HiveTable& table, const HivePartitions& wanted) override {
    HivePartitions partitions;
    for (const HivePartitions& batch : InBatches(wanted, kMaxFetched)) {
      for (json keys = GlueKeysOf(batch); !keys.empty();) {
        const json answer = Call("BatchGetPartition", RequestAbout(table, "PartitionsToGet", keys));
        AddPartitionsIn(answer, partitions);
        auto rest = Member<json>(answer, "UnprocessedKeys");
        if (rest.size() >= keys.size())
          Fail(ErrorKind::kIo, "Glue gave none of the partitions of ", table.name.ToString());
        keys = std::move(rest);
      }
    }
    return partitions;
  }

  void AddPartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, kMaxChanged)) {
      CallInBatch("BatchCreatePartition",
                  RequestAbout(table, "PartitionInputList", InputsOf(table, batch)), kExists);
    }
  }

  void RelocatePartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, kMaxChanged)) {
      json entries = json::array();
      for (const json& input : InputsOf(table, batch))
        entries.push_back({{"PartitionValueList", input["Values"]}, {"PartitionInput", input}});
      CallInBatch("BatchUpdatePartition", RequestAbout(table, "Entries", entries), kNotFound);
    }
  }

  void DropPartitions(const HiveTable& table, const HivePartitions& partitions) override {
    for (const HivePartitions& batch : InBatches(partitions, kMaxDeleted)) {
      CallInBatch("BatchDeletePartition",
                  RequestAbout(table, "PartitionsToDelete", GlueKeysOf(batch)), kNotFound);
    }
  }

 private:
  static json RequestAbout(const HiveTable& table, const char* member, json value) {
    json request = {{"DatabaseName", table.name.database}, {"TableName", table.name.name}};
    request[member] = std::move(value);
    return request;
  }

  // Null for the expected exception.
  json Call(std::string_view action, json request, std::string_view expected = "none") const {
    ctx_.CheckCancelled();
    if (!catalog_id_.empty()) request["CatalogId"] = catalog_id_;
    return service_->CallUnless(expected, action, request);
  }

  // Such a call succeeds, and lists the items that failed.
  void CallInBatch(std::string_view action, json request, std::string_view harmless) const {
    for (const json& error : Member<json>(Call(action, std::move(request)), "Errors")) {
      const auto detail = Member<json>(error, "ErrorDetail");
      if (TextOf(detail, "ErrorCode") == harmless) continue;
      Fail(ErrorKind::kIo, "Glue refused a part of ", action, ": ", TextOf(detail, "ErrorCode"),
           ": ", TextOf(detail, "ErrorMessage"));
    }
  }

  // Until `take` returns false.
  void ForEachPage(std::string_view action, json request,
                   const std::function<bool(const json&)>& take) const {
    while (true) {
      const json page = Call(action, request);
      if (!take(page) || TextOf(page, "NextToken").empty()) return;
      request["NextToken"] = page["NextToken"];
    }
  }

  const OperationContext& ctx_;
  const CatalogUri uri_{.is_glue = true};
  bool skips_archive_;
  std::shared_ptr<const AwsService> service_;
  std::string endpoint_;
  std::string catalog_id_;
};

}  // namespace

std::unique_ptr<Metastore> OpenGlue(const OperationContext& ctx, const Options& options) {
  return std::make_unique<Glue>(ctx, options);
}

}  // namespace parka
