#include "common/module.h"

#include <dlfcn.h>

#include <filesystem>

#include "common/build_options.h"
#include "common/error.h"

namespace parka {

const void* FindInModule(std::string_view module, const char* variable) {
  Dl_info engine{};
  dladdr(reinterpret_cast<void*>(FindInModule), &engine);
  // With the version in its name, a process can't load a module that was upgraded under it.
  const std::filesystem::path path =
      std::filesystem::path(engine.dli_fname)
          .replace_filename(absl::StrCat("libparka_", module, "-" PARKA_VERSION ".so"));
  void* const handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* const address = handle != nullptr ? dlsym(handle, variable) : nullptr;
  if (address != nullptr) return address;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  Fail(ErrorKind::kIo, "a part of Parka can't be loaded: ", dlerror(),
       ". Start this program again if Parka was just upgraded, or else install Parka again");
}

}  // namespace parka
