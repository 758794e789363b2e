#include "engine/feature_check.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "core/config/file_names.h"
#include "core/keys/keys.h"
#include "core/schema/columns.h"
#include "engine/metadata_table/definitions.h"
#include "engine/metadata_table/expression_index.h"

namespace parka {
namespace {

template <typename... Parts>
[[noreturn]] void Refuse(const TableContext& table, std::string_view verb, const Parts&... reason) {
  Fail(ErrorKind::kUnsupported, "can't ", verb, " ", table.path, ": ", reason...);
}

bool HasWideUnion(const AvroType& type) {
  return (type.kind == AvroKind::kUnion && type.value_branches() != 1) ||
         std::ranges::any_of(type.children,
                             [](const AvroTypePtr& child) { return HasWideUnion(*child); });
}

// "" if there is none.
std::string MissingKeyFeature(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  const std::string generator =
      config.Get({"hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"});
  const bool is_foreign_class = absl::StrContains(generator, '.') &&
                                !generator.starts_with("org.apache.hudi.") &&
                                !generator.starts_with("org.apache.spark.sql.hudi.");
  if (is_foreign_class || generator == "USER_PROVIDED")
    return "the custom key generator " + generator;
  for (const auto* fields : {&config.key_fields, &config.partition_fields}) {
    for (const std::string& field : *fields) {
      const TypePtr type = TypeOfField(*snapshot.schema->data, field);
      if (!type || !CanBeKey(*type))
        return "the key or partition field " + field + ", which has no text";
    }
  }
  return "";
}

std::string MissingFeature(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  if (HasWideUnion(*snapshot.schema->stored_type)) return "a column that is a union of types";
  for (const char* type : {"variant", "vector", "blob"}) {
    if (absl::StrContains(snapshot.schema->data_json, absl::StrCat(R"("logicalType":")", type)))
      return absl::StrCat("a ", type, " column");
  }
  if (!snapshot.rule->custom_merger.empty())
    return "rows that are merged by " + snapshot.rule->custom_merger;
  if (!table.storage
           ->List(table.PathOf(JoinPath(kMetaFolder, ".bucket_index/consistent_hashing_metadata")))
           .empty()) {
    return "a consistent-hashing bucket index";
  }
  return MissingKeyFeature(snapshot);
}

}  // namespace

void CheckReadable(const TableContext& table) {
  const TableConfig& config = table.config;
  if (config.version < 0 || config.version > kNewestTableVersion) {
    Refuse(table, "read", "it has table version ", config.version, ", and Parka reads 0 to ",
           kNewestTableVersion, ". Use Java Hudi, or downgrade the table with it");
  }
  if (const std::string format = config.Get({"hoodie.table.base.file.format"});
      !format.empty() && format != "PARQUET" && format != "HFILE") {
    Refuse(table, "read", "its base files are ", format, ". Rewrite it as Parquet with Java Hudi");
  }
  if (const std::string source = config.Get({"hoodie.bootstrap.base.path"}); !source.empty()) {
    Refuse(table, "read", "it was bootstrapped from ", source,
           ", where its rows still are. Copy it into a plain table with Java Hudi");
  }
  if (const std::string format = config.Get({"hoodie.table.format"});
      !format.empty() && format != "native") {
    Refuse(table, "read", "its timeline is kept by the table format ", format, ". Use Java Hudi");
  }
}

void CheckVersionIsWritable(const TableContext& table) {
  constexpr int kOldestWritable = 6;
  if (table.config.version < kOldestWritable) {
    Refuse(table, "write to", "it has table version ", table.config.version, ", and Parka writes ",
           kOldestWritable, " to ", kNewestTableVersion,
           ". One write from Java Hudi 0.14 or 0.15 upgrades it to ", kOldestWritable);
  }
}

void CheckWritable(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  CheckVersionIsWritable(table);
  if (const std::string feature = MissingFeature(snapshot); !feature.empty()) {
    Refuse(table, "write to", "it has ", feature, ", which Parka doesn't write. Use Java Hudi");
  }
  for (const auto* indexes : {&table.config.indexes, &table.config.inflight_indexes}) {
    for (const std::string& index : *indexes) {
      if (!CanMaintain(index))
        Refuse(table, "write to", "Parka can't maintain its index ", index,
               ". Drop that with `parka index ", table.path, " --drop ", index, "`");
      if (!index.starts_with(kExpressionPrefix)) continue;
      const std::string obstacle =
          ObstacleToExpression(snapshot, IndexDefinitions::Load(table).Of(index, table.config));
      if (!obstacle.empty())
        Refuse(table, "write to", "Parka can't maintain its index ", index, ": ", obstacle,
               ". `parka index ", table.path, " --drop ", index, "` drops it");
    }
  }
}

}  // namespace parka
