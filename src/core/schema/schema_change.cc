#include "core/schema/schema_change.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/text.h"
#include "core/schema/column_ids.h"
#include "core/schema/columns.h"
#include "core/schema/value_text.h"

namespace parka {
namespace {

using Json = nlohmann::ordered_json;
using ChangeKind = ColumnChange::Kind;
using Type = arrow::Type;

// What an array or map holds, at any depth, and otherwise the type itself.
Json& Innermost(Json& type) {
  Json& value = NonNull(type);
  if (value.is_object() && value.contains("items")) return Innermost(value["items"]);
  return value.is_object() && value.contains("values") ? Innermost(value["values"]) : value;
}

// Applies one change to an Avro record's JSON, in place.
class Editor {
 public:
  Editor(Json& record, bool has_history, bool may_drop)
      : record_(record), has_history_(has_history), may_drop_(may_drop) {}

  void Apply(ColumnChange change) {
    path_ = JoinList(change.path, ".");
    change.path = WithoutItemNames(change.path);
    if (change.path.size() == 1 && IsMetaColumn(absl::AsciiStrToLower(path_)))
      Refuse("it is Hudi's own");
    Json* parent = &record_;
    for (size_t i = 0; i + 1 < change.path.size(); ++i) {
      parent = &Innermost(Existing(*parent, change.path[i])->at("type"));
      if (!parent->is_object() || !parent->contains("fields"))
        Refuse(change.path[i], " is not a struct");
    }
    if (change.kind == ChangeKind::kAdd) return Add(*parent, change);
    const auto field = Existing(*parent, change.path.back());
    if (change.kind == ChangeKind::kRetype) return Retype(Innermost(field->at("type")), change);
    if (change.kind == ChangeKind::kComment) {
      (*field)["doc"] = change.text;
      return;
    }
    if (change.kind != ChangeKind::kDrop || !may_drop_) NeedHistory();
    if (change.kind == ChangeKind::kRename) {
      if (!absl::EqualsIgnoreCase(change.text, change.path.back()))
        CheckIsNew(*parent, change.text, change.path.size());
      (*field)["name"] = change.text;
      return;
    }
    Json removed = *field;
    parent->at("fields").erase(field);
    if (change.kind == ChangeKind::kMove) Insert(*parent, std::move(removed), change);
    if (parent->at("fields").size() == MetaColumnsIn(*parent)) Refuse("it is the only one left");
  }

 private:
  template <typename... Parts>
  [[noreturn]] void Refuse(const Parts&... reason) const {
    Fail(ErrorKind::kInvalidInput, "can't change the column ", path_, ": ", reason...);
  }

  // Spark's paths go through a list by `element`, and through a map by `value`.
  std::vector<std::string> WithoutItemNames(const std::vector<std::string>& path) const {
    std::vector<std::string> fields;
    Json* type = &record_;
    for (const std::string& name : path) {
      const char* items = name == "element" ? "items" : (name == "value" ? "values" : "");
      if (type != nullptr && type->is_object() && type->contains(items)) {
        type = &NonNull(type->at(items));
        continue;
      }
      fields.push_back(name);
      Json* record = type == nullptr ? nullptr : &Innermost(*type);
      const bool has_field = record != nullptr && record->is_object() &&
                             record->contains("fields") &&
                             Find(*record, name) != record->at("fields").end();
      type = has_field ? &NonNull(Find(*record, name)->at("type")) : nullptr;
    }
    return fields;
  }

  void NeedHistory() const {
    if (!has_history_)
      Refuse(
          "that needs a history of schemas. Set hoodie.schema.on.read.enable=true, for the table's "
          "other readers and writers too");
  }

  static Json::iterator Find(Json& record, const std::string& name) {
    Json& fields = record.at("fields");
    return std::find_if(fields.begin(), fields.end(), [&](const Json& field) {
      return absl::EqualsIgnoreCase(field.at("name").get<std::string>(), name);
    });
  }

  Json::iterator Existing(Json& record, const std::string& name) const {
    const auto found = Find(record, name);
    if (found != record.at("fields").end()) return found;
    std::vector<std::string> names;
    for (const Json& field : record.at("fields")) names.push_back(field.at("name"));
    Refuse("there is no ", Quoted(name), ".", Suggestion(name, names));
  }

  size_t MetaColumnsIn(const Json& record) const {
    if (&record != &record_) return 0;
    return std::ranges::count_if(record.at("fields"), [](const Json& field) {
      return IsMetaColumn(field.at("name").get<std::string>());
    });
  }

  void CheckIsNew(Json& record, const std::string& name, size_t depth) const {
    CheckColumnNames({arrow::field(name, arrow::null())}, static_cast<int>(depth) - 1);
    for (const Json& field : record.at("fields")) {
      if (LowerCaseName(field.at("name").get<std::string>()) == LowerCaseName(name))
        Refuse("there already is a column ", name);
    }
  }

  // Avro's named types must be unique, and a renamed column's type keeps its old name. So a new
  // field's namespace is extended with _ until it is unused.
  Json NewField(const ColumnChange& change) const {
    std::string avro_namespace = absl::StrCat(record_.value("namespace", "hoodie"), ".",
                                              record_.at("name").get<std::string>());
    for (size_t i = 0; i + 1 < change.path.size(); ++i)
      absl::StrAppend(&avro_namespace, ".", change.path[i]);
    const std::string text = record_.dump();
    while (
        change.kind == ChangeKind::kAdd &&
        absl::StrContains(text, absl::StrCat("\"", avro_namespace, ".", change.path.back(), "\"")))
      avro_namespace += "_";
    return Json::parse(
        ToAvroFieldJson(arrow::field(change.path.back(), change.type), avro_namespace));
  }

  void Add(Json& parent, const ColumnChange& change) {
    CheckIsNew(parent, change.path.back(), change.path.size());
    CheckColumnNames({arrow::field(change.path.back(), change.type)},
                     static_cast<int>(change.path.size()) - 1);
    Json field = NewField(change);
    if (!change.text.empty()) field["doc"] = change.text;
    if (change.after) NeedHistory();
    Insert(parent, std::move(field), change);
  }

  void Insert(Json& parent, Json field, const ColumnChange& change) const {
    Json& fields = parent.at("fields");
    auto position = fields.end();
    if (change.after) {
      position =
          change.after->empty() ? fields.begin() : std::next(Existing(parent, *change.after));
      position = std::max(position, fields.begin() + static_cast<ptrdiff_t>(MetaColumnsIn(parent)));
    }
    fields.insert(position, std::move(field));
  }

  void Retype(Json& type, const ColumnChange& change) const {
    const TypePtr from = ParseAvroSchema(type.dump())->arrow_type;
    if (from->Equals(change.type)) return;
    if (!IsPromotion(*from, *change.type)) {
      if (!IsConversion(*from, *change.type))
        Refuse("Hudi can't turn ", TypeName(*from), " into ", TypeName(*change.type));
      NeedHistory();
    }
    Json field = NewField(change);
    Json& new_type = NonNull(field.at("type"));
    if (new_type.is_object() && new_type.contains("namespace") && type.is_object() &&
        type.contains("namespace"))
      new_type["namespace"] = type["namespace"];
    type = new_type;
  }

  Json& record_;
  bool has_history_;
  bool may_drop_;
  std::string path_;
};

}  // namespace

std::string ColumnChange::ToString() const {
  const std::string column = " the column " + JoinList(path, ".");
  switch (kind) {
    case ChangeKind::kAdd:
      return absl::StrCat("Added", column, " of type ", TypeName(*type));
    case ChangeKind::kDrop:
      return "Dropped" + column;
    case ChangeKind::kRename:
      return absl::StrCat("Renamed", column, " to ", text);
    case ChangeKind::kRetype:
      return absl::StrCat("Changed", column, " to ", TypeName(*type));
    default:
      return (kind == ChangeKind::kMove ? "Moved" : "Commented on") + column;
  }
}

bool IsWidening(const arrow::DataType& from, const arrow::DataType& to) {
  if (arrow::is_decimal(from.id()) && arrow::is_decimal(to.id())) {
    return As<arrow::DecimalType>(to).scale() == As<arrow::DecimalType>(from).scale() &&
           As<arrow::DecimalType>(to).precision() > As<arrow::DecimalType>(from).precision();
  }
  if (to.id() == Type::DOUBLE) return from.id() == Type::INT32 || from.id() == Type::FLOAT;
  return from.id() == Type::INT32 && to.id() == Type::INT64;
}

bool IsPromotion(const arrow::DataType& from, const arrow::DataType& to) {
  if (arrow::is_decimal(from.id()) && arrow::is_decimal(to.id())) {
    const auto& a = As<arrow::DecimalType>(from);
    const auto& b = As<arrow::DecimalType>(to);
    return !from.Equals(to) && b.scale() >= a.scale() &&
           b.precision() - b.scale() >= a.precision() - a.scale();
  }
  if (to.id() == Type::STRING) return arrow::is_numeric(from.id());
  return IsWidening(from, to) || (arrow::is_integer(from.id()) && arrow::is_floating(to.id()));
}

bool IsConversion(const arrow::DataType& from, const arrow::DataType& to) {
  if (IsPromotion(from, to)) return true;
  if (to.id() == Type::STRING) return arrow::is_decimal(from.id()) || from.id() == Type::DATE32;
  if (arrow::is_decimal(to.id())) return arrow::is_numeric(from.id()) || from.id() == Type::STRING;
  return from.id() == Type::STRING && to.id() == Type::DATE32;
}

TypePtr ItemsOf(const arrow::DataType& type) {
  if (type.id() == Type::MAP) return As<arrow::MapType>(type).item_type();
  return arrow::is_list_like(type.id()) ? type.field(0)->type() : nullptr;
}

TableSchema EvolveSchema(const TableSchema& schema, const std::vector<ColumnChange>& changes,
                         bool starts_history, bool may_drop) {
  if (changes.empty() && !schema.history) return schema;
  Json record = Json::parse(schema.stored_json);
  std::shared_ptr<const SchemaHistory> history = schema.history;
  if (!history && starts_history) history = BeginHistory(record);
  const bool knows_all = !history || AttachIds(record, history->IdsAt(schema.instant));
  if (changes.empty() && knows_all) return schema;
  for (const ColumnChange& change : changes)
    Editor(record, history != nullptr, may_drop).Apply(change);
  if (history) history = ExtendHistory(*history, record, NextSchemaInstant());
  TableSchema revised = TableSchema::Parse(record.dump());
  revised.history = history;
  revised.instant = NextSchemaInstant();
  return revised;
}

TableSchema CommittedAt(TableSchema revised, const InstantTime& instant) {
  if (revised.instant != NextSchemaInstant()) return revised;
  revised.instant = instant;
  if (revised.history) {
    const std::string key = "\"version_id\":";
    revised.history = std::make_shared<SchemaHistory>(absl::StrReplaceAll(
        revised.history->json(), {{key + NextSchemaInstant().text(), key + instant.text()}}));
  }
  return revised;
}

void CheckColumnNames(const arrow::FieldVector& fields, int depth) {
  std::set<std::string> seen;
  for (const FieldPtr& field : fields) {
    if (!IsStorableName(field->name())) {
      Fail(ErrorKind::kInvalidInput, "Hudi can't store a column named ", Quoted(field->name()),
           ". Rename it, using only letters, digits and _, and no digit first. For input, "
           "hoodie.streamer.source.sanitize.invalid.schema.field.names=true does that");
    }
    if (!seen.insert(LowerCaseName(field->name())).second) {
      Fail(ErrorKind::kInvalidInput, "two columns are named ", field->name(), ". Rename one");
    }
    if (depth == 0 && IsMetaColumn(absl::AsciiStrToLower(field->name()))) {
      Fail(ErrorKind::kInvalidInput, "the name ", field->name(),
           " is Hudi's own. Rename the column");
    }
    if (depth >= kMaxNesting) {
      Fail(ErrorKind::kUnsupported, "the field ", field->name(), " nests deeper than ", kMaxNesting,
           " levels");
    }
    const arrow::DataType& type = *field->type();
    if (type.id() == arrow::Type::STRUCT && type.num_fields() == 0) {
      Fail(ErrorKind::kInvalidInput, "the struct ", field->name(), " has no fields. Leave it out");
    }
    const bool is_map = type.id() == arrow::Type::MAP;
    CheckColumnNames(is_map ? type.field(0)->type()->fields() : type.fields(), depth + 1);
  }
}

}  // namespace parka
