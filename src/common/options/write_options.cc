// The options that say what a write does with its rows.
#include "common/options/option_registry.h"

namespace parka {
namespace {

using enum Option;
using enum OptionScope;
using enum OptionType;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr OptionSpec kWriteSpecs[] = {
    {kMergeMode, "hoodie.record.merge.mode",
     "hoodie.write.record.merge.mode,recordMergeMode,write.merge.mode", kTable, kChoice, "",
     "Which of two rows wins: by default event time if there is an ordering field. On an "
     "event-time table, `COMMIT_TIME_ORDERING` lets that one write win whatever is stored. "
     "`CUSTOM` leaves it to the payload class.",
     "EVENT_TIME_ORDERING|COMMIT_TIME_ORDERING|CUSTOM"},
    {kPayloadClass, "hoodie.datasource.write.payload.class",
     "hoodie.compaction.payload.class,payloadClass,payload.class,write.payload.class", kTable,
     kChoice, "",
     "The older way to give the merge mode, and the only one for partial updates and change logs. "
     "`EmptyHoodieRecordPayload` makes one upsert a delete.",
     "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload="
     "org.apache.hudi.common.model.HoodieAvroPayload|"
     "org.apache.hudi.common.model.DefaultHoodieRecordPayload|"
     "org.apache.hudi.common.model.EventTimeAvroPayload|"
     "org.apache.hudi.common.model.PartialUpdateAvroPayload|"
     "org.apache.hudi.common.model.OverwriteNonDefaultsWithLatestAvroPayload|"
     "org.apache.hudi.common.model.AWSDmsAvroPayload=org.apache.hudi.payload.AWSDmsAvroPayload|"
     "org.apache.hudi.common.model.debezium.MySqlDebeziumAvroPayload|"
     "org.apache.hudi.common.model.debezium.PostgresDebeziumAvroPayload|"
     "org.apache.hudi.common.model.EmptyHoodieRecordPayload"},
    {kDeleteField, "hoodie.payload.delete.field",
     "hoodie.record.merge.property.hoodie.payload.delete.field", kTable, kText, "",
     "The column that marks a row as a delete. On a table that was created without one, it holds "
     "for one write."},
    {kDeleteMarker, "hoodie.payload.delete.marker",
     "hoodie.record.merge.property.hoodie.payload.delete.marker", kTable, kText, "",
     "The value that marks a delete in that column."},
    {kOverwriteMode, "hoodie.datasource.overwrite.mode",
     "spark.sql.sources.partitionOverwriteMode,write.partition.overwrite.mode", kCall, kChoice,
     "STATIC",
     "Whether `INSERT OVERWRITE` replaces all the partitions that it could write, or those that it "
     "does.",
     "STATIC|DYNAMIC"},
    {kOperation, "hoodie.datasource.write.operation", "write.operation", kCall, kChoice, "upsert",
     "What `parka write` and `INSERT INTO` do with their rows. `upsert_prepped` and the like mean "
     "their plain forms. Compaction, clustering and indexing have commands of their own.",
     "upsert=upsert_prepped|insert=insert_prepped|bulk_insert=bulk_insert_prepped|"
     "delete=delete_prepped|insert_overwrite|insert_overwrite_table|delete_partition"},
    {kPartitionsToDelete, "hoodie.datasource.write.partitions.to.delete", "", kCall, kText, "",
     "The folders that `delete_partition` empties, in place of those of its rows. `*` is any "
     "text."},
    {kSqlInsertOperation, "hoodie.spark.sql.insert.into.operation", "", kCall, kChoice, "upsert",
     "What `INSERT INTO` does. `insert` skips the lookup, and so may leave duplicates.",
     "upsert|insert|bulk_insert"},
    {kSqlInsertMode, "hoodie.sql.insert.mode", "", kCall, kChoice, "upsert",
     "The older way to say that. `non-strict` inserts, and `strict` fails if a key is stored.",
     "upsert|strict|non-strict"},
    {kSqlBulkInsert, "hoodie.sql.bulk.insert.enable", "", kCall, kFlag, "false",
     "The older way to make `INSERT INTO` a `bulk_insert`."},
    {kSparkDefaults, "parka.spark.defaults", "", kCall, kFlag, "false",
     "A write on a cluster has [the defaults of Hudi's own jar](spark.md#defaults). Parka's jar "
     "sets it."},
    {kInsertDuplicatePolicy, "hoodie.datasource.insert.dup.policy", "", kCall, kChoice, "none",
     "What an `insert` does with a row whose key is stored. `drop` and `fail` make an upsert an "
     "insert.",
     "none|drop|fail"},
    {kDropDuplicates, "hoodie.datasource.write.insert.drop.duplicates", "", kCall, kFlag, "false",
     "The older form of the policy `drop`. It also turns on `hoodie.combine.before.insert`, "
     "unless that is set."},
    {kAllowsInsertedDuplicates, "hoodie.merge.allow.duplicate.on.inserts", "", kCall, kFlag, "true",
     "With `false`, Java's `insert` replaces only the keys that it meets in small files. Parka "
     "refuses such an insert, unless it has a duplicate policy."},
    {kUsesRowWriter, "hoodie.datasource.write.row.writer.enable", "", kCall, kFlag, "true",
     "With `false`, as in Java, a copy-on-write partition with buckets takes only one bulk "
     "insert."},
    // Flink's write.insert.drop.duplicates looks at no stored key, unlike Spark's option.
    {kCombineBeforeInsert, "hoodie.combine.before.insert",
     "write.precombine,write.insert.drop.duplicates", kWriter, kFlag, "false",
     "Keep one row for each key of an `insert` or `bulk_insert`."},
    {kCombineBeforeUpsert, "hoodie.combine.before.upsert", "", kCall, kFlag, "true",
     "`false` says that the input's keys are distinct. If they aren't, an upsert still keeps one "
     "row for each."},
    {kAllowEmptyCommit, "hoodie.allow.empty.commit", "", kCall, kFlag, "true",
     "Whether a write that changes nothing is committed."},
    {kExtraMetadataPrefix, "hoodie.datasource.write.commitmeta.key.prefix", "", kCall, kText, "_",
     "Options whose keys begin with this are stored in the commit's extra metadata."},
    {kValidators, "hoodie.precommit.validators", "", kCall, kText, "",
     "The classes of the SQL validators that a write must pass: see "
     "[commands](commands.md#validators)."},
    {kEqualityQueries, "hoodie.precommit.validators.equality.sql.queries", "", kCall, kText, "",
     "Queries whose rows the write must preserve, with `;` between."},
    {kInequalityQueries, "hoodie.precommit.validators.inequality.sql.queries", "", kCall, kText, "",
     "Queries whose rows the write must change."},
    {kSingleValueQueries, "hoodie.precommit.validators.single.value.sql.queries", "", kCall, kText,
     "", "Queries, each followed by `#` and the value that it must give after the write."},
};

}  // namespace

std::span<const OptionSpec> WriteOptionSpecs() { return kWriteSpecs; }

}  // namespace parka
