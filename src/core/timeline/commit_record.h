// Commit metadata as a JSON tree with every field that Java has, for converting between JSON and
// Avro without loss. Java's counterpart is CommitMetadataSerDe.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "core/timeline/commit_metadata.h"

namespace parka {

// Takes either form, which must not be empty.
nlohmann::json ReadCommitRecord(std::string_view bytes);

// Null if the record lacks it.
const nlohmann::json& FieldOf(const nlohmann::json& record, const char* name);

// Fills in what Java needs and the record lacks.
std::string WriteCommitRecord(nlohmann::json record, bool is_replace, CommitForm form);

}  // namespace parka
