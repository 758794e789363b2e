// Runs each kind of statement. Those that write make one commit.
#pragma once

#include "sql/context.h"
#include "sql/parser/statement.h"

namespace parka {

// databases.cc
StatementResult Execute(const CreateDatabase& statement, const Context& context);
StatementResult Execute(const DropDatabase& statement, const Context& context);
StatementResult Execute(const UseDatabase& statement, const Context& context);

// create_table.cc
StatementResult Execute(const CreateTable& statement, const Context& context);

// definition.cc
StatementResult Execute(const DropTable& statement, const Context& context);
StatementResult Execute(const RenameTable& statement, const Context& context);
StatementResult Execute(const AlterColumns& statement, const Context& context);
StatementResult Execute(const AlterProperties& statement, const Context& context);
StatementResult Execute(const CreateIndex& statement, const Context& context);
StatementResult Execute(const DropIndexNamed& statement, const Context& context);

// views.cc
StatementResult Execute(const CreateView& statement, const Context& context);
StatementResult Execute(const DropView& statement, const Context& context);

// partitions.cc
StatementResult Execute(const AlterPartitions& statement, const Context& context);

// describe.cc
StatementResult Execute(const DescribeQuery& statement, const Context& context);
StatementResult Execute(const ShowNames& statement, const Context& context);
StatementResult Execute(const ShowTable& statement, const Context& context);

// changes.cc
StatementResult Execute(const Insert& statement, const Context& context);
StatementResult Execute(const ChangeRows& statement, const Context& context);

// directories.cc
StatementResult Execute(const InsertDirectory& statement, const Context& context);

// merge.cc
StatementResult Execute(const Merge& statement, const Context& context);

// procedures/call.cc
StatementResult Execute(const Call& statement, const Context& context);

}  // namespace parka
