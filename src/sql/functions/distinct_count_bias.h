// The measured corrections of HyperLogLog++, for each number of bits in a register's index.
#pragma once

#include <vector>

namespace parka::sql {

inline constexpr int kMinIndexBits = 4;
inline constexpr int kMaxIndexBits = 18;

struct DistinctCountBias {
  // Up to this estimate, counting the empty registers is better.
  double threshold = 0;
  std::vector<double> estimates;
  std::vector<double> biases;

  // The mean for the six nearest estimates.
  double BiasAt(double estimate) const;
};

const DistinctCountBias& DistinctCountBiasFor(int index_bits);

}  // namespace parka::sql
