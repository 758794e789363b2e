// The functions and operators of Spark's SQL, by name. Each other file of this folder adds a family
// of them. One is admitted only with Spark's recorded answers: see tests/sql/answers.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sql/functions/call_site.h"

namespace parka::sql {

struct Function {
  enum class Kind { kScalar, kAggregate, kWindow, kGenerator };
  using PlainBody = Value (*)(const Arguments&);
  using Binder = ExprPtr (*)(CallSite&);

  // Checks the number of arguments, adds those left out, converts them, and makes the call.
  ExprPtr Bind(CallSite& call) const;
  // The default values after the first `given` arguments.
  Exprs DefaultsAfter(size_t given) const;

  // Parameters with ", " between, and for a plain body " -> " and the result's type, or "first" for
  // that of the first argument. A parameter is `lambda`, or choices as ImplicitType takes them. It
  // may end in ? if it is optional, in =LITERAL if it has a default, or in ... if it may be
  // repeated or left out.
  std::string_view signature;
  PlainBody body = nullptr;
  Binder binder = nullptr;
  Kind kind = Kind::kScalar;
};

class Registry {
 public:
  static const Registry& Get();

  // By its name in lower case. Null if there is none.
  const Function* Find(std::string_view name) const;
  std::vector<std::string> Names() const;

  // `names` have commas between. With a plain body, a null argument gives null.
  void Add(std::string_view names, std::string_view signature, Function::PlainBody body);
  void Add(std::string_view names, std::string_view signature, Function::Binder binder,
           Function::Kind kind = Function::Kind::kScalar);

 private:
  void Add(std::string_view names, const Function& function);

  std::map<std::string_view, Function> functions_;
};

// Why one of Spark's functions is refused, or "" if the name isn't such a one.
std::string_view ReasonToRefuse(std::string_view name);

// Flink's function of this name, or null.
const Function* FindFlinkFunction(std::string_view name);

void AddAggregates(Registry& registry);
void AddArithmetic(Registry& registry);
void AddArrayFunctions(Registry& registry);
void AddBinaryFunctions(Registry& registry);
void AddConditions(Registry& registry);
void AddCsvFunctions(Registry& registry);
void AddDateFunctions(Registry& registry);
void AddFormatFunctions(Registry& registry);
void AddGenerators(Registry& registry);
void AddHashFunctions(Registry& registry);
void AddHigherOrderFunctions(Registry& registry);
void AddIntervalFunctions(Registry& registry);
void AddJsonFunctions(Registry& registry);
void AddJsonPathFunctions(Registry& registry);
void AddMapFunctions(Registry& registry);
void AddMathFunctions(Registry& registry);
void AddNumberFormatFunctions(Registry& registry);
void AddPatternFunctions(Registry& registry);
void AddPercentiles(Registry& registry);
void AddSessionFunctions(Registry& registry);
void AddStatistics(Registry& registry);
void AddStringFunctions(Registry& registry);
void AddTimeTextFunctions(Registry& registry);
void AddUrlFunctions(Registry& registry);
void AddWindowFunctions(Registry& registry);
void AddXmlFunctions(Registry& registry);

}  // namespace parka::sql
