#include "sql/functions/distinct_count_bias.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

namespace parka::sql {

double DistinctCountBias::BiasAt(double estimate) const {
  constexpr int64_t kNeighbours = 6;
  const int64_t next = std::ranges::lower_bound(estimates, estimate) - estimates.begin();
  int64_t first = std::max<int64_t>(next - kNeighbours + 1, 0);
  int64_t end = std::min(first + kNeighbours, std::ssize(estimates));
  for (; end < std::ssize(estimates) &&
         std::abs(estimates[end] - estimate) < std::abs(estimates[first] - estimate);
       ++end)
    ++first;
  return std::accumulate(biases.begin() + first, biases.begin() + end, 0.0) /
         static_cast<double>(end - first);
}

const DistinctCountBias& DistinctCountBiasFor(int index_bits) {
  static const std::vector<DistinctCountBias> tables = [] {
    std::vector<DistinctCountBias> all;
    for (const char* line : {
#include "sql/functions/distinct_count_bias.inc"
         }) {
      std::istringstream numbers(line);
      DistinctCountBias& table = all.emplace_back();
      numbers >> table.threshold;
      for (double estimate = 0, bias = 0; numbers >> estimate >> bias;) {
        table.estimates.push_back(estimate);
        table.biases.push_back(bias);
      }
    }
    return all;
  }();
  return tables.at(index_bits - kMinIndexBits);
}

}  // namespace parka::sql
