#include "sql/duckdb/engine.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/common/arrow/result_arrow_wrapper.hpp>
#include <duckdb/main/client_config.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/stream_query_result.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include "common/error.h"
#include "common/ticker.h"
#include "core/schema/columns.h"
#include "sql/duckdb/catalog_names.h"
#include "sql/duckdb/errors.h"
#include "sql/duckdb/hudi_scan.h"
#include "sql/duckdb/legacy_dates.h"
#include "sql/duckdb/plain_files.h"
#include "sql/duckdb/programs.h"
#include "sql/duckdb/remote_files.h"
#include "sql/duckdb/result_buffer.h"
#include "sql/duckdb/vectors.h"
#include "sql/parser/error_positions.h"

namespace parka {
namespace {

constexpr int64_t kBatchRows = 32 << 10;
constexpr int64_t kBatchBytes = 16 << 20;

// Joins pieces of a result into batches of up to kBatchRows, or about kBatchBytes. `fetch` gives up
// to a number of rows, and null at the end.
class SizedBatches {
 public:
  explicit SizedBatches(std::function<BatchPtr(int64_t rows)> fetch) : fetch_(std::move(fetch)) {}

  BatchPtr Next() {
    std::vector<BatchPtr> pieces;
    for (int64_t rows = 0, bytes = 0; rows < kBatchRows && bytes < kBatchBytes / 2;) {
      const BatchPtr piece = fetch_(std::min(rows_that_fit_, kBatchRows - rows));
      if (!piece) break;
      const int64_t size = arrow::util::TotalBufferSize(*piece);
      rows_that_fit_ = std::max<int64_t>(piece->num_rows() * kBatchBytes / 2 / (size + 1), 1);
      rows += piece->num_rows();
      bytes += size;
      pieces.push_back(piece);
    }
    return pieces.empty() ? nullptr : Concatenate(pieces);
  }

 private:
  std::function<BatchPtr(int64_t)> fetch_;
  int64_t rows_that_fit_ = 1;  // If they are like the rows before them.
};

bool HoldsUnion(const FieldPtr& field) {
  return arrow::is_union(field->type()->id()) ||
         std::ranges::any_of(field->type()->fields(), HoldsUnion);
}

duckdb::DuckDB OpenDatabase(const OperationContext& ctx) {
  duckdb::DBConfig config;
  config.options.maximum_threads = ctx.threads();
  config.options.maximum_memory = ctx.runtime().duckdb_budget();
  config.options.temporary_directory =
      std::filesystem::temp_directory_path() / ("parka-" + ctx.NewUuid());
  config.SetOptionByName("autoinstall_known_extensions", false);
  config.SetOptionByName("autoload_known_extensions", false);
  return duckdb::DuckDB(nullptr, &config);
}

// In place of DuckDB's excerpt of `sql`, the error points at the user's own text.
[[noreturn]] void FailQuery(const OperationContext& ctx, const duckdb::ErrorData& error,
                            const std::string& sql) {
  ctx.CheckCancelled();
  std::string message = error.RawMessage().substr(0, error.RawMessage().rfind("\n\nLINE "));
  if (error.Type() == duckdb::ExceptionType::OUT_OF_MEMORY) {
    Fail(ErrorKind::kIo, "Out of Memory: ", message.substr(0, message.find('\n')),
         ". Raise --memory-limit, of which queries get 5/12");
  }
  absl::StripAsciiWhitespace(&message);
  if (const auto offset = error.ExtraInfo().find(kScriptOffsetKey);
      offset != error.ExtraInfo().end())
    throw ErrorInScript(std::stoull(offset->second), message, KindOf(error));
  const auto entry = error.ExtraInfo().find("position");
  if (size_t position = 0;
      entry != error.ExtraInfo().end() && absl::SimpleAtoi(entry->second, &position)) {
    if (const auto offset = MarkedPlace(sql, position))
      throw ErrorInScript(*offset, message, KindOf(error));
  }
  Fail(KindOf(error), message);
}

// DuckDB's threads work on at a result that is dropped before its end, and so at its inputs. This
// waits for them to stop.
void EndQuery(duckdb::QueryResult& result) {
  if (result.type != duckdb::QueryResultType::STREAM_RESULT) return;
  auto& stream = result.Cast<duckdb::StreamQueryResult>();
  if (stream.IsOpen()) stream.context->CancelTransaction();
}

}  // namespace

struct Engine::State {
  State(const OperationContext& ctx, const SessionCatalog* catalog, bool is_for_users)
      : is_for_users(is_for_users),
        environment{ctx, catalog},
        database(OpenDatabase(ctx)),
        connection(database) {}

  // DuckDB makes several statements of one PIVOT.
  duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>> Parse(const std::string& sql,
                                                                 Engine& engine) {
    try {
      auto statements = connection.ExtractStatements(sql);
      for (const auto& statement : statements) {
        if (is_for_users && environment.catalog != nullptr)
          QualifyNames(*statement, *environment.catalog,
                       std::bind_front(&Engine::HasTemporary, &engine));
      }
      return statements;
    } catch (const duckdb::Exception& failure) {
      FailQuery(environment.ctx, duckdb::ErrorData(failure), sql);
    }
  }

  bool HasEntry(const std::string& catalog, duckdb::CatalogType type, const std::string& name,
                bool is_exact) {
    duckdb::ClientContext& context = *connection.context;
    bool found = false;
    context.RunFunctionInTransaction([&] {
      const auto entry =
          duckdb::Catalog::GetCatalog(context, catalog)
              .GetSchema(context, DEFAULT_SCHEMA)
              .GetEntry(
                  duckdb::Catalog::GetCatalog(context, catalog).GetCatalogTransaction(context),
                  type, name);
      found = entry && (!is_exact || entry->type == type);
    });
    return found;
  }

  // A cancellation may come from a signal handler, which can't call DuckDB.
  void Watch() {
    const std::scoped_lock lock(mutex);
    if (!is_waited_for) return;
    if (environment.ctx.cancelled()) connection.Interrupt();
    ShowProgress(static_cast<size_t>(std::clamp(connection.GetQueryProgress(), 1.0, 99.0)));
  }

  void ShowProgress(size_t percent) const {
    if (environment.ctx.progress) environment.ctx.progress("querying", percent, 100);
  }

  // `work` waits for DuckDB, and doesn't throw.
  template <typename Work>
  auto Watched(const Work& work) {
    const auto set_waiting = [&](bool begins) {
      const std::scoped_lock lock(mutex);
      is_waited_for = begins;
      ShowProgress(begins ? 0 : 100);
    };
    set_waiting(true);
    auto result = work();
    set_waiting(false);
    return result;
  }

  const bool is_for_users;
  std::mutex mutex;
  bool is_waited_for = false;
  ScanEnvironment environment;
  sql::Programs programs;
  duckdb::DuckDB database;
  duckdb::Connection connection;
  Ticker watcher{50, [this] { Watch(); }};
};

Engine::Engine(const OperationContext& ctx, const SessionCatalog* catalog, bool is_for_users)
    : state_(std::make_unique<State>(ctx, catalog, is_for_users)) {
  duckdb::DatabaseInstance& database = *state_->database.instance;
  RegisterHudiScans(database, state_->environment);
  RegisterRemoteFiles(database, state_->environment);
  RefuseLegacyDates(database, state_->environment);
  if (!is_for_users) {
    ReplaceFileNames(database);
    sql::RegisterPrograms(database, state_->programs);
  }
  duckdb::ClientConfig& config = duckdb::ClientConfig::GetConfig(*state_->connection.context);
  config.enable_progress_bar = true;
  config.print_progress_bar = false;
  config.wait_time = 0;
  Run("SET TimeZone = 'UTC'");
}

Engine::~Engine() = default;

bool Engine::HasTemporary(const std::string& name) {
  return state_->HasEntry(TEMP_CATALOG, duckdb::CatalogType::TABLE_ENTRY, name, /*is_exact=*/false);
}

std::set<std::string> Engine::TemporaryNames() {
  std::set<std::string> names;
  const Rows rows =
      Run("SELECT table_name FROM information_schema.tables WHERE table_catalog = 'temp'");
  while (const BatchPtr batch = rows.batches()) {
    for (const std::string_view name : TextViews(*batch->column(0))) names.emplace(name);
  }
  return names;
}

Engine::FunctionKind Engine::FindFunction(const std::string& name) {
  if (name.starts_with("spark_") ||
      !state_->HasEntry(SYSTEM_CATALOG, duckdb::CatalogType::SCALAR_FUNCTION_ENTRY, name,
                        /*is_exact=*/false))
    return FunctionKind::kNone;
  const bool is_aggregate = state_->HasEntry(
      SYSTEM_CATALOG, duckdb::CatalogType::AGGREGATE_FUNCTION_ENTRY, name, /*is_exact=*/true);
  return is_aggregate ? FunctionKind::kAggregate : FunctionKind::kScalar;
}

size_t Engine::AddProgram(sql::Program program) {
  state_->programs.push_back(std::make_shared<sql::Program>(std::move(program)));
  return sql::kFirstProgramNumber + state_->programs.size() - 1;
}

ScanEnvironment& Engine::scans() { return state_->environment; }

void Engine::Begin(const Table* pinned) {
  ScanEnvironment& environment = state_->environment;
  // The last statement's threads may still be scanning.
  state_->connection.context->CancelTransaction();
  environment.tables.clear();
  environment.followed.reset();
  state_->programs.clear();
  ResetResultBuffer(*state_->connection.context);
  if (pinned != nullptr) environment.tables.emplace(pinned->path(), *pinned);
}

std::vector<sql::BoundColumn> Engine::Describe(const std::string& sql) {
  const auto statements = state_->Parse(sql, *this);
  duckdb::ClientContext& context = *state_->connection.context;
  std::vector<sql::BoundColumn> columns;
  state_->environment.hidden_columns.clear();
  try {
    context.RunFunctionInTransaction([&] {
      const duckdb::BoundStatement bound =
          duckdb::Binder::CreateBinder(context)->Bind(*statements.back());
      KeepingErrorKind([&] {
        for (size_t i = 0; i < bound.names.size(); ++i)
          columns.push_back(sql::ColumnOf(bound.names[i], bound.types[i]));
      });
    });
  } catch (const std::exception& failure) {
    FailQuery(state_->environment.ctx, duckdb::ErrorData(failure), sql);
  }
  for (const std::string& name : state_->environment.hidden_columns)
    columns.push_back({name, sql::kString, "", /*is_hidden=*/true});
  return columns;
}

Rows Engine::Run(const std::string& sql) {
  const OperationContext& ctx = state_->environment.ctx;
  auto statements = state_->Parse(sql, *this);
  duckdb::unique_ptr<duckdb::QueryResult> result;
  for (auto& statement : statements) {
    result = state_->Watched([&] {
      auto outcome = state_->connection.SendQuery(std::move(statement));
      while (!outcome->HasError() &&
             outcome->properties.return_type != duckdb::StatementReturnType::QUERY_RESULT &&
             outcome->Fetch()) {
      }
      return outcome;
    });
    if (result->HasError()) FailQuery(ctx, result->GetErrorObject(), sql);
  }
  if (!result || result->properties.return_type != duckdb::StatementReturnType::QUERY_RESULT)
    return {};
  std::set<int> whole_columns;
  for (int i = 0; i < std::ssize(result->types); ++i) {
    if (result->types[i].id() == duckdb::LogicalTypeId::HUGEINT) whole_columns.insert(i);
  }
  // The stream owns the wrapper.
  auto* wrapper = new duckdb::ResultArrowArrayStreamWrapper(std::move(result), kBatchRows);
  const auto stream = Unwrap(arrow::ImportRecordBatchReader(&wrapper->stream));
  const std::shared_ptr<arrow::RecordBatchReader> reader(
      stream.get(), [stream, wrapper](auto* /*unowned*/) { EndQuery(*wrapper->result); });
  const auto fetch = [reader, wrapper, sql, state = state_.get()](int64_t rows) {
    wrapper->batch_size = static_cast<duckdb::idx_t>(rows);
    const arrow::Result<BatchPtr> batch = state->Watched([&] { return reader->Next(); });
    if (!batch.ok() && wrapper->last_error.HasError())
      FailQuery(state->environment.ctx, wrapper->last_error, sql);
    return Unwrap(batch);  // Any other failure is Arrow's own, in importing the batch.
  };
  // DuckDB 1.5 writes out of bounds when a batch of unions begins within one of its own chunks.
  if (std::ranges::any_of(reader->schema()->fields(), HoldsUnion)) {
    const BatchPtr only = fetch(kBatchRows);
    if (only && only->num_rows() == kBatchRows) {
      Fail(ErrorKind::kUnsupported, "a result with a column of type UNION must have fewer than ",
           kBatchRows, " rows. Cast the column, or add a LIMIT");
    }
    return {reader->schema(), StreamOf(only ? std::vector{only} : std::vector<BatchPtr>()),
            whole_columns};
  }
  // The next chunk's rows may be far longer, so a piece takes only the first of them.
  const auto fetch_piece = [fetch, wrapper](int64_t rows) {
    return fetch(std::min(rows, static_cast<int64_t>(wrapper->scan_state->RemainingInChunk()) + 1));
  };
  return {reader->schema(),
          [batches = std::make_shared<SizedBatches>(fetch_piece)] { return batches->Next(); },
          whole_columns};
}

}  // namespace parka
