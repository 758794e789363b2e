// What Scala needs to take part in Arrow's C interface: memory that the engine may free from any
// thread, and calls through the structs' function pointers.
#include <cstdlib>
#include <new>

#include "java_values.h"

// NOLINTBEGIN(cppcoreguidelines-no-malloc): Scala and the engine share this memory.

namespace parka::jni {
namespace {

template <typename Struct>
void Release(Struct* exported) {
  if (exported->release != nullptr) exported->release(exported);
}

template <typename Struct>
void FreeChildren(Struct* parent) {
  for (int64_t i = 0; i < parent->n_children; ++i) {
    Release(parent->children[i]);
    std::free(parent->children[i]);
  }
  std::free(static_cast<void*>(parent->children));
  parent->release = nullptr;
}

// These two are the `release` of the structs that Scala fills, all of whose parts it has allocated.
void FreeArray(ArrowArray* array) {
  for (int64_t i = 0; i < array->n_buffers; ++i) std::free(const_cast<void*>(array->buffers[i]));
  std::free(static_cast<void*>(array->buffers));
  FreeChildren(array);
}

void FreeSchema(ArrowSchema* schema) {
  std::free(const_cast<char*>(schema->format));
  std::free(const_cast<char*>(schema->name));
  FreeChildren(schema);
}

}  // namespace

PARKA_NATIVE(jlong, reallocate, jlong address, jlong size) {
  void* const moved = std::realloc(At<void>(address), size);
  if (moved == nullptr)
    env->ThrowNew(env->FindClass("java/lang/OutOfMemoryError"),
                  "no native memory for Parka's rows");
  return reinterpret_cast<jlong>(moved);
}

PARKA_NATIVE(void, free, jlong address) { std::free(At<void>(address)); }

PARKA_NATIVE(jlong, arrayReleaser) { return reinterpret_cast<jlong>(FreeArray); }
PARKA_NATIVE(jlong, schemaReleaser) { return reinterpret_cast<jlong>(FreeSchema); }

PARKA_NATIVE(void, releaseArray, jlong array) { Release(At<ArrowArray>(array)); }
PARKA_NATIVE(void, releaseSchema, jlong schema) { Release(At<ArrowSchema>(schema)); }
PARKA_NATIVE(void, releaseStream, jlong stream) { Release(At<ArrowArrayStream>(stream)); }

PARKA_NATIVE(jint, streamSchema, jlong stream, jlong schema) {
  return At<ArrowArrayStream>(stream)->get_schema(At<ArrowArrayStream>(stream),
                                                  At<ArrowSchema>(schema));
}

PARKA_NATIVE(jint, streamNext, jlong stream, jlong array) {
  return At<ArrowArrayStream>(stream)->get_next(At<ArrowArrayStream>(stream),
                                                At<ArrowArray>(array));
}

}  // namespace parka::jni

// NOLINTEND(cppcoreguidelines-no-malloc)
