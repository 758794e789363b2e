// Text between the JVM and Parka's C interface. It crosses as UTF-8 in byte arrays, since JNI's own
// strings spell some characters differently.
#pragma once

#include <jni.h>

#include <deque>
#include <string>
#include <vector>

#include "parka/distributed.h"

namespace parka::jni {

// Thrown when a JNI call has left a Java exception, which the JVM throws once we return.
struct JavaFailure {};

void CheckNoJavaException(JNIEnv* env);

// Copies Java's values, and gives views that last as long as it does. Null is "not given".
class Arguments {
 public:
  explicit Arguments(JNIEnv* env) : env_(env) {}

  ParkaString Text(jbyteArray bytes);
  ParkaStringList Texts(jobjectArray texts);
  // Keys and values, in turns.
  ParkaOptionList Options(jobjectArray texts);

 private:
  JNIEnv* env_;
  std::deque<std::string> texts_;
  std::deque<std::vector<ParkaString>> lists_;
  std::deque<std::vector<ParkaOption>> options_;
};

// Gathers a result as one Java array of texts. A number is in digits, and a list follows its
// length.
class Results {
 public:
  Results& Add(ParkaString text);
  Results& Add(int64_t number);
  Results& Add(ParkaStringList texts);

  jobjectArray ToJava(JNIEnv* env) const;

 private:
  std::vector<std::string> texts_;
};

// The body of a native method. No C++ exception may reach the JVM.
template <typename Work>
auto Guarded(JNIEnv* env, const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const JavaFailure&) {  // NOLINT(bugprone-empty-catch): the JVM throws it.
  } catch (const std::exception& failure) {
    env->ThrowNew(env->FindClass("java/lang/IllegalStateException"), failure.what());
  }
  return decltype(work())();
}

// Java holds an address as a long.
template <typename Target>
Target* At(jlong address) {
  return reinterpret_cast<Target*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace parka::jni

// Declares a method of the Scala class parka.spark.engine.Native.
#define PARKA_NATIVE(result, name, ...)                                      \
  extern "C" JNIEXPORT result JNICALL Java_parka_spark_engine_Native_##name( \
      [[maybe_unused]] JNIEnv* env, jobject /*self*/ __VA_OPT__(, ) __VA_ARGS__)
