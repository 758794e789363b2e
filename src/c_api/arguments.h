// Takes the structs and strings of a C caller, refusing the malformed, and fills its results. The
// rules are at the top of include/parka/engine.h. Each `name` is for messages.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "common/options/options.h"
#include "engine/sql_parameter.h"
#include "parka/engine.h"

namespace parka {

ParkaStatus StatusOf(const std::exception& failure);
// Throws unless `status` is one of the errors.
ErrorKind ErrorKindOf(ParkaStatus status);

// These three take a struct that begins with its `struct_size`. `known_size` is its size here.
void CheckStructSize(const void* theirs, std::string_view name);
void CopyFromCaller(const void* theirs, void* ours, size_t known_size, std::string_view name);
void CopyToCaller(const void* ours, void* theirs, size_t known_size);

// The caller's struct in this library's layout, with zeros for the fields that it lacks.
template <typename Struct>
Struct StructOf(const Struct* theirs, std::string_view name) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): an enum left at 0 is refused.
  Struct ours{};
  CopyFromCaller(theirs, &ours, sizeof(ours), name);
  return ours;
}

// Fills the caller's `result`, if any, with what `make` returns. A malformed one is refused first,
// so that no commit is followed by an error.
template <typename Result, typename Make>
void FillResult(Result* result, const Make& make) {
  if (result != nullptr) CheckStructSize(result, "the result");
  const Result ours = make();
  if (result != nullptr) CopyToCaller(&ours, result, sizeof(ours));
}

[[noreturn]] void FailUnknownEnum(std::string_view name, int32_t value);

// A count, of which 0 stands for the `usual` one.
inline int64_t CountOr(int64_t count, int64_t usual, std::string_view name) {
  if (count < 0) Fail(ErrorKind::kUsage, "the argument ", name, " can't be ", count);
  return count == 0 ? usual : count;
}

template <typename Item>
std::span<const Item> SpanOf(const Item* items, size_t count, std::string_view name) {
  if (items == nullptr && count > 0)
    Fail(ErrorKind::kUsage, "the argument ", name, " is NULL, but has a size of ", count);
  return {items, count};
}

// It may hold NULs.
std::string BytesOf(ParkaString text, std::string_view name);
// These refuse a NUL, at which a path or a query would be cut short further on.
std::string TextOf(ParkaString text, std::string_view name);
std::optional<std::string> OptionalTextOf(ParkaString text, std::string_view name);
std::vector<std::string> TextsOf(ParkaStringList list, std::string_view name);
OptionList OptionListOf(ParkaOptionList options);
SqlParameters ParametersOf(ParkaOptionList literals, ParkaOptionList texts);

// Views, which last as long as the strings.
inline ParkaString ViewOf(const std::string& text) { return {text.c_str(), text.size()}; }
std::vector<ParkaString> ViewsOf(const std::vector<std::string>& texts);

}  // namespace parka
