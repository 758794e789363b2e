// GROUP BY: works out the keys and aggregates that later expressions need, in one step.
#pragma once

#include <vector>

#include "sql/analyzer/analyzer.h"

namespace parka::sql {

class Aggregation {
 public:
  // `input` has the columns of the rows that are grouped, and must outlive this.
  Aggregation(Analyzer& analyzer, const Scope& input) : analyzer_(analyzer), input_(input) {}

  // Returns its index among the keys.
  size_t AddKey(const ExprPtr& key, size_t offset);
  const Exprs& keys() const { return keys_.all(); }
  // Each is a list of keys. Without any, all the keys make one set.
  std::vector<std::vector<size_t>> sets;

  // The same expression over the grouped rows. It fails on a column that is neither in a key nor in
  // an aggregate.
  ExprPtr Over(const ExprPtr& expression, size_t offset);
  // Groups the rows. The plan's columns are no longer there afterwards.
  void Apply(Plan& plan) const;

 private:
  void CheckIsOwn(const ExprPtr& aggregate) const;
  ExprPtr AddAggregate(const ExprPtr& aggregate);
  std::vector<std::string> AggregateItems(Plan& plan) const;

  Analyzer& analyzer_;
  const Scope& input_;
  ExpressionIndex keys_;
  Exprs key_columns_;
  // What keys are widenings of, each with its key's column. A comparison may have left the cast
  // out.
  ExpressionIndex widened_;
  Exprs widened_columns_;
  ExpressionIndex aggregates_;
  Exprs aggregate_columns_;
};

}  // namespace parka::sql
