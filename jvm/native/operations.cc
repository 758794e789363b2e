// The functions of Parka's C interface, as Scala calls them. Each that can fail returns an array of
// texts that begins with its status. Operation.scala reads the rest.
#include <array>
#include <cerrno>
#include <memory>
#include <stdexcept>
#include <utility>

#include "java_values.h"

namespace parka::jni {
namespace {

template <typename Struct>
Struct Sized() {
  Struct value{};
  value.struct_size = sizeof(value);
  return value;
}

// What Java's handle of an operation points to.
struct Handle {
  std::unique_ptr<ParkaOperation, void (*)(ParkaOperation*)> operation{nullptr,
                                                                       parka_operation_free};
  std::vector<std::string> warnings;
  JavaVM* vm = nullptr;
  jobject step_runner = nullptr;  // A global reference.
};

ParkaOperation* OperationOf(jlong handle) { return At<Handle>(handle)->operation.get(); }

// The status, the warnings, and then the error or what `add` adds.
template <typename Add>
jobjectArray Answer(JNIEnv* env, jlong handle, ParkaStatus status, const Add& add) {
  const std::vector<std::string> warnings = std::exchange(At<Handle>(handle)->warnings, {});
  Results results;
  results.Add(status).Add(std::ssize(warnings));
  for (const std::string& warning : warnings) results.Add(parka_string(warning.c_str()));
  if (status == PARKA_OK) {
    add(results);
  } else {
    results.Add(parka_string(parka_operation_error(OperationOf(handle))));
  }
  return results.ToJava(env);
}

void AskJava(JNIEnv* env, jobject runner, const ParkaStep& step, ParkaStepReply* reply) {
  Results request;
  request.Add(step.kind).Add(step.table).Add(step.plan).Add(step.tasks).Add(step.snapshot);
  request.Add(step.divides ? 1 : 0).Add(step.route_tasks).Add(step.last_tasks);
  jmethodID run = env->GetMethodID(env->GetObjectClass(runner), "answer", "([[B)[[B");
  jobject answer = env->CallObjectMethod(runner, run, request.ToJava(env));
  CheckNoJavaException(env);
  Arguments arguments(env);
  const ParkaStringList texts = arguments.Texts(static_cast<jobjectArray>(answer));
  const auto status = static_cast<ParkaStatus>(std::stoi(texts.items[0].data));
  if (status != PARKA_OK) return parka_step_fail(reply, status, texts.items[1]);
  parka_step_succeed(reply, {texts.items + 1, texts.count - 1});
}

// SQL runs on a thread of the engine's, which the JVM doesn't know yet.
void RunStep(void* user_data, const ParkaStep* step, ParkaStepReply* reply) {
  const Handle& handle = *static_cast<Handle*>(user_data);
  JNIEnv* env = nullptr;
  auto** const slot = reinterpret_cast<void**>(&env);
  const bool is_known = handle.vm->GetEnv(slot, JNI_VERSION_1_8) == JNI_OK;
  if (!is_known && handle.vm->AttachCurrentThreadAsDaemon(slot, nullptr) != JNI_OK) return;
  constexpr jint kReferences = 16;
  if (env->PushLocalFrame(kReferences) == JNI_OK) {
    Guarded(env, [&] { AskJava(env, handle.step_runner, *step, reply); });
    env->PopLocalFrame(nullptr);
  }
  env->ExceptionClear();  // Without an answer, the step counts as cancelled.
  if (!is_known) handle.vm->DetachCurrentThread();
}

// Spark's rows, as a stream for the thread of one call. Scala keeps the cause of a failure.
class JavaRows {
 public:
  JavaRows(JNIEnv* env, jobject rows) : env_(env), rows_(rows) {}

  ArrowArrayStream Export() {
    return {.get_schema = [](ArrowArrayStream* self,
                             ArrowSchema* out) { return Call(self, "exportSchema", out); },
            .get_next = [](ArrowArrayStream* self,
                           ArrowArray* out) { return Call(self, "exportNext", out); },
            .get_last_error = [](ArrowArrayStream*) { return "Spark's rows failed"; },
            .release = [](ArrowArrayStream* self) { self->release = nullptr; },
            .private_data = this};
  }

 private:
  static int Call(ArrowArrayStream* stream, const char* method, void* out) {
    const JavaRows& self = *static_cast<JavaRows*>(stream->private_data);
    JNIEnv* const env = self.env_;
    jclass type = env->GetObjectClass(self.rows_);
    const jboolean is_done = env->CallBooleanMethod(
        self.rows_, env->GetMethodID(type, method, "(J)Z"), reinterpret_cast<jlong>(out));
    const bool has_failed = env->ExceptionCheck() == JNI_TRUE || is_done == JNI_FALSE;
    env->ExceptionClear();
    env->DeleteLocalRef(type);
    return has_failed ? EIO : 0;
  }

  JNIEnv* env_;
  jobject rows_;
};

template <typename Request>
Request RequestFor(Arguments& arguments, jbyteArray table, jobjectArray options) {
  auto request = Sized<Request>();
  request.table = arguments.Text(table);
  request.options = arguments.Options(options);
  return request;
}

ParkaReadRequest ReadRequestFor(Arguments& arguments, jbyteArray table, jobjectArray options,
                                jboolean changes) {
  auto request = RequestFor<ParkaReadRequest>(arguments, table, options);
  request.with_meta_columns = true;
  request.changes = changes == JNI_TRUE;
  return request;
}

// Each is its column, its test, and a list of values.
std::vector<ParkaCondition> ConditionsIn(ParkaStringList texts) {
  std::vector<ParkaCondition> conditions;
  for (size_t i = 0; i < texts.count; i += 3 + conditions.back().values.count) {
    conditions.push_back(
        {texts.items[i], static_cast<ParkaTest>(std::stoi(texts.items[i + 1].data)),
         ParkaStringList{texts.items + i + 3, std::stoul(texts.items[i + 2].data)}});
  }
  return conditions;
}

}  // namespace

PARKA_NATIVE(jboolean, isSecret, jbyteArray key, jbyteArray value) {
  return Guarded(env, [&]() -> jboolean {
    Arguments arguments(env);
    return parka_is_secret(arguments.Text(key), arguments.Text(value)) ? JNI_TRUE : JNI_FALSE;
  });
}

PARKA_NATIVE(jlong, newRuntime, jlong memory_limit, jint threads) {
  return Guarded(env, [&] {
    const ParkaRuntimeRequest request{sizeof(request), memory_limit, threads};
    ParkaRuntime* runtime = nullptr;
    std::array<char, 256> error{};
    if (parka_runtime_new(&request, &runtime, error.data(), error.size()) != PARKA_OK)
      throw std::runtime_error(error.data());
    return reinterpret_cast<jlong>(runtime);
  });
}

PARKA_NATIVE(jlong, newOperation, jlong runtime) {
  return Guarded(env, [&] {
    auto handle = std::make_unique<Handle>();
    handle->operation.reset(parka_operation_new(At<ParkaRuntime>(runtime)));
    if (!handle->operation) throw std::bad_alloc();
    const auto keep = [](void* owner, const char* warning) {
      static_cast<Handle*>(owner)->warnings.emplace_back(warning);
    };
    parka_operation_on_warning(handle->operation.get(), keep, handle.get());
    return reinterpret_cast<jlong>(handle.release());
  });
}

PARKA_NATIVE(void, freeOperation, jlong handle) {
  jobject runner = At<Handle>(handle)->step_runner;
  delete At<Handle>(handle);
  if (runner != nullptr) env->DeleteGlobalRef(runner);
}

PARKA_NATIVE(void, cancel, jlong handle) { parka_operation_cancel(OperationOf(handle)); }

PARKA_NATIVE(jlong, bytesRead, jlong handle) {
  return parka_operation_bytes_read(OperationOf(handle));
}

PARKA_NATIVE(jobjectArray, useCluster, jlong handle, jobject runner, jlong cores,
             jlong bytes_per_task) {
  return Guarded(env, [&] {
    Handle* const owner = At<Handle>(handle);
    env->GetJavaVM(&owner->vm);
    owner->step_runner = env->NewGlobalRef(runner);
    const ParkaCluster cluster{sizeof(cluster), RunStep, owner, cores, bytes_per_task};
    return Answer(env, handle, parka_operation_use_cluster(OperationOf(handle), &cluster),
                  [](Results&) {});
  });
}

PARKA_NATIVE(jobjectArray, rows, jlong handle, jlong stream) {
  return Guarded(env, [&] {
    return Answer(env, handle,
                  parka_operation_rows(OperationOf(handle), At<ArrowArrayStream>(stream)),
                  [](Results&) {});
  });
}

PARKA_NATIVE(jobjectArray, streamStatus, jlong handle) {
  return Guarded(env, [&] {
    parka_operation_flush_warnings(OperationOf(handle));
    return Answer(env, handle, parka_operation_stream_status(OperationOf(handle)), [](Results&) {});
  });
}

PARKA_NATIVE(jobjectArray, write, jlong handle, jbyteArray table, jobjectArray options, jint mode,
             jlong columns, jbyteArray query, jlong batch, jbyteArray java_sink, jint statement,
             jobjectArray partition, jobjectArray assigned, jobjectArray clauses,
             jboolean is_upsert) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    auto request = RequestFor<ParkaWriteRequest>(arguments, table, options);
    request.mode = static_cast<ParkaSaveMode>(mode);
    const ParkaWriteSource source{.struct_size = sizeof(source),
                                  .query = arguments.Text(query),
                                  .batch = batch,
                                  .java_sink = arguments.Text(java_sink),
                                  .statement = static_cast<ParkaStatement>(statement),
                                  .partition = arguments.Options(partition),
                                  .assigned = arguments.Texts(assigned),
                                  .clauses = arguments.Texts(clauses),
                                  .is_upsert = is_upsert == JNI_TRUE};
    auto result = Sized<ParkaWriteResult>();
    const ParkaStatus status = parka_distributed_write(OperationOf(handle), &request,
                                                       At<ArrowSchema>(columns), &source, &result);
    return Answer(env, handle, status, [&](Results& all) {
      all.Add(result.summary).Add(result.sync_is_behind ? 1 : 0);
    });
  });
}

PARKA_NATIVE(jobjectArray, writeTask, jlong handle, jbyteArray table, jobjectArray options,
             jint kind, jbyteArray plan, jlong index, jbyteArray task, jobject rows) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    auto request = RequestFor<ParkaWriteTaskRequest>(arguments, table, options);
    request.kind = static_cast<ParkaTaskKind>(kind);
    request.plan = arguments.Text(plan);
    request.index = index;
    request.task = arguments.Text(task);
    JavaRows input(env, rows);
    ArrowArrayStream stream = input.Export();
    auto result = Sized<ParkaWriteTaskResult>();
    const ParkaStatus status = parka_write_task(OperationOf(handle), &request,
                                                rows != nullptr ? &stream : nullptr, &result);
    return Answer(env, handle, status,
                  [&](Results& all) { all.Add(result.result).Add(result.rows).Add(result.bytes); });
  });
}

PARKA_NATIVE(jobjectArray, openSnapshot, jlong handle, jbyteArray table, jobjectArray options,
             jboolean changes, jboolean for_changes) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    const ParkaReadRequest request = ReadRequestFor(arguments, table, options, changes);
    auto result = Sized<ParkaSnapshot>();
    const ParkaStatus status =
        parka_open_snapshot(OperationOf(handle), &request, for_changes == JNI_TRUE, &result);
    return Answer(env, handle, status, [&](Results& all) {
      all.Add(result.path).Add(result.name).Add(result.is_merge_on_read ? 1 : 0);
      all.Add(result.key_fields).Add(result.partition_fields).Add(result.ordering_fields);
      all.Add(result.has_global_index ? 1 : 0).Add(result.later_write_wins ? 1 : 0);
    });
  });
}

PARKA_NATIVE(jobjectArray, planRead, jlong handle, jbyteArray table, jobjectArray options,
             jboolean changes, jlong min_tasks, jbyteArray snapshot, jbyteArray from_offset,
             jbyteArray to_offset, jobjectArray conditions) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    const ParkaReadRequest request = ReadRequestFor(arguments, table, options, changes);
    const std::vector<ParkaCondition> all_conditions = ConditionsIn(arguments.Texts(conditions));
    const ParkaReadPlanRequest planning{.struct_size = sizeof(planning),
                                        .min_tasks = min_tasks,
                                        .snapshot = arguments.Text(snapshot),
                                        .from_offset = arguments.Text(from_offset),
                                        .to_offset = arguments.Text(to_offset),
                                        .conditions = all_conditions.data(),
                                        .condition_count = all_conditions.size()};
    auto result = Sized<ParkaReadPlan>();
    const ParkaStatus status = parka_plan_read(OperationOf(handle), &request, &planning, &result);
    return Answer(env, handle, status, [&](Results& all) {
      all.Add(result.plan).Add(result.tasks).Add(result.bytes).Add(result.rows);
    });
  });
}

PARKA_NATIVE(jobjectArray, readTask, jlong handle, jbyteArray table, jobjectArray options,
             jboolean changes, jobjectArray columns, jbyteArray plan, jbyteArray task) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    ParkaReadRequest request = ReadRequestFor(arguments, table, options, changes);
    request.columns = arguments.Texts(columns);
    request.with_meta_columns = false;
    const ParkaReadTaskRequest share{sizeof(share), arguments.Text(plan), arguments.Text(task),
                                     request.columns.count == 0};
    return Answer(env, handle, parka_read_task(OperationOf(handle), &request, &share, nullptr),
                  [](Results&) {});
  });
}

PARKA_NATIVE(jobjectArray, streamOffset, jlong handle, jbyteArray table, jobjectArray options,
             jbyteArray since, jbyteArray previous) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    auto request = RequestFor<ParkaReadRequest>(arguments, table, options);
    request.since = arguments.Text(since);
    auto result = Sized<ParkaOffset>();
    const ParkaStatus status =
        parka_stream_offset(OperationOf(handle), &request, arguments.Text(previous), &result);
    return Answer(env, handle, status, [&](Results& all) { all.Add(result.offset); });
  });
}

PARKA_NATIVE(jobjectArray, sql, jlong handle, jbyteArray script, jbyteArray warehouse,
             jbyteArray catalog, jobjectArray options) {
  return Guarded(env, [&] {
    Arguments arguments(env);
    auto request = Sized<ParkaSqlRequest>();
    request.script = arguments.Text(script);
    request.warehouse = arguments.Text(warehouse);
    request.catalog = arguments.Text(catalog);
    request.options = arguments.Options(options);
    return Answer(env, handle, parka_sql(OperationOf(handle), &request, nullptr), [](Results&) {});
  });
}

}  // namespace parka::jni
