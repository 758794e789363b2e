// The options that define a table, and those of its files, indexes and reads.
#include "common/options/option_registry.h"

namespace parka {
namespace {

using enum Option;
using enum OptionScope;
using enum OptionType;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr OptionSpec kTableSpecs[] = {
    {kTableName, "hoodie.table.name", "hoodie.datasource.write.table.name", kTable, kText, "",
     "The table's name. By default, its name in SQL or its folder's."},
    {kTableType, "hoodie.table.type",
     "hoodie.datasource.write.table.type,hoodie.datasource.write.storage.type,type,table.type",
     kTable, kChoice, "COPY_ON_WRITE", "Whether updates rewrite base files or go to logs.",
     "COPY_ON_WRITE=cow|MERGE_ON_READ=mor"},
    {kRecordKey, "hoodie.table.recordkey.fields",
     "hoodie.datasource.write.recordkey.field,primaryKey", kTable, kText, "",
     "The columns that identify a row within its partition. Empty for generated keys."},
    {kOrderingFields, "hoodie.table.ordering.fields",
     "hoodie.datasource.write.precombine.field,hoodie.table.precombine.field,preCombineField,"
     "orderingFields,ordering.fields,precombine.field,write.precombine.field",
     kTable, kText, "", "Of two rows with one key, the greater in these columns wins."},
    {kPayloadOrdering, "hoodie.payload.ordering.field", "", kCall, kText, "",
     "The field that a payload class orders by. It must be the table's ordering field."},
    {kPartitionFields, "hoodie.table.partition.fields",
     "hoodie.datasource.write.partitionpath.field", kTable, kText, "",
     "The columns whose values name a row's folder."},
    {kHiveStylePartitioning, "hoodie.datasource.write.hive_style_partitioning", "", kTable, kFlag,
     "false", "Name folders `column=value`. Spark's `CREATE TABLE` turns it on."},
    {kUrlEncodePartitioning, "hoodie.datasource.write.partitionpath.urlencode", "", kTable, kFlag,
     "false", "Escape `/`, `%` and the like in folder names."},
    {kTableVersion, "hoodie.write.table.version", "hoodie.table.version", kTable, kChoice, "",
     "The [version](versions.md) of a new table: by default the oldest that has the features asked "
     "for. An existing table keeps its own.",
     "2=TWO|3=THREE|4=FOUR|5=FIVE|6=SIX|8=EIGHT|9=NINE"},
    {kKeyGenerator, "hoodie.datasource.write.keygenerator.class",
     "hoodie.datasource.write.keygenerator.type,hoodie.table.keygenerator.type,"
     "hoodie.table.keygenerator.class",
     kTable, kChoice, "",
     "How keys are spelled, by type or by class, in Spark's form or Avro's. By default it follows "
     "from the columns. `GLOBAL_DELETE` is only for a delete.",
     "SIMPLE=SIMPLE_AVRO=org.apache.hudi.keygen.SimpleKeyGenerator="
     "org.apache.hudi.keygen.SimpleAvroKeyGenerator|"
     "COMPLEX=COMPLEX_AVRO=org.apache.hudi.keygen.ComplexKeyGenerator="
     "org.apache.hudi.keygen.ComplexAvroKeyGenerator|"
     "NON_PARTITION=NON_PARTITION_AVRO=org.apache.hudi.keygen.NonpartitionedKeyGenerator="
     "org.apache.hudi.keygen.NonpartitionedAvroKeyGenerator|"
     "TIMESTAMP=TIMESTAMP_AVRO=org.apache.hudi.keygen.TimestampBasedKeyGenerator="
     "org.apache.hudi.keygen.TimestampBasedAvroKeyGenerator|"
     "CUSTOM=CUSTOM_AVRO=org.apache.hudi.keygen.CustomKeyGenerator="
     "org.apache.hudi.keygen.CustomAvroKeyGenerator|"
     "GLOBAL_DELETE=GLOBAL_DELETE_AVRO=org.apache.hudi.keygen.GlobalDeleteKeyGenerator="
     "org.apache.hudi.keygen.GlobalAvroDeleteKeyGenerator|"
     // These only wrap the one that follows from the columns.
     "=AUTO_RECORD=AUTO_RECORD_AVRO=org.apache.hudi.keygen.AutoRecordGenWrapperKeyGenerator="
     "org.apache.hudi.keygen.AutoRecordGenWrapperAvroKeyGenerator=SPARK_SQL=SPARK_SQL_MERGE_INTO="
     "org.apache.spark.sql.hudi.command.SqlKeyGenerator="
     "org.apache.spark.sql.hudi.command.MergeIntoKeyGenerator"},
    {kDropPartitionColumns, "hoodie.datasource.write.drop.partition.columns", "", kTable, kFlag,
     "false", "Keep partition values in folder names only."},
    {kMetaColumns, "hoodie.populate.meta.fields", "", kTable, kFlag, "true",
     "Store the meta columns. Without them there are no incremental reads."},
    {kChangeFiles, "hoodie.table.cdc.enabled", "cdc.enabled", kTable, kFlag, "false",
     "Write the change files that Java's change queries need."},
    {kChangeFileMode, "hoodie.table.cdc.supplemental.logging.mode", "cdc.supplemental.logging.mode",
     kTable, kChoice, "DATA_BEFORE_AFTER", "What change files hold.",
     "OP_KEY_ONLY|DATA_BEFORE|DATA_BEFORE_AFTER"},
    {kChangelog, "hoodie.allow.operation.metadata.field", "changelog.enabled", kTable, kFlag,
     "false",
     "Keep [Flink's changelog](compatibility.md#changelogs) in the logs of a new table. One whose "
     "files have it keeps it anyway."},
    {kBareComplexKey, "hoodie.write.complex.keygen.new.encoding", "", kWriter, kFlag, "",
     "Spell a complex key of one field `7`, and not `id:7`, if no stored row shows which. By "
     "default, at table versions 6 and 8, unless `hoodie.write.complex.keygen.validation.enable` "
     "is "
     "false."},
    {kSkipsDefaultPartitionCheck, "hoodie.skip.default.partition.validation", "", kCall, kFlag,
     "false",
     "[Upgrade](versions.md#what-is-refused) past version 4 though rows with no partition value "
     "are in a folder `default`."},
    {kTimestampsAsText, "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled",
     "", kShared, kFlag, "false",
     "Spell timestamps in keys and folders as dates and times, if no stored row shows how."},
    {kTimeType, "hoodie.keygen.timebased.timestamp.type",
     "hoodie.deltastreamer.keygen.timebased.timestamp.type", kShared, kChoice, "",
     "What a `TIMESTAMP` partition field holds.",
     "UNIX_TIMESTAMP|EPOCHMILLISECONDS|EPOCHMICROSECONDS|SCALAR|DATE_STRING|MIXED"},
    {kTimeUnit, "hoodie.keygen.timebased.timestamp.scalar.time.unit",
     "hoodie.deltastreamer.keygen.timebased.timestamp.scalar.time.unit", kShared, kChoice,
     "SECONDS", "The unit of a `SCALAR`.",
     "NANOSECONDS|MICROSECONDS|MILLISECONDS|SECONDS|MINUTES|HOURS|DAYS"},
    {kTimeInputFormat, "hoodie.keygen.timebased.input.dateformat",
     "hoodie.deltastreamer.keygen.timebased.input.dateformat", kShared, kText, "",
     "The Joda patterns of a `DATE_STRING`."},
    {kTimeFormatDelimiter, "hoodie.keygen.timebased.input.dateformat.list.delimiter.regex",
     "hoodie.deltastreamer.keygen.timebased.input.dateformat.list.delimiter.regex", kShared, kText,
     "", "The text between those patterns. By default, a comma."},
    {kTimeOutputFormat, "hoodie.keygen.timebased.output.dateformat",
     "hoodie.deltastreamer.keygen.timebased.output.dateformat", kShared, kText, "",
     "The Joda pattern of the folder's name."},
    {kTimeZone, "hoodie.keygen.timebased.timezone",
     "hoodie.deltastreamer.keygen.timebased.timezone", kShared, kText, "",
     "The zone of both, such as `Europe/Oslo`, `PST` or `GMT+8:00`. As in Java, an offset without "
     "`GMT` means UTC. By default UTC for a new table, and that of its writers for another's."},
    {kTimeInputZone, "hoodie.keygen.timebased.input.timezone",
     "hoodie.deltastreamer.keygen.timebased.input.timezone", kShared, kText, "",
     "The zone of a `DATE_STRING`."},
    {kTimeOutputZone, "hoodie.keygen.timebased.output.timezone",
     "hoodie.deltastreamer.keygen.timebased.output.timezone", kShared, kText, "",
     "The zone of the folder's name."},
    {kIndexType, "hoodie.index.type", "hoodie.index.class,index.type", kShared, kChoice, "",
     "How keys are found: see [indexes](indexes.md). By default, by buckets or a record index if "
     "the table has them, or else `BLOOM`.",
     "BLOOM=org.apache.hudi.index.bloom.HoodieBloomIndex|"
     "SIMPLE=INMEMORY=org.apache.hudi.index.simple.HoodieSimpleIndex="
     "org.apache.hudi.index.inmemory.HoodieInMemoryHashIndex|"
     "GLOBAL_BLOOM=FLINK_STATE=org.apache.hudi.index.bloom.HoodieGlobalBloomIndex|"
     "GLOBAL_SIMPLE=org.apache.hudi.index.simple.HoodieGlobalSimpleIndex|"
     "BUCKET=org.apache.hudi.index.bucket.HoodieSimpleBucketIndex|"
     "RECORD_INDEX=GLOBAL_RECORD_LEVEL_INDEX=org.apache.hudi.index.SparkMetadataTableRecordIndex="
     "org.apache.hudi.index.SparkMetadataTableGlobalRecordLevelIndex|"
     "RECORD_LEVEL_INDEX=PARTITIONED_RECORD_INDEX="
     "org.apache.hudi.index.SparkMetadataTableRecordLevelIndex|"
     "HBASE=org.apache.hudi.index.hbase.SparkHoodieHBaseIndex"},
    {kBucketCount, "hoodie.bucket.index.num.buckets", "", kShared, kCount, "256",
     "The buckets in a partition. Stored rows decide, if there are enough to tell."},
    {kBucketFields, "hoodie.bucket.index.hash.field", "", kShared, kText, "",
     "The key fields that pick a bucket. By default, all."},
    {kHBaseQuorum, "hoodie.index.hbase.zkquorum", "", kShared, kText, "",
     "The ZooKeeper servers of the [HBase index](indexes.md#the-hbase-index), separated by "
     "commas."},
    {kHBasePort, "hoodie.index.hbase.zkport", "", kShared, kCount, "2181",
     "The port of those that name none."},
    {kHBaseZNode, "hoodie.index.hbase.zknode.path", "", kShared, kText, "/hbase",
     "HBase's node in ZooKeeper."},
    {kHBaseTable, "hoodie.index.hbase.table", "", kShared, kText, "",
     "The HBase table that holds the index."},
    {kHBaseMovesRows, "hoodie.hbase.index.update.partition.path", "", kShared, kFlag, "false",
     "Under that index, move a row whose partition changes."},
    {kHBaseGetBatch, "hoodie.index.hbase.get.batch.size", "", kShared, kCount, "100",
     "The most keys that one request to HBase looks up."},
    {kHBasePutBatch, "hoodie.index.hbase.put.batch.size", "", kShared, kCount, "100",
     "The most that one changes."},
    {kMovesRows, "hoodie.record.index.update.partition.path", "", kWriter, kFlag, "true",
     "Under a global index, move a row whose partition changes. Otherwise it stays in its folder."},
    {kBloomMovesRows, "hoodie.bloom.index.update.partition.path", "", kWriter, kFlag, "true",
     "The same. Of these three, the one for the index in use decides, or else any that is given."},
    {kSimpleMovesRows, "hoodie.simple.index.update.partition.path", "", kWriter, kFlag, "true",
     "The same."},
    {kIndexIsGlobal, "index.global.enabled", "", kWriter, kFlag, "",
     "Flink's way to make a bloom or simple index global, or not."},
    {kFlinkBootstrapsIndex, "index.bootstrap.enabled", "", kCall, kFlag, "false",
     "Says that the table's Flink job is stopped, and will [load its index or its buckets from the "
     "table](compatibility.md#flink) when it starts."},
    {kFlinkStreamsTable, "parka.flink.streaming.reads", "", kWriter, kFlag, "true",
     "Whether Flink's streaming read may follow the table. If so, Parka refuses [a write that "
     "would "
     "mislead it](compatibility.md#flinks-streaming-read)."},
    {kRunId, "parka.run.id", "", kCall, kText, "",
     "Recorded in each commit of the command, such as a scheduler's id for the run. By default a "
     "new UUID."},
    {kDeleteHours, "parka.deletes.hours.retained", "", kWriter, kCount, "168",
     "How long a delete that has an ordering value is remembered, so that an older row stays out. "
     "0 forgets them all."},
    {kMetadataTable, "hoodie.metadata.enable", "metadata.enabled", kCall, kFlag, "false",
     "A write builds the metadata table if it is missing, and a read lists files by it. One that "
     "exists is always kept up."},
    {kColumnStats, "hoodie.metadata.index.column.stats.enable", "", kCall, kFlag, "false",
     "Build `column_stats` if it is missing."},
    {kStatsColumns, "hoodie.metadata.index.column.stats.column.list", "", kCall, kText, "",
     "The columns to build it for. By default, the first 32 that aren't nested."},
    {kPartitionStats, "hoodie.metadata.index.partition.stats.enable", "", kCall, kFlag, "false",
     "Build `partition_stats` if it is missing."},
    {kBloomFilters, "hoodie.metadata.index.bloom.filter.enable", "", kCall, kFlag, "false",
     "Build `bloom_filters` if it is missing."},
    {kRecordIndex, "hoodie.metadata.record.index.enable",
     "hoodie.metadata.global.record.level.index.enable", kCall, kFlag, "false",
     "Build `record_index` if it is missing."},
    {kPartitionedRecordIndex, "hoodie.metadata.record.level.index.enable",
     "hoodie.metadata.partitioned.record.index.enable", kCall, kFlag, "false",
     "The same, for keys that are unique only within a partition."},
    {kMetadataDeltaCommits, "hoodie.metadata.compact.max.delta.commits",
     "metadata.compaction.delta_commits", kWriter, kCount, "10",
     "The commits after which the metadata table is compacted."},
    {kDataSkipping, "hoodie.enable.data.skipping", "read.data.skipping.enabled", kCall, kFlag,
     "true", "Let a read pass over the files that an index rules out."},
    {kQueryType, "hoodie.datasource.query.type", "hoodie.datasource.view.type", kCall, kChoice,
     "snapshot", "Which rows a read gives.", "snapshot=realtime|read_optimized|incremental"},
    {kIncrementalFormat, "hoodie.datasource.query.incremental.format", "", kCall, kChoice,
     "latest_state", "Whether an incremental read gives rows or changes.", "latest_state|cdc"},
    {kAsOf, "as.of.instant", "", kCall, kText, "", "Read the table as it was at this time."},
    {kSince, "hoodie.datasource.read.begin.instanttime", "", kCall, kText, "",
     "An incremental read gives the rows written after this time."},
    {kFirstCommit, "read.start-commit", "", kCall, kText, "",
     "Read the rows written at this time or later."},
    {kUntil, "hoodie.datasource.read.end.instanttime", "read.end-commit", kCall, kText, "",
     "Read the rows written up to and including this time."},
    {kFollow, "read.streaming.enabled", "", kCall, kFlag, "false",
     "A read [follows](streams.md#following-a-table) the table's changes, and doesn't end."},
    {kFollowAfter, "read.streaming.start-commit", "hoodie.datasource.streaming.startOffset", kCall,
     kText, "", "Follow the changes after this time."},
    {kFollowInterval, "read.streaming.check-interval", "", kCall, kSeconds, "1",
     "The time between a follower's polls: seconds, or with a unit, as in `500ms`."},
    {kMaxFileSize, "hoodie.parquet.max.file.size", "write.parquet.max.file.size[MB]", kWriter,
     kBytes, "120MB", "The size that base files aim for."},
    {kSmallFileLimit, "hoodie.parquet.small.file.limit", "", kWriter, kBytes, "100MB",
     "Inserts fill base files below this size first. 0 turns that off."},
    {kRowGroupSize, "hoodie.parquet.block.size", "write.parquet.block.size[MB]", kWriter, kBytes,
     "32MB", "The most bytes in a row group, before encoding. The memory limit may lower it."},
    {kCompression, "hoodie.parquet.compression.codec", "", kWriter, kChoice, "snappy",
     "The compression of base files. `lz4` gives Snappy, since Java can't read Arrow's form of it.",
     "snappy=lz4|gzip|zstd|lz4_raw|uncompressed=none"},
    {kLogBlockSize, "hoodie.logfile.data.block.max.size", "write.log_block.size[MB]", kWriter,
     kBytes, "16MB", "The size at which a log block ends."},
    {kLogBlockFormat, "hoodie.logfile.data.block.format", "", kWriter, kChoice, "avro",
     "The form of the rows in a log block. Parquet is smaller, and compressed as base files are.",
     "avro|parquet"},
    {kWritesPositions, "hoodie.write.record.positions", "", kWriter, kFlag, "true",
     "Logs say which rows of the base file they change, so that queries merge without reading "
     "keys. Java sees that from table version 9."},
    {kBloomFalsePositiveRate, "hoodie.index.bloom.fpp", "", kWriter, kFraction, "0.000000001",
     "The false-positive rate that bloom filters aim for, within 2 MiB a file."},
    {kTimelineZone, "hoodie.table.timeline.timezone", "", kCall, kText, "",
     "The [time zone](compatibility.md#time-zones) of the table's Java writers, if the table "
     "doesn't show it: `UTC`, a name such as `Europe/Oslo`, or `LOCAL` for this machine's. A new "
     "table is in UTC, even with `LOCAL`."},
    {kFailedWritesPolicy, "hoodie.clean.failed.writes.policy",
     "hoodie.cleaner.policy.failed.writes", kWriter, kChoice, "",
     "By default a write rolls back only Parka's dead writes. `LAZY` and `EAGER` add those whose "
     "heartbeat has expired, and `NEVER` leaves them all.",
     "EAGER|LAZY|NEVER"},
    {kHeartbeatMillis, "hoodie.client.heartbeat.interval_in_ms", "", kWriter, kCount, "60000",
     "The time between the heartbeats of Java's writers."},
    {kHeartbeatMisses, "hoodie.client.heartbeat.tolerable.misses", "", kWriter, kCount, "2",
     "The beats that one of them may miss before its heartbeat has expired."},
};

}  // namespace

std::span<const OptionSpec> TableOptionSpecs() { return kTableSpecs; }

}  // namespace parka
