#pragma once

#include <memory>
#include <string>

#include "base/runtime.h"
#include "storage/storage.h"

namespace parka {

// Streams rows in one format. One that is destroyed unfinished leaves output that is plainly cut
// short.
class Printer {
 public:
  virtual ~Printer() = default;
  virtual void Print(const BatchPtr& batch) = 0;
  virtual void Finish() = 0;

  // Prints the whole stream, and finishes.
  void PrintAll(const BatchStream& batches);
};

// `format` is "table", "csv", "json", "jsonl" or "parquet".
std::unique_ptr<Printer> MakePrinter(const std::string& format, const SchemaPtr& schema,
                                     std::unique_ptr<OutputFile> output, const Runtime& runtime);

std::unique_ptr<Printer> MakeTablePrinter(const SchemaPtr& schema,
                                          std::unique_ptr<OutputFile> output);

}  // namespace parka
