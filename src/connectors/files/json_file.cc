// JSON Lines, or one JSON array of objects.
#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "connectors/files/json_rows.h"
#include "connectors/files/text_stream.h"

namespace parka {
namespace {

// Gives the lines that aren't blank, or the items of an array, a few megabytes at a time. It skips
// some, by their numbers among those.
class LineReader {
 public:
  LineReader(const FileSource& source, const std::set<int64_t>& skipped)
      : source_(source), skipped_(skipped), stream_(source) {}

  // Empty after the last.
  JsonTexts Next() {
    constexpr int64_t kChunkBytes = 2 << 20;
    texts_.clear();
    numbers_.clear();
    for (bool is_last = false; texts_.empty() && !is_last;) {
      buffer_.erase(0, std::exchange(position_, 0));
      // What is left is the start of one line, and no more is read than that may take.
      const int64_t room = source_.max_record_bytes + 1 - std::ssize(buffer_);
      if (room <= 0) {
        FailLongRecord(source_, absl::StrCat(source_.path(), ", line ", line_ + 1),
                       "Put one object on each line");
      }
      const BufferPtr chunk = stream_.Read(std::min(kChunkBytes, room));
      is_last = chunk->size() == 0;
      buffer_ += is_last ? "\n" : std::string_view(*chunk);
      buffer_.reserve(buffer_.size() + kJsonPadding);
      Split();
      if (is_last && (is_inside_ || !absl::StripAsciiWhitespace(buffer_.substr(position_)).empty()))
        Fail(ErrorKind::kInvalidInput, source_.path(), ", line ", line_ + 1,
             ": the JSON array doesn't end with the file. Save it again");
    }
    return texts_;
  }

  // Of one of the last texts, counting from 1.
  int64_t LineOf(size_t text) const { return numbers_[text]; }

 private:
  void Split() {
    if (!is_array_) {
      const size_t start = buffer_.find_first_not_of(" \t\r\n");
      if (start == std::string::npos) return;
      is_array_ = buffer_[start] == '[';
    }
    *is_array_ ? SplitItems() : SplitLines();
  }

  void SplitLines() {
    for (size_t end = 0; (end = buffer_.find('\n', position_)) != std::string::npos;
         position_ = end + 1) {
      ++line_;
      Add(end, line_);
    }
  }

  // Goes only by brackets and quotes. Whatever else is wrong is wrong with one item.
  void SplitItems() {
    int depth = is_inside_ ? 1 : 0;
    bool is_quoted = false;
    for (size_t end = position_; end < buffer_.size(); ++end) {
      const char byte = buffer_[end];
      if (is_quoted && byte == '\\') ++end;
      if (byte == '"') is_quoted = !is_quoted;
      if (is_quoted) continue;
      const bool opens = byte == '[' || byte == '{';
      const bool closes = byte == ']' || byte == '}';
      if (depth == 0 ? opens : depth == 1 && (closes || byte == ',')) {
        const std::string_view text(&buffer_[position_], end - position_);
        const auto newlines = [](std::string_view part) { return std::ranges::count(part, '\n'); };
        Add(end, line_ + 1 + newlines(text.substr(0, text.find_first_not_of(" \t\r\n"))));
        line_ += newlines(text);
        position_ = end + 1;
        is_inside_ = !closes;
      }
      depth += int{opens} - int{closes};
    }
  }

  void Add(size_t end, int64_t line) {
    const std::string_view text =
        absl::StripAsciiWhitespace({&buffer_[position_], end - position_});
    if (text.empty() || skipped_.contains(count_++)) return;
    texts_.push_back(text);
    numbers_.push_back(line);
  }

  FileSource source_;
  const std::set<int64_t>& skipped_;
  TextStream stream_;
  std::string buffer_;
  size_t position_ = 0;
  int64_t line_ = 0;
  int64_t count_ = 0;
  std::optional<bool> is_array_;
  bool is_inside_ = false;  // The array, at `position_`.
  std::vector<std::string_view> texts_;
  std::vector<int64_t> numbers_;
};

std::string RowLocationOf(int64_t row, int64_t line) {
  return absl::StrCat("row ", row + 1, " (line ", line, ")");
}

// An item of an array may be two bytes of text, and takes far more once it is parsed and encoded.
bool HasTooManyValues(std::string_view text, const OperationContext& ctx) {
  constexpr int64_t kBytesPerValue = 64;
  const int64_t max_values = ctx.memory_limit() / kBytesPerValue;
  return std::ssize(text) > 2 * max_values && std::ranges::count(text, ',') > max_values;
}

class JsonLinesFile : public UserFile {
 public:
  JsonLinesFile(FileSource source, const FileOptions& options, const Destination& destination,
                const OperationContext& ctx)
      : source_(std::move(source)), date_order_(options.date_order) {
    LineReader lines(source_, bad_rows_);
    int64_t row = 0;
    int64_t bytes = 0;
    for (JsonTexts texts; !(texts = lines.Next()).empty();) {
      ctx.CheckCancelled();
      for (size_t i = 0; i < texts.size(); ++i, ++row) {
        bytes += std::ssize(texts[i]);
        if (HasTooManyValues(texts[i], ctx)) {
          Fail(ErrorKind::kIo, source_.path(), ", ", RowLocationOf(row, lines.LineOf(i)),
               " has more values than fit in memory. Raise --memory-limit");
        }
        const std::string problem =
            columns_.Add(texts[i], row - std::ssize(bad_rows_), destination);
        if (problem.empty()) continue;
        destination.Reject({absl::StrCat(source_.path(), ", ", RowLocationOf(row, lines.LineOf(i))),
                            problem, std::string(texts[i])});
        bad_rows_.insert(row);
      }
    }
    // A transform reads the rows as these very types, which must then hold the strings.
    schema_ = columns_.Schema(destination, /*empty_is_untyped=*/!destination.takes_any_row);
    CheckNotTooSparse(row - std::ssize(bad_rows_), bytes, ctx);
  }

  SchemaPtr schema() const override { return schema_; }
  Spelling SpellingOf(int /*column*/) const override {
    return {.date_order = date_order_, .is_text_file = true};
  }
  bool DeclaresType(int /*column*/) const override { return false; }
  bool Omits(const std::string& path) const override { return columns_.Omits(path); }
  int64_t FirstRowWith(int column) const override { return columns_.FirstRowWith(column); }

  BatchStream Read(size_t /*part*/, const std::vector<int>& /*columns*/,
                   const arrow::FieldVector& targets) const override {
    return ParseJsonRows(
        [lines = std::make_shared<LineReader>(source_, bad_rows_)] { return lines->Next(); },
        targets);
  }

  std::vector<BadRecord> DescribeRows(size_t /*part*/, const std::vector<int64_t>& rows,
                                      bool /*with_text*/) const override {
    const std::set<int64_t> none;
    LineReader lines(source_, none);
    std::vector<BadRecord> records(rows.size());
    size_t next = 0;
    int64_t row = 0;
    int64_t good_rows = 0;
    for (JsonTexts texts; next < rows.size() && !(texts = lines.Next()).empty();) {
      for (size_t i = 0; i < texts.size() && next < rows.size(); ++i, ++row) {
        if (!bad_rows_.contains(row) && good_rows++ == rows[next])
          records[next++] = {.location = RowLocationOf(row, lines.LineOf(i)),
                             .text = std::string(texts[i])};
      }
    }
    return records;
  }

 private:
  // Nulls fill row groups in memory and take no room on disk. So the rows all go to one base file,
  // whose writer holds a description of every column of every row group until it ends.
  void CheckNotTooSparse(int64_t rows, int64_t bytes, const OperationContext& ctx) const {
    constexpr int64_t kMinColumns = 1000;
    constexpr int64_t kBytesPerCell = 8;
    constexpr int64_t kBytesPerColumnChunk = 2 << 10;
    constexpr int64_t kMaxRowGroupBytes = 32 << 20;
    const auto columns = static_cast<int64_t>(CountColumns(schema_->fields()));
    if (columns < kMinColumns || bytes >= rows * columns) return;
    const int64_t row_groups =
        rows * columns * kBytesPerCell / std::min(kMaxRowGroupBytes, ctx.task_budget() / 4);
    if (row_groups * columns * kBytesPerColumnChunk <= ctx.memory_limit() / 2) return;
    Fail(ErrorKind::kIo, source_.path(), " has ", columns,
         " different keys, and few of them in each row, which won't fit in memory as columns. For "
         "an object whose keys vary, declare a MAP or STRING column; or raise --memory-limit");
  }

  FileSource source_;
  DateOrder date_order_;
  std::set<int64_t> bad_rows_;
  JsonColumns columns_;
  SchemaPtr schema_;
};

}  // namespace

std::unique_ptr<UserFile> OpenJsonLinesFile(const FileSource& source, const FileOptions& options,
                                            const Destination& destination,
                                            const OperationContext& ctx) {
  return std::make_unique<JsonLinesFile>(source, options, destination, ctx);
}

}  // namespace parka
