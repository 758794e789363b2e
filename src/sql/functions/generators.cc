// The functions that make rows. Each gives an array of structs, which the analyzer unnests.
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

ExprPtr BindExplode(CallSite& call) {
  if (!call.type(0).is(kArray) && !call.type(0).is(kMap)) call.FailOnTypes();
  const bool has_position = call.name.starts_with("pos");
  const int64_t width = std::ssize(call.type(0).fields());
  std::vector<Field> columns = {{"pos", kInt},
                                {width == 2 ? "key" : "col", call.type(0).element()}};
  if (width == 2) columns.push_back({"value", call.type(0).value()});
  if (!has_position) columns.erase(columns.begin());
  return call.Generator(call.Returns(Type::Array(Type::Struct(columns)), [=](const Arguments& a) {
    Values rows;
    for (int64_t i = 0; i < a[0].size(); i += width) {
      Values cells(a[0].items().begin() + i, a[0].items().begin() + i + width);
      if (has_position) cells.insert(cells.begin(), Value::Integer(i / width));
      rows.push_back(Value::Items(std::move(cells)));
    }
    return Value::Items(std::move(rows));
  }));
}

ExprPtr BindStack(CallSite& call) {
  const int64_t count = call.NotNullConstant(0).integer();
  if (count < 1) call.Fail("needs at least one row");
  CheckItemCount(count);
  const size_t width = (call.size() - 2) / count + 1;
  std::vector<Field> columns;
  for (size_t column = 0; column < width; ++column) {
    Type type;
    for (size_t i = column + 1; i < call.size(); i += width) {
      if (!type.is(kVoid) && !call.type(i).is(kVoid) && call.type(i) != type)
        call.Fail("has ", type.ToString(), " and ", call.type(i).ToString(), " in column ",
                  column + 1, ". CAST them to one type");
      if (type.is(kVoid)) type = call.type(i);
    }
    columns.push_back({absl::StrCat("col", column), type});
  }
  return call.Generator(call.Returns(
      Type::Array(Type::Struct(columns)),
      [=](const Arguments& a) {
        Values rows;
        for (size_t next = 1; std::ssize(rows) < count;) {
          Values cells;
          for (; cells.size() < width; ++next) cells.push_back(next < a.size() ? a[next] : Value());
          rows.push_back(Value::Items(std::move(cells)));
        }
        return Value::Items(std::move(rows));
      },
      Passing::kAll));
}

}  // namespace

void AddGenerators(Registry& registry) {
  constexpr auto kGenerator = Function::Kind::kGenerator;
  registry.Add("explode,explode_outer,posexplode,posexplode_outer", "any", BindExplode, kGenerator);
  registry.Add(
      "inline,inline_outer", "!array",
      [](CallSite& call) {
        if (!call.type(0).element().is(kStruct)) call.FailOnTypes();
        return call.Generator(call[0]);
      },
      kGenerator);
  registry.Add("stack", "!int, any, any...", BindStack, kGenerator);
}

}  // namespace parka::sql
