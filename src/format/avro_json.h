// Avro values as JSON, for Hudi's small metadata files. Rows use avro_rows.h.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "format/avro_schema.h"
#include "format/bytes.h"

namespace parka {

// A union gives its branch's bare value, and bytes give a string.
nlohmann::json DecodeAvroValue(const AvroType& type, ByteReader& reader);

bool IsAvroContainer(std::string_view bytes);

// The first record of a container file, or null if it has none.
nlohmann::json ReadAvroContainer(std::string_view bytes);

// A container file of one record. A field that `record` lacks is null, and a union takes null or
// else its first other branch.
std::string WriteAvroContainer(std::string_view schema_json, const nlohmann::json& record);

}  // namespace parka
