#include "engine/sql_runner.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/module.h"

namespace parka {

const SqlRunner& SqlRunnerFor(std::string_view feature) {
  if (PARKA_WITH_SQL == 0) {
    Fail(ErrorKind::kUnsupported, "this build of Parka has no SQL, which ", feature,
         " needs. Build it with the CMake option PARKA_WITH_SQL=ON");
  }
  return PARKA_IMPORT("sql", parka_duckdb_runner)();
}

}  // namespace parka
