#include "sql/analyzer/scope.h"

#include <algorithm>
#include <span>

#include "common/text.h"
#include "sql/analyzer/analysis.h"
#include "sql/parser/error_positions.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

bool HasQualifier(const Column& column, std::span<const std::string> qualifier) {
  return qualifier.size() <= column.qualifier.size() &&
         std::ranges::equal(qualifier, std::span(column.qualifier).last(qualifier.size()),
                            IsSameName);
}

}  // namespace

bool IsSameName(std::string_view left, std::string_view right) {
  return left == right || ToLower(left) == ToLower(right);
}

void CheckSpelling(const SessionSettings& settings, std::string_view written,
                   std::string_view defined) {
  if (settings.is_case_sensitive && written != defined)
    Fail(ErrorKind::kUnsupported, "the name ", Quoted(written), " differs from ", Quoted(defined),
         " only in case, which spark.sql.caseSensitive makes another name. Spell them alike, or "
         "further apart");
}

Scope::Scope(const std::vector<Column>& columns, const Scope* outer) : outer_(outer) {
  for (const Column& column : columns) Add(column);
}

void Scope::Add(const Column& column) {
  by_name_.emplace(ToLower(column.name), columns_.size());
  ids_.insert(column.value->id);
  columns_.push_back(column);
}

Scope::Match Scope::Find(const syntax::Names& names, size_t offset) const {
  constexpr size_t kMaxQualifier = 3;
  for (const bool wants_visible : {true, false}) {
    for (size_t used = std::min(names.size(), kMaxQualifier + 1); used > 0; --used) {
      const Column* found = nullptr;
      for (auto [entry, end] = by_name_.equal_range(ToLower(names[used - 1])); entry != end;
           ++entry) {
        const Column& column = columns_[entry->second];
        if (column.is_visible() != wants_visible ||
            !HasQualifier(column, std::span(names).first(used - 1)) ||
            (used == 1 && column.visibility == Column::Visibility::kByQualifiedName))
          continue;
        if (found != nullptr && found->value != column.value) {
          FailAt(offset, "the name ", Quoted(names[used - 1]),
                 " is ambiguous: several columns have it. "
                 "Put its table's name before it, or give them different aliases");
        }
        found = &column;
      }
      if (found != nullptr) return {found, used};
    }
  }
  return {};
}

std::vector<Column> Scope::Expand(const syntax::Names& qualifier) const {
  std::vector<Column> found;
  for (const auto visibility :
       {Column::Visibility::kByQualifiedName, Column::Visibility::kVisible}) {
    for (const Column& column : columns_) {
      if (column.visibility == visibility && (column.is_visible() || !qualifier.empty()) &&
          HasQualifier(column, qualifier))
        found.push_back(column);
    }
  }
  return found;
}

}  // namespace parka::sql
