#include "sql/catalog.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "storage/local_storage.h"

namespace parka {
namespace {

using nlohmann::json;

constexpr std::string_view kCatalogFile = "parka-catalog.json";
constexpr int kFormatVersion = 1;

}  // namespace

Catalog::Catalog(const Runtime& runtime, const std::string& warehouse)
    : runtime_(runtime), storage_(MakeLocalStorage()), warehouse_(ResolveLocalPath(warehouse)) {}

Catalog::Entries Catalog::Load() const {
  const std::string path = JoinPath(warehouse_, kCatalogFile);
  const std::optional<std::string> bytes = storage_->ReadIfExists(path);
  if (!bytes) return {};
  return DecodeFile(path, [&] {
    const json stored = json::parse(*bytes);
    if (stored.at("version") != kFormatVersion) {
      Fail(ErrorKind::kUnsupported, "the catalog has format version ", stored["version"].dump(),
           ". Use a newer Parka");
    }
    Entries entries;
    for (const auto& [name, table] : stored.at("tables").items()) {
      const std::string location = table.at("path");
      entries[name] = {location.starts_with('/') ? location : JoinPath(warehouse_, location),
                       table.at("shows_meta_columns"), table.at("options")};
    }
    return entries;
  });
}

std::optional<CatalogEntry> Catalog::Find(std::string_view name) const {
  const Entries entries = Load();
  const auto found = entries.find(absl::AsciiStrToLower(name));
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

CatalogEntry Catalog::Get(std::string_view name) const {
  if (auto entry = Find(name)) return *std::move(entry);
  std::vector<std::string> names;
  for (const auto& [known, entry] : Load()) names.push_back(known);
  Fail(ErrorKind::kNotFound, "there is no table ", Quoted(name), " in the warehouse ", warehouse_,
       ". Create it, or give another --warehouse.", Suggestion(name, names));
}

void Catalog::Update(const std::function<void(Entries&)>& change) const {
  storage_->MakeFolder(warehouse_);
  const auto lock = storage_->TakeLock(warehouse_, runtime_);
  Entries entries = Load();
  change(entries);
  json tables = json::object();
  for (const auto& [name, entry] : entries) {
    // Relative where it can be, so that a warehouse can be moved or copied whole.
    tables[name] = {{"path", absl::StripPrefix(entry.path, warehouse_ + "/")},
                    {"shows_meta_columns", entry.shows_meta_columns},
                    {"options", entry.options}};
  }
  storage_->Replace(JoinPath(warehouse_, kCatalogFile),
                    json{{"version", kFormatVersion}, {"tables", tables}}.dump(2) + "\n");
}

std::string Catalog::VacantFolder(const std::string& name) const {
  std::string stem = name;
  std::ranges::replace_if(stem, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  for (int copy = 1;; ++copy) {
    std::string folder = JoinPath(warehouse_, copy == 1 ? stem : absl::StrCat(stem, "_", copy));
    if (storage_->List(folder).empty()) return folder;
  }
}

}  // namespace parka
