#include "sql/statements/partitions.h"

#include <fnmatch.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/table.h"
#include "engine/write/key_forms.h"
#include "sql/statements/assignment.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

int FieldNamed(const TableConfig& config, const std::string& name) {
  const std::vector<std::string>& fields = config.partition_fields;
  const auto found = std::ranges::find_if(
      fields, [&](const std::string& field) { return absl::EqualsIgnoreCase(field, name); });
  if (found == fields.end()) {
    Fail(ErrorKind::kInvalidInput, Quoted(name),
         " is not a partition column. The table is partitioned by ",
         fields.empty() ? "none" : JoinList(fields, ", "));
  }
  return static_cast<int>(found - fields.begin());
}

// A value may hold slashes, so a path that can't be divided in one way is refused.
bool HasParts(const std::string& path, const std::vector<std::optional<std::string>>& parts) {
  std::string_view rest = path;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto fields_left = std::ssize(parts) - static_cast<ptrdiff_t>(i);
    if (std::ranges::none_of(parts.begin() + static_cast<ptrdiff_t>(i), parts.end(),
                             &std::optional<std::string>::has_value))
      return true;
    if (!parts[i] && std::ranges::count(rest, '/') >= fields_left)
      Fail(ErrorKind::kUnsupported, "the partition ", Quoted(path),
           " has more folders than columns. Give the leading columns too");
    const size_t size = parts[i] ? parts[i].value().size() : std::min(rest.find('/'), rest.size());
    if (parts[i] && !absl::StrCat(rest, "/").starts_with(parts[i].value() + "/")) return false;
    rest.remove_prefix(std::min(size + 1, rest.size()));
  }
  return rest.empty();
}

// As in Java, whose service would go on to rewrite the dropped files.
void CheckNoneIsPlanned(const Table& table, const std::set<std::string>& partitions) {
  for (const auto& [group, plan] : table.timeline().PlannedGroups()) {
    if (partitions.contains(group.partition))
      Fail(ErrorKind::kInvalidInput, "the partition ", group.partition, " is part of the pending ",
           plan.action, " ", plan.time, ". Run that first, or roll it back");
  }
}

}  // namespace

void CheckPartitionColumns(const TableConfig& config, const PartitionSpec& spec) {
  for (const auto& [name, value] : spec) FieldNamed(config, name);
}

PartitionChooser::PartitionChooser(Target target, const Context& context,
                                   std::set<std::string> added)
    : target_(std::move(target)), context_(context), partitions_(std::move(added)) {
  for (const FileSlice& slice : ListSlices(target_.table.snapshot(), {.allows_damaged = true}))
    partitions_.insert(slice.group.partition);
}

std::vector<std::optional<std::string>> PartitionChooser::Parts(const PartitionSpec& spec,
                                                                bool wildcards) const {
  const Snapshot snapshot = target_.table.snapshot();
  std::vector<std::optional<std::string>> parts(target_.table.config().partition_fields.size());
  for (const auto& [name, tokens] : spec) {
    const int field = FieldNamed(target_.table.config(), name);
    if (tokens.empty()) continue;
    if (parts[field]) Fail(ErrorKind::kInvalidInput, "the column ", name, " is given twice");
    KeyGenerator generator =
        FindKeyGenerator(snapshot, target_.table.WriterOptions(target_.options));
    generator.partition_fields = {std::string(generator.partition_fields[field])};
    generator.time_formatters = {std::shared_ptr(generator.time_formatters[field])};
    const BatchPtr value = context_.queries().Query(ComposedSql("SELECT", tokens)).batches();
    if (!value || value->num_rows() != 1 || value->num_columns() != 1)
      TokenCursor(tokens).FailExpecting("one value");
    const std::string as_folder =
        absl::StrCat(generator.hive_style ? generator.partition_fields[0] + "=" : "",
                     value->column(0)->IsNull(0) ? "" : ValueText(*value->column(0), 0));
    if (wildcards && absl::StrContains(as_folder, '*')) {
      parts[field] = as_folder;
      continue;
    }
    // A column that is partitioned by time may be given as its folder.
    if (generator.time_formatters[0] &&
        std::ranges::any_of(partitions_, [&](const std::string& path) {
          return absl::StrContains("/" + path + "/", "/" + as_folder + "/");
        })) {
      parts[field] = as_folder;
      continue;
    }
    try {
      const SchemaPtr column = ColumnsHolding(*snapshot.schema->data, generator.partition_fields);
      parts[field] = generator.Partition(*Assign(*value, column, {0}, {})).paths[0];
    } catch (const BadValue& bad) {
      Fail(bad.kind(), "the partition column ", name, ": ", bad.what());
    }
  }
  return parts;
}

std::set<std::string> PartitionChooser::Matching(const PartitionSpec& spec, bool wildcards) const {
  const std::vector<std::optional<std::string>> parts = Parts(spec, wildcards);
  std::vector<std::string> glob;
  bool is_pattern = false;
  for (const std::optional<std::string>& part : parts) {
    glob.push_back(
        absl::StrReplaceAll(part.value_or("*"), {{"\\", "\\\\"}, {"?", "\\?"}, {"[", "\\["}}));
    is_pattern = is_pattern || (wildcards && absl::StrContains(part.value_or(""), '*'));
  }
  std::set<std::string> matching = partitions_;
  std::erase_if(matching, [&](const std::string& path) {
    return is_pattern ? fnmatch(JoinList(glob, "/").c_str(), path.c_str(), 0) != 0
                      : !HasParts(path, parts);
  });
  return matching;
}

std::string PartitionChooser::PathOf(const PartitionSpec& spec) const {
  std::vector<std::string> folders;
  for (const std::optional<std::string>& part : Parts(spec)) {
    if (!part)
      Fail(ErrorKind::kInvalidInput, "the partition needs a value for ",
           target_.table.config().partition_fields[folders.size()], " too");
    folders.push_back(*part);
  }
  return JoinList(folders, "/");
}

StatementResult Execute(const AlterPartitions& statement, const Context& context) {
  using enum AlterPartitions::Kind;
  Target target = context.Open(statement.table);
  const std::set<std::string> added = context.catalog.Get(statement.table).added_partitions;
  const PartitionChooser chooser(target, context, added);
  std::set<std::string> chosen = statement.partitions.empty() ? added : std::set<std::string>();
  for (const PartitionSpec& spec : statement.partitions) {
    for (const auto& [name, value] : spec) {
      if (value.empty())
        Fail(ErrorKind::kInvalidInput, "the partition column ", name, " needs a value");
    }
    const std::set<std::string> matching =
        chooser.Matching(spec, /*wildcards=*/statement.kind == kDrop);
    if (statement.kind != kAdd) {
      chosen.insert(matching.begin(), matching.end());
    } else if (const std::string path = chooser.PathOf(spec); matching.empty()) {
      chosen.insert(path);
    } else if (!statement.is_conditional) {
      Fail(ErrorKind::kInvalidInput, "the table has the partition ", path,
           " already. Add IF NOT EXISTS");
    }
  }
  if (statement.kind == kDrop) CheckNoneIsPlanned(target.table, chosen);
  std::string summary = absl::StrCat(statement.kind == kAdd ? "Added " : "Dropped ",
                                     Counted(chosen.size(), "partition"));
  if (statement.kind == kAdd) {
    for (const std::string& path : chosen) target.table.MakePartition(path);
  } else if (statement.partitions.empty()) {
    target.options.Set(Option::kOperation, "insert_overwrite_table");
    summary = target.table.Write({}, target.options).ToString();
  } else if (!chosen.empty()) {
    absl::StrAppend(&summary, " as ", target.table.EmptyPartitions(chosen, target.options).instant);
  }
  if (statement.kind == kAdd || !added.empty()) {
    const TableName name = context.catalog.Qualify(statement.table);
    context.catalog.external().AlterTable(name, [&](CatalogEntry& entry) {
      std::set<std::string>& shown = entry.added_partitions;
      for (const std::string& path : chosen)
        statement.kind == kAdd ? void(shown.insert(path)) : void(shown.erase(path));
    });
  }
  return StatementResult::Saying(summary);
}

}  // namespace parka
