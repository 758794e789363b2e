// The options that are accepted with any value, and have no effect. See option_classes.h.
#include "common/options/option_classes.h"

namespace parka {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the rows.
constexpr HarmlessOptions kHarmlessGroups[] = {
    {"Parallelism. Parka has `--threads`",
     "hoodie.{bulkinsert,delete,insert,upsert}.shuffle.parallelism "
     "hoodie.{archive.delete,clean,cleaner,clustering.group.read,clustering.max,file.listing,"
     "finalize.write,global.index.reconcile,global.simple.index,markers.delete,rollback}"
     ".parallelism "
     "hoodie.metadata.{index.bloom.filter,index.column.stats,index.expression,"
     "index.partition.stats,index.secondary,insert,max.init,record.preparation}.parallelism "
     "hoodie.metadata.{range.repartition,repartition,streaming.write}.* "
     "{clustering,compaction,index.write,read,write,write.bucket_assign,write.index_bootstrap}"
     ".tasks write.insert.partitioner.* write.rate.limit"},
    {"Memory, buffers and caches. Parka has `--memory-limit`",
     "hoodie.{memory,write.buffer,write.executor,file.index.cache,blob.batching}.* "
     "hoodie.common.{diskmap.compression.enabled,spillable.diskmap.type} "
     "hoodie.{cdc.file.group.iterator.memory.spill.bytes,release.resource.on.completion.enable,"
     "schema.cache.enable,writestatus.class} "
     "hoodie.{expression.index.range.metadata,record.index.input,write.status,write.tagged.record}"
     ".storage.level "
     "hoodie.metadata.{file.cache.max.size.mb,max.reader.buffer.size,max.reader.memory,"
     "spillable.map.path} "
     "write.{batch.size,buffer.*,memory.segment.page.size,merge.max_memory,sort.memory,"
     "task.max.size} compaction.max_memory lookup.*"},
    {"How the JVM does the same work",
     "hoodie.{embed.timeline.server*,filesystem.view.*,filesystem.remote.backup.view.enable,"
     "instant_state.*,markers.timeline_server_based.*,write.markers.type,rollback.using.markers,"
     "rollback.avoid.duplicate.plan,avro.schema.external.transformation,"
     "avro.schema.externalTransformation,"
     "combine.before.delete,compaction.lazy.block.read,compaction.reverse.log.read,"
     "optimized.log.blocks.scan.enable,write.merge.handle.fallback,"
     "spark.sql.merge.into.partial.updates,spark.sql.optimized.writes.enable,"
     "spark.polaris.catalog.class,write.application.id} "
     "_hoodie.{hfile.use.native.reader,metadata.ignore.spurious.deletes} "
     "write.{client.id,commit.ack.timeout,incremental.job.graph.generation}"},
    {"How a read finds the same rows",
     "hoodie.{file.group.reader.enabled,file.index.enable,fileIndex.dataSkippingFailureMode,"
     "merge.use.record.positions,bucket.index.query.pruning,assume.date.partitioning} "
     "hoodie.datasource.read.{file.index.*,incr.fallback.fulltablescan.enable,incr.skip_cluster,"
     "incr.skip_compact,use.new.parquet.file.format} "
     "read.{cdc.from.changelog,commits.limit,data.skipping.rli.keys.max.num,source-v2.enabled,"
     "splits.limit,streaming.skip_clustering,streaming.skip_compaction}"},
    {"How an index finds a key. Parka always finds a stored one",
     "hoodie.bloom.index.{bucketized.checking*,fileid.key.sorting.enable,"
     "filter.dynamic.max.entries,filter.type,input.storage.level,keys.per.bucket,parallelism,"
     "prune.by.ranges,use.caching,use.metadata,use.treebased.filter} "
     "hoodie.simple.index.{input.storage.level,parallelism,use.caching} "
     "hoodie.{index.bloom.num_entries,parquet.bloom.filter.enabled,record.index.use.caching,"
     "bucket.index.remote.partitioner.enable} "
     "index.{bootstrap.rocksdb.path,partition.regex,rli.*,state.ttl}"},
    {"Hints for the sizes and encodings of files",
     "hoodie.{copyonwrite.*,record.size.*,logfile.max.size,logfile.to.parquet.compression.ratio,"
     "merge.small.file.group.candidates.limit,hfile.*} "
     "hoodie.parquet.{compression.ratio,dictionary.enabled,field_id.write.enabled,page.size,"
     "writelegacyformat.enabled} _hoodie.record.size.estimator.max.commits "
     "write.{insert.cluster,log.max.size,parquet.page.size} "
     "parquet.{avro.*,block.size,bloom.filter.*,compression*,dictionary.page.size,"
     "enable.dictionary,page.*}"},
    {"The order in which a bulk insert meets its rows. Parka fills each partition's files in any "
     "case, and `parka cluster` sorts them",
     "hoodie.bulkinsert.{sort.mode,sort.suffix.record_key} "
     "write.bulk_insert.{shuffle_input,sort_input,sort_input.by_record_key}"},
    {"Where, when and in what batches a table service does its work",
     "hoodie.archive.{async,merge.*} hoodie.commits.archival.batch "
     "hoodie.timeline.{compaction.*,manifest.retained.versions} "
     "hoodie.clean.{allow.multiple,async,async.enabled,incremental.enabled,max.commits.to.clean,"
     "multiple.enabled,optimize.using.local.engine.context} "
     "hoodie.{cleaner.incremental.mode,prewrite.cleaner.policy,write.empty.clean.interval.hours,"
     "datasource.compaction.async.enable,"
     "datasource.write.streaming.disable.compaction,log.compaction.enable} "
     "hoodie.clustering.{enable.expirations,expiration.threshold.mins,"
     "plan.generation.use.local.engine.context} "
     "hoodie.clustering.plan.strategy.binary.copy.schema.evolution.enable "
     "hoodie.layout.optimize.{build.curve.sample.size,data.skipping.enable,enable} "
     "compaction.{async.enabled,operation.execute.async.enabled,schedule.enabled,timeout.seconds}"},
    {"The metadata table's sizes and services. Parka maintains every index that a table has, and "
     "only "
     "`parka index --drop` drops one",
     "hoodie.metadata.{auto.delete.partitions,auto.initialize,bloom.filter.*,"
     "compact.max.delta.seconds,compact.trigger.strategy,derive.from.datatable.clean.policy,"
     "log.compaction.*,max.deltacommits.when_pending,max.logfile.size,"
     "optimized.log.blocks.scan.enable,record.index.enable.validation.on.initialization,"
     "record.index.growth.factor,record.index.max.filegroup.size,record.level.index.defer.init,"
     "write.concurrency.mode} "
     "hoodie.metadata.{global.record.level,partitioned.record,record,record.level}"
     ".index.max.filegroup.count "
     "hoodie.metadata.{global.record.level,partitioned.record,record,record.level}"
     ".index.min.filegroup.count "
     "hoodie.metadata.index.{bloom.filter,column.stats,expression,partition.stats}"
     ".file.group.count "
     "hoodie.metadata.index.{async,bloom.filter.column.list,check.timeout.seconds,"
     "column.stats.inMemory.projection.threshold,column.stats.max.columns.to.index,"
     "column.stats.processing.mode.override,expression.enable,secondary.enable} "
     "metadata.compaction.{async.enabled,schedule.enabled}"},
    {"Retries, locks and clocks. Parka always locks, checks for conflicts and tries again",
     "hoodie.write.lock.{app_id,client.num_retries,client.wait_time_ms_between_retry,"
     "filesystem.expire,max_wait_time_ms_between_retry,num_retries,"
     "storage.heartbeat.poll.secs,storage.renew.interval.secs,wait_time_ms_between_retry} "
     "hoodie.write.concurrency.{async.conflict.detector.*,early.conflict.*,"
     "schema.conflict.resolution.enable} "
     "hoodie.clustering.{fail.on.pending.ingestion.during.conflict.resolution,"
     "rollback.pending.replacecommit.on.conflict} "
     "hoodie.{auto.adjust.lock.configs,consistency.check.*,filesystem.operation.retry.*,"
     "fs.atomic_creation.support,optimistic.consistency.guard.sleep_time_ms,time.generator.*,"
     "write.num.retries.on.conflict.failures} "
     "hoodie.datasource.write.streaming.{checkpoint.identifier,retry.count,retry.interval.ms} "
     "_hoodie.{optimistic.consistency.guard.enable,time.generator.reuse.enable} "
     "write.retry.{interval.ms,times}"},
    {"Java's checks of its own work, and its failures. In Parka a bad row always fails its write, "
     "and a service that fails after a commit always gives a warning",
     "hoodie.{block.writes.on.speculative.execution,merge.data.validation.enabled,"
     "write.complex.keygen.validation.enable} "
     "hoodie.fail.{job.on.duplicate.data.file.detection,on.timeline.archiving,"
     "writes.on.inline.table.service.exception} "
     "hoodie.{datasource.write.streaming.ignore.failed.batch,"
     "metadata.write.fail.on.table.service.failures,post.commit.failures.ignored,"
     "write.can.ignore.post.commit.failures,write.ignore.failed} write.{fail.fast,ignore.failed}"},
    {"A write never changes a table's version: `parka upgrade` does", "hoodie.write.auto.upgrade"},
    {"What the command or the table itself says",
     "path hoodie.timeline.layout.version "
     "hoodie.table.{checksum,create.schema,index.defs.path,initial.version,metadata.partitions,"
     "metadata.partitions.inflight,secondary.indexes.metadata}"},
    {"Settings of features that are refused where they are switched on",
     "hoodie.{bootstrap.*,clean.delete.bootstrap.base.file,cleaner.delete.bootstrap.base.file,"
     "lance.*,orc.*,read.blob.inline.mode,expression.index.type,log.compaction.blocks.threshold,"
     "rollback.instant.backup.dir,write.rolling.metadata.timeline.lookback.commits,"
     "precommit.validators.streaming.offset.tolerance.percentage,"
     "datasource.partition_extractor_class,table.partition_extractor_class} "
     "hoodie.bucket.index.{max.num.buckets,merge.threshold,min.num.buckets,partition.rule.type,"
     "split.threshold}"},
    {"How Java reaches a catalog, and what it adds there that changes no row. Parka makes no "
     "bucket specification, nor Glue's partition indexes and tags",
     "hoodie.datasource.hive_sync.{assume_date_partitioning,base_file_format,bucket_sync,"
     "bucket_sync_spec,filter_pushdown_enabled,filter_pushdown_max_size,"
     "use_jdbc,use_pre_apache_input_format,use_spark_catalog} "
     "hoodie.meta.sync.{metadata_file_listing,touch.partitions.enabled} "
     "hoodie.{datasource.meta.sync.base.path,meta_sync.*} "
     "hive_sync.{assume_date_partitioning,file_format,use_jdbc}"},
    {"Connections that Parka makes in another way, and those to services that are refused where "
     "they are switched on",
     "hoodie.datasource.hive_sync.{jdbcurl,password,username} "
     "hive_sync.{jdbc_url,password,username} "
     "hoodie.write.lock.{dynamodb.table_creation_timeout,zookeeper.connection_timeout_ms,"
     "zookeeper.port} "
     "hoodie.{datasource.meta.sync.glue,errortable,gcp.bigquery.sync,index.hbase,"
     "meta.sync.datahub,metadata.table.service.manager,metaserver,table.service.manager,"
     "write.commit.callback}.*",
     /*may_be_secret=*/true},
    {"Metrics and logs, of which Parka sends none",
     "hoodie.{metrics.*,metricscompaction.log.blocks.on,metadata.metrics.enable,"
     "payload.event.time.field,sensitive.config.keys} "
     "eventtime.field write.extra.metadata.enabled kafka.offset.trace.*",
     /*may_be_secret=*/true},
    {"How Hudi Streamer fetches its rows, and the settings of sources that are refused where they "
     "are named. `parka ingest` honours some: see [streams](streams.md)",
     "hoodie.streamer.{gcs.*,jdbc.*,s3.source.*,kafka.source.maxEvents,"
     "row.throw.explicit.exceptions,sample.writes.*} "
     "hoodie.streamer.source.{cloud,dfs.datepartitioned,gcs,json.kafka.post.processor.maxwell,"
     "kinesis,pulsar,s3incr}.* "
     "hoodie.streamer.source.{hoodieincr.drop.all.meta.fields.from.source,hoodieincr.file.format,"
     "hoodieincr.num_instants,orc.dfs.*,parquet.dfs.*} "
     "hoodie.streamer.source.kafka.{enable.commit.offset,enable.failOnDataLoss,"
     "fetch_partition.time.out,ignore.prefix.config.list,"
     "minPartitions,retry.*,spark.sql.consumer.enable} "
     "hoodie.streamer.schemaprovider.{proto.*,spark_avro_post_processor.enable} auto.offset.reset",
     /*may_be_secret=*/true},
};

}  // namespace

std::span<const HarmlessOptions> HarmlessOptionGroups() { return kHarmlessGroups; }

}  // namespace parka
