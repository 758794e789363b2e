#include "table/gate.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/error.h"
#include "base/text.h"
#include "format/file_names.h"
#include "record/columns.h"
#include "record/keys.h"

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

bool HasBuckets(const Timeline& timeline) {
  // A bucket's file id begins with its number, in eight digits.
  const auto is_bucket = [](const WriteStat& file) {
    return file.group.file_id.starts_with("00000") && IsDigits(file.group.file_id.substr(0, 8));
  };
  return std::ranges::any_of(timeline.commits(), [&](const Instant& commit) {
    return std::ranges::any_of(timeline.MetadataOf(commit).files, is_bucket);
  });
}

// "" if there is none.
std::string MissingKeyFeature(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.table().config;
  const std::string generator =
      config.Get({"hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"});
  const bool is_complex = config.key_generator == KeyGeneratorType::kComplex;
  if (!is_complex && config.key_generator != KeyGeneratorType::kSimple &&
      config.key_generator != KeyGeneratorType::kNonPartitioned) {
    return generator.empty() ? "no recorded key generator" : "the key generator " + generator;
  }
  if (is_complex && config.key_fields.size() == 1 &&
      config.Get({"hoodie.table.initial.version"}) != "9") {
    return "a complex key of one field from before version 9, which has two spellings";
  }
  for (const auto* fields : {&config.key_fields, &config.partition_fields}) {
    for (const std::string& field : *fields) {
      const TypePtr type = TypeOfField(*snapshot.schema->data, field);
      if (!type || !CanBeKey(*type))
        return "the key or partition field " + field + ", which has no text";
      // Flink spells dates as numbers, and Spark has two spellings of a timestamp.
      const bool is_ambiguous = type->id() == arrow::Type::TIMESTAMP ||
                                (type->id() == arrow::Type::DATE32 && generator.ends_with("_AVRO"));
      if (is_ambiguous && !config.created_by_parka) {
        return "the key or partition field " + field + ", which its writers spell in several ways";
      }
    }
  }
  return "";
}

std::string MissingFeature(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  const TableConfig& config = table.config;
  const MergeRule& rule = *snapshot.rule;
  if (!config.Get({"hoodie.table.metadata.partitions", "hoodie.table.metadata.partitions.inflight"})
           .empty() ||
      table.storage->OpenIfExists(
          table.PathOf(absl::StrCat(kMetaFolder, "/metadata/", kPropertiesFile)))) {
    return "a metadata table, which would miss the commit. Write once from Java Hudi with "
           "hoodie.metadata.enable=false to remove it";
  }
  if (!config.has_meta_columns) return "no meta columns (hoodie.populate.meta.fields=false)";
  if (config.drops_partition_columns) return "dropped partition columns";
  if (config.IsOn("hoodie.table.cdc.enabled")) return "change files (hoodie.table.cdc.enabled)";
  if (config.Get({"hoodie.table.base.file.format"}) == "HFILE") return "HFile base files";
  if (snapshot.schema->history) return "schema-on-read history";
  if (snapshot.schema->stored->GetFieldIndex(kOperationColumn) >= 0)
    return "a _hoodie_operation column";
  if (HasWideUnion(*snapshot.schema->stored_type)) return "a column that is a union of types";
  for (const char* type : {"variant", "vector", "blob"}) {
    if (snapshot.schema->data_json.find(absl::StrCat(R"("logicalType":")", type)) !=
        std::string::npos) {
      return absl::StrCat("a ", type, " column");
    }
  }
  if (!rule.custom_merger.empty()) return "rows that are merged by " + rule.custom_merger;
  if (rule.fill != MergeRule::Fill::kNothing) return "partial updates";
  if (!config.created_by_parka && HasBuckets(*snapshot.timeline)) return "a bucket index";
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

void CheckWritable(const Snapshot& snapshot) {
  const TableContext& table = snapshot.table();
  if (table.config.version != kNewestTableVersion) {
    Refuse(table, "write to", "it has table version ", table.config.version,
           ", and Parka writes only version ", kNewestTableVersion,
           ". One write from Java Hudi 1.1 or later upgrades it");
  }
  if (const std::string feature = MissingFeature(snapshot); !feature.empty()) {
    Refuse(table, "write to", "Parka reads, but doesn't yet write, a table with ", feature);
  }
}

}  // namespace parka
