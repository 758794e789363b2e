#include "connectors/files/new_columns.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include "common/error.h"
#include "common/text.h"
#include "core/keys/keys.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

using Kind = ColumnChange::Kind;

// The change that adds a column or field.
ColumnChange Addition(const std::vector<std::string>& path, const arrow::Field& given) {
  return {.kind = Kind::kAdd,
          .path = path,
          .text = std::string(IsUntyped(*given.type()) ? kUntypedComment : std::string_view()),
          .type = StorableType(given.type(), given.name())};
}

// What a union with null, an array or a map holds, at any depth.
const AvroType* Innermost(const AvroType* type) {
  while (type->kind != AvroKind::kRecord && !type->children.empty())
    type = (type->null_branch == 0 ? type->children.back() : type->children.front()).get();
  return type;
}

void SettleTypes(const AvroType& record, const arrow::FieldVector& given,
                 const std::vector<std::string>& path, std::vector<ColumnChange>& changes) {
  if (record.kind != AvroKind::kRecord) return;
  for (const FieldPtr& field : given) {
    const int index = FindField(record.arrow_type->fields(), field->name());
    if (index < 0 || IsUntyped(*field->type())) continue;
    const AvroType& stored = *record.children[index];
    std::vector<std::string> inner = path;
    inner.push_back(record.names[index]);
    if (record.docs[index] != kUntypedComment) {
      TypePtr items = field->type();
      while (const TypePtr deeper = ItemsOf(*items)) items = deeper;
      if (items->id() == arrow::Type::STRUCT)
        SettleTypes(*Innermost(&stored), items->fields(), inner, changes);
    } else if (StorableType(field->type(), field->name())->Equals(*stored.arrow_type)) {
      changes.push_back({.kind = Kind::kComment, .path = inner});
    } else {
      const std::string name = JoinList(inner, ".");
      Fail(ErrorKind::kInvalidInput, "the column ", name,
           " is text only because its first values were null or empty, and these aren't text. To "
           "store "
           "them as text, run ALTER TABLE ... ALTER COLUMN ",
           name, " COMMENT ''. To keep their type, drop the column, or declare it in a new table");
    }
  }
}

// Returns `stored` as changed.
TypePtr Compare(const TypePtr& stored, const TypePtr& given, const std::vector<std::string>& path,
                const MayRetype& may_retype, std::vector<ColumnChange>& changes) {
  if (ItemsOf(*stored) && ItemsOf(*given)) {
    const TypePtr items = Compare(ItemsOf(*stored), ItemsOf(*given), path, may_retype, changes);
    if (stored->id() == arrow::Type::LIST) return arrow::list(stored->field(0)->WithType(items));
    return arrow::map(arrow::utf8(), As<arrow::MapType>(*stored).item_field()->WithType(items));
  }
  if (stored->id() != arrow::Type::STRUCT || given->id() != arrow::Type::STRUCT) {
    TypePtr type = arrow::is_integer(given->id()) ? StorableType(given, "") : given;
    if (!may_retype(path, *stored, *type)) return stored;
    changes.push_back({.kind = Kind::kRetype, .path = path, .type = type});
    return type;
  }
  arrow::FieldVector fields = stored->fields();
  for (const FieldPtr& field : given->fields()) {
    const int index = FindField(fields, field->name());
    std::vector<std::string> inner = path;
    inner.push_back(index < 0 ? field->name() : fields[index]->name());
    if (index >= 0) {
      fields[index] = fields[index]->WithType(
          Compare(fields[index]->type(), field->type(), inner, may_retype, changes));
    } else {
      changes.push_back(Addition(inner, *field));
      fields.push_back(arrow::field(field->name(), changes.back().type));
    }
  }
  return arrow::struct_(fields);
}

bool Fits(const UserFile& file, int column, const FieldPtr& target) {
  Spelling spelling = file.SpellingOf(column);
  spelling.fills_missing_fields = true;
  try {
    for (size_t part = 0; part < file.parts(); ++part) {
      const BatchStream batches = file.Read(part, {column}, {target});
      while (const BatchPtr batch = batches()) ConvertColumn(batch->column(0), *target, spelling);
    }
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

// What one column of the file needs. Each field is retyped only if its own values ask for that.
std::vector<ColumnChange> ChangesToColumn(const UserFile& file, int column, const FieldPtr& stored,
                                          const MayRetype& may_retype) {
  using Path = std::vector<std::string>;
  const TypePtr given = PlainType(file.schema()->field(column)->type());
  const auto fits_with = [&](const std::function<bool(const Path&)>& is_retyped) {
    const auto some = [&](const Path& path, const arrow::DataType& from,
                          const arrow::DataType& to) {
      return is_retyped(path) && may_retype(path, from, to);
    };
    std::vector<ColumnChange> unused;
    return Fits(file, column,
                stored->WithType(Compare(stored->type(), given, {stored->name()}, some, unused)));
  };
  std::vector<ColumnChange> changes;
  Compare(stored->type(), given, {stored->name()}, may_retype, changes);
  const auto retypes = std::ranges::count(changes, Kind::kRetype, &ColumnChange::kind);
  if (retypes == 0 || file.retyping() != Retyping::kByValues) return changes;
  // A text file's types are guesses, and a value that doesn't fit is more likely a mistake.
  const bool needs_none =
      !file.DeclaresType(column) || fits_with([](const Path&) { return false; });
  std::erase_if(changes, [&](const ColumnChange& change) {
    const auto is_other = [&](const Path& path) { return path != change.path; };
    return change.kind == Kind::kRetype && (needs_none || (retypes > 1 && fits_with(is_other)));
  });
  return changes;
}

// `given` has each file's type for what the table stores at `path`.
void AddDrops(const TypePtr& stored, std::vector<TypePtr> given,
              const std::vector<std::string>& path, std::vector<ColumnChange>& changes) {
  const auto is_alike = [&](const TypePtr& type) { return type->id() == stored->id(); };
  if (given.empty() || !std::ranges::all_of(given, is_alike)) return;
  if (ItemsOf(*stored)) {
    for (TypePtr& type : given) type = ItemsOf(*type);
    return AddDrops(ItemsOf(*stored), given, path, changes);
  }
  for (const FieldPtr& field : stored->fields()) {
    std::vector<std::string> inner = path;
    inner.push_back(field->name());
    std::vector<TypePtr> types;
    for (const TypePtr& type : given) {
      if (const int index = FindField(type->fields(), field->name()); index >= 0)
        types.push_back(type->field(index)->type());
    }
    if (types.empty()) changes.push_back({.kind = Kind::kDrop, .path = inner});
    AddDrops(field->type(), types, inner, changes);
  }
}

}  // namespace

std::vector<ColumnChange> ChangesToDropMissing(const std::vector<NamedFile>& files,
                                               const arrow::Schema& table) {
  std::vector<TypePtr> given;
  for (const NamedFile& named : files) {
    if (named.file->is_sparse()) return {};
    const SchemaPtr schema = named.file->schema();
    if (schema->num_fields() > 0) given.push_back(PlainType(arrow::struct_(schema->fields())));
  }
  std::vector<ColumnChange> changes;
  AddDrops(arrow::struct_(table.fields()), given, {}, changes);
  return changes;
}

bool MayWiden(const arrow::Schema& given, const arrow::Schema& table) {
  const auto may_retype = [](const std::vector<std::string>& /*path*/, const arrow::DataType& from,
                             const arrow::DataType& to) {
    return from.id() != arrow::Type::STRING && IsConversion(from, to);
  };
  std::vector<ColumnChange> changes;
  for (const FieldPtr& field : given.fields()) {
    const int index = FindField(table.fields(), field->name());
    if (index >= 0)
      Compare(table.field(index)->type(), PlainType(field->type()), {}, may_retype, changes);
  }
  return std::ranges::count(changes, Kind::kRetype, &ColumnChange::kind) > 0;
}

std::vector<ColumnChange> ChangesToSettleTypes(const UserFile& file, const TableSchema& table) {
  std::vector<ColumnChange> changes;
  if (absl::StrContains(table.data_json, kUntypedComment))
    SettleTypes(*table.stored_type, file.schema()->fields(), {}, changes);
  return changes;
}

std::vector<ColumnChange> ChangesToHold(const UserFile& file, const arrow::Schema& table,
                                        const MayRetype& may_retype) {
  std::vector<ColumnChange> all;
  const SchemaPtr schema = file.schema();
  for (int column = 0; column < schema->num_fields(); ++column) {
    const FieldPtr& field = schema->field(column);
    if (IsMetaColumn(field->name()) || absl::EqualsIgnoreCase(field->name(), kIsDeletedColumn))
      continue;
    const int index = FindField(table.fields(), field->name());
    if (index < 0) {
      all.push_back(Addition({field->name()}, *field));
      continue;
    }
    const std::vector<ColumnChange> changes =
        ChangesToColumn(file, column, table.field(index), may_retype);
    all.insert(all.end(), changes.begin(), changes.end());
  }
  return all;
}

}  // namespace parka
