#include "connectors/files/json_rows.h"

#include <algorithm>
#include <new>
#include <unordered_map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <simdjson.h>

#include "common/text.h"
#include "connectors/files/column_profile.h"
#include "connectors/files/number_text.h"
#include "connectors/files/omissions.h"
#include "core/keys/keys.h"
#include "core/schema/value_text.h"
#include "engine/write/omissions_column.h"
#include "format/avro/avro_schema.h"

namespace parka {
namespace {

namespace ondemand = simdjson::ondemand;
using Type = arrow::Type;

constexpr std::string_view kRemedy =
    "Give one whole object on each line, or in each message. For other text than UTF-8 give "
    "--encoding, and for Avro its schema";
static_assert(kJsonPadding >= simdjson::SIMDJSON_PADDING);

ondemand::document Iterate(ondemand::parser& parser, std::string_view text) {
  return parser.iterate(text.data(), text.size(), text.size() + kJsonPadding);
}

std::string_view TokenOf(ondemand::value& value) {
  return absl::StripTrailingAsciiWhitespace(value.raw_json_token());
}

// Where the first name of a path ends, or npos. A key that is to be sanitized may hold dots itself.
template <typename IsName>
size_t EndOfName(std::string_view path, const IsName& is_name) {
  for (size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    if (is_name(path.substr(0, end))) return end == path.size() ? std::string_view::npos : end;
  }
  return path.find('.');
}

// Everything that has been seen at one path in the objects.
struct Shape {
  std::string name;
  TypePtr stored;  // The table's type for it, if there is one.
  int64_t first_row = 0;
  int64_t count = 0;
  int64_t objects = 0;
  bool has_boolean = false;
  bool has_number = false;
  bool has_string = false;
  bool has_text = false;  // A string that isn't empty.
  bool has_array = false;
  NumberProfile numbers;
  std::vector<Shape> element;
  std::vector<Shape> fields;

  size_t Find(std::string_view key) const {
    const auto is_named = [&](const Shape& field) {
      return absl::EqualsIgnoreCase(field.name, key);
    };
    return std::ranges::find_if(fields, is_named) - fields.begin();
  }

  bool Omits(std::string_view path) const {
    const size_t dot = EndOfName(path, [&](auto name) { return Find(name) < fields.size(); });
    const size_t index = Find(path.substr(0, dot));
    const bool is_seen = index < fields.size();
    if (dot == std::string_view::npos) return objects > (is_seen ? fields[index].count : 0);
    return is_seen && fields[index].Omits(path.substr(dot + 1));
  }

  // The keys of an object that is stored as a map or as text aren't columns, and aren't kept.
  bool has_free_keys() const {
    return stored && (stored->id() == Type::MAP || stored->id() == Type::STRING);
  }

  // `element` stands for an array's items, and for the values of free keys.
  void BeginElement() {
    if (!element.empty()) return;
    element.resize(1);
    if (has_free_keys()) element[0].stored = arrow::utf8();
    if (stored && stored->id() == Type::LIST) element[0].stored = stored->field(0)->type();
  }

  // `field_count` is of the whole row, at every depth.
  void AddField(std::string_view key, int64_t row, size_t& field_count) {
    if (field_count == kMaxColumns) {
      Fail(ErrorKind::kInvalidInput, "it brings the keys to more than ", kMaxColumns,
           " columns and fields. For an object whose keys vary, declare a MAP or STRING column");
    }
    ++field_count;
    const int index =
        stored && stored->id() == Type::STRUCT ? FindField(stored->fields(), key) : -1;
    Shape& field = fields.emplace_back();
    field.name = key;
    field.first_row = row;
    if (index >= 0) field.stored = stored->field(index)->type();
  }

  void AddObject(ondemand::object object, int64_t row, int depth, size_t& field_count) {
    ++objects;
    const bool is_free = has_free_keys();
    if (is_free) BeginElement();
    size_t next = 0;
    for (ondemand::field member : object) {
      const std::string_view key = member.unescaped_key();
      if (is_free) {
        element[0].Add(member.value(), row, depth + 1, field_count);
        continue;
      }
      if (next >= fields.size() || fields[next].name != key) next = Find(key);
      if (next == fields.size()) AddField(key, row, field_count);
      fields[next++].Add(member.value(), row, depth + 1, field_count);
    }
  }

  void Add(ondemand::value value, int64_t row, int depth, size_t& field_count) {
    ++count;
    if (depth > kMaxNesting)
      Fail(ErrorKind::kInvalidInput, "it nests deeper than ", kMaxNesting, " levels");
    // Python writes NaN and Infinity bare.
    if (ParseNonFinite(TokenOf(value))) return AddNumber(value);
    switch (value.type()) {
      case ondemand::json_type::object:
        return AddObject(value.get_object(), row, depth, field_count);
      case ondemand::json_type::array:
        has_array = true;
        BeginElement();
        for (ondemand::value item : value.get_array())
          element[0].Add(item, row, depth + 1, field_count);
        return;
      case ondemand::json_type::number:
        return AddNumber(value);
      case ondemand::json_type::string:
        has_string = true;
        has_text = !value.get_string().value().empty() || has_text;
        return;
      case ondemand::json_type::boolean:
        has_boolean = true;
        std::ignore = value.get_bool().value();
        return;
      default:
        if (TokenOf(value) != "null") throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
  }

  void AddNumber(ondemand::value& value) {
    has_number = true;
    numbers.Add(TokenOf(value), '.');
    if (!numbers.fits()) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  }

  void Merge(const Shape& other) {
    if (!stored) stored = other.stored;
    count += other.count;
    has_boolean = has_boolean || other.has_boolean;
    has_number = has_number || other.has_number;
    has_string = has_string || other.has_string;
    has_text = has_text || other.has_text;
    has_array = has_array || other.has_array;
    objects += other.objects;
    numbers.Merge(other.numbers);
    if (has_array) element.resize(1);
    if (other.has_array) element[0].Merge(other.element[0]);
    for (const Shape& field : other.fields) {
      const size_t index = Find(field.name);
      index < fields.size() ? fields[index].Merge(field) : fields.push_back(field);
    }
  }

  // Values of mixed kinds are kept as text.
  TypePtr InferType(bool is_key, bool empty_is_untyped) const {
    const int kinds =
        int{has_boolean} + int{has_number} + int{has_string} + int{has_array} + int{objects > 0};
    if (kinds == 0) return arrow::null();
    if (kinds == 1 && has_string && !has_text && empty_is_untyped) return arrow::null();
    if (kinds > 1 || has_string) return arrow::utf8();
    if (has_boolean) return arrow::boolean();
    if (has_array) return arrow::list(element[0].InferType(false, empty_is_untyped));
    if (has_number) return numbers.Type(is_key) ? numbers.Type(is_key) : arrow::utf8();
    if (has_free_keys())
      return stored->id() == Type::MAP ? stored : arrow::map(arrow::utf8(), arrow::utf8());
    arrow::FieldVector members;
    for (const Shape& field : fields)
      members.push_back(arrow::field(field.name, field.InferType(false, empty_is_untyped)));
    return arrow::struct_(members);
  }
};

// The first name within it that Hudi can't store, or null.
const std::string* FindUnstorableName(const Shape& shape) {
  for (const Shape& field : shape.fields) {
    if (!IsStorableName(field.name)) return &field.name;
    if (const std::string* name = FindUnstorableName(field)) return name;
  }
  return shape.element.empty() ? nullptr : FindUnstorableName(shape.element[0]);
}

std::string ProblemWith(Shape row, const Destination& destination) {
  if (destination.takes_any_row) return "";
  const auto has_key = [&](const Shape& field) {
    return HoldsKey(destination, field.name) &&
           field.InferType(/*is_key=*/false, /*empty_is_untyped=*/false)->id() != Type::NA;
  };
  if (!destination.key_fields.empty() && std::ranges::none_of(row.fields, has_key))
    return MissingKeyReason(destination);
  if (destination.name_mask) return "";
  // A column that the table has may be a map, whose keys are free.
  std::erase_if(row.fields, [&](const Shape& field) { return destination.HasColumn(field.name); });
  const std::string* name = FindUnstorableName(row);
  return name == nullptr ? "" : UnstorableNameReason(*name);
}

// Whether it is null, or holds nothing else at any depth.
bool IsValueless(ondemand::value value) {
  if (value.type() == ondemand::json_type::array) {
    for (ondemand::value item : value.get_array()) {
      if (!IsValueless(item)) return false;
    }
    return true;
  }
  if (value.type() != ondemand::json_type::object) return TokenOf(value) == "null";
  for (ondemand::field member : value.get_object()) {
    if (!IsValueless(member.value())) return false;
  }
  return true;
}

// A null struct takes room in each of its fields too.
int64_t CellsInNull(const arrow::DataType& type) {
  int64_t cells = 1;
  if (type.id() != Type::STRUCT) return cells;
  for (const FieldPtr& field : type.fields()) cells += CellsInNull(*field->type());
  return cells;
}

// Null if the struct has none at this path.
const arrow::Field* FieldAt(const arrow::DataType& type, std::string_view path) {
  const size_t dot =
      EndOfName(path, [&](auto name) { return FindField(type.fields(), name) >= 0; });
  const int index = FindField(type.fields(), path.substr(0, dot));
  if (index < 0) return nullptr;
  const arrow::Field* field = type.field(index).get();
  return dot == std::string_view::npos ? field : FieldAt(*field->type(), path.substr(dot + 1));
}

class RowParser {
 public:
  RowParser(std::function<JsonTexts()> next, arrow::FieldVector targets) : next_(std::move(next)) {
    std::vector<std::string> paths;
    if (!targets.empty()) paths = PathsOfOmissions(*targets.back());
    if (!paths.empty()) targets.pop_back();
    type_ = TextShaped(*arrow::struct_(targets));
    path_count_ = paths.size();
    for (size_t i = 0; i < paths.size(); ++i) {
      if (const arrow::Field* field = FieldAt(*type_, paths[i])) path_of_field_[field] = i;
    }
  }

  BatchPtr Next() {
    if (texts_.empty()) texts_ = next_();
    if (texts_.empty()) return nullptr;
    BatchPtr batch;
    try {
      batch = Parse(texts_);
    } catch (const BadValue& bad) {
      if (bad.row == 0) {
        texts_ = texts_.subspan(1);
        throw;
      }
      batch = Parse(texts_.first(bad.row));
    }
    texts_ = texts_.subspan(batch->num_rows());
    return batch;
  }

 private:
  // A field takes room even where it is left out, so the size of the text doesn't bound that of
  // the rows.
  static constexpr int64_t kMaxCellsInBatch = 1 << 19;
  static constexpr int64_t kMaxNullsInRow = 1'000'000;

  // Gives as many of the first rows as fit a batch.
  BatchPtr Parse(JsonTexts texts) {
    const auto builder = Unwrap(arrow::MakeBuilder(type_));
    arrow::StringBuilder omissions;
    cells_ = 0;
    for (row_ = 0; row_ < std::ssize(texts) && cells_ < kMaxCellsInBatch; ++row_) {
      nulls_in_row_ = 0;
      omitted_in_row_.clear();
      ondemand::document document = Iterate(parser_, texts[row_]);
      AppendObject(document.get_object(), *type_, *builder, "");
      cells_ += 1 + type_->num_fields() + nulls_in_row_;
      if (path_count_ == 0) continue;
      Check(omitted_in_row_.empty() ? omissions.AppendNull() : omissions.Append(omitted_in_row_));
    }
    BatchPtr batch = Unwrap(arrow::RecordBatch::FromStructArray(Unwrap(builder->Finish())));
    if (path_count_ == 0) return batch;
    return Unwrap(
        batch->AddColumn(batch->num_columns(), kOmissionsColumn, Unwrap(omissions.Finish())));
  }

  void MarkOmitted(const arrow::Field& field) {
    const auto found = path_of_field_.find(&field);
    if (found == path_of_field_.end()) return;
    omitted_in_row_.resize(path_count_, '.');
    omitted_in_row_[found->second] = kOmitted;
  }

  void AppendNull(const arrow::DataType& type, arrow::ArrayBuilder& builder,
                  const std::string& column) {
    nulls_in_row_ += CellsInNull(type);
    if (nulls_in_row_ > kMaxNullsInRow) {
      throw BadValue(row_, column,
                     absl::StrCat("the row has more than ", kMaxNullsInRow,
                                  " values that are null or left out. For objects whose keys "
                                  "vary, declare a MAP or STRING column"));
    }
    Check(builder.AppendNull());
  }

  // `column` is empty for a whole row, in which keys that aren't wanted were checked earlier.
  void AppendObject(ondemand::object object, const arrow::DataType& type,
                    arrow::ArrayBuilder& builder, const std::string& column) {
    Check(static_cast<arrow::StructBuilder&>(builder).Append());
    int next = 0;
    for (ondemand::field member : object) {
      const std::string_view key = member.unescaped_key();
      const int index = next < type.num_fields() && type.field(next)->name() == key
                            ? next
                            : FindField(type.fields(), key);
      if (index < 0 && (column.empty() || IsValueless(member.value()))) continue;
      if (index < 0) {
        throw BadValue(row_, column,
                       absl::StrCat("the table's struct has no field ", Quoted(key),
                                    ". Rename it or leave it out"));
      }
      const std::string& name = column.empty() ? type.field(index)->name() : column;
      if (builder.child(index)->length() == builder.length()) {
        throw BadValue(row_, name,
                       absl::StrCat("the key ", Quoted(key), " is given twice. Remove one"));
      }
      Append(member.value(), *type.field(index)->type(), *builder.child(index), name);
      next = index + 1;
    }
    for (int i = 0; i < type.num_fields(); ++i) {
      if (builder.child(i)->length() == builder.length()) continue;
      MarkOmitted(*type.field(i));
      AppendNull(*type.field(i)->type(), *builder.child(i),
                 column.empty() ? type.field(i)->name() : column);
    }
  }

  void Append(ondemand::value value, const arrow::DataType& type, arrow::ArrayBuilder& builder,
              const std::string& column) {
    const std::string_view token = TokenOf(value);
    if (token == "null") return AppendNull(type, builder, column);
    const bool is_object = token.starts_with('{');
    const bool is_array = token.starts_with('[');
    if (type.id() == Type::STRING) {
      std::string_view text = token;
      if (token.starts_with('"')) text = value.get_string();
      if (is_object || is_array)
        text = absl::StripTrailingAsciiWhitespace(value.raw_json().value());
      return Check(static_cast<arrow::StringBuilder&>(builder).Append(text));
    }
    if (type.id() == Type::LIST ? !is_array : !is_object) {
      throw BadValue(
          row_, column,
          absl::StrCat(Quoted(token), " is given where the table needs ",
                       type.id() == Type::LIST ? "an array" : "an object", ". Correct the value"));
    }
    if (type.id() == Type::STRUCT) return AppendObject(value.get_object(), type, builder, column);
    if (type.id() == Type::LIST) {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Check(list.Append());
      for (ondemand::value item : value.get_array()) {
        Append(item, *type.field(0)->type(), *list.value_builder(), column);
        ++cells_;
      }
      return;
    }
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    Check(map.Append());
    for (ondemand::field member : value.get_object()) {
      Check(static_cast<arrow::StringBuilder*>(map.key_builder())
                ->Append(member.unescaped_key().value()));
      Append(member.value(), *As<arrow::MapType>(type).item_type(), *map.item_builder(), column);
    }
  }

  std::function<JsonTexts()> next_;
  JsonTexts texts_;
  ondemand::parser parser_;
  TypePtr type_;
  int64_t row_ = 0;
  int64_t cells_ = 0;
  int64_t nulls_in_row_ = 0;
  // For kOmissionsColumn, if it is asked for. The fields are those within `type_`.
  size_t path_count_ = 0;
  std::unordered_map<const arrow::Field*, size_t> path_of_field_;
  std::string omitted_in_row_;
};

}  // namespace

struct JsonColumns::State {
  ondemand::parser parser;
  Shape shape;
  size_t field_count = 0;
};

JsonColumns::JsonColumns() : state_(std::make_unique<State>()) {}
JsonColumns::~JsonColumns() = default;

std::string JsonColumns::Add(std::string_view text, int64_t row, const Destination& destination) {
  const auto add_to = [&](Shape& shape, size_t& field_count) {
    ondemand::document document = Iterate(state_->parser, text);
    shape.AddObject(document.get_object(), row, 0, field_count);
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  };
  if (destination.columns && !state_->shape.stored)
    state_->shape.stored = arrow::struct_(destination.columns->fields());
  try {
    if (destination.on_bad_record) {
      Shape trial;
      trial.stored = state_->shape.stored;
      size_t trial_fields = 0;
      add_to(trial, trial_fields);
      if (std::string problem = ProblemWith(trial, destination); !problem.empty()) return problem;
    }
    add_to(state_->shape, state_->field_count);
    return "";
  } catch (const Error& error) {
    return absl::StrCat("is past a limit: ", error.what());
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    return absl::StrCat("is not a JSON object that can be read (", error.what(), "). ", kRemedy);
  }
}

void JsonColumns::Merge(const JsonColumns& other) { state_->shape.Merge(other.state_->shape); }

SchemaPtr JsonColumns::Schema(const Destination& destination, bool empty_is_untyped) const {
  arrow::FieldVector fields;
  for (const Shape& column : state_->shape.fields) {
    const bool is_key = destination.IsKey(column.name);
    fields.push_back(arrow::field(column.name, column.InferType(is_key, empty_is_untyped)));
  }
  return arrow::schema(fields);
}

bool JsonColumns::Omits(std::string_view path) const { return state_->shape.Omits(path); }

int64_t JsonColumns::FirstRowWith(int column) const {
  return state_->shape.fields[column].first_row;
}

bool HoldsKey(const Destination& destination, const std::string& column) {
  const std::string name = destination.NameFor(column);
  return std::ranges::any_of(destination.key_fields, [&](std::string_view key) {
    return absl::EqualsIgnoreCase(name, key.substr(0, key.find('.')));
  });
}

std::string MissingKeyReason(const Destination& destination) {
  return absl::StrCat("has no value for the key, ", JoinList(destination.key_fields));
}

std::string UnstorableNameReason(const std::string& name) {
  return absl::StrCat("has the field ", Quoted(name),
                      ", a name that Hudi can't store. Rename it with --transform");
}

TypePtr TextShaped(const arrow::DataType& type) {
  if (type.id() == Type::LIST) return arrow::list(TextShaped(*type.field(0)->type()));
  if (type.id() == Type::MAP)
    return arrow::map(arrow::utf8(), TextShaped(*As<arrow::MapType>(type).item_type()));
  if (type.id() != Type::STRUCT) return arrow::utf8();
  arrow::FieldVector fields;
  for (const FieldPtr& field : type.fields())
    fields.push_back(arrow::field(field->name(), TextShaped(*field->type())));
  return arrow::struct_(fields);
}

BatchStream ParseJsonRows(std::function<JsonTexts()> next, const arrow::FieldVector& targets) {
  return
      [parser = std::make_shared<RowParser>(std::move(next), targets)] { return parser->Next(); };
}

}  // namespace parka
