#include "engine/upgrade/merge_properties.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <absl/strings/str_cat.h>
#include <arrow/type.h>

#include "common/text.h"
#include "core/config/table_features.h"
#include "core/merge/merge_rule.h"

namespace parka {
namespace {

constexpr const char* kModeKey = "hoodie.record.merge.mode";
constexpr const char* kLegacyPayloadKey = "hoodie.table.legacy.payload.class";
constexpr const char* kStrategyKey = "hoodie.record.merge.strategy.id";
constexpr const char* kOlderStrategyKey = "hoodie.compaction.record.merger.strategy";
constexpr const char* kOrderingKey = "hoodie.table.ordering.fields";
constexpr const char* kOlderOrderingKey = "hoodie.table.precombine.field";
constexpr const char* kPartialUpdateKey = "hoodie.table.partial.update.mode";
constexpr std::string_view kMergePropertyPrefix = "hoodie.record.merge.property.";

constexpr const char* kByEvent = "EVENT_TIME_ORDERING";
constexpr const char* kByCommit = "COMMIT_TIME_ORDERING";
constexpr const char* kCustom = "CUSTOM";

constexpr const char* kDefaultPayload = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";
constexpr const char* kEventTimePayload = "org.apache.hudi.common.model.EventTimeAvroPayload";
constexpr const char* kMySqlPayload =
    "org.apache.hudi.common.model.debezium.MySqlDebeziumAvroPayload";

// A merge mode alone says what it does.
bool IsPlain(const std::string& payload) {
  return payload.empty() || payload == kOverwritePayload || payload == kDefaultPayload ||
         payload == kEventTimePayload;
}

// Version 9 has further properties in its place.
bool HasProperties(const std::string& payload) {
  constexpr std::array<std::string_view, 5> kPayloads = {
      "org.apache.hudi.common.model.OverwriteNonDefaultsWithLatestAvroPayload",
      "org.apache.hudi.common.model.PartialUpdateAvroPayload",
      "org.apache.hudi.common.model.AWSDmsAvroPayload",
      "org.apache.hudi.common.model.debezium.PostgresDebeziumAvroPayload", kMySqlPayload};
  return std::ranges::count(kPayloads, payload) > 0;
}

bool IsHudisStrategy(const std::string& id) {
  return id.empty() || id == kCommitTimeStrategy || id == kEventTimeStrategy ||
         id == kPayloadStrategy;
}

std::string Get(const Properties& properties, const char* key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

std::string Take(Properties& properties, const char* key) {
  std::string value = Get(properties, key);
  properties.erase(key);
  return value;
}

void Rename(Properties& properties, const char* from, const char* to) {
  if (const std::string value = Take(properties, from);
      !value.empty() && Get(properties, to).empty())
    properties[to] = value;
}

bool HasOrdering(const Properties& properties) {
  return !Get(properties, kOrderingKey).empty() || !Get(properties, kOlderOrderingKey).empty();
}

// As version 8 has it. `payload` is kept if it agrees.
void SetPlainMode(Properties& properties, bool by_event, const std::string& payload) {
  properties[kModeKey] = by_event ? kByEvent : kByCommit;
  properties[kStrategyKey] = by_event ? kEventTimeStrategy : kCommitTimeStrategy;
  if (!by_event) {
    properties[kPayloadKey] = kOverwritePayload;
  } else {
    properties[kPayloadKey] = payload == kEventTimePayload ? kEventTimePayload : kDefaultPayload;
  }
}

// For a table that names no mode, or leaves it to its payload class.
void SetModeByPayload(Properties& properties) {
  Rename(properties, kOlderStrategyKey, kStrategyKey);
  const std::string payload = Get(properties, kPayloadKey);
  const std::string strategy = Get(properties, kStrategyKey);
  if (!IsHudisStrategy(strategy) || !IsPlain(payload)) {
    properties[kModeKey] = kCustom;
    if (IsHudisStrategy(strategy)) properties[kStrategyKey] = kPayloadStrategy;
    return;
  }
  const bool by_commit =
      payload.empty() ? strategy == kCommitTimeStrategy || Get(properties, kModeKey) == kByCommit
                      : payload == kOverwritePayload;
  SetPlainMode(properties, !by_commit && HasOrdering(properties), payload);
}

// Says in version 8's terms how a table of version 8 or 9 merges.
void Normalize(Properties& properties) {
  const std::string mode = Get(properties, kModeKey);
  const std::string payload = Get(properties, kPayloadKey);
  if (mode == kByEvent || mode == kByCommit) {
    SetPlainMode(properties, mode == kByEvent && HasOrdering(properties), payload);
  } else if (mode.empty() || !payload.empty()) {
    SetModeByPayload(properties);
  }
}

}  // namespace

void MergingToVersion8(Properties& properties) { SetModeByPayload(properties); }

void MergingToVersion9(Properties& properties) {
  Normalize(properties);
  Rename(properties, kOlderOrderingKey, kOrderingKey);
  const std::string payload = Get(properties, kPayloadKey);
  if (Get(properties, kModeKey) == kCustom) {
    if (!HasProperties(payload) || !IsHudisStrategy(Get(properties, kStrategyKey))) return;
    for (const auto& [key, value] : PropertiesOfPayload(payload)) properties[key] = value;
    if (!HasOrdering(properties)) properties[kModeKey] = kByCommit;
  }
  Rename(properties, kPayloadKey, kLegacyPayloadKey);
  properties.erase(kStrategyKey);
}

std::vector<std::string> MergingFromVersion9(const arrow::Schema& columns, Properties& properties) {
  Rename(properties, kOlderOrderingKey, kOrderingKey);
  const std::string legacy = Take(properties, kLegacyPayloadKey);
  if (HasProperties(legacy)) {
    for (const auto& [key, value] : PropertiesOfPayload(legacy)) {
      if (key != kOrderingKey && Get(properties, key.c_str()) == value) properties.erase(key);
    }
    properties[kModeKey] = kCustom;
    // This one column has both parts of the position, and the class orders by it.
    if (legacy == kMySqlPayload && columns.GetFieldByName("_event_seq"))
      properties[kOrderingKey] = "_event_seq";
  }
  if (!legacy.empty() && Get(properties, kPayloadKey).empty()) properties[kPayloadKey] = legacy;
  Normalize(properties);
  Rename(properties, kOrderingKey, kOlderOrderingKey);

  std::vector<std::string> lost;
  if (const std::string fields = Get(properties, kOlderOrderingKey); SplitList(fields).size() > 1)
    lost.push_back("the several ordering fields " + fields);
  if (const std::string mode = Take(properties, kPartialUpdateKey); !mode.empty() && mode != "NONE")
    lost.push_back("the partial update mode " + mode);
  // A table that began at an earlier version had its marker there, which only Parka follows.
  const bool keeps_marker =
      !TableFeatures::OfProperty(Get(properties, "hoodie.table.initial.version"))
           .has_merge_properties;
  for (const auto& [key, value] : properties) {
    if (keeps_marker && (key == kDeleteFieldProperty || key == kDeleteMarkerProperty)) continue;
    if (key.starts_with(kMergePropertyPrefix) && !value.empty())
      lost.push_back("the merge property " + key.substr(kMergePropertyPrefix.size()));
  }
  return lost;
}

std::vector<std::string> MergingFromVersion8(Properties& properties) {
  Normalize(properties);
  const std::string mode = Take(properties, kModeKey);
  const std::string strategy = Take(properties, kStrategyKey);
  // Hudi 0.x has this one id for all its payload classes.
  properties[kOlderStrategyKey] = IsHudisStrategy(strategy) ? kEventTimeStrategy : strategy;
  if (Get(properties, kPayloadKey).empty())
    return {absl::StrCat("the merge mode ", mode, " without a payload class")};
  return {};
}

}  // namespace parka
