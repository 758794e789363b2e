// The settings of a session that change what an expression gives.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "sql/parser/syntax.h"
#include "sql/types/datetime.h"

namespace parka::sql {

struct SessionSettings {
  // spark.sql.ansi.enabled: bad input and overflow are errors, rather than null or wrapping around.
  bool is_ansi = false;
  // spark.sql.session.timeZone
  Zone zone;
  std::string zone_name = "UTC";
  // spark.sql.legacy.timeParserPolicy=EXCEPTION: text that only Spark 2 could parse is an error.
  bool fails_on_legacy_times = true;
  // spark.sql.legacy.sizeOfNull
  bool size_of_null_is_negative = true;
  // spark.sql.mapKeyDedupPolicy=LAST_WIN
  bool last_map_key_wins = false;
  // spark.sql.decimalOperations.allowPrecisionLoss
  bool allows_precision_loss = true;
  // spark.sql.caseSensitive. Names are still looked up in any case, and then must be spelled alike.
  bool is_case_sensitive = false;
  bool is_flink = false;
  // The constant that each :name stands for.
  std::map<std::string, syntax::ExpressionPtr> parameters;
  std::string database = "default";
  // Within a view too, these are of the statement that uses it: the session's, and when it began.
  std::string session_database = "default";
  std::string session_zone_name = "UTC";
  int64_t now_micros = 0;
};

using SettingsPtr = std::shared_ptr<const SessionSettings>;

}  // namespace parka::sql
