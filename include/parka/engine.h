/* Parka from C99: write, read, query and maintain Hudi tables. parka.h and the Python package are
 * built on it, and jobs.h adds files and streams, and distributed.h what a cluster needs.
 * examples/c is a whole program.
 *
 * To do anything, make a ParkaOperation, pass it to one function such as parka_write, take its
 * results or rows, and free it. Rows cross by Arrow's C stream interface.
 *
 * Structs. Zero one, set `struct_size` to its sizeof, and then set the fields that you need: zero
 * is always the default. Later releases add fields only beyond a struct's present size. A smaller
 * struct, from an older header, is taken to have zeros for the rest. A larger request is refused
 * with PARKA_ERROR_UNSUPPORTED unless the fields that this library doesn't know are zero, and a
 * larger result gets zeros in them. A value that its enum lacks is refused in the same way.
 *
 * Ownership. What you pass is borrowed only until the function returns, unless it says otherwise.
 * What the library gives belongs to the operation, and lasts until parka_operation_free. A result
 * is filled only on success, and may be NULL if you don't want it.
 *
 * Threads. Any number of operations may run at once, and each may be used from any thread. A forked
 * process may make its own handles, but can only free those that it has inherited. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "parka/arrow_abi.h"

/* Every enum has 32 bits, and in C++ too may hold a value that a later release adds. */
#ifdef __cplusplus
#define PARKA_ENUM_BASE : int32_t
extern "C" {
#else
#define PARKA_ENUM_BASE
#endif

/* ---- Versions ---- */

/* It changes only when a program that was built before would break, and so not for a new function,
 * field or enum value. Check that parka_abi_version() equals it before any other call. */
#define PARKA_ABI_VERSION 1
int32_t parka_abi_version(void);

/* The release, such as "0.1.0". The text is static. */
const char* parka_version(void);

/* ---- Values ---- */

/* Unless it is PARKA_ERROR_OUTCOME_UNKNOWN, a call that fails has not made its commit. */
typedef enum ParkaStatus PARKA_ENUM_BASE {
  PARKA_OK = 0,
  PARKA_ERROR_USAGE = 1,           /* The request itself is malformed. */
  PARKA_ERROR_INVALID_INPUT = 2,   /* The rows, options or SQL can't be taken as they are. */
  PARKA_ERROR_NOT_FOUND = 3,       /* A table or file that is needed isn't there. */
  PARKA_ERROR_UNSUPPORTED = 4,     /* Valid, but this library can't do it correctly. */
  PARKA_ERROR_CORRUPT = 5,         /* One of a table's files is damaged. */
  PARKA_ERROR_CONFLICT = 6,        /* Other writers kept getting there first. */
  PARKA_ERROR_IO = 7,              /* Storage or the system failed. */
  PARKA_ERROR_CANCELLED = 8,       /* Stopped on request. */
  PARKA_ERROR_OUTCOME_UNKNOWN = 9, /* The commit may have happened: look at the timeline. */
} ParkaStatus;

/* UTF-8 text. In a request, NULL `data` means "not given", which differs from empty text, and a NUL
 * within the text is refused. In a result, `data` is never NULL, and a NUL follows the text. */
typedef struct ParkaString {
  const char* data;
  size_t size;
} ParkaString;

/* Points at a C string, without copying it. NULL gives "not given". */
ParkaString parka_string(const char* text);

typedef struct ParkaStringList {
  const ParkaString* items;
  size_t count;
} ParkaStringList;

typedef struct ParkaOption {
  ParkaString key;
  ParkaString value;
} ParkaOption;

/* Hudi's options, as `parka options` lists them. An operation with no runtime also takes
 * `parka.threads` and `parka.memory.limit`. Of two with one key, the later wins. */
typedef struct ParkaOptionList {
  const ParkaOption* items;
  size_t count;
} ParkaOptionList;

/* Whether a property's value may be a credential, and so must be neither stored nor shown. */
bool parka_is_secret(ParkaString key, ParkaString value);

/* ---- Runtimes ---- */

/* A pool of threads and a memory limit, which any number of operations may share at once. */
typedef struct ParkaRuntime ParkaRuntime;

typedef struct ParkaRuntimeRequest {
  size_t struct_size;
  int64_t memory_limit; /* In bytes: 64MB or more, and by default 1GB. */
  int32_t threads;      /* Up to 1024. By default one for each core that the memory can feed. */
} ParkaRuntimeRequest;

/* Sets `*runtime` to a handle that you must free. On failure it sets it to NULL, and writes as much
 * of the reason as fits to `error`, as a C string. `error` may be NULL. */
ParkaStatus parka_runtime_new(const ParkaRuntimeRequest* request, ParkaRuntime** runtime,
                              char* error, size_t error_size);
/* Its operations and their streams may outlive the handle. NULL is ignored. */
void parka_runtime_free(ParkaRuntime* runtime);

/* ---- Operations ---- */

/* One run of one function that takes a request. It holds the results, the rows and the error. */
typedef struct ParkaOperation ParkaOperation;

/* With a NULL `runtime`, the operation makes its own from its request's options. Returns NULL only
 * if there is no memory. */
ParkaOperation* parka_operation_new(ParkaRuntime* runtime);
/* No other call may be using the handle. Its streams may outlive it. NULL is ignored. */
void parka_operation_free(ParkaOperation* operation);

/* The message of the latest failure of a call or of a stream, or "". */
const char* parka_operation_error(const ParkaOperation* operation);

/* Makes its running work, or the run that is yet to start, fail soon with PARKA_ERROR_CANCELLED.
 * Call it from another thread, but not from a signal handler. */
void parka_operation_cancel(ParkaOperation* operation);

/* Has SIGINT cancel the operation while a call or one of its streams is at work. The program's own
 * handler still runs; if it has none, or ignores the signal, nothing changes. Call it before the
 * operation runs. */
void parka_operation_cancel_on_interrupt(ParkaOperation* operation);

/* `message` is one line, and lasts until the callback returns. */
typedef void (*ParkaWarningCallback)(void* user_data, const char* message);

/* Takes the warnings that would go to standard error. Call it before the operation runs.
 * The callback never runs on the library's threads or within a stream's functions. Warnings are
 * kept until a function that takes a request or gives rows is about to return, and are delivered on
 * its thread. `user_data` must last until parka_operation_free. */
void parka_operation_on_warning(ParkaOperation* operation, ParkaWarningCallback callback,
                                void* user_data);
/* Delivers those that have arisen since, while its streams were read. */
void parka_operation_flush_warnings(ParkaOperation* operation);
/* The same for the lines in which a job of jobs.h says what it does. They are otherwise dropped. */
void parka_operation_on_message(ParkaOperation* operation, ParkaWarningCallback callback,
                                void* user_data);

typedef struct ParkaProgress {
  size_t struct_size;
  ParkaString work; /* Such as "compacting". Empty between such steps. */
  int64_t done;
  int64_t total;
} ParkaProgress;

/* How far its running work has come. Call it from another thread. */
ParkaStatus parka_operation_progress(ParkaOperation* operation, ParkaProgress* result);

/* ---- An operation's rows ---- */

/* Fills `rows` with a stream that you must release. The work is done as it is pulled. The rows of a
 * read or a description may be streamed many times, even at once, and are the same each time. Any
 * others can be pulled from only one stream. */
ParkaStatus parka_operation_rows(ParkaOperation* operation, struct ArrowArrayStream* rows);

/* A stream's `get_next` returns EIO for every failure. This gives the status of the latest
 * `get_next` on any stream of the operation. */
ParkaStatus parka_operation_stream_status(const ParkaOperation* operation);

typedef struct ParkaPreview {
  size_t struct_size;
  ParkaStringList names; /* Of the columns. */
  ParkaStringList types;
  size_t row_count;
  ParkaStringList cells; /* Row after row. A null is "NULL", and a value may hold NULs. */
} ParkaPreview;

/* Gives the first rows as text. Rows that can be read only once are still there afterwards, but
 * must not be pulled meanwhile. */
ParkaStatus parka_operation_preview(ParkaOperation* operation, size_t max_rows,
                                    ParkaPreview* result);

/* ---- Writing ---- */

/* What a write does if the table exists, as in Spark. */
typedef enum ParkaSaveMode PARKA_ENUM_BASE {
  PARKA_SAVE_APPEND = 0,
  PARKA_SAVE_OVERWRITE = 1,
  PARKA_SAVE_IGNORE = 2,
  PARKA_SAVE_ERROR_IF_EXISTS = 3,
} ParkaSaveMode;

typedef struct ParkaWriteRequest {
  size_t struct_size;
  /* Here and in every request: a path or URI, hms://HOST:PORT/DB/NAME or glue://DB/NAME. */
  ParkaString table;
  ParkaOptionList options;
  ParkaSaveMode mode;
} ParkaWriteRequest;

/* Each row of the input is counted once. */
typedef struct ParkaWriteResult {
  size_t struct_size;
  ParkaString instant;   /* For `as_of`. Empty if nothing was committed. */
  ParkaString completed; /* For `since` and `until`. From table version 8 it is later. */
  ParkaString summary;   /* For people. */
  int64_t inserted;
  int64_t updated;
  int64_t deleted;
  int64_t stale;      /* Lost to a greater ordering value. */
  int64_t superseded; /* Replaced by a later row of the input. */
  int64_t absent;     /* Deletes of keys that weren't there. */
  int64_t duplicates; /* Left out of an insert, since their keys were stored. */
  /* Here and in other results: the commits stand, but the catalog sync after them failed, as a
   * warning has said. The next write or PARKA_SERVICE_SYNC catches up. */
  bool sync_is_behind;
} ParkaWriteResult;

/* One commit, by default an upsert. A missing table is created from the rows' columns, and then
 * needs the option `primaryKey`. `rows` may be pulled from other threads, one at a time, and is
 * released before the call returns, whatever happens. */
ParkaStatus parka_write(ParkaOperation* operation, const ParkaWriteRequest* request,
                        struct ArrowArrayStream* rows, ParkaWriteResult* result);

/* ---- Reading ---- */

/* Times are instants, dates or times of day, as on the command line. */
typedef struct ParkaReadRequest {
  size_t struct_size;
  ParkaString table;
  ParkaOptionList options;
  ParkaStringList columns; /* By default all. */
  ParkaString where;       /* In Spark's SQL. It needs a library built with PARKA_WITH_SQL. */
  ParkaString as_of;
  ParkaString since; /* Only the rows written after it, up to and including `until`. */
  ParkaString until;
  bool with_meta_columns;
  bool read_optimized; /* Base files only, without their logs. */
  bool changes;        /* A row for each insert, update and delete. */
} ParkaReadRequest;

typedef struct ParkaReadResult {
  size_t struct_size;
  ParkaString path; /* The table's full path or URI. */
} ParkaReadResult;

/* Plans a read of the table as it stands now. parka_operation_rows then gives the rows. */
ParkaStatus parka_read(ParkaOperation* operation, const ParkaReadRequest* request,
                       ParkaReadResult* result);

typedef enum ParkaTest PARKA_ENUM_BASE {
  PARKA_TEST_IN = 0,
  PARKA_TEST_LESS = 1,
  PARKA_TEST_AT_MOST = 2,
  PARKA_TEST_GREATER = 3,
  PARKA_TEST_AT_LEAST = 4,
  PARKA_TEST_IS_NULL = 5,
  PARKA_TEST_IS_NOT_NULL = 6,
} ParkaTest;

/* A value is text, or a number in digits. A boolean is 0 or 1, a date is days, a timestamp is
 * microseconds, and a decimal is unscaled. A condition on another type is ignored. */
typedef struct ParkaCondition {
  ParkaString column;
  ParkaTest test;
  ParkaStringList values;
} ParkaCondition;

typedef struct ParkaScanRequest {
  size_t struct_size;
  ParkaStringList columns;          /* Some of the read's. By default all. */
  const ParkaCondition* conditions; /* All must hold. */
  size_t condition_count;
} ParkaScanRequest;

/* As parka_operation_rows for a read, but less is read. The conditions only skip files and row
 * groups, so the caller must still filter the rows. */
ParkaStatus parka_operation_scan(ParkaOperation* operation, const ParkaScanRequest* request,
                                 struct ArrowArrayStream* rows);

typedef enum ParkaDescription PARKA_ENUM_BASE {
  PARKA_DESCRIBE_PATH = 0, /* No rows: it only opens the table. */
  PARKA_DESCRIBE_INFO = 1,
  PARKA_DESCRIBE_TIMELINE = 2,
  PARKA_DESCRIBE_FILES = 3,
  PARKA_DESCRIBE_CHECK = 4, /* Reads every current file, and has a row for each finding. */
  PARKA_DESCRIBE_INDEXES = 5,
  PARKA_DESCRIBE_LOG = 6,     /* Of the log file that `table` names: a row for each record. */
  PARKA_DESCRIBE_OPTIONS = 7, /* Of Parka itself, so it needs no table. */
} ParkaDescription;

typedef struct ParkaDescribeRequest {
  size_t struct_size;
  ParkaString table;
  ParkaOptionList options;
  ParkaDescription description;
  bool with_archive; /* For the timeline. */
} ParkaDescribeRequest;

/* parka_operation_rows then gives the rows that the command of that name prints. */
ParkaStatus parka_describe(ParkaOperation* operation, const ParkaDescribeRequest* request,
                           ParkaReadResult* result);

/* ---- SQL ---- */

typedef enum ParkaDialect PARKA_ENUM_BASE {
  PARKA_DIALECT_SPARK = 0,
  PARKA_DIALECT_FLINK = 1,
  PARKA_DIALECT_DUCKDB = 2,
} ParkaDialect;

/* Rows that SQL knows by this name. They are read to their end, and released, before it runs. After
 * a failure, release any stream that is still live. */
typedef struct ParkaSqlTable {
  ParkaString name;
  struct ArrowArrayStream* rows;
} ParkaSqlTable;

typedef struct ParkaSqlRequest {
  size_t struct_size;
  ParkaString script;      /* Statements with semicolons between. */
  ParkaString warehouse;   /* The folder of the catalog. */
  ParkaOptionList options; /* As if by SET. */
  ParkaDialect dialect;
  ParkaString catalog;      /* hms://HOST:PORT or glue://, in place of the warehouse's. */
  ParkaOptionList settings; /* Spark's settings and variables, as if by SET. */
  /* What :name stands for: one literal, such as 7 or DATE '2024-03-05'; or text, as it is. */
  ParkaOptionList parameters;
  ParkaOptionList text_parameters;
  const ParkaSqlTable* tables;
  size_t table_count;
} ParkaSqlRequest;

typedef struct ParkaSqlResult {
  size_t struct_size;
  ParkaString summary; /* What the statements say that they did, a line for each. */
  bool sync_is_behind;
} ParkaSqlResult;

/* Runs a script in a session of its own. The statements before a failed one stay committed.
 * parka_operation_rows then gives the rows of the last statement, with no columns if it has none.
 * It needs a library built with PARKA_WITH_SQL. */
ParkaStatus parka_sql(ParkaOperation* operation, const ParkaSqlRequest* request,
                      ParkaSqlResult* result);

/* Makes the operation a session, which keeps its settings, views and tables from script to script.
 * The request has no script. */
ParkaStatus parka_session_open(ParkaOperation* session, const ParkaSqlRequest* request);
/* Takes only the request's script, settings, parameters and tables. It waits for any other script
 * of the session. Sets `*rows` to an operation that you must free, with the rows of the last
 * statement, which can be read many times, and the text of the result. After a cancel, the session
 * can go on. */
ParkaStatus parka_session_run(ParkaOperation* session, const ParkaSqlRequest* request,
                              ParkaSqlResult* result, ParkaOperation** rows);

/* The result of the last INSERT, UPDATE, DELETE or MERGE of parka_sql's operation, or of the one
 * that parka_session_run gave. Without any, its instant is empty. */
ParkaStatus parka_operation_last_write(ParkaOperation* operation, ParkaWriteResult* result);

/* ---- Table services ---- */

/* There is no default. */
typedef enum ParkaService PARKA_ENUM_BASE {
  PARKA_SERVICE_COMPACT = 1,
  PARKA_SERVICE_CLUSTER = 2,
  PARKA_SERVICE_CLEAN = 3,
  PARKA_SERVICE_ARCHIVE = 4,
  PARKA_SERVICE_SAVEPOINT = 5, /* Of `instant`, by default the newest commit. */
  PARKA_SERVICE_RESTORE = 6,   /* To `instant`, by default the newest savepoint. */
  PARKA_SERVICE_ROLLBACK = 7,  /* Of `instant`, by default every failed write. */
  PARKA_SERVICE_SYNC = 8,      /* To the catalog that the options name. */
  PARKA_SERVICE_DELETE_SAVEPOINT = 9,
  PARKA_SERVICE_DROP_PARTITIONS = 10, /* Those whose paths are `names`. */
  PARKA_SERVICE_TTL = 11,
  PARKA_SERVICE_BUILD_INDEXES = 12, /* Those of `names`, on any `columns`. */
  PARKA_SERVICE_DROP_INDEXES = 13,
  PARKA_SERVICE_UPGRADE = 14, /* Up or down, to `version`. */
} ParkaService;

typedef struct ParkaServiceRequest {
  size_t struct_size;
  ParkaString table;
  ParkaOptionList options;
  ParkaService service;
  bool dry_run; /* Only report what would be done. */
  ParkaString instant;
  ParkaString comment; /* For a savepoint. */
  ParkaStringList names;
  ParkaStringList columns;
  ParkaString version;
  bool only_schedule; /* A compaction or clustering is only planned. */
} ParkaServiceRequest;

typedef struct ParkaServiceResult {
  size_t struct_size;
  ParkaString summary;      /* For people. */
  ParkaStringList instants; /* Those that it requested or completed. */
  ParkaStringList removed;  /* Paths within the table. */
  bool sync_is_behind;
} ParkaServiceResult;

ParkaStatus parka_run_service(ParkaOperation* operation, const ParkaServiceRequest* request,
                              ParkaServiceResult* result);

typedef struct ParkaEraseRequest {
  size_t struct_size;
  ParkaString table;
  ParkaOptionList options;
  ParkaString where;          /* In Spark's SQL. */
  ParkaOptionList parameters; /* These two are as for parka_sql. */
  ParkaOptionList text_parameters;
  bool dry_run;
  bool force; /* Even if it has no condition, or every row meets it. */
} ParkaEraseRequest;

typedef struct ParkaEraseResult {
  size_t struct_size;
  ParkaString summary;
  int64_t deleted;             /* Current rows. */
  int64_t keys;                /* Those that have lost some or all of their history. */
  ParkaStringList rewritten;   /* Paths within the table. */
  ParkaStringList unreachable; /* The places that may still have copies, in words. */
  bool sync_is_behind;
} ParkaEraseResult;

/* Deletes the rows that meet the condition, and removes their bytes from every file of the table.
 * One that fails may have done part of that, and the next finishes it. */
ParkaStatus parka_erase(ParkaOperation* operation, const ParkaEraseRequest* request,
                        ParkaEraseResult* result);

/* ---- For the Python package alone ---- */

/* The content and the destructor of a stream's PyCapsule, which can't safely be written in Python.
 * The first returns NULL if there is no memory. */
struct ArrowArrayStream* parka_capsule_new(void);
void parka_capsule_free(void* capsule);

#ifdef __cplusplus
}
#endif
