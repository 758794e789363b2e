// The options that are refused unless their value asks for nothing new. See option_classes.h.
#include "common/options/option_classes.h"

namespace parka {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr RefusedOptions kRefusedGroups[] = {
    {OptionSubject::kTable, "base files other than Parquet", "Leave the option out",
     "hoodie.{base,table.base,table.ro}.file.format=PARQUET "
     "hoodie.table.multiple.base.file.formats.enable=false"},
    {OptionSubject::kTable, "logs in another form than Hudi's blocks", "Leave the option out",
     "hoodie.table.{log,rt}.file.format=HOODIE_LOG"},
    {OptionSubject::kTable, "another layout of a table's folders",
     "Leave the option out: an existing table keeps the one that it has",
     "hoodie.archivelog.folder=archived|history hoodie.timeline.path=timeline "
     "hoodie.timeline.history.path=history hoodie.table.format=native "
     "hoodie.partition.metafile.use.base.format=false "
     "partition.default_name=__HIVE_DEFAULT_PARTITION__"},
    {OptionSubject::kTable, "folders by date in another way",
     "For a new table, use the TIMESTAMP key generator and "
     "hoodie.keygen.timebased.output.dateformat. An existing one keeps its form",
     "hoodie.datasource.write.slash.separated.date.partitioning=false write.partition.format"},
    {OptionSubject::kTable, "a table that is bootstrapped from other files",
     "Load them with `parka write`", "hoodie.bootstrap.base.path"},
    {OptionSubject::kTable, "vector columns", "Store them as arrays", "hoodie.vector.columns"},
    {OptionSubject::kTable, "consistent-hashing buckets, or a number for each partition",
     "Give all partitions the same hoodie.bucket.index.num.buckets",
     "hoodie.index.bucket.engine=SIMPLE hoodie.bucket.index.partition.expressions"},
    {OptionSubject::kTable, "a merge that is chosen by class, id or property",
     "Choose it with hoodie.record.merge.mode or hoodie.datasource.write.payload.class",
     "{hoodie.write.record.merge.custom.implementation.classes,"
     "hoodie.datasource.write.record.merger.impls,record.merger.impls}=HoodieAvroRecordMerger|"
     "DefaultSparkRecordMerger|HoodieSparkRecordMerger|EventTimeFlinkRecordMerger "
     "{hoodie.record.merge.strategy.id,hoodie.write.record.merge.strategy.id,"
     "hoodie.compaction.record.merger.strategy,hoodie.datasource.write.record.merger.strategy,"
     "record.merger.strategy,recordMergeStrategyId}=eeb8d96f-b1e4-49fd-bbf8-28ac514178e5|"
     "00000000-0000-0000-0000-000000000000 "
     "hoodie.{record.merge.property.*,table.legacy.payload.class,table.partial.update.mode,"
     "write.partial.update.unavailable.value}"},

    {OptionSubject::kWrite, "a call to another program after each commit",
     "Set it to false, and follow the table with `parka read --follow`",
     "hoodie.write.commit.callback.on=false"},
    {OptionSubject::kWrite, "a server that keeps the timeline or runs the table services",
     "Set it to false",
     "hoodie.{metaserver,table.service.manager,metadata.table.service.manager}.enabled=false"},
    {OptionSubject::kWrite, "an HBase that needs Kerberos",
     "Move the table to the record index, with `parka index TABLE --build record_index`",
     "hoodie.index.hbase.security.authentication=simple"},
    {OptionSubject::kWrite, "a table of bad rows",
     "Set it to false: a bad row fails its write, and is named", "hoodie.errortable.enable=false"},
    {OptionSubject::kWrite, "encrypted Parquet files", "Use the storage's own encryption",
     "{,hadoop.,spark.hadoop.}parquet.crypto.* {,hadoop.,spark.hadoop.}parquet.encryption.*"},
    {OptionSubject::kWrite, "a class that only Java can run",
     "Leave the option out, or write with Java Hudi",
     "hoodie.{client.init.callback.classes,parquet.write.config.injector.class,"
     "prewrite.validators} "
     "hoodie.avro.write.support.class=HoodieAvroWriteSupport "
     "hoodie.parquet.spark.row.write.support.class=HoodieRowParquetWriteSupport "
     "hoodie.parquet.flink.rowdata.write.support.class=HoodieRowDataParquetWriteSupport "
     "hoodie.{compact,write}.merge.handle.class=FileGroupReaderBasedMergeHandle|"
     "HoodieWriteMergeHandle hoodie.write.concat.handle.class=HoodieConcatHandle "
     "hoodie.fileid.prefix.provider.class=RandomFileIdPrefixProvider "
     "hoodie.{,streamer.}keygen.datetime.parser.class=HoodieDateTimeParser "
     "hoodie.storage.class=HoodieHadoopStorage "
     "hoodie.io.factory.class=HoodieHadoopIOFactory|HoodieSparkIOFactory "
     "hoodie.storage.layout.type=DEFAULT|BUCKET "
     "hoodie.storage.layout.partitioner.class=SparkBucketIndexPartitioner "
     "hoodie.compaction.plan.generator=HoodieCompactionPlanGenerator "
     "hoodie.clustering.updates.strategy=SparkRejectUpdateStrategy|SparkAllowUpdateStrategy "
     "hoodie.write.lock.conflict.resolution.strategy="
     "SimpleConcurrentFileWritesConflictResolutionStrategy|"
     "BucketIndexConcurrentFileWritesConflictResolutionStrategy|"
     "PreferWriterConflictResolutionStrategy"},
    {OptionSubject::kWrite, "a bulk insert that is sorted by columns",
     "Sort with hoodie.clustering.plan.strategy.sort.columns and hoodie.clustering.inline",
     "hoodie.bulkinsert.user.defined.partitioner.{class,sort.columns}"},
    {OptionSubject::kWrite, "a schema that is given as an option",
     "Leave it out, and declare the columns with CREATE TABLE",
     "hoodie.{avro.schema,bulkinsert.schema.ddl,internal.schema,write.partial.update.schema,"
     "write.schema} source.{avro-schema,avro-schema.path}"},
    {OptionSubject::kWrite, "timestamps that are cut, or stored in local time",
     "Leave the option out, and convert the column first",
     "hoodie.parquet.outputtimestamptype=TIMESTAMP_MICROS "
     "{hoodie.parquet.write.utc-timezone.enabled,write.utc-timezone}=true"},
    {OptionSubject::kWrite, "the stored row to win a tie",
     "Leave the option out: the later write wins",
     "hoodie.payload.update.on.same.ordering.field=true"},
    {OptionSubject::kWrite, "a commit that a validator has failed", "Set it to FAIL",
     "hoodie.precommit.validators.failure.policy=FAIL"},
    {OptionSubject::kWrite, "a step of Java's write client",
     "Use INSERT OVERWRITE or a write operation",
     "hoodie.auto.commit=true "
     "hoodie.{bulkinsert.overwrite.operation.type,static.overwrite.partition.paths}"},
    {OptionSubject::kWrite, "commit metadata that is worked out or carried over",
     "Give it to each write, under hoodie.datasource.write.commitmeta.key.prefix",
     "hoodie.write.rolling.metadata.keys hoodie.write.track.event.time.watermark=false"},
    {OptionSubject::kWrite, "an index that is built or dropped by a write",
     "Use `parka index` or CREATE INDEX",
     "hoodie.metadata.index.{drop,expression.column,expression.options,secondary.column} "
     "hoodie.{datasource.write.secondarykey.column,expression.index.function,index.name}"},
    {OptionSubject::kWrite, "folders that the metadata table leaves out",
     "Move them out of the table", "hoodie.metadata.dir.filter.regex"},
    {OptionSubject::kWrite, "clustering by the time of commits",
     "Choose partitions with hoodie.clustering.plan.partition.filter.mode",
     "hoodie.clustering.plan.strategy.earliest.commit.to.cluster"},
    {OptionSubject::kWrite, "log compaction", "Set hoodie.compact.inline=true instead",
     "hoodie.log.compaction.inline=false"},

    {OptionSubject::kWrite, "cleaning of some partitions only",
     "Set hoodie.clean.automatic=false instead, or keep files with a savepoint",
     "hoodie.{clean,cleaner}.partition.filter.regex "
     "hoodie.{clean,cleaner}.partition.filter.selected"},
    {OptionSubject::kWrite, "another limit on archiving",
     "Set it to false, and use hoodie.keep.min.commits",
     "hoodie.archive.{beyond.savepoint,block.on.latest.clean.ectr}=false"},
    {OptionSubject::kWrite, "copies of the instants that are rolled back", "Set it to false",
     "hoodie.rollback.instant.backup.enabled=false"},
    {OptionSubject::kWrite, "Hadoop's settings for one table",
     "Set the variable HADOOP_CONF_DIR instead", "hadoop_conf.dir"},
    {OptionSubject::kWrite, "a step of Hudi Streamer's in this command",
     "Only `parka ingest` has sources, schema providers and transformers, with the settings that "
     "its manual lists",
     "hoodie.streamer.* "
     "hoodie.streamer.{jdbc.url,s3.source.queue.url,schemaprovider.proto.class.name} "
     "hoodie.streamer.source.{gcs.subscription.id,kinesis.stream.name,pulsar.topic} "
     "hoodie.streamer.{checkpoint.force.skip,schema.make.columns.nullable}=false "
     "hoodie.streamer.source.{hoodieincr.read_latest_on_missing_ckpt,json.skip.invalid.records,"
     "kafka.append.offsets}=false "
     "hoodie.streamer.source.input.selector=DFSPathSelector "
     "hoodie.streamer.source.kafka.checkpoint.type=string "
     "hoodie.streamer.source.kafka.offset.skip.buffer.minutes=-1 "
     "hoodie.streamer.source.kafka.value.deserializer.class="
     "io.confluent.kafka.serializers.KafkaAvroDeserializer "
     "hoodie.streamer.source.kafka.proto.value.deserializer.class="
     "org.apache.kafka.common.serialization.ByteArrayDeserializer"},

    {OptionSubject::kRead, "a choice of rows by option", "Use --where, or SQL",
     "hoodie.datasource.read.{incr.filters,incr.path.glob,paths}"},
    {OptionSubject::kRead, "logs that aren't merged, or aren't read",
     "For the base files alone, set hoodie.datasource.query.type=read_optimized",
     "hoodie.datasource.merge.type=payload_combine "
     "hoodie.{query.as.ro.table,realtime.merge.skip}=false"},
    {OptionSubject::kRead, "another meaning of an incremental read's times",
     "Leave the option out: they are those of the table's version",
     "hoodie.datasource.read.{incr,streaming}.table.version "
     "hoodie.read.timeline.holes.resolution.policy=FAIL|BLOCK"},
    {OptionSubject::kRead, "an incremental read with an older schema, or without overwrites",
     "Set it to false",
     "hoodie.datasource.read.schema.use.end.instanttime=false "
     "read.streaming.skip_insertoverwrite=false"},
    {OptionSubject::kRead, "values other than the stored ones",
     "Leave the option out, and convert them in SQL",
     "hoodie.datasource.read.{extract.partition.values.from.path,"
     "partition.value.extractor.enabled}=false read.utc-timezone=true"},
    {OptionSubject::kRead, "the timeline or the files as rows",
     "Use `parka timeline` or `parka files`",
     "hoodie.datasource.read.{create.filesystem.relation,table.valued.function.timeline.relation,"
     "table.valued.function.timeline.relation.archived}=false "
     "hoodie.datasource.read.table.valued.function.filesystem.relation.subpath"},
};

}  // namespace

std::span<const RefusedOptions> RefusedOptionGroups() { return kRefusedGroups; }

}  // namespace parka
