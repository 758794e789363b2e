#include "engine/index/key_lookup.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "common/error.h"
#include "core/filegroup/base_writer.h"
#include "core/filegroup/slice_logs.h"
#include "core/filegroup/stored_rows.h"
#include "core/schema/columns.h"
#include "format/parquet/text_search.h"

namespace parka {
namespace {

// Java's writers order keys in two ways, which agree on how any key compares with an ASCII one.
std::optional<std::string_view> KeyBound(const ParquetReader& file, const char* name) {
  const auto bound = file.FooterValue(name);
  return bound && std::ranges::all_of(*bound, absl::ascii_isascii) ? bound : std::nullopt;
}

// Stops once there are more than the file has rows, since then nothing is left to be saved.
std::vector<std::string_view> KeysInRange(const ParquetReader& file, const KeyMap& keys,
                                          const SoughtKeys& sought, bool trusts_footer) {
  const auto min = trusts_footer ? KeyBound(file, kMinKeyKey) : std::nullopt;
  const auto max = trusts_footer ? KeyBound(file, kMaxKeyKey) : std::nullopt;
  const int64_t count = sought ? std::ssize(*sought) : keys.size();
  const int64_t rows = file.rows();
  std::vector<std::string_view> in_range;
  for (int32_t i = 0; i < count && std::ssize(in_range) <= rows; ++i) {
    const std::string_view key = keys.key(sought ? (*sought)[i] : i);
    if ((!min || key >= *min) && (!max || key <= *max)) in_range.push_back(key);
  }
  return in_range;
}

bool BloomFilterAllowsAny(const ParquetReader& file, std::span<const std::string_view> keys) {
  // Without a filter that can be trusted, the keys themselves are read.
  const auto filter = file.IntactBloomFilter();
  return !filter || BloomFilter::Parse(*filter, file.FooterValue(kBloomTypeKey).value_or("SIMPLE"))
                        .MayContainAny(keys);
}

// Takes the cheaper means first, and each only where it costs less than it could save.
RowSelection RowsToSearch(const TableConfig& config, const ParquetReader& file,
                          std::vector<std::string_view> keys, bool use_bloom_filter) {
  constexpr int64_t kMinRowsPerSortedKey = 256;
  // A filter takes about this share of the bytes of its keys.
  constexpr int64_t kRowsPerFilterRow = 8;
  RowSelection selection(file.row_groups());
  if (keys.empty()) return selection;
  const int column = file.schema()->GetFieldIndex(kRecordKeyColumn);
  const bool uses_statistics = config.has_meta_columns && column >= 0 &&
                               std::ssize(keys) <= file.rows() / kMinRowsPerSortedKey;
  bool is_sorted = false;
  int64_t rows = 0;  // Of row groups without an index.
  for (int group = 0; group < file.row_groups(); ++group) {
    if (auto found = column >= 0 ? RowsInIndex(file, group, column, keys) : std::nullopt) {
      selection[group] = std::move(*found);
      continue;
    }
    if (uses_statistics && !std::exchange(is_sorted, true)) std::ranges::sort(keys);
    selection[group] = uses_statistics ? RowsThatMayHold(file, group, column, keys)
                                       : std::vector<RowRange>{{0, file.RowsIn(group)}};
    rows += CountRows(selection[group]);
  }
  const bool probes =
      use_bloom_filter && rows > file.rows() / kRowsPerFilterRow && std::ssize(keys) <= rows;
  return probes && !BloomFilterAllowsAny(file, keys) ? RowSelection(file.row_groups()) : selection;
}

}  // namespace

void FindKeys(const Snapshot& snapshot, const FileSlice& slice, const KeyMap& keys,
              const SoughtKeys& sought, bool use_bloom_filter,
              const std::function<void(const StoredKey&)>& found) {
  if (sought && sought->empty()) return;
  // Only the sought keys count: the base rows of others may have been skipped, and their log
  // records alone don't say what is stored.
  const auto is_sought = [&](int32_t number) {
    return number != KeyMap::kAbsent && (!sought || std::ranges::binary_search(*sought, number));
  };
  std::optional<BaseFile> base;
  if (slice.base) base.emplace(snapshot, slice);
  std::optional<RowSelection> selection;
  if (base && base->parquet()) {
    const ParquetReader& file = *base->parquet();
    selection = DecodeFile(base->path(), [&] {
      return RowsToSearch(snapshot.table().config, file,
                          KeysInRange(file, keys, sought, use_bloom_filter), use_bloom_filter);
    });
  }
  std::vector<std::string> fields = snapshot.rule->Fields();
  std::ranges::copy(KeyFields(snapshot.table().config), std::back_inserter(fields));
  const SchemaPtr columns = ColumnsHolding(*snapshot.schema->stored, fields);
  const SliceLogs logs(snapshot, slice);

  Shard shard{0, ShardsFor(slice.log_bytes(), *snapshot.table().ctx)};
  for (; shard.index < shard.count; ++shard.index) {
    const Overlay overlay = logs.Load(columns, shard, /*by_position=*/false);
    std::vector<std::string_view> logged_keys(overlay.keys().size());
    for (int32_t i = 0; i < overlay.keys().size(); ++i) logged_keys[i] = overlay.keys().key(i);
    std::vector<bool> is_in_base(logged_keys.size());

    const BaseStream batches = selection ? base->ReadSelection(columns, *selection)
                               : base    ? base->Read(columns)
                                         : [] { return BaseBatch(); };
    for (BaseBatch next = batches(); next.rows; next = batches()) {
      const BatchPtr& batch = next.rows;
      const ArrayPtr stored_keys = KeysOf(snapshot.table().config, *batch);
      std::vector<std::string_view> stored = TextViews(*stored_keys);
      shard.Keep(stored);
      const std::vector<int32_t> numbers = keys.Find(stored);
      std::vector<int32_t> rows;
      std::vector<std::string_view> wanted;
      for (int32_t row = 0; row < std::ssize(numbers); ++row) {
        if (!is_sought(numbers[row])) continue;
        rows.push_back(row);
        wanted.push_back(stored[row]);
      }
      const std::vector<int32_t> logged = overlay.keys().Find(wanted);
      const VersionReader versions(*snapshot.rule, *batch);
      for (size_t i = 0; i < rows.size(); ++i) {
        // Readers show a base row that no log touches, even if it is marked as deleted.
        RecordVersion in_base = versions.At(rows[i]);
        in_base.is_delete = in_base.ordering_is_ignored = false;
        const bool is_logged = logged[i] != KeyMap::kAbsent;
        const bool is_first_copy = is_logged && !is_in_base[logged[i]];
        if (is_logged) is_in_base[logged[i]] = true;
        found({numbers[rows[i]], &in_base, is_first_copy ? &overlay.version(logged[i]) : nullptr,
               next.PositionOf(rows[i])});
      }
    }

    const std::vector<int32_t> numbers = keys.Find(logged_keys);
    for (int32_t i = 0; i < std::ssize(numbers); ++i) {
      if (is_sought(numbers[i]) && !is_in_base[i])
        found({numbers[i], nullptr, &overlay.version(i)});
    }
  }
}

}  // namespace parka
