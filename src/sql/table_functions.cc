#include "sql/table_functions.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "catalog/metastore_catalog.h"
#include "catalog/resolve_table.h"
#include "common/text.h"
#include "core/schema/columns.h"
#include "engine/follower.h"
#include "sql/procedures/reports.h"

namespace parka {
namespace {

CatalogEntry EntryOf(const TableFunctionCall& call, const ScanEnvironment& environment) {
  const std::string& table = call.arguments.at(0);
  const SessionCatalog* catalog = environment.catalog;
  if (TableUri::Matches(table)) {
    const auto [uri, name] = TableUri::Parse(table);
    const std::unique_ptr<Catalog> named = OpenMetastoreCatalog(environment.ctx, uri);
    named->Configure(environment.options);
    return named->GetTable(name);
  }
  if (call.function == "hudi_scan" || catalog == nullptr) return {table};
  return ResolveTable(catalog->external(), table, catalog->current_database());
}

Table Open(const std::string& location, const Options& options, ScanEnvironment& environment) {
  const std::string path = ResolveLocation(location);
  if (!environment.tables.contains(path))
    environment.tables.emplace(
        path, Table::Open(environment.ctx, path, environment.options.With(options)));
  return environment.tables.at(path);
}

// Whether the second argument is the second of its two choices.
bool Chooses(const TableFunctionCall& call, std::string_view first, std::string_view second) {
  const std::string given = absl::AsciiStrToLower(call.arguments.at(1));
  if (given != first && given != second)
    Fail(ErrorKind::kInvalidInput, call.function, " takes '", first, "' or '", second, "', not ",
         Quoted(given));
  return given == second;
}

Options OptionsOf(const TableFunctionCall& call, const CatalogEntry& entry,
                  const ScanEnvironment& environment) {
  const bool says_what_to_read =
      call.function == "hudi_query" || call.function == "hudi_table_changes";
  Options options = says_what_to_read ? entry.properties.AsOptions() : entry.ReadOptions();
  if (call.function != "hudi_scan") options = options.With(environment.options);
  for (const auto& [name, text] : call.named) {
    if (name != "options") continue;
    const std::pair<std::string, std::string> option =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    options.Set(option.first, option.second, environment.ctx.warn);
  }
  return options;
}

Query QueryOf(const TableFunctionCall& call, const Options& options,
              const ScanEnvironment& environment) {
  Query query;
  if (call.function == "hudi_query")
    query.read_optimized = Chooses(call, "snapshot", "read_optimized");
  if (call.function == "hudi_table_changes") {
    query.changes = Chooses(call, "latest_state", "cdc");
    query.since = call.arguments.at(2);
    if (call.arguments.size() > 3) query.until = call.arguments[3];
  }
  for (const auto& [name, text] : call.named) {
    if (name == "as_of") query.as_of = text;
    if (name == "since" || name == "first") query.since = text;
    if (name == "first") query.includes_since = true;
    if (name == "until") query.until = text;
    if (name == "read_optimized") query.read_optimized = text == "true";
    if (name == "changes") query.changes = text == "true";
  }
  query.metadata = call.function == "hudi_scan" ? environment.metadata : MetadataUse::From(options);
  return query.With(options);
}

bool Follows(const TableFunctionCall& call, const Options& options) {
  const auto is_time = [](const auto& entry) {
    return entry.first != "options" && entry.first != "meta";
  };
  return (call.function == "hudi_table" || call.function == "hudi_scan") &&
         options.Flag(Option::kFollow) && !options.Has(Option::kUntil) &&
         !options.Has(Option::kAsOf) && std::ranges::none_of(call.named, is_time);
}

}  // namespace

RowsOfCall Resolve(const TableFunctionCall& call, ScanEnvironment& environment) {
  if (call.function == "supplied_rows") {
    const auto added = environment.added_tables.find(call.arguments.at(0));
    if (added != environment.added_tables.end())
      return {.others = added->second, .schema = added->second.schema};
    if (!environment.supplied) Fail(ErrorKind::kInvalidInput, "there are no supplied rows here");
    const auto& scans = environment.supplied->scans;
    if (const auto named = scans.find(call.arguments.at(0)); named != scans.end())
      return {.scan = named->second, .schema = named->second->schema()};
    return {.others = *environment.supplied, .schema = environment.supplied->schema};
  }
  const CatalogEntry entry = EntryOf(call, environment);
  const Options options = OptionsOf(call, entry, environment);
  const Table table = Open(entry.path, options, environment);
  const std::string second = call.arguments.size() > 1 ? call.arguments[1] : "";
  if (call.function == "hudi_metadata") {
    const SuppliedRows entries = ReportMetadataEntries(table);
    return {.others = entries, .schema = entries.schema};
  }
  BatchPtr report;
  if (call.function == "hudi_filesystem_view") report = ReportFileSlices(table, second);
  if (call.function == "hudi_query_timeline")
    report = ReportTimeline(table, absl::AsciiStrToLower(second) == "true");
  if (report) {
    const Splits whole{1, [report](size_t) { return StreamOf({report}); }};
    return {.others = SuppliedRows{report->schema(), whole}, .schema = report->schema()};
  }
  const bool follows = Follows(call, options);
  if (follows && !environment.supplied) {
    environment.followed = {table, WithFollowStart({}, options), options};
    Fail(ErrorKind::kUnsupported, "a streaming read of ", call.arguments[0],
         " takes only SELECT, WHERE and LIMIT: no join, aggregate, sort, subquery or write. Copy "
         "its "
         "changes with `parka ingest`, or query it as it stands with /*+ OPTIONS('",
         OptionKey(Option::kFollow), "'='false') */");
  }

  RowsOfCall rows;
  if (follows) {
    rows.others = *environment.supplied;
    rows.schema = Unwrap(rows.others.schema->RemoveField(0));
  } else {
    rows.scan = std::make_shared<Scan>(table.Read(QueryOf(call, options, environment)));
    rows.schema = rows.scan->schema();
  }
  if (call.function == "hudi_table")
    rows.schema = entry.InOrder(*rows.schema, table.config().partition_fields);
  KeyValues named = call.named;
  const std::optional<std::string> meta = TakeOption(named, "meta");
  while (!(meta ? meta == "true" : entry.shows_meta_columns) &&
         rows.hidden < rows.schema->num_fields() &&
         IsMetaColumn(rows.schema->field(rows.hidden)->name()))
    ++rows.hidden;
  if (follows) {
    rows.schema = Unwrap(rows.schema->AddField(0, rows.others.schema->field(0)));
    ++rows.hidden;
  }
  return rows;
}

}  // namespace parka
