#include "engine/index/hbase_index.h"

#include <algorithm>

#include "clients/hbase/hbase_table.h"
#include "common/build_options.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr const char* kHBaseFamily = "_s";
constexpr const char* kCommitQualifier = "commit_ts";
constexpr const char* kFileIdQualifier = "file_name";
constexpr const char* kPartitionQualifier = "partition_path";

HBaseTable::Address HBaseAddressIn(const Options& options) {
  if (PARKA_WITH_HBASE == 0) {
    Fail(ErrorKind::kUnsupported,
         "this build of Parka lacks the HBase index. Build it with the CMake option "
         "PARKA_WITH_HBASE=ON");
  }
  for (const Option option : {Option::kHBaseQuorum, Option::kHBaseTable}) {
    if (options.Has(option)) continue;
    Fail(ErrorKind::kInvalidInput, "the HBASE index needs ", OptionKey(option),
         ". Give it as the table's other writers do, or use hoodie.index.type=RECORD_INDEX, which "
         "does the same job inside the table");
  }
  const auto port =
      static_cast<int>(std::min<int64_t>(options.Number(Option::kHBasePort), INT32_MAX));
  std::vector<std::string> servers = SplitList(options.Text(Option::kHBaseQuorum));
  for (std::string& server : servers) server = HostAndPort(server, port);
  return {JoinList(servers), options.Text(Option::kHBaseZNode), options.Text(Option::kHBaseTable),
          kHBaseFamily};
}

size_t BatchSizeIn(const Options& options, Option option) {
  constexpr int64_t kMaxKeys = 100'000;
  return std::clamp<int64_t>(options.Number(option), 1, kMaxKeys);
}

// Calls `take` with the number of each batch's first key, and the batch.
void ForEachKeyBatch(KeySpan keys, size_t size, const std::function<void(size_t, KeySpan)>& take) {
  for (const std::string_view key : keys) {
    if (key.size() <= INT16_MAX) continue;
    Fail(ErrorKind::kInvalidInput, "the key ", Quoted(key), " has ", key.size(),
         " bytes, and HBase holds at most ", INT16_MAX, ". Shorten it");
  }
  for (size_t first = 0; first < keys.size(); first += size)
    take(first, keys.subspan(first, std::min(size, keys.size() - first)));
}

}  // namespace

HBaseIndex::HBaseIndex(const OperationContext& ctx, const Options& options)
    : table_(std::make_unique<HBaseTable>(ctx, HBaseAddressIn(options))),
      keys_per_get_(BatchSizeIn(options, Option::kHBaseGetBatch)),
      keys_per_put_(BatchSizeIn(options, Option::kHBasePutBatch)) {}

HBaseIndex::~HBaseIndex() = default;

void HBaseIndex::CheckIsThere() {
  const std::string_view any_key = "parka";
  Find({&any_key, 1}, [](size_t, const Entry&) {});
}

void HBaseIndex::Find(KeySpan keys, const std::function<void(size_t, const Entry&)>& found) {
  const std::scoped_lock lock(mutex_);
  ForEachKeyBatch(keys, keys_per_get_, [&](size_t first, KeySpan batch) {
    for (HBaseTable::Row& row : table_->Get(batch)) {
      const size_t key = first++;
      if (!row.contains(kCommitQualifier)) continue;
      found(key, {InstantTime(row[kCommitQualifier]),
                  FileGroupId{FolderOf(row[kPartitionQualifier]), row[kFileIdQualifier]}});
    }
  });
}

void HBaseIndex::Put(KeySpan keys, const Entry& entry) {
  const HBaseTable::Row row = {{kCommitQualifier, entry.commit.text()},
                               {kFileIdQualifier, entry.group.file_id},
                               {kPartitionQualifier, entry.group.partition}};
  const std::scoped_lock lock(mutex_);
  ForEachKeyBatch(keys, keys_per_put_, [&](size_t, KeySpan batch) { table_->Put(batch, row); });
}

void HBaseIndex::RemoveFrom(KeySpan keys, const FileGroupId& group) {
  std::vector<std::string_view> removed;
  Find(keys, [&](size_t key, const Entry& entry) {
    if (entry.group == group) removed.push_back(keys[key]);
  });
  const std::scoped_lock lock(mutex_);
  ForEachKeyBatch(removed, keys_per_put_, [&](size_t, KeySpan batch) { table_->Delete(batch); });
}

}  // namespace parka
