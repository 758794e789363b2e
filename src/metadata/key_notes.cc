#include "metadata/key_notes.h"

#include "format/file_names.h"
#include "metadata/definitions.h"

namespace parka {
namespace {

std::string PathOf(const TableContext& table, KeyNote note) {
  return JoinPath(table.PathOf(JoinPath(kMetadataTableFolder, kRecordIndex)),
                  note == KeyNote::kRepeated ? ".parka-repeated-keys" : ".parka-not-global");
}

}  // namespace

bool HasNote(const TableContext& table, KeyNote note) {
  return table.storage->OpenIfExists(PathOf(table, note)) != nullptr;
}

void AddNote(const TableContext& table, KeyNote note) {
  table.storage->Replace(PathOf(table, note), "");
}

}  // namespace parka
