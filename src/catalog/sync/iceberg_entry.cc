#include "catalog/sync/iceberg_entry.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <arrow/type.h>

#include "catalog/hudi_entries.h"
#include "catalog/sync/hive_schema.h"
#include "common/text.h"
#include "core/lock/table_lock.h"
#include "engine/iceberg/publication.h"
#include "engine/retry.h"
#include "format/avro/avro_schema.h"

namespace parka {
namespace {

// In an entry: the time of the newest commit that its version has.
constexpr const char* kPublishedTimeKey = "parka.last.commit.time";
constexpr std::array kAddressOptions = {Option::kGlueRegion, Option::kGlueCatalogId,
                                        Option::kGlueEndpoint};

TableName IcebergEntryName(const SyncTarget& target, const Options& options) {
  const TableName& hudi = target.uri.name;
  return TableName{hudi.database,
                   FirstNotEmpty({options.Text(Option::kIcebergTable), IcebergNameOf(hudi).name})}
      .Qualified(kDefaultDatabase);
}

bool IsIcebergEntryOf(const HiveTable& entry, const TableContext& table) {
  return IsIcebergEntryIn(entry, table.path) || IsIcebergEntryIn(entry, table.JavaPath());
}

std::optional<HiveTable> FindOwnEntry(Metastore& metastore, const TableName& name,
                                      const TableContext& table) {
  std::optional<HiveTable> entry = metastore.FindTable(name);
  if (entry && !IsIcebergEntryOf(*entry, table)) {
    Fail(ErrorKind::kInvalidInput, "the name ", TableUri{metastore.uri(), name}.ToString(),
         " is taken by another table than the Iceberg one that Parka keeps in ", table.path,
         ". Choose another with ", OptionKey(Option::kIcebergTable), ", or drop that entry");
  }
  return entry;
}

HiveTable IcebergEntryFor(HiveTable entry, const IcebergVersion& version, const Snapshot& snapshot,
                          bool is_glue) {
  entry.type = "EXTERNAL_TABLE";
  entry.location = version.location;
  entry.columns.clear();
  for (const FieldPtr& field : snapshot.schema->stored->fields()) {
    entry.columns.push_back(
        {LowerCaseName(field->name()), HiveTypeOf(*field->type(), /*has_timestamps=*/true)});
  }
  if (!is_glue && entry.serde.empty()) {
    // Iceberg's own when Hive isn't to read the table, which needs no class on the metastore.
    entry.input_format = "org.apache.hadoop.mapred.FileInputFormat";
    entry.output_format = "org.apache.hadoop.mapred.FileOutputFormat";
    entry.serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
  }
  if (const std::string old = entry.Parameter(kIcebergMetadataKey); !old.empty())
    entry.parameters["previous_metadata_location"] = old;
  entry.parameters[kIcebergMetadataKey] = version.metadata_uri;
  const std::vector<Instant>& commits = snapshot.timeline->commits();
  const int64_t published = std::ssize(commits) - version.unpublished_commits;
  entry.parameters[kPublishedTimeKey] = published > 0 ? commits[published - 1].time.text() : "0";
  entry.parameters["table_type"] = "ICEBERG";
  entry.parameters["EXTERNAL"] = "TRUE";
  return entry;
}

// Returns false if there was nothing to do.
bool PointAtNewest(Metastore& metastore, const TableName& name, const TableContextPtr& table,
                   std::vector<std::string>& lines) {
  const std::optional<HiveTable> old = FindOwnEntry(metastore, name, *table);
  const auto timeline = std::make_shared<Timeline>(table);
  const std::optional<IcebergVersion> version = NewestIcebergVersion(*timeline);
  if (!version || (old && old->Parameter(kIcebergMetadataKey) == version->metadata_uri))
    return false;
  const HiveTable entry = IcebergEntryFor(old.value_or(HiveTable{.name = name}), *version,
                                          Snapshot::At(timeline), metastore.uri().is_glue);
  if (old) {
    // Hive refuses a change that gives the column at some position another type.
    HiveTable changed = entry;
    const auto has_same_type = [](const HiveColumn& a, const HiveColumn& b) {
      return a.type == b.type;
    };
    const auto [in_old, in_new] = std::ranges::mismatch(old->columns, entry.columns, has_same_type);
    if (!metastore.uri().is_glue && in_old != old->columns.end() && in_new != entry.columns.end())
      changed.columns.resize(in_new - entry.columns.begin());
    if (changed.columns != entry.columns) metastore.AlterTable(*old, changed);
    metastore.AlterTable(*old, entry);
    return true;
  }
  metastore.CreateTable(entry);
  lines.push_back(absl::StrCat("Synced ", TableUri{metastore.uri(), name}.ToString(), ": created"));
  return true;
}

std::set<std::string> EntriesIn(const Options& options) {
  return absl::StrSplit(options.Text(Option::kIcebergEntries), ' ', absl::SkipEmpty());
}

// Changes the entries that the table remembers. The lock is taken only if there is a change.
void EditEntries(const TableContext& table, const Options& options,
                 const std::function<void(std::set<std::string>&)>& edit) {
  const auto load = [&] { return LoadTableConfig(*table.storage, table.path).value().properties; };
  const auto is_done = [&](const Properties& properties) {
    const std::set<std::string> before = EntriesIn(Options::StoredIn(properties));
    std::set<std::string> after = before;
    edit(after);
    return after == before;
  };
  if (is_done(table.config.properties) || is_done(load())) return;
  const TableLock lock(table, Locking::From(options));
  Properties properties = load();
  std::set<std::string> entries = EntriesIn(Options::StoredIn(properties));
  edit(entries);
  Options stored;
  if (!entries.empty()) stored.Set(Option::kIcebergEntries, absl::StrJoin(entries, " "));
  properties.erase(std::string(OptionKey(Option::kIcebergEntries)));
  properties.merge(stored.ToStored());
  StoreTableProperties(*table.storage, table.path, properties);
}

void RememberEntry(const std::string& address, const TableContext& table, const Options& options) {
  EditEntries(table, options, [&](std::set<std::string>& entries) { entries.insert(address); });
}

void ForgetEntries(const TableContext& table, const Options& options) {
  EditEntries(table, options, [](std::set<std::string>& entries) { entries.clear(); });
}

// What IcebergEntryAddress stands for.
struct RememberedEntry {
  RememberedEntry(const std::string& address, const TableContext& table, Options options) {
    const std::vector<std::string> parts = absl::StrSplit(address, '|');
    for (size_t i = 1; i < parts.size() && i <= kAddressOptions.size(); ++i)
      options.Set(kAddressOptions.at(i - 1), parts[i]);
    uri = TableUri::Parse(parts[0]);
    metastore = OpenMetastore(*table.ctx, uri.catalog, options);
    entry = metastore->FindTable(uri.name);
    if (!entry) {
      table.ctx->warn(absl::StrCat("the Iceberg table's entry ", parts[0], " isn't there. Check ",
                                   "the credentials, or sync with the catalog's options"));
    } else if (!IsIcebergEntryOf(*entry, table)) {
      entry.reset();  // This table may be a copy.
    }
  }

  TableUri uri;
  std::unique_ptr<Metastore> metastore;
  std::optional<HiveTable> entry;
};

// Drops it, if the options switch Iceberg off.
std::vector<std::string> SyncEntry(Metastore& metastore, const TableName& name,
                                   const TableContextPtr& table, const Options& options) {
  constexpr int kMaxPasses = 8;
  std::vector<std::string> lines;
  if (!PublishesIceberg(table->config, options)) {
    const auto entry = options.Has(Option::kIceberg) ? metastore.FindTable(name) : std::nullopt;
    if (!entry || !IsIcebergEntryOf(*entry, *table)) return lines;
    metastore.DropTable(name);
    return {absl::StrCat("Synced ", TableUri{metastore.uri(), name}.ToString(), ": dropped")};
  }
  const auto is_worth_retrying = [](const Error& error, int attempt) {
    return error.kind() == ErrorKind::kConflict && attempt < kMaxPasses;
  };
  // Hive's metastore takes any change, so this may have undone that of a later version.
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    if (!Retry([&](int) { return PointAtNewest(metastore, name, table, lines); },
               is_worth_retrying))
      break;
  }
  return lines;
}

}  // namespace

void CheckIcebergEntry(Metastore& metastore, const SyncTarget& target, const TableContext& table,
                       const Options& options) {
  if (PublishesIceberg(table.config, options))
    FindOwnEntry(metastore, IcebergEntryName(target, options), table);
}

std::vector<std::string> SyncIcebergEntry(Metastore& metastore, const SyncTarget& target,
                                          const TableContextPtr& table, const Options& options) {
  const TableName name = IcebergEntryName(target, options);
  std::vector<std::string> lines = SyncEntry(metastore, name, table, options);
  if (PublishesIceberg(table->config, options))
    RememberEntry(IcebergEntryAddress(metastore, target, options), *table, options);
  return lines;
}

std::vector<std::string> SyncRememberedIcebergEntries(const std::set<std::string>& synced,
                                                      const TableContextPtr& table,
                                                      const Options& options) {
  std::vector<std::string> lines;
  const bool is_on = PublishesIceberg(table->config, options);
  if (!is_on && !options.Has(Option::kIceberg)) return lines;
  if (!is_on) ForgetEntries(*table, options);  // First, since a catalog may be gone for good.
  std::vector<std::string> failures;
  for (const std::string& address : EntriesIn(options)) {
    if (synced.contains(address)) continue;
    try {
      const RememberedEntry found(address, *table, options);
      if (!found.entry) continue;
      std::ranges::move(SyncEntry(*found.metastore, found.uri.name, table, options),
                        std::back_inserter(lines));
    } catch (const Error& error) {
      table->ctx->CheckCancelled();
      failures.push_back(absl::StrCat("can't ", is_on ? "update " : "drop ",
                                      address.substr(0, address.find('|')), ": ", error.what(),
                                      is_on ? "" : ". Its metadata is gone: drop it by hand"));
    }
  }
  if (!failures.empty()) Fail(ErrorKind::kIo, JoinList(failures, "; "));
  return lines;
}

int64_t CountCommitsBehindIcebergEntries(const Timeline& timeline, const IcebergVersion& newest,
                                         const Options& options) {
  int64_t most = 0;
  for (const std::string& address : EntriesIn(options)) {
    const std::optional<HiveTable> entry =
        RememberedEntry(address, timeline.table(), options).entry;
    if (!entry || entry->Parameter(kIcebergMetadataKey) == newest.metadata_uri) continue;
    const InstantTime synced(entry->Parameter(kPublishedTimeKey));
    const auto is_later = [&](const Instant& commit) { return commit.time > synced; };
    most = std::max<int64_t>({most, 1, std::ranges::count_if(timeline.commits(), is_later)});
  }
  return most;
}

std::string IcebergEntryAddress(const Metastore& metastore, const SyncTarget& target,
                                const Options& options) {
  std::string text = TableUri{metastore.uri(), IcebergEntryName(target, options)}.ToString();
  const Options address = metastore.address();
  for (const Option option : kAddressOptions) {
    if (metastore.uri().is_glue) absl::StrAppend(&text, "|", address.Text(option));
  }
  return text;
}

}  // namespace parka
