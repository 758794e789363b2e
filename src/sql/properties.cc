#include "sql/properties.h"

#include "base/option_registry.h"

namespace parka {

std::optional<std::string> DeclaredProperties::Find(const std::string& key) const {
  for (const auto& [name, value] : values) {
    if (MainKeyOf(name) == MainKeyOf(key)) return value;
  }
  return std::nullopt;
}

void DeclaredProperties::Set(const std::string& key, const std::string& value) {
  Unset(key);
  values[key] = value;
}

void DeclaredProperties::Unset(const std::string& key) {
  std::erase_if(values,
                [&](const auto& entry) { return MainKeyOf(entry.first) == MainKeyOf(key); });
}

Options DeclaredProperties::AsOptions() const {
  Options options;
  for (const auto& [key, value] : values) options.Set(key, value, [](const std::string&) {});
  return options;
}

}  // namespace parka
