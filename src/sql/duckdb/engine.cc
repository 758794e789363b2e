#include "sql/duckdb/engine.h"

#include <condition_variable>
#include <filesystem>
#include <thread>

#include <absl/strings/strip.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/common/arrow/result_arrow_wrapper.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>

#include "base/error.h"
#include "sql/duckdb/hudi_scan.h"
#include "sql/duckdb/meanings.h"

namespace parka {
namespace {

constexpr duckdb::idx_t kBatchRows = 32 << 10;

duckdb::DuckDB OpenDatabase(const Runtime& runtime, Dialect dialect) {
  duckdb::DBConfig config;
  config.options.maximum_threads = runtime.threads();
  // The other half is for the scans and writes around it.
  config.options.maximum_memory = runtime.memory_limit() / 2;
  config.options.temporary_directory =
      std::filesystem::temp_directory_path() / ("parka-" + runtime.NewUuid());
  config.SetOptionByName("autoinstall_known_extensions", false);
  config.SetOptionByName("autoload_known_extensions", false);
  if (dialect != Dialect::kDuckDb)
    config.SetOptionByName("default_null_order", "NULLS_FIRST_ON_ASC_LAST_ON_DESC");
  return duckdb::DuckDB(nullptr, &config);
}

[[noreturn]] void FailQuery(const Runtime& runtime, std::string_view message) {
  runtime.CheckCancelled();
  if (message.starts_with("Out of Memory")) {
    Fail(ErrorKind::kIo, message.substr(0, message.find('\n')),
         ". Raise --memory-limit, of which queries get half");
  }
  // This is how DuckDB labels our own errors.
  Fail(ErrorKind::kInvalidInput, absl::StripPrefix(message, "Invalid Error: "));
}

}  // namespace

struct Engine::State {
  State(const Runtime& runtime, const Catalog* catalog, Dialect dialect)
      : environment{runtime, catalog},
        database(OpenDatabase(runtime, dialect)),
        connection(database) {}

  // A cancellation may come from a signal handler, which can't call DuckDB.
  void PassOnCancellation(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(50),
                           [&] { return stop.stop_requested(); })) {
      if (environment.runtime.cancelled()) connection.Interrupt();
    }
  }

  ScanEnvironment environment;
  duckdb::DuckDB database;
  duckdb::Connection connection;
  std::jthread watcher{[this](const std::stop_token& stop) { PassOnCancellation(stop); }};
};

Engine::Engine(const Runtime& runtime, const Catalog* catalog, Dialect dialect)
    : state_(std::make_unique<State>(runtime, catalog, dialect)) {
  RegisterHudiScans(*state_->database.instance, state_->environment);
  RegisterMeanings(*state_->database.instance);
  Query("SET TimeZone = 'UTC'");
  if (dialect == Dialect::kSpark) Query("SET ieee_floating_point_ops = false");  // x / 0 is null.
}

Engine::~Engine() = default;

bool Engine::HasTemporary(const std::string& name) {
  duckdb::ClientContext& context = *state_->connection.context;
  bool found = false;
  context.RunFunctionInTransaction([&] {
    const duckdb::EntryLookupInfo table(duckdb::CatalogType::TABLE_ENTRY, name);
    found = duckdb::Catalog::GetEntry(context, TEMP_CATALOG, DEFAULT_SCHEMA, table,
                                      duckdb::OnEntryNotFound::RETURN_NULL) != nullptr;
  });
  return found;
}

void Engine::UseMetadata(MetadataUse use) { state_->environment.metadata = use; }

Rows Engine::Query(const std::string& sql, const Table* pinned) {
  const Runtime& runtime = state_->environment.runtime;
  state_->environment.tables.clear();
  if (pinned != nullptr) state_->environment.tables.emplace(pinned->path(), *pinned);
  duckdb::unique_ptr<duckdb::QueryResult> result = state_->connection.SendQuery(sql);
  if (result->HasError()) FailQuery(runtime, result->GetError());
  if (result->properties.return_type != duckdb::StatementReturnType::QUERY_RESULT) {
    while (result->Fetch()) {
    }
    if (result->HasError()) FailQuery(runtime, result->GetError());
    return {};
  }
  // The stream owns the wrapper.
  auto* wrapper = new duckdb::ResultArrowArrayStreamWrapper(std::move(result), kBatchRows);
  const auto reader = Unwrap(arrow::ImportRecordBatchReader(&wrapper->stream));
  return {reader->schema(), [reader, &runtime] {
            const arrow::Result<BatchPtr> batch = reader->Next();
            if (!batch.ok()) FailQuery(runtime, batch.status().message());
            return *batch;
          }};
}

}  // namespace parka
