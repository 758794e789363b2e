#include "java_values.h"

namespace parka::jni {

void CheckNoJavaException(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) throw JavaFailure();  // NOLINT(hicpp-exception-baseclass)
}

ParkaString Arguments::Text(jbyteArray bytes) {
  if (bytes == nullptr) return {};
  const jsize size = env_->GetArrayLength(bytes);
  std::string& text = texts_.emplace_back(size, '\0');
  env_->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
  return {text.c_str(), text.size()};
}

ParkaStringList Arguments::Texts(jobjectArray texts) {
  std::vector<ParkaString>& list = lists_.emplace_back(env_->GetArrayLength(texts));
  for (size_t i = 0; i < list.size(); ++i) {
    jobject item = env_->GetObjectArrayElement(texts, static_cast<jsize>(i));
    list[i] = Text(static_cast<jbyteArray>(item));
    env_->DeleteLocalRef(item);
  }
  return {list.data(), list.size()};
}

ParkaOptionList Arguments::Options(jobjectArray texts) {
  const ParkaStringList all = Texts(texts);
  std::vector<ParkaOption>& options = options_.emplace_back();
  for (size_t i = 0; i + 1 < all.count; i += 2) options.push_back({all.items[i], all.items[i + 1]});
  return {options.data(), options.size()};
}

Results& Results::Add(ParkaString text) {
  texts_.emplace_back(text.data, text.size);
  return *this;
}

Results& Results::Add(int64_t number) {
  texts_.push_back(std::to_string(number));
  return *this;
}

Results& Results::Add(ParkaStringList texts) {
  Add(static_cast<int64_t>(texts.count));
  for (size_t i = 0; i < texts.count; ++i) Add(texts.items[i]);
  return *this;
}

jobjectArray Results::ToJava(JNIEnv* env) const {
  jobjectArray all =
      env->NewObjectArray(static_cast<jsize>(texts_.size()), env->FindClass("[B"), nullptr);
  CheckNoJavaException(env);
  for (size_t i = 0; i < texts_.size(); ++i) {
    const auto size = static_cast<jsize>(texts_[i].size());
    jbyteArray bytes = env->NewByteArray(size);
    CheckNoJavaException(env);
    env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(texts_[i].data()));
    env->SetObjectArrayElement(all, static_cast<jsize>(i), bytes);
    env->DeleteLocalRef(bytes);
  }
  return all;
}

}  // namespace parka::jni
