#include "c_api/runtime_handle.h"

#include <cstdio>
#include <optional>
#include <string>

#include <absl/strings/numbers.h>

#include "c_api/arguments.h"
#include "common/build_options.h"
#include "common/error.h"
#include "common/options/secrets.h"
#include "common/process.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr int kMaxThreads = 1024;

// Removes the option, and returns its last value.
std::optional<std::string> TakeOption(OptionList& options, std::string_view key) {
  std::optional<std::string> last;
  for (const auto& [given, value] : options) {
    if (given == key) last = value;
  }
  std::erase_if(options, [&](const auto& option) { return option.first == key; });
  return last;
}

std::shared_ptr<const Runtime> NewSharedRuntime(const ParkaRuntimeRequest& request) {
  if (request.threads < 0 || request.threads > kMaxThreads)
    Fail(ErrorKind::kUsage, "threads can't be ", request.threads, ": give 1 to ", kMaxThreads,
         ", or 0 for the default");
  const int64_t bytes = request.memory_limit == 0 ? kDefaultMemoryLimit : request.memory_limit;
  if (bytes < kMinMemoryLimit)
    Fail(ErrorKind::kUsage, "memory_limit takes a size of 64MB or more, in bytes");
  return MakeProcessOwned<Runtime>(request.threads, bytes);
}

}  // namespace

std::shared_ptr<const Runtime> TakeRuntime(const ParkaRuntime& shared, OptionList& options) {
  const std::optional<std::string> count = TakeOption(options, "parka.threads");
  const std::optional<std::string> limit = TakeOption(options, "parka.memory.limit");
  if (shared.runtime) {
    if (shared.fork_depth != ForkDepth())
      Fail(ErrorKind::kUnsupported,
           "the runtime was made before this process was forked, and its threads stayed behind. "
           "Make another in this process");
    if (count || limit)
      Fail(ErrorKind::kUsage,
           "parka.threads and parka.memory.limit can't go with a runtime, which has its own");
    return shared.runtime;
  }
  int threads = 0;
  if (count && (!absl::SimpleAtoi(*count, &threads) || threads < 1 || threads > kMaxThreads))
    Fail(ErrorKind::kUsage, "parka.threads can't be ", Quoted(*count), ": give 1 to ", kMaxThreads);
  const int64_t bytes = limit ? ParseByteSize(*limit).value_or(0) : kDefaultMemoryLimit;
  if (bytes < kMinMemoryLimit)
    Fail(ErrorKind::kUsage, "parka.memory.limit takes a size of 64MB or more");
  return std::make_shared<Runtime>(threads, bytes);
}

}  // namespace parka

int32_t parka_abi_version() { return PARKA_ABI_VERSION; }

const char* parka_version() { return PARKA_VERSION; }

bool parka_is_secret(ParkaString key, ParkaString value) try {
  return parka::IsSecret(parka::BytesOf(key, "key"), parka::BytesOf(value, "value"));
} catch (const std::exception&) {
  return true;
}

ParkaStatus parka_runtime_new(const ParkaRuntimeRequest* request, ParkaRuntime** runtime,
                              char* error, size_t error_size) try {
  if (runtime == nullptr) parka::Fail(parka::ErrorKind::kUsage, "the argument runtime is NULL");
  *runtime = nullptr;
  *runtime = new ParkaRuntime{parka::NewSharedRuntime(parka::StructOf(request, "the request")),
                              parka::ForkDepth()};
  return PARKA_OK;
} catch (const std::exception& failure) {
  if (error != nullptr) std::snprintf(error, error_size, "%s", failure.what());
  return parka::StatusOf(failure);
}

void parka_runtime_free(ParkaRuntime* runtime) { delete runtime; }
