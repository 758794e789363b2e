// The delete blocks of Hudi before 0.14, in the form of Java's Kryo library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/log/delete_block.h"

namespace parka {

// Kryo's form of an array of HoodieKey, or of DeleteRecord if it has ordering values.
std::vector<DeleteEntry> DecodeKryoDeletes(std::string_view payload, bool has_ordering);
std::string EncodeKryoDeletes(const std::vector<DeleteEntry>& entries, bool has_ordering);

}  // namespace parka
