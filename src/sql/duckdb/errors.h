// DuckDB keeps only the text of a foreign exception. These carry an Error's kind through it.
#pragma once

#include <string>

#include <duckdb/common/error_data.hpp>
#include <duckdb/common/exception.hpp>

#include "sql/parser/error_positions.h"

namespace parka {

inline constexpr const char* kErrorKindKey = "parka_error_kind";
inline constexpr const char* kScriptOffsetKey = "parka_script_offset";

// Fail, for code that DuckDB has called.
template <typename... Parts>
[[noreturn]] void FailThroughDuckDb(ErrorKind kind, const Parts&... parts) {
  duckdb::unordered_map<std::string, std::string> extra_info;
  extra_info[kErrorKindKey] = std::to_string(static_cast<int>(kind));
  throw duckdb::Exception(extra_info, duckdb::ExceptionType::INVALID, absl::StrCat(parts...));
}

// Every callback from DuckDB must put this around the work that may throw an Error.
template <typename Work>
auto KeepingErrorKind(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const ErrorInScript& error) {
    throw duckdb::Exception({{kErrorKindKey, std::to_string(static_cast<int>(error.kind()))},
                             {kScriptOffsetKey, std::to_string(error.offset)}},
                            duckdb::ExceptionType::INVALID, error.what());
  } catch (const Error& error) {
    FailThroughDuckDb(error.kind(), error.what());
  }
}

inline ErrorKind KindOf(const duckdb::ErrorData& error) {
  const auto& extra_info = error.ExtraInfo();
  if (const auto entry = extra_info.find(kErrorKindKey); entry != extra_info.end()) {
    const auto kind = static_cast<ErrorKind>(std::stoi(entry->second));
    // A malformed request is then a mistake in the SQL, and not in the command.
    return kind == ErrorKind::kUsage ? ErrorKind::kInvalidInput : kind;
  }
  const bool is_system_error =
      error.Type() == duckdb::ExceptionType::IO && extra_info.contains("errno");
  return is_system_error ? ErrorKind::kIo : ErrorKind::kInvalidInput;
}

}  // namespace parka
