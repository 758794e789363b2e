#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/storage.h"

namespace parka {

std::shared_ptr<Storage> MakeLocalStorage();

// A user's path or `file:` URI as an absolute path. Other schemes are refused by name.
std::string ResolveLocalPath(std::string_view location);

}  // namespace parka
