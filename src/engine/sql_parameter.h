// The values that `:name` stands for in SQL.
#pragma once

#include <string>
#include <vector>

namespace parka {

struct SqlParameter {
  std::string name;
  // Text as it is, or else one literal, such as 7 or DATE '2024-03-05'.
  std::string value;
  bool is_text = false;

  bool operator==(const SqlParameter&) const = default;
};

using SqlParameters = std::vector<SqlParameter>;

}  // namespace parka
