// Rows aligned for a terminal.
#include <algorithm>
#include <cwchar>

#include <absl/strings/escaping.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "cli/printer.h"
#include "record/value_text.h"

namespace parka {
namespace {

// Columns are as wide as these first rows need, so that a long result still streams.
constexpr size_t kMeasuredRows = 1000;

struct Cell {
  std::string text;
  size_t width = 0;
};

// Control characters are escaped, so that a value can't break its line or drive the terminal.
Cell MakeCell(std::string_view text) {
  Cell cell;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const int width = size == 0 || size > text.size() ? -1 : wcwidth(letter);
    const std::string shown =
        width < 0 ? absl::CHexEscape(text.substr(0, 1)) : std::string(text.substr(0, size));
    cell.text += shown;
    cell.width += width < 0 ? shown.size() : width;
    text.remove_prefix(width < 0 ? 1 : size);
  }
  return cell;
}

class TablePrinter : public Printer {
 public:
  TablePrinter(const arrow::Schema& schema, std::unique_ptr<OutputFile> output)
      : output_(std::move(output)) {
    waiting_.emplace_back();
    for (const FieldPtr& field : schema.fields()) {
      waiting_[0].push_back(MakeCell(field->name()));
      aligns_right_.push_back(arrow::is_numeric(field->type()->id()) ||
                              arrow::is_decimal(field->type()->id()));
    }
  }

  void Print(const BatchPtr& batch) override {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<Cell>& cells = waiting_.emplace_back();
      for (const ArrayPtr& column : batch->columns())
        cells.push_back(MakeCell(column->IsNull(row) ? "NULL" : ValueText(*column, row)));
      if (waiting_.size() > kMeasuredRows) Flush();
    }
  }

  void Finish() override {
    Flush();
    output_->Finish();
  }

 private:
  void Measure() {
    widths_.resize(aligns_right_.size());
    std::vector<Cell> rule;
    for (size_t i = 0; i < widths_.size(); ++i) {
      for (const std::vector<Cell>& cells : waiting_)
        widths_[i] = std::max(widths_[i], cells[i].width);
      rule.push_back({std::string(widths_[i], '-'), widths_[i]});
    }
    waiting_.insert(waiting_.begin() + 1, rule);
  }

  void Flush() {
    if (widths_.empty()) Measure();
    std::string text;
    for (const std::vector<Cell>& cells : std::exchange(waiting_, {})) {
      for (size_t i = 0; i < cells.size(); ++i) {
        const size_t padding = widths_[i] - std::min(widths_[i], cells[i].width);
        if (aligns_right_[i]) text.append(padding, ' ');
        text += cells[i].text;
        if (i + 1 < cells.size()) text.append(2 + (aligns_right_[i] ? 0 : padding), ' ');
      }
      text += '\n';
    }
    output_->Append(text);
  }

  std::unique_ptr<OutputFile> output_;
  std::vector<bool> aligns_right_;
  std::vector<size_t> widths_;
  std::vector<std::vector<Cell>> waiting_;
};

}  // namespace

std::unique_ptr<Printer> MakeTablePrinter(const SchemaPtr& schema,
                                          std::unique_ptr<OutputFile> output) {
  return std::make_unique<TablePrinter>(*schema, std::move(output));
}

}  // namespace parka
