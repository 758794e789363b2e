#include "connectors/statements/partition_chooser.h"

#include <fnmatch.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/text.h"
#include "connectors/statements/statement_rows.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"
#include "engine/write/key_forms.h"

namespace parka {
namespace {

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

}  // namespace

int PartitionFieldNamed(const TableConfig& config, const std::string& name) {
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

PartitionChooser::PartitionChooser(Table table, Options options, std::set<std::string> added)
    : table_(std::move(table)), options_(std::move(options)), partitions_(std::move(added)) {
  for (const FileSlice& slice : ListSlices(table_.snapshot(), {.allows_damaged = true}))
    partitions_.insert(slice.group.partition);
}

std::vector<std::optional<std::string>> PartitionChooser::Parts(const PartitionClause& spec,
                                                                bool wildcards) const {
  const Snapshot snapshot = table_.snapshot();
  std::vector<std::optional<std::string>> parts(table_.config().partition_fields.size());
  for (const auto& [name, value] : spec) {
    const int field = PartitionFieldNamed(table_.config(), name);
    if (!value) continue;
    if (parts[field]) Fail(ErrorKind::kInvalidInput, "the column ", name, " is given twice");
    KeyGenerator generator = FindKeyGenerator(snapshot, table_.WriterOptions(options_));
    generator.partition_fields = {std::string(generator.partition_fields[field])};
    generator.time_formatters = {std::shared_ptr(generator.time_formatters[field])};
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

std::set<std::string> PartitionChooser::Matching(const PartitionClause& spec,
                                                 bool wildcards) const {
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

std::string PartitionChooser::PathOf(const PartitionClause& spec) const {
  std::vector<std::string> folders;
  for (const std::optional<std::string>& part : Parts(spec)) {
    if (!part)
      Fail(ErrorKind::kInvalidInput, "the partition needs a value for ",
           table_.config().partition_fields[folders.size()], " too");
    folders.push_back(*part);
  }
  return JoinList(folders, "/");
}

}  // namespace parka
