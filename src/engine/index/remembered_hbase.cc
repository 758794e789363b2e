#include "engine/index/remembered_hbase.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

#include "common/text.h"
#include "engine/index/hbase_index.h"
#include "engine/index/hbase_updates.h"

namespace parka {
namespace {

constexpr std::array kHBaseOptions = {
    Option::kHBaseQuorum,    Option::kHBasePort,     Option::kHBaseZNode,   Option::kHBaseTable,
    Option::kHBaseMovesRows, Option::kHBaseGetBatch, Option::kHBasePutBatch};

// Spark follows a bare key, and refuses other values. That isn't ours to ask of Java's tables.
void StoreIndexOption(TableConfig& config, Option option, const std::string& value) {
  const std::string key(OptionKey(option));
  const bool is_bare = config.created_by_parka || config.properties.contains(key);
  config.properties.erase("parka." + key);
  config.properties[is_bare ? key : "parka." + key] = value;
}

// Returns whether the table lacked any of them.
bool AddHBaseOptions(const TableContext& table, const Options& options, TableConfig& config) {
  const Options stored = Options::StoredIn(config.properties);
  if (stored.Text(Option::kIndexType) == "RECORD_INDEX") {
    Fail(ErrorKind::kInvalidInput, table.path,
         " uses the record index, and HBase would lack its "
         "keys. Leave ",
         OptionKey(Option::kIndexType), " out");
  }
  if (RemembersHBaseIndex(config) &&
      stored.Text(Option::kHBaseTable) != options.Text(Option::kHBaseTable)) {
    Fail(ErrorKind::kInvalidInput, "the index of ", table.path, " is the HBase table ",
         Quoted(stored.Text(Option::kHBaseTable)), ". Leave ", OptionKey(Option::kHBaseTable),
         " out, or first run `parka index ", table.path, " --drop ", kHBaseIndexName, "`");
  }
  const Properties before = config.properties;
  if (!RemembersHBaseIndex(config)) StoreIndexOption(config, Option::kIndexType, "HBASE");
  for (const Option option : kHBaseOptions) {
    if (stored.Text(option) != options.Text(option))
      StoreIndexOption(config, option, options.Text(option));
  }
  return config.properties != before;
}

bool MayHaveRowsOfParka(const Timeline& timeline) {
  const TableContext& table = timeline.table();
  const auto is_parkas = [&](const Instant& commit) {
    return timeline.MetadataOf(commit).is_by_parka();
  };
  return !timeline.commits().empty() &&
         (std::ranges::any_of(timeline.commits(), is_parkas) ||
          !table.storage->List(table.PathOf(".hoodie/.parka")).empty());
}

TableConfig CurrentConfig(const TableContext& table) {
  return LoadTableConfig(*table.storage, table.path).value_or(table.config);
}

}  // namespace

bool RemembersHBaseIndex(const TableConfig& config) {
  // Every commit asks, so the options are parsed only if it may be so.
  const auto is_hbase = [](const auto& entry) {
    return absl::EqualsIgnoreCase(entry.second, "HBASE");
  };
  return std::ranges::any_of(config.properties, is_hbase) &&
         Options::StoredIn(config.properties).Text(Option::kIndexType) == "HBASE";
}

bool RememberHBaseIndex(const TableContextPtr& context, const Options& options) {
  const TableContext& table = *context;
  if (options.Text(Option::kIndexType) != "HBASE" && !RemembersHBaseIndex(table.config))
    return false;
  TableConfig config = table.config;
  const bool has_news = AddHBaseOptions(table, options, config);
  HBaseIndex(*table.ctx, options).CheckIsThere();
  if (!has_news) return false;
  TimelineEditor editor(context, Locking::From(options));
  config = CurrentConfig(table);
  if (!RemembersHBaseIndex(config) && MayHaveRowsOfParka(*editor.timeline()))
    FillHBaseIndex(editor, options);
  if (AddHBaseOptions(table, options, config))
    StoreTableProperties(*table.storage, table.path, config.properties);
  return true;
}

ServiceReport BuildHBaseIndex(const ServiceRequest& request) {
  if (request.options.Text(Option::kIndexType) != "HBASE") {
    Fail(ErrorKind::kInvalidInput, request.table->path, " has no HBase index. Give ",
         OptionKey(Option::kIndexType), "=HBASE, with the options that say where it is");
  }
  TimelineEditor editor(request.table, request.locking());
  ServiceReport report{{"Gave every key its entry in HBase"}};
  if (const auto key = FillHBaseIndex(editor, request.options)) {
    report.lines.push_back(absl::StrCat("The key ", Quoted(*key),
                                        " is in two file groups, so writes search the files"));
  }
  return report;
}

ServiceReport ReplaceHBaseIndex(const ServiceRequest& request, const std::string& index_type) {
  const TableContext& table = *request.table;
  if (request.dry_run) return {{"Would replace the HBase index with " + index_type}};
  const TableLock lock(table, request.locking());
  TableConfig config = CurrentConfig(table);
  for (const Option option : kHBaseOptions) {
    config.properties.erase(std::string(OptionKey(option)));
    config.properties.erase(absl::StrCat("parka.", OptionKey(option)));
  }
  StoreIndexOption(config, Option::kIndexType, index_type);
  const Option moves = index_type == "RECORD_INDEX" ? Option::kMovesRows : Option::kBloomMovesRows;
  const std::string moves_rows = request.options.Text(Option::kHBaseMovesRows);
  config.properties[absl::StrCat("parka.", OptionKey(moves))] = moves_rows;
  StoreTableProperties(*table.storage, table.path, config.properties);
  return {{absl::StrCat("Parka no longer keeps HBase up. Before Java's next write, give it ",
                        OptionKey(Option::kIndexType), "=", index_type, " and ", OptionKey(moves),
                        "=", moves_rows,
                        index_type == "RECORD_INDEX"
                            ? absl::StrCat(", with ", OptionKey(Option::kRecordIndex), "=true")
                            : "")}};
}

}  // namespace parka
