#include "core/config/table_features.h"

#include <absl/strings/numbers.h>

namespace parka {

TableFeatures TableFeatures::Of(int version) {
  TableFeatures features;
  features.suits_other_engines = version == 6;
  features.names_single_complex_key_field = version < 6 || version >= 9;
  if (version >= 2) {
    features.oldest_hudi_reader = "0.9";
    features.is_writable = true;
  }
  if (version >= 3) {
    features.oldest_hudi_reader = "0.10";
    features.has_millisecond_instants = true;
    features.has_rollback_plans = true;
    features.has_debezium_payloads = true;
    features.records_key_generator = true;
  }
  if (version >= 4) {
    features.oldest_hudi_reader = "0.11";
    features.has_restore_plans = true;
    features.can_leave_compactions_waiting = true;
    features.has_parquet_blocks = true;
    features.has_delete_records = true;
    features.has_schema_on_read = true;
    features.can_drop_partition_columns = true;
    features.has_bucket_index = true;
    features.lists_indexes = true;
  }
  if (version >= 5) {
    features.oldest_hudi_reader = "0.12";
    features.has_change_files = true;
    features.has_event_time_flink = true;
    features.has_partial_update_payload = true;
    features.has_hive_default_partition = true;
    features.may_have_hudi013_bucket_hashing = true;
  }
  if (version >= 6) {
    features.oldest_hudi_reader = "0.14";
    features.marks_logs_by_name = true;
    features.flink_reads_late_commits = true;
    features.has_avro_delete_blocks = true;
    features.merges_as_hudi1 = true;
    features.has_generated_keys = true;
    features.has_hudi013_bucket_hashing = true;
    features.ignores_unlisted_metadata_table = true;
    features.names_root_in_index_keys = true;
    features.has_record_index = true;
  }
  if (version >= 7) features.oldest_hudi_reader = "1.0";
  if (version >= 8) {
    features.has_timeline_folder = true;
    features.has_completion_times = true;
    features.has_lsm_archive = true;
    features.has_avro_commit_metadata = true;
    features.has_clustering_action = true;
    features.has_streamer_checkpoint_v2 = true;
    features.has_log_per_commit = true;
    features.has_merge_modes = true;
    features.has_key_generator_type = true;
    features.has_partition_field_kinds = true;
    features.has_hudi1_bucket_hashing = true;
    features.has_independent_metadata_compaction = true;
    features.record_index_respects_ordering = true;
    features.limits_default_stats_columns = true;
    features.has_partition_stats = true;
    features.has_secondary_indexes = true;
    features.has_index_definitions = true;
  }
  if (version >= 9) {
    features.oldest_hudi_reader = "1.1";
    features.shows_record_positions = true;
    features.requests_instants_at_once = true;
    features.has_merge_properties = true;
    features.has_several_ordering_fields = true;
    features.has_index_versions = true;
    features.has_partitioned_record_index = true;
    features.has_table_format = true;
  }
  return features;
}

TableFeatures TableFeatures::OfProperty(std::string_view version) {
  int number = 0;
  return Of(absl::SimpleAtoi(version, &number) ? number : 0);
}

int TableFeatures::OldestVersionWith(bool TableFeatures::* feature) {
  int version = 0;
  while (version < kNewestTableVersion && !(Of(version).*feature)) ++version;
  return version;
}

}  // namespace parka
