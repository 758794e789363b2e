// Folders of files as Spark and Hive write them, with columns in names such as day=2024-03-01.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/files/input_file.h"

namespace parka {

// How far below a folder of input its files may lie. This also ends a loop of links.
inline constexpr int kMaxFolderDepth = 64;

// Whether Hadoop's tools would skip it, or its name says that it is still being written. A
// partition's folder is hidden only if it begins with a dot.
bool IsHiddenInput(const DirectoryEntry& entry);

// The paths, from the folder on, of the files below it that aren't hidden or empty. They ascend.
// Throws for the folder of a Hudi, Delta or Iceberg table, whose files hold old rows too.
std::vector<std::string> ListInputFiles(const Location& folder);

struct FolderValue {
  std::string column;
  std::optional<std::string> text;  // Unescaped. Nullopt for null.

  bool operator==(const FolderValue&) const = default;
};
using FolderValues = std::vector<FolderValue>;

// One for each name=value in a folder's path.
FolderValues ValuesInFolders(std::string_view folder);

// Each column once, with the type that Spark infers from all its values.
arrow::FieldVector FolderColumns(const std::vector<FolderValues>& values);

// Gives each file the columns of its folders, unless it has its own of that name. A file that is
// null stays so.
void AddFolderColumns(std::vector<NamedFile>& files, const std::vector<FolderValues>& values,
                      const Destination& destination);

}  // namespace parka
