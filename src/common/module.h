// Loading DuckDB, the AWS SDK or libcurl takes longer than a small write does. So the code that
// needs such a library is in a module: a shared library beside the engine's, loaded at first use.
//
// A module's header declares each entry as `extern "C" Function* const parka_NAME`, and the module
// defines it. The engine calls it as PARKA_IMPORT("MODULE", parka_NAME)(arguments).
#pragma once

#include <string_view>

namespace parka {

// The address of a variable of the module, which stays loaded. Throws kIo if it can't be loaded.
const void* FindInModule(std::string_view module, const char* variable);

}  // namespace parka

#define PARKA_IMPORT(module, entry)                                                              \
  ([] {                                                                                          \
    static const auto function = *static_cast<decltype(&(entry))>(FindInModule(module, #entry)); \
    return function;                                                                             \
  }())
