/* Parka on a cluster such as Spark's. A driver plans and commits, executors run tasks, and the
 * cluster moves rows between them. The rules of engine.h hold here too, and python/parka/spark.py
 * and jvm/ are built on it. Plans, tasks and tasks' results are opaque text: pass them on
 * unchanged, to the same release of the library. */
#pragma once

#include "parka/engine.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The driver of a write or a table service ---- */

/* What the driver asks the cluster to run, and the results that it wants. A shuffle brings together
 * the blocks that have the same `target` and `shard`. */
typedef enum ParkaStepKind PARKA_ENUM_BASE {
  /* Stage tasks on the input. Keep their output. Give each `target` in it, and after each the sum
   * of the sizes of its `bytes`, in digits. */
  PARKA_STEP_STAGE = 1,
  /* On that output: shard tasks if it `divides`, a shuffle to `route_tasks` route tasks, and one to
   * `last_tasks` change tasks. Give their results. It is asked again after a conflict. */
  PARKA_STEP_WRITE = 2,
  /* Instead of both, load tasks on the input. Give their results. */
  PARKA_STEP_LOAD = 3,
  /* A rewrite task for each of `tasks`. Give their results. */
  PARKA_STEP_REWRITE = 4,
  /* An entry task for each of `tasks`, and a shuffle to `last_tasks` index tasks. Give their
   * results, which are the metadata table's files. */
  PARKA_STEP_INDEX = 5,
} ParkaStepKind;

/* The library fills it, and it lasts until the runner returns. */
typedef struct ParkaStep {
  size_t struct_size;
  ParkaStepKind kind;
  ParkaString table; /* The full path or URI, for the tasks' requests. */
  ParkaString plan;
  ParkaStringList tasks;
  /* The one that an UPDATE, DELETE or MERGE must read the table at. Each of its attempts has a
   * stage step. */
  ParkaString snapshot;
  bool divides;
  int64_t route_tasks;
  int64_t last_tasks;
} ParkaStep;

/* Where a runner puts its answer. It lasts until the runner returns. */
typedef struct ParkaStepReply ParkaStepReply;

/* Both copy their text, which may hold NULs. A failure becomes that of the driver's call, or a
 * warning if the step was for the services that follow a committed write. */
void parka_step_succeed(ParkaStepReply* reply, ParkaStringList results);
void parka_step_fail(ParkaStepReply* reply, ParkaStatus status, ParkaString message);

/* Runs a step to its end, and calls one of those two. If it calls neither, the step counts as
 * cancelled. It may run other operations. It is called on the thread of the driver's call, or for
 * parka_sql on another. */
typedef void (*ParkaStepRunner)(void* user_data, const ParkaStep* step, ParkaStepReply* reply);

typedef struct ParkaCluster {
  size_t struct_size;
  ParkaStepRunner run_step;
  void* user_data;
  int64_t cores;          /* How many tasks run at once. By default 1. */
  int64_t bytes_per_task; /* Of a write's rows. By default 256MB. */
} ParkaCluster;

/* Makes the operation a driver, before it runs. The cluster then does its compactions, clusterings
 * and indexing, whichever function asks for them. */
ParkaStatus parka_operation_use_cluster(ParkaOperation* operation, const ParkaCluster* cluster);

/* What the cluster's rows are, if they come from a statement of SQL. */
typedef enum ParkaStatement PARKA_ENUM_BASE {
  PARKA_STATEMENT_NONE = 0,
  PARKA_STATEMENT_INSERT = 1,
  PARKA_STATEMENT_INSERT_OVERWRITE = 2,
  PARKA_STATEMENT_CREATE = 3, /* CREATE TABLE AS. */
  /* These two have the chosen rows' _hoodie_record_key and _hoodie_partition_path. An update, or a
   * table without those, has every column. */
  PARKA_STATEMENT_UPDATE = 4,
  PARKA_STATEMENT_DELETE = 5,
  /* The join of its source and the table: see src/connectors/statements/merged_rows.h. */
  PARKA_STATEMENT_MERGE = 6,
} ParkaStatement;

typedef struct ParkaWriteSource {
  size_t struct_size;
  /* For a micro-batch: its streaming query and its number, which are stored in the commit. Nothing
   * is written if the table has that batch already, or a later one of the query. */
  ParkaString query;
  int64_t batch;
  /* If Java Hudi's sink may have written this very batch: the identifier that it records. */
  ParkaString java_sink;
  ParkaStatement statement;
  ParkaOptionList partition; /* An overwrite's PARTITION clause. A value not given is null. */
  ParkaStringList assigned;  /* The columns that an UPDATE sets. */
  ParkaStringList clauses;   /* A MERGE's: each is "update", "delete" or "insert". */
  bool is_upsert;            /* The MERGE has only UPDATE SET * and INSERT *. */
} ParkaWriteSource;

/* As parka_write, for a driver whose cluster holds the rows. `columns` are theirs, and are released
 * before the call returns, whatever happens. `source` may be NULL. */
ParkaStatus parka_distributed_write(ParkaOperation* operation, const ParkaWriteRequest* request,
                                    struct ArrowSchema* columns, const ParkaWriteSource* source,
                                    ParkaWriteResult* result);

/* ---- Their tasks ---- */

/* Stage, shard, route and entry tasks give shuffle blocks through parka_operation_rows. The others
 * give a result. */
typedef enum ParkaTaskKind PARKA_ENUM_BASE {
  PARKA_TASK_STAGE = 1,   /* Checks and keys the user's rows. */
  PARKA_TASK_SHARD = 2,   /* Divides the blocks of large targets by key. */
  PARKA_TASK_ROUTE = 3,   /* Looks keys up, and addresses the changes to file groups. */
  PARKA_TASK_CHANGE = 4,  /* Writes those changes. */
  PARKA_TASK_LOAD = 5,    /* A whole bulk insert of the user's rows. */
  PARKA_TASK_REWRITE = 6, /* Part of a compaction or a clustering. It takes no rows. */
  PARKA_TASK_ENTRY = 7,   /* Reads files for the metadata table's entries. It takes no rows. */
  PARKA_TASK_INDEX = 8,   /* Writes those entries. */
} ParkaTaskKind;

typedef struct ParkaWriteTaskRequest {
  size_t struct_size;
  ParkaString table;
  ParkaOptionList options;
  ParkaTaskKind kind;
  ParkaString plan; /* The step's. */
  int64_t index;    /* Among the tasks of its kind, from 0. */
  ParkaString task; /* For a task that takes no rows: one of the step's. */
} ParkaWriteTaskRequest;

typedef struct ParkaWriteTaskResult {
  size_t struct_size;
  ParkaString result; /* For parka_step_succeed. Empty if the task gives blocks. */
  int64_t rows;       /* Of the files in that result. */
  int64_t bytes;
} ParkaWriteTaskResult;

/* A task may be run again, or twice at once: none changes the table. `rows` are taken as by
 * parka_write, but pulled only on the calling thread. */
ParkaStatus parka_write_task(ParkaOperation* operation, const ParkaWriteTaskRequest* request,
                             struct ArrowArrayStream* rows, ParkaWriteTaskResult* result);

/* ---- Reading ---- */

typedef struct ParkaSnapshot {
  size_t struct_size;
  ParkaString path; /* The table's full path or URI. */
  ParkaString name; /* Opaque. It stands for the commits that the table has now. */
  bool is_merge_on_read;
  ParkaStringList key_fields;
  ParkaStringList partition_fields;
  ParkaStringList ordering_fields;
  /* These two are filled only `for_changes`, as a writer with the request's options has them. */
  bool has_global_index;
  bool later_write_wins;
} ParkaSnapshot;

/* Opens a table, and lists no files. parka_operation_rows then gives the columns of a read, in
 * types that Spark has, with no rows. */
ParkaStatus parka_open_snapshot(ParkaOperation* operation, const ParkaReadRequest* request,
                                bool for_changes, ParkaSnapshot* result);

typedef struct ParkaReadPlanRequest {
  size_t struct_size;
  int64_t min_tasks; /* As far as the files can be divided. By default 1. */
  /* Whether the cluster's SQL session is in UTC. If not, a `where` on times skips no files. */
  bool is_utc;
  ParkaString snapshot; /* A snapshot's name. By default the table as it stands now. */
  /* For a micro-batch: only the rows written by the commits between two offsets. */
  ParkaString from_offset;
  ParkaString to_offset;
  const ParkaCondition* conditions; /* All must hold. */
  size_t condition_count;
} ParkaReadPlanRequest;

typedef struct ParkaReadPlan {
  size_t struct_size;
  ParkaString path;
  ParkaString plan;
  ParkaStringList tasks;
  int64_t bytes; /* Of the files, or -1. */
  int64_t rows;  /* An estimate, or -1. */
} ParkaReadPlan;

/* Divides a read into tasks. `where` and the conditions only skip files and row groups, so the
 * cluster must filter the rows itself. parka_operation_rows is as for parka_open_snapshot. */
ParkaStatus parka_plan_read(ParkaOperation* operation, const ParkaReadRequest* request,
                            const ParkaReadPlanRequest* planning, ParkaReadPlan* result);

typedef struct ParkaReadTaskRequest {
  size_t struct_size;
  ParkaString plan;
  ParkaString task;
  bool only_counts; /* The batches have no columns. */
} ParkaReadTaskRequest;

/* `request` is the planned one, with any columns and with no `where`. parka_operation_rows then
 * gives the task's rows, once. */
ParkaStatus parka_read_task(ParkaOperation* operation, const ParkaReadRequest* request,
                            const ParkaReadTaskRequest* task, ParkaReadResult* result);

/* What the operation has read from storage so far. */
int64_t parka_operation_bytes_read(const ParkaOperation* operation);

typedef struct ParkaOffset {
  size_t struct_size;
  ParkaString offset; /* One line of JSON, which later releases read too. */
} ParkaOffset;

/* Gives the offset of a stream that has read every commit: `previous` itself, if that has. If none
 * is given, it gives the offset that starts a stream after `since`, or else after the last commit.
 */
ParkaStatus parka_stream_offset(ParkaOperation* operation, const ParkaReadRequest* request,
                                ParkaString previous, ParkaOffset* result);

#ifdef __cplusplus
}
#endif
