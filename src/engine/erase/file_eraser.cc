#include "engine/erase/file_eraser.h"

#include <algorithm>
#include <array>

#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include "core/schema/columns.h"
#include "engine/erase/record_removal.h"
#include "format/log/delete_block.h"

namespace parka {
namespace {

bool HasAny(const std::vector<bool>& flags) { return std::ranges::count(flags, true) > 0; }

// Lets a writer finish with a file that its owner may still discard.
class UnfinishedFile : public OutputFile {
 public:
  explicit UnfinishedFile(OutputFile& file) : file_(file) {}
  void Append(std::string_view bytes) override { file_.Append(bytes); }
  void Finish() override {}

 private:
  OutputFile& file_;
};

}  // namespace

FileEraser::FileEraser(const Snapshot& snapshot, const KeyGenerator& generator,
                       const ErasePlan& plan, const StoredFile& file, bool is_current)
    : snapshot_(snapshot),
      plan_(plan),
      file_(file),
      is_current_(is_current),
      reader_(snapshot, generator, file) {}

bool FileEraser::IsErased(std::string_view key, const InstantTime& instant, bool is_change) const {
  const ErasedKey* erased = plan_.Find(key, file_.group.partition);
  return erased != nullptr && (is_change || instant <= erased->through) &&
         !(is_current_ && erased->is_live);
}

std::vector<bool> FileEraser::ErasedIn(const StoredRecords& records) const {
  std::vector<bool> flags;
  const BatchStream batches = records.source().Read(records.key_columns());
  while (const BatchPtr batch = batches()) {
    snapshot_.table().ctx->CheckCancelled();
    const ArrayPtr keys = records.KeysOf(batch);
    for (const std::string_view key : TextViews(*keys))
      flags.push_back(IsErased(key, records.instant(), records.are_changes()));
  }
  return flags;
}

std::vector<bool> FileEraser::ErasedIn(const LogBlock& block) const {
  if (StoredFileReader::HasRecords(block)) return ErasedIn(reader_.RecordsOf(block));
  if (block.type == BlockType::kDamaged) return {MayHoldErased(block)};
  std::vector<bool> flags;
  if (block.type != BlockType::kDelete) return flags;
  const InstantTime instant(block.Get(BlockKey::kInstant));
  const BufferPtr content = reader_.ContentOf(block);
  for (const DeleteEntry& entry :
       DecodeFile(reader_.path(), [&] { return DecodeDeleteBlock(std::string_view(*content)); }))
    flags.push_back(IsErased(entry.key, instant, /*is_change=*/false));
  return flags;
}

// A write that died has left part of a block, whose records can't be told apart.
bool FileEraser::MayHoldErased(const LogBlock& damaged) const {
  if (damaged.is_altered) {
    Fail(ErrorKind::kCorrupt, reader_.path(), " is damaged at byte ", damaged.offset,
         ". Restore it from a copy, or if it is no longer current, clean it");
  }
  const int64_t end = damaged.offset + damaged.size;
  if (damaged.content_offset == 0 || damaged.content_offset >= end) return false;
  const BufferPtr content =
      reader_.input()->Read(damaged.content_offset, end - damaged.content_offset);
  return std::string_view(*content).find_first_not_of('\0') != std::string_view::npos;
}

std::optional<InstantTime> FileEraser::FindErased() const {
  if (reader_.base() && HasAny(ErasedIn(reader_.RecordsOfBase()))) return file_.parts.instant;
  std::optional<InstantTime> newest;
  for (const LogBlock& block : reader_.blocks()) {
    if (!HasAny(ErasedIn(block))) continue;
    const bool is_whole = block.type != BlockType::kDamaged;
    newest = std::max(newest.value_or(InstantTime()),
                      InstantTime(is_whole ? block.Get(BlockKey::kInstant) : ""));
  }
  return newest;
}

bool FileEraser::has_positions() const {
  return std::ranges::any_of(reader_.blocks(), [](const LogBlock& block) {
    return block.type != BlockType::kDamaged && block.header.contains(BlockKey::kPositions);
  });
}

std::unique_ptr<OutputFile> FileEraser::RewriteBase(const BaseFileFormat& format) const {
  const ParquetReader& base = *reader_.base();
  const std::vector<bool> erased = ErasedIn(reader_.RecordsOfBase());
  const int64_t size = reader_.input()->size();
  // Another writer's encoding may be tighter than ours.
  const std::array<std::string, 3> codecs = {CompressionOf(base), "gzip", "zstd"};
  for (const std::string& codec : codecs) {
    std::unique_ptr<OutputFile> output = snapshot_.table().storage->CreateReplacing(reader_.path());
    BaseFileFormat tried = format;
    tried.compression = codec;
    const ParquetSizes written =
        CopyParquetWithout(base, erased, tried, size, *snapshot_.table().ctx,
                           std::make_unique<UnfinishedFile>(*output));
    // Spark reads the row groups that lie within the recorded size, wherever the footer is.
    if ((&codec == &codecs.back() ? written.row_groups : written.file) <= size) return output;
  }
  Fail(ErrorKind::kUnsupported, "the other rows of ", reader_.path(),
       " don't fit its size, which commits have recorded. Clean that version of the file, and "
       "erase again");
}

void FileEraser::RewriteBlock(const LogBlock& block, const BaseFileFormat& format,
                              OutputFile& output) const {
  const std::vector<bool> erased = ErasedIn(block);
  if (block.type == BlockType::kDamaged && HasAny(erased)) {
    const int64_t head = block.content_offset - block.offset;
    output.AppendCopy(*reader_.input(), {block.offset, head});
    return output.Append(std::string(block.size - head, '\0'));
  }
  BlockHeader header = block.header;
  header.erase(BlockKey::kPositionsBaseInstant);
  const bool had_positions = header.erase(BlockKey::kPositions) > 0;
  if (block.type == BlockType::kDamaged || (!had_positions && !HasAny(erased)))
    return output.AppendCopy(*reader_.input(), {block.offset, block.size});

  const BufferPtr stored = reader_.ContentOf(block);
  BlockType type = block.type;
  std::string content;
  if (!HasAny(erased)) {
    content = stored->ToString();
  } else if (type == BlockType::kDelete) {
    content = DeleteBlockWithout(std::string_view(*stored), erased);
  } else if (type == BlockType::kParquet) {
    const ParquetReader rows(OpenBlockContent(reader_.input(), block), reader_.path());
    BaseFileFormat same = format;
    same.compression = CompressionOf(rows);
    CopyParquetWithout(rows, erased, same, /*min_size=*/0, *snapshot_.table().ctx,
                       std::make_unique<StringFile>(content));
  } else if (type == BlockType::kHFile) {
    type = BlockType::kAvro;
    content = AvroBlockOfRowsWithout(reader_.RecordsOf(block).source(),
                                     block.Get(BlockKey::kSchema), erased);
  } else {
    content = AvroBlockWithout(std::string_view(*stored), erased);
  }
  WriteLogBlock(type, header, content, output, /*hides_positions=*/false, block.size);
}

std::unique_ptr<OutputFile> FileEraser::Rewrite(const BaseFileFormat& format) const {
  if (!reader_.exists()) return nullptr;
  if (reader_.base()) return RewriteBase(format);
  std::unique_ptr<OutputFile> output = snapshot_.table().storage->CreateReplacing(reader_.path());
  for (const LogBlock& block : reader_.blocks()) RewriteBlock(block, format, *output);
  return output;
}

}  // namespace parka
