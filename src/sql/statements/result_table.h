// The small results that statements build in memory.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/row_builder.h"

namespace parka {

// Builds the rows of a SHOW or a CALL.
class ResultTable {
 public:
  struct Cell {
    // NOLINTBEGIN(google-explicit-constructor): a row is a list of plain values.
    Cell(std::optional<std::string> text) : text(std::move(text)) {}
    Cell(std::string text) : text(std::move(text)) {}
    Cell(const char* text) : text(text) {}
    Cell(std::integral auto number) : text(std::to_string(number)) {}
    // NOLINTEND(google-explicit-constructor)

    static Cell Real(double number);

    std::optional<std::string> text;
  };

  // As in CREATE TABLE: "name STRING, size BIGINT".
  explicit ResultTable(std::string_view columns);

  void Add(const std::vector<Cell>& row);
  BatchPtr Finish() const;

 private:
  SchemaPtr schema_;
  RowBuilder rows_;
};

}  // namespace parka
