// A table's schema at one time, and with schema-on-read, the names that its columns had when each
// file was written. Java's counterparts are HoodieSchema and InternalSchema.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/arrow_util.h"
#include "core/config/instant_time.h"
#include "format/avro/avro_schema.h"

namespace parka {

// The name that a column has in some file, and likewise for the fields within it. A list's or map's
// one child stands for its items. An empty name means that the file predates the column.
struct StoredName {
  std::string current;
  std::string name;
  std::vector<StoredName> children;

  // Null for a field that the history doesn't know, which keeps its name.
  const StoredName* Child(std::string_view current_name) const;
};

// The schemas of a table with schema-on-read, in which columns have ids that outlast their names.
class SchemaHistory {
 public:
  // Parses a `.schemacommit` file. Throws kCorrupt.
  explicit SchemaHistory(std::string_view json);

  const std::string& json() const { return json_; }
  // One schema of it, as commits record it, and the instant that began such a schema.
  const std::string& JsonAt(const InstantTime& instant) const { return At(instant).json; }
  static InstantTime VersionOf(std::string_view schema_json);
  // The Avro record, meta columns and all, that was current at `instant`.
  std::string AvroJsonAt(const InstantTime& instant) const;
  bool HasVersion(const InstantTime& instant) const { return versions_.contains(instant); }
  // The result's children are the columns as of `read_instant`, each with its name in a file that
  // was written at `file_instant`.
  StoredName StoredNames(const InstantTime& read_instant, const InstantTime& file_instant) const;

  // A column or nested field, with its id.
  struct Node {
    int64_t id = 0;
    std::string name;
    std::vector<Node> children;
  };

  // Its children are the columns.
  const Node& IdsAt(const InstantTime& instant) const { return At(instant).root; }

 private:
  struct Version {
    Node root;
    std::string avro_json;
    std::string json;
  };

  const Version& At(const InstantTime& instant) const;

  std::string json_;
  std::map<InstantTime, Version> versions_;  // By the instant that began each.
};

struct TableSchema {
  // `avro_json` is a record, with or without the meta columns. Throws kCorrupt or kUnsupported.
  static TableSchema Parse(std::string_view avro_json);

  // Without meta columns, as commits record it.
  std::string data_json;
  SchemaPtr data;
  // With them, as files hold it.
  std::string stored_json;
  AvroTypePtr stored_type;
  SchemaPtr stored;

  // Null unless the table has schema-on-read. The columns are then those as of `instant`.
  std::shared_ptr<const SchemaHistory> history;
  InstantTime instant;

  // Set if the table keeps its partition columns out of its files.
  std::shared_ptr<const TableSchema> without_partition_columns;
  const TableSchema& in_files() const {
    return without_partition_columns ? *without_partition_columns : *this;
  }
  // Whether it keeps Flink's changelog, in a sixth meta column.
  bool has_operation_column() const;
  TableSchema WithOperationColumn() const;

  // Sets without_partition_columns.
  void DropFromFiles(const std::vector<std::string>& columns);
};

}  // namespace parka
