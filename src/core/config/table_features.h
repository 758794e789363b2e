// What differs between table versions (Java's HoodieTableVersion). Code asks for the difference
// that it depends on, and doesn't compare version numbers.
#pragma once

#include <string_view>

namespace parka {

inline constexpr int kNewestTableVersion = 9;

// The defaults are those of the oldest version.
struct TableFeatures {
  // Below version 2 the properties don't name the key, so such a table must be upgraded first.
  bool is_writable = false;

  // An instant's time has 17 digits, and not 14.
  bool has_millisecond_instants = false;
  // A rollback, or a restore, is first requested with its plan. Otherwise it begins inflight.
  bool has_rollback_plans = false;
  bool has_restore_plans = false;
  // A log's marker has the log's name, and not that of its slice's base file.
  bool marks_logs_by_name = false;
  // Spark reads the logs that follow a compaction plan while that is waiting.
  bool can_leave_compactions_waiting = false;
  // Flink's streaming read finds a commit that completed after one that began later.
  bool flink_reads_late_commits = false;
  // Timeline layout 2: instants have a folder of their own, with the archive inside it.
  bool has_timeline_folder = false;
  // A completed instant's name has its completion time, by which commits are ordered.
  bool has_completion_times = false;
  // The archive is Parquet files that a manifest lists, and not log files of Avro blocks.
  bool has_lsm_archive = false;
  // Commit metadata is Avro, and not JSON.
  bool has_avro_commit_metadata = false;
  // Every Java release that can write to it takes an instant and requests it under one lock.
  bool requests_instants_at_once = false;
  // A clustering is requested as "clustering", and not as "replacecommit".
  bool has_clustering_action = false;
  // Hudi Streamer's checkpoint has its v2 keys, and goes by completion times.
  bool has_streamer_checkpoint_v2 = false;

  // A log holds the one commit in its name. Otherwise it is named for its slice's base instant, and
  // commits may share it.
  bool has_log_per_commit = false;
  // Log blocks store record positions where Java reads them. Otherwise only Parka sees them: see
  // WriteLogBlock.
  bool shows_record_positions = false;
  bool has_parquet_blocks = false;
  // A delete block holds DeleteRecords, and not HoodieKeys.
  bool has_delete_records = false;
  // It holds them in Avro, and not in Kryo.
  bool has_avro_delete_blocks = false;
  bool has_change_files = false;
  // Columns may have ids, and a commit may be of the operation ALTER_SCHEMA.
  bool has_schema_on_read = false;
  bool can_drop_partition_columns = false;

  // Hudi 1.x can write to it, and so rows merge as they do there. See MergeRule::is_as_hudi0.
  bool merges_as_hudi1 = false;
  // The classes EventTimeAvroPayload and those for Debezium exist.
  bool has_debezium_payloads = false;
  // Flink's default payload is EventTimeAvroPayload, and not that of Spark.
  bool has_event_time_flink = false;
  // PartialUpdateAvroPayload exists, and AWSDmsAvroPayload is in its present package.
  bool has_partial_update_payload = false;
  // The properties name a merge mode, and not only a payload class.
  bool has_merge_modes = false;
  // The merge mode and further properties take the place of Hudi's own payload classes.
  bool has_merge_properties = false;
  // The properties list ordering fields, and not one precombine field, and a logged delete has a
  // value for each.
  bool has_several_ordering_fields = false;

  // The properties name the key generator, and say how folders are named.
  bool records_key_generator = false;
  // They name its type, and not its class.
  bool has_key_generator_type = false;
  // A custom key generator's partition fields are stored with `:SIMPLE` or `:TIMESTAMP`.
  bool has_partition_field_kinds = false;
  // By default a complex key of one field is spelled FIELD:VALUE, and not as the bare value.
  bool names_single_complex_key_field = false;
  bool has_generated_keys = false;
  // The partition of null is __HIVE_DEFAULT_PARTITION__, and not "default".
  bool has_hive_default_partition = false;
  bool has_bucket_index = false;
  // Some of its writers hash keys as Hudi 0.13 does, or none as 0.11 does. See BucketHashing.
  bool may_have_hudi013_bucket_hashing = false;
  bool has_hudi013_bucket_hashing = false;
  // A key with a comma goes to the bucket that Hudi 1.x gives it. See kBucketsAsHudi1Key.
  bool has_hudi1_bucket_hashing = false;

  // The properties list the metadata table's indexes. Parka keeps up no older metadata table.
  bool lists_indexes = false;
  // Java uses the metadata table only if it is listed, and not whenever its folder is there.
  bool ignores_unlisted_metadata_table = false;
  // The keys of statistics and bloom filters have "." for an unpartitioned table's folder, not "".
  bool names_root_in_index_keys = false;
  // The metadata table may have a record index, and its schema has the fields for one.
  bool has_record_index = false;
  // A compaction of the metadata table takes the current time, and may follow the data table's
  // pending instants. Otherwise its time is derived from the metadata table's newest commit.
  bool has_independent_metadata_compaction = false;
  // A key stays in the record index when its delete loses to the stored row.
  bool record_index_respects_ordering = false;
  // Unless columns are named, only the first few have statistics.
  bool limits_default_stats_columns = false;
  // The metadata table may have the index partition_stats.
  bool has_partition_stats = false;
  // It may have secondary indexes.
  bool has_secondary_indexes = false;
  // Indexes are defined in `.hoodie/.index_defs/index.json`.
  bool has_index_definitions = false;
  // Each definition states its version, and new indexes are of version 2.
  bool has_index_versions = false;
  // The record index may be partitioned, and has a definition that says whether it is.
  bool has_partitioned_record_index = false;

  // The properties have hoodie.table.format.
  bool has_table_format = false;
  // The oldest release of Hudi that reads it, such as "1.0". Empty if Parka doesn't know.
  std::string_view oldest_hudi_reader;
  // Athena, Trino and Daft are known to read it.
  bool suits_other_engines = false;

  static TableFeatures Of(int version);
  // For a version as a property holds it. One that is missing counts as the oldest.
  static TableFeatures OfProperty(std::string_view version);
  static int OldestVersionWith(bool TableFeatures::* feature);
};

}  // namespace parka
