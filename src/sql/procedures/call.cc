// CALL: finds the procedure, and runs it.
#include <algorithm>

#include "common/text.h"
#include "sql/procedures/invocation.h"
#include "sql/statements/statements.h"

namespace parka {
namespace {

StatementResult Help(Invocation& call);

std::map<std::string, Procedure> AllProcedures() {
  std::map<std::string, Procedure> all = {{"help", {"help", "cmd", "result STRING", Help}}};
  for (const auto list :
       {CommitProcedures, TimelineProcedures, FileProcedures, LogProcedures, StatisticsProcedures,
        MetadataTableProcedures, ServiceProcedures, TableProcedures}) {
    for (const Procedure& procedure : list()) all.emplace(procedure.name, procedure);
  }
  return all;
}

Procedure ProcedureNamed(const std::string& name) {
  const std::map<std::string, Procedure> all = AllProcedures();
  if (const auto found = all.find(name); found != all.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const auto& entry : all) names.push_back(entry.first);
  Fail(ErrorKind::kUnsupported, "The procedure ", Quoted(name),
       " isn't supported. CALL help() lists those that are.", Suggestion(name, names));
}

StatementResult Help(Invocation& call) {
  std::vector<std::string> lines;
  const auto add = [&](const Procedure& procedure) {
    lines.push_back(absl::StrCat(procedure.name, "(", procedure.parameters, ")"));
  };
  if (call.Has("cmd")) {
    const Procedure procedure = ProcedureNamed(call.Text("cmd"));
    add(procedure);
    lines.push_back("Columns: " + procedure.columns);
  } else {
    for (const auto& entry : AllProcedures()) add(entry.second);
  }
  lines.emplace_back("An argument that is marked ! is required.");
  return {.rows = call.OneRow({JoinList(lines, "\n")}).rows, .is_text = true};
}

}  // namespace

StatementResult Execute(const Call& statement, const Context& context) {
  const Procedure procedure = ProcedureNamed(statement.procedure);
  Invocation call(statement, procedure, context);
  return procedure.run(call);
}

}  // namespace parka
