#include "c_api/arguments.h"

#include <algorithm>
#include <cstring>

namespace parka {
namespace {

// No struct will grow so large, so a greater size was left uninitialized.
constexpr size_t kMaxStructSize = 4096;

// The statuses of errors are the kinds, counted from 1.
constexpr ParkaStatus StatusOfKind(ErrorKind kind) {
  return static_cast<ParkaStatus>(static_cast<int>(kind) + 1);
}
static_assert(StatusOfKind(ErrorKind::kUsage) == PARKA_ERROR_USAGE &&
              StatusOfKind(ErrorKind::kInvalidInput) == PARKA_ERROR_INVALID_INPUT &&
              StatusOfKind(ErrorKind::kNotFound) == PARKA_ERROR_NOT_FOUND &&
              StatusOfKind(ErrorKind::kUnsupported) == PARKA_ERROR_UNSUPPORTED &&
              StatusOfKind(ErrorKind::kCorrupt) == PARKA_ERROR_CORRUPT &&
              StatusOfKind(ErrorKind::kConflict) == PARKA_ERROR_CONFLICT &&
              StatusOfKind(ErrorKind::kIo) == PARKA_ERROR_IO &&
              StatusOfKind(ErrorKind::kCancelled) == PARKA_ERROR_CANCELLED &&
              StatusOfKind(ErrorKind::kOutcomeUnknown) == PARKA_ERROR_OUTCOME_UNKNOWN);

size_t StructSize(const void* theirs) { return *static_cast<const size_t*>(theirs); }

}  // namespace

ParkaStatus StatusOf(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return StatusOfKind(error != nullptr ? error->kind() : ErrorKind::kIo);
}

ErrorKind ErrorKindOf(ParkaStatus status) {
  if (status < PARKA_ERROR_USAGE || status > PARKA_ERROR_OUTCOME_UNKNOWN)
    FailUnknownEnum("error status", status);
  return static_cast<ErrorKind>(status - 1);
}

void CheckStructSize(const void* theirs, std::string_view name) {
  if (theirs == nullptr) Fail(ErrorKind::kUsage, name, " is NULL");
  const size_t size = StructSize(theirs);
  if (size == 0 || size > kMaxStructSize || size % alignof(size_t) != 0)
    Fail(ErrorKind::kUsage, name, " has a struct_size of ", size,
         ". Set it to the struct's sizeof");
}

void CopyFromCaller(const void* theirs, void* ours, size_t known_size, std::string_view name) {
  CheckStructSize(theirs, name);
  const std::string_view bytes(static_cast<const char*>(theirs), StructSize(theirs));
  if (bytes.find_first_not_of('\0', known_size) != std::string_view::npos)
    Fail(ErrorKind::kUnsupported, name, " sets a field that this library doesn't know: its ",
         "struct_size is ", bytes.size(), ", and the library's is ", known_size,
         ". Use a newer library, or leave the newer fields zero");
  std::memcpy(ours, theirs, std::min(bytes.size(), known_size));
}

void CopyToCaller(const void* ours, void* theirs, size_t known_size) {
  const size_t size = StructSize(theirs);
  std::memset(theirs, 0, size);
  std::memcpy(theirs, ours, std::min(size, known_size));
  *static_cast<size_t*>(theirs) = size;
}

void FailUnknownEnum(std::string_view name, int32_t value) {
  Fail(ErrorKind::kUnsupported, "this library has no ", name, " with the value ", value);
}

std::string BytesOf(ParkaString text, std::string_view name) {
  const std::span<const char> bytes = SpanOf(text.data, text.size, name);
  return {bytes.begin(), bytes.end()};
}

std::string TextOf(ParkaString text, std::string_view name) {
  std::string bytes = BytesOf(text, name);
  if (bytes.find('\0') != std::string::npos)
    Fail(ErrorKind::kUsage, "the argument ", name, " has a NUL character in it");
  return bytes;
}

std::optional<std::string> OptionalTextOf(ParkaString text, std::string_view name) {
  if (text.data == nullptr && text.size == 0) return std::nullopt;
  return TextOf(text, name);
}

std::vector<std::string> TextsOf(ParkaStringList list, std::string_view name) {
  std::vector<std::string> texts;
  for (const ParkaString& item : SpanOf(list.items, list.count, name))
    texts.push_back(TextOf(item, name));
  return texts;
}

OptionList OptionListOf(ParkaOptionList options) {
  OptionList list;
  for (const ParkaOption& option : SpanOf(options.items, options.count, "options")) {
    const std::string key = TextOf(option.key, "options");
    list.emplace_back(key, TextOf(option.value, "option:" + key));
  }
  return list;
}

SqlParameters ParametersOf(ParkaOptionList literals, ParkaOptionList texts) {
  SqlParameters parameters;
  for (const auto& [name, value] : OptionListOf(literals))
    parameters.push_back(SqlParameter{name, value});
  for (const ParkaOption& text : SpanOf(texts.items, texts.count, "parameters")) {
    parameters.push_back(SqlParameter{TextOf(text.key, "parameters"),
                                      BytesOf(text.value, "parameters"), /*is_text=*/true});
  }
  return parameters;
}

std::vector<ParkaString> ViewsOf(const std::vector<std::string>& texts) {
  std::vector<ParkaString> views(texts.size());
  std::ranges::transform(texts, views.begin(), ViewOf);
  return views;
}

}  // namespace parka

ParkaString parka_string(const char* text) {
  return {text, text != nullptr ? std::strlen(text) : 0};
}
