// Lets an error point at the user's own text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"

namespace parka {

class ErrorInScript : public Error {
 public:
  ErrorInScript(size_t offset, const std::string& message,
                ErrorKind kind = ErrorKind::kInvalidInput)
      : Error(kind, message), offset(offset) {}

  size_t offset;
};

// The offset of a token that Parka has added to the user's.
inline constexpr size_t kNoOffset = SIZE_MAX;

template <typename... Parts>
[[noreturn]] void FailAt(size_t offset, const Parts&... parts) {
  throw ErrorInScript(offset, absl::StrCat(parts...));
}

// Gives an error of `work` this offset, unless it has one.
template <typename Work>
auto PointingAt(size_t offset, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    const auto* placed = dynamic_cast<const ErrorInScript*>(&error);
    if (offset == kNoOffset || (placed != nullptr && placed->offset != kNoOffset)) throw;
    throw ErrorInScript(offset, error.what(), error.kind());
  }
}

// A comment for DuckDB's SQL, which says that what follows came from this offset.
std::string PlaceMark(size_t offset);
// The offset of the last mark up to `position`.
std::optional<size_t> MarkedPlace(std::string_view translation, size_t position);

// Two lines: the script around the offset, and a caret below it.
std::string PointAt(std::string_view script, size_t offset);

}  // namespace parka
