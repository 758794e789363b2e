#include "engine/index/remembered_deletes.h"

#include <algorithm>

#define XXH_INLINE_ALL
#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <xxhash.h>

#include "common/spill/sorting.h"
#include "common/text.h"
#include "core/schema/columns.h"
#include "format/bytes.h"
#include "format/hfile/hfile.h"
#include "format/hfile/hfile_writer.h"

namespace parka {
namespace {

using Hashes = std::set<std::string, std::less<>>;

// An entry's value. Its key is a hash of the partition, or zeros if it holds in all, and then a
// hash of the record key.
struct RememberedDelete {
  int64_t millis;
  std::string_view partition_hash;
  std::string_view ordering_types;
  std::string_view ordering;

  static RememberedDelete Parse(std::string_view bytes) {
    ByteReader reader(bytes);
    return {reader.Zigzag(), ReadSized(reader), ReadSized(reader), ReadSized(reader)};
  }

  void AppendTo(std::string& out) const {
    AppendZigzag(millis, out);
    for (const std::string_view part : {partition_hash, ordering_types, ordering})
      AppendSized(part, out);
  }

  bool Counts(int64_t expired_millis, const Hashes& emptied) const {
    return millis > expired_millis && !emptied.contains(partition_hash);
  }
};

std::string HashOfPartition(std::string_view partition) {
  std::string hash;
  AppendBigEndian(XXH3_64bits(partition.data(), partition.size()), hash);
  return hash;
}

Hashes HashesOf(const std::set<std::string>& partitions) {
  Hashes hashes;
  for (const std::string& partition : partitions) hashes.insert(HashOfPartition(partition));
  return hashes;
}

void AppendEntryKey(const OrderedKey& row, bool is_global, std::string& out) {
  const XXH128_hash_t hash = XXH3_128bits(row.key.data(), row.key.size());
  AppendBigEndian(is_global ? 0 : XXH3_64bits(row.partition.data(), row.partition.size()), out);
  AppendBigEndian(hash.high64, out);
  AppendBigEndian(hash.low64, out);
}

// Equal for types whose ordering bytes compare, as those of int and bigint do.
std::string OrderingTypesOf(const Snapshot& snapshot) {
  std::string types;
  for (const std::string& field : snapshot.rule->ordering_fields) {
    const TypePtr type = TypeOfField(*snapshot.schema->stored, field);
    if (type->id() == arrow::Type::DECIMAL128) {
      absl::StrAppend(&types, "d", As<arrow::DecimalType>(*type).scale());
    } else if (type->id() == arrow::Type::TIMESTAMP) {
      types += As<arrow::TimestampType>(*type).unit() == arrow::TimeUnit::MILLI ? 'm' : 'u';
    } else if (arrow::is_binary_like(type->id())) {
      types += 's';
    } else {
      types += arrow::is_floating(type->id()) ? 'f' : 'i';
    }
  }
  return types;
}

std::string PathOfDeletes(const TableContext& table, const RememberedDeleteFile& file) {
  return JoinPath(table.PathOf(kDeletesFolder), file.name);
}

std::shared_ptr<InputFile> OpenRememberedDeletes(const TableContext& table,
                                                 const RememberedDeleteFile& file) {
  if (auto opened = table.storage->OpenIfExists(PathOfDeletes(table, file))) return opened;
  Fail(ErrorKind::kNotFound, PathOfDeletes(table, file),
       " is missing. Restore it from a copy, or forget the table's deletes by writing once with "
       "parka.deletes.hours.retained=0");
}

BatchPtr EntryBatch(TextColumn& keys, TextColumn& values) {
  const ArrayPtr column = keys.Finish();
  return MakeBatch(
      arrow::schema({arrow::field("key", arrow::utf8()), arrow::field("value", arrow::utf8())}),
      column->length(), {column, values.Finish()});
}

BatchStream ReadDeleteFile(const TableContext& table, const RememberedDeleteFile& file,
                           int64_t expired_millis, const Hashes& emptied) {
  const std::string path = PathOfDeletes(table, file);
  const auto bytes = OpenRememberedDeletes(table, file);
  const auto reader = DecodeFile(path, [&] { return std::make_shared<HFileReader>(bytes); });
  return [=]() -> BatchPtr {
    TextColumn keys;
    TextColumn values;
    const auto take = [&](std::string_view key, std::string_view value) {
      if (!RememberedDelete::Parse(value).Counts(expired_millis, emptied)) return;
      keys.bytes() += key;
      keys.EndValue();
      values.bytes() += value;
      values.EndValue();
    };
    while (keys.bytes().empty()) {
      if (!DecodeFile(path, [&] { return reader->ReadNextBlock(take); })) break;
    }
    return keys.bytes().empty() ? nullptr : EntryBatch(keys, values);
  };
}

// None if there are no entries.
std::vector<RememberedDeleteFile> WriteEntries(const TableContext& table,
                                               const InstantTime& instant,
                                               const BatchStream& entries) {
  const BatchStream sorted = SortedByFirstColumn(entries, *table.ctx);
  BatchPtr batch = sorted();
  if (!batch) return {};
  RememberedDeleteFile file{absl::StrCat(instant, "_", table.ctx->NewUuid(), ".hfile")};
  const std::unique_ptr<OutputFile> output = table.storage->Create(PathOfDeletes(table, file));
  HFileWriter writer(*output, R"("bytes")", std::nullopt);
  for (; batch; batch = sorted()) {
    const std::vector<std::string_view> keys = TextViews(*batch->column(0));
    const std::vector<std::string_view> values = TextViews(*batch->column(1));
    for (size_t i = 0; i < keys.size(); ++i) {
      writer.Append(keys[i], values[i]);
      file.newest_millis = std::max(file.newest_millis, RememberedDelete::Parse(values[i]).millis);
    }
  }
  file.size = writer.Finish();
  output->Finish();
  return {file};
}

// The index of the first file to merge with all later ones: the oldest that is no larger than they
// are. So a table has few files, and an entry is rewritten few times.
size_t FirstToMerge(const std::vector<RememberedDeleteFile>& files) {
  constexpr size_t kMinFiles = 4;
  size_t first = files.size();
  int64_t later_bytes = 0;
  for (size_t i = files.size(); i-- > 0; later_bytes += files[i].size) {
    if (files[i].size <= later_bytes && files.size() - i >= kMinFiles) first = i;
  }
  return first;
}

// With no retention, even a clock that is ahead leaves nothing.
int64_t ExpiredMillis(int64_t now_millis, int64_t retention_millis) {
  return retention_millis == 0 ? INT64_MAX : now_millis - retention_millis;
}

void DropExpired(RememberedDeleteList& list, int64_t expired_millis) {
  std::erase_if(list.files, [&](const RememberedDeleteFile& file) {
    return file.newest_millis <= expired_millis;
  });
}

}  // namespace

RememberedDeletes::RememberedDeletes(const Snapshot& snapshot, bool is_global,
                                     int64_t retention_millis)
    : table_(snapshot.timeline->table_ptr()),
      is_global_(is_global),
      now_millis_(table_->ctx->clock().NowMillis()),
      retention_millis_(retention_millis),
      ordering_types_(OrderingTypesOf(snapshot)),
      list_(ordering_types_.empty() ? RememberedDeleteList()
                                    : RememberedDeleteList::Of(*snapshot.timeline)),
      emptied_hashes_(HashesOf(list_.emptied_partitions)),
      added_(std::make_shared<SpillArea>(*table_->ctx, table_->ctx->task_budget() / 4)) {
  DropExpired(list_, ExpiredMillis(now_millis_, retention_millis_));
  open_files_.resize(list_.files.size());
}

// Each partition looks in every file, so the small ones are read once.
std::shared_ptr<InputFile> RememberedDeletes::Open(size_t index) const {
  constexpr int64_t kMaxBytesKept = 1 << 20;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<InputFile>& file = open_files_[index];
  if (file) return file;
  file = OpenRememberedDeletes(*table_, list_.files[index]);
  if (file->size() <= kMaxBytesKept) file = AsInputFile(file->Read(0, file->size()));
  return file;
}

std::vector<bool> RememberedDeletes::FindStale(std::span<const OrderedKey> rows) const {
  std::vector<bool> is_stale(rows.size());
  if (empty() || rows.empty()) return is_stale;
  TextColumn hashes;
  // A delete holds where its own write's index said, whatever this one's is.
  for (const OrderedKey& row : rows) {
    for (const bool is_global : {false, true}) {
      AppendEntryKey(row, is_global, hashes.bytes());
      hashes.EndValue();
    }
  }
  const ArrayPtr entry_keys = hashes.Finish();
  std::vector<std::pair<std::string_view, size_t>> sought;
  for (const std::string_view key : TextViews(*entry_keys))
    sought.emplace_back(key, sought.size() / 2);
  std::ranges::sort(sought);

  const int64_t expired_millis = ExpiredMillis(now_millis_, retention_millis_);
  std::optional<size_t> incomparable;
  for (size_t index = 0; index < list_.files.size(); ++index) {
    auto next = sought.begin();
    const auto visit = [&](std::string_view key, std::string_view value) {
      while (next != sought.end() && next->first < key) ++next;
      if (next == sought.end() || next->first != key) return;
      const RememberedDelete entry = RememberedDelete::Parse(value);
      if (!entry.Counts(expired_millis, emptied_hashes_)) return;
      if (entry.ordering_types != ordering_types_) incomparable = next->second;
      if (rows[next->second].ordering < entry.ordering) is_stale[next->second] = true;
    };
    const std::shared_ptr<InputFile> file = Open(index);
    DecodeFile(PathOfDeletes(*table_, list_.files[index]), [&] {
      HFileReader reader(file);
      for (bool more = true; more && next != sought.end(); more = reader.ReadNextBlock(visit))
        reader.SkipTowards(next->first);
    });
  }
  if (incomparable) {
    Fail(
        ErrorKind::kInvalidInput, "the key ", Quoted(rows[*incomparable].key),
        " was deleted before the ordering field changed its type, so it isn't known which is "
        "newer. "
        "Let the row win with hoodie.record.merge.mode=COMMIT_TIME_ORDERING, or forget the table's "
        "deletes with parka.deletes.hours.retained=0");
  }
  return is_stale;
}

void RememberedDeletes::Add(std::span<const OrderedKey> deletes) {
  constexpr size_t kBatchRows = 16 << 10;
  for (size_t first = 0; retention_millis_ > 0 && first < deletes.size(); first += kBatchRows) {
    TextColumn keys;
    TextColumn values;
    for (const OrderedKey& row :
         deletes.subspan(first, std::min(kBatchRows, deletes.size() - first))) {
      AppendEntryKey(row, is_global_, keys.bytes());
      keys.EndValue();
      RememberedDelete{now_millis_, HashOfPartition(row.partition), ordering_types_, row.ordering}
          .AppendTo(values.bytes());
      values.EndValue();
    }
    added_.Append(EntryBatch(keys, values));
  }
}

std::vector<RememberedDeleteFile> RememberedDeletes::Store(const InstantTime& instant) {
  if (added_.rows() == 0) return {};
  added_.Seal();
  return WriteEntries(*table_, instant, added_.Read());
}

RememberedDeleteList NextRememberedDeleteList(const Timeline& now, const InstantTime& instant,
                                              const CommitMetadata& commit,
                                              const std::vector<RememberedDeleteFile>& added,
                                              std::optional<int64_t> retention_millis) {
  const TableContext& table = now.table();
  RememberedDeleteList list = RememberedDeleteList::Of(now);
  const std::vector<RememberedDeleteFile> before = list.files;
  const int64_t expired_millis =
      retention_millis ? ExpiredMillis(table.ctx->clock().NowMillis(), *retention_millis)
                       : INT64_MIN;
  const auto merge_from = [&](size_t first, const Hashes& emptied) {
    if (first == list.files.size()) return;
    const auto open = [&](size_t i) {
      return ReadDeleteFile(table, list.files[first + i], expired_millis, emptied);
    };
    const std::vector<RememberedDeleteFile> merged =
        WriteEntries(table, instant, Chain(list.files.size() - first, open));
    list.files.resize(first);
    list.files.insert(list.files.end(), merged.begin(), merged.end());
  };
  list.Apply(commit);
  DropExpired(list, expired_millis);
  if (!list.emptied_partitions.empty())
    merge_from(0, HashesOf(std::exchange(list.emptied_partitions, {})));
  list.files.insert(list.files.end(), added.begin(), added.end());
  merge_from(FirstToMerge(list.files), {});
  if (list.files != before) ++list.version;
  return list;
}

}  // namespace parka
