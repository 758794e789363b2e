// UserFile, the input of every write: a user's file in any format, or rows from elsewhere that are
// presented as one. Also what is known of its destination, and its bad records.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/operation_context.h"
#include "connectors/files/convert.h"
#include "storage/location.h"

namespace parka {

// What the user said about their files. Whatever is unset is worked out from each file.
struct FileOptions {
  std::string format;  // "parquet", "avro", "csv", "jsonl" or "json".
  std::optional<char> delimiter;
  // What comes before a quote within a quoted CSV value: another quote, or a backslash.
  std::optional<char> escape;
  std::optional<char> decimal_mark;
  DateOrder date_order = DateOrder::kUnknown;
  // CSV text that stands for null in every column.
  std::optional<std::string> null_text;
  std::string encoding;    // As iconv names it. "" for UTF-8.
  std::string empty_rows;  // "keep" or "skip", for CSV rows in which no field has text.
  // Whether a CSV file's first line is a header. Without one, the columns are _c0, _c1 and so on.
  std::optional<bool> has_header;
  // With `has_header` set: the fields are the destination's columns, in their order.
  bool names_by_position = false;
};

// A record that can't be stored.
struct BadRecord {
  std::string location;  // Such as "a.csv, row 7 (line 9)".
  std::string reason;
  std::string text;
};

// A line or CSV record may be this long, if the memory limit allows.
inline constexpr int64_t kMaxRecordBytes = 16 << 20;
// The columns of a file, counting the fields within them.
inline constexpr size_t kMaxColumns = 10'000;

// Where a user's file is, and how its text is encoded.
struct FileSource {
  Location location;
  std::string encoding;  // As iconv names it. "" for UTF-8.
  int64_t max_record_bytes = kMaxRecordBytes;

  const std::string& path() const { return location.path; }
  std::shared_ptr<InputFile> Open() const { return location.storage->Open(path()); }
};

// What is known of the table that the rows are for.
struct Destination {
  std::vector<std::string> key_fields;
  SchemaPtr columns;  // Null for a new table.
  // If set, a bad record goes here instead of stopping the write. Thread-safe.
  std::function<void(BadRecord)> on_bad_record;
  // The rows are yet to be reshaped, so they need neither keys nor names that Hudi takes.
  bool takes_any_row = false;
  // Set if the input's names are to be sanitized. See sanitized_names.h.
  std::optional<std::string> name_mask;

  // What the table calls a column of the input. The next two take the input's names too.
  std::string NameFor(const std::string& column) const;
  bool HasColumn(const std::string& column) const;
  bool IsKey(const std::string& column) const;
  // Sets it aside, or else throws. The error is its location followed by its reason, so that must
  // be worded like "has 3 fields".
  void Reject(BadRecord record) const;
};

// When a column of the table takes the wider type that a file has for it.
enum class Retyping {
  kByValues,   // If one of the file's values needs that.
  kByTypes,    // Always, as in Java.
  kAsChecked,  // The same, in a task whose driver has checked that the stored values convert.
};

// Thread-safe.
class UserFile {
 public:
  virtual ~UserFile() = default;

  // The file's columns, with the types that suit their values: null for one that has none.
  virtual SchemaPtr schema() const = 0;
  // Parts can be read in parallel. A later one holds later writes.
  virtual size_t parts() const { return 1; }
  // Gives the columns at these ascending indices, for ConvertColumn to make into `targets`. The
  // stream may throw BadValue for its next row, and then goes on after that.
  virtual BatchStream Read(size_t part, const std::vector<int>& columns,
                           const arrow::FieldVector& targets) const = 0;
  virtual Spelling SpellingOf(int /*column*/) const { return {}; }
  // Whether the source declares the column's type, which otherwise is inferred from its values.
  virtual bool DeclaresType(int /*column*/) const { return true; }
  virtual Retyping retyping() const { return Retyping::kByValues; }
  // Whether a column that no row has is null, as in a handful of messages, and not a mistake.
  virtual bool is_sparse() const { return false; }
  // Whether its types are those of a query, whose own input may have had guessed ones.
  virtual bool is_query_result() const { return false; }
  // The location of each of these ascending rows, such as "row 7 (line 9)", and its text if that is
  // wanted.
  virtual std::vector<BadRecord> DescribeRows(size_t part, const std::vector<int64_t>& rows,
                                              bool with_text) const = 0;
  // Whether some rows leave out a column or a struct's field, such as "address.zip", which may or
  // may not mean null. If any do, Read also takes an OmissionsField as its last target.
  virtual bool Omits(const std::string& /*path*/) const { return false; }
  // The first row that has the column.
  virtual int64_t FirstRowWith(int /*column*/) const { return 0; }
};

struct NamedFile {
  std::string path;
  std::shared_ptr<const UserFile> file;
};

// In the format that the options name, or else that its name and first bytes show, without
// extension types, and with the names that the destination asks for. It throws
// kInvalidInput or kCorrupt only if the file is at fault, and not storage or the memory limit.
NamedFile OpenUserFile(const FileSource& source, const FileOptions& options,
                       const Destination& destination, const OperationContext& ctx);

// Each reads enough of the file to know its columns; for text, that is all of it.
std::unique_ptr<UserFile> OpenParquetFile(const FileSource& source, const OperationContext& ctx);
std::unique_ptr<UserFile> OpenAvroFile(const FileSource& source, const OperationContext& ctx);
std::unique_ptr<UserFile> OpenCsvFile(const FileSource& source, const FileOptions& options,
                                      const Destination& destination, const OperationContext& ctx);
std::unique_ptr<UserFile> OpenJsonLinesFile(const FileSource& source, const FileOptions& options,
                                            const Destination& destination,
                                            const OperationContext& ctx);

// The columns that a Parquet file would have for it: one for each field that isn't nested.
size_t CountColumns(const arrow::FieldVector& fields);

// DescribeRows's texts for a file that has none of its own: the rows as JSON.
void AddTextsOfRows(const UserFile& file, size_t part, const std::vector<int64_t>& rows,
                    std::vector<BadRecord>& records);

}  // namespace parka
