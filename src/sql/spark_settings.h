// Spark's own settings. One that changes results is honoured or refused, and never ignored.
#pragma once

#include <map>
#include <string>

#include "sql/types/session_settings.h"

namespace parka {

// For a key that begins with "spark.sql.". Throws for a value that is malformed or isn't supported,
// and for a key that isn't known.
void ApplySparkSetting(const std::string& key, const std::string& value,
                       sql::SessionSettings& settings);

// The keys and values that give these settings: the time zone, and any other that isn't the
// default.
std::map<std::string, std::string> SparkSettingsOf(const sql::SessionSettings& settings);

}  // namespace parka
