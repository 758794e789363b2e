// libFuzzer's entry point. PARKA_FUZZ names the parser.
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const parser = std::getenv("PARKA_FUZZ");
  try {
    parka::RunParser(parser, {reinterpret_cast<const char*>(data), size});
  } catch (const parka::Error&) {
    return 0;  // Refusing is right.
  }
  return 0;
}
