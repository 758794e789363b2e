#include "common/options/option_rows.h"

#include "common/options/option_registry.h"
#include "common/row_builder.h"

namespace parka {

BatchPtr DescribeOptions() {
  RowBuilder rows({"key", "default", "meaning", "aliases"});
  for (const OptionSpec& spec : OptionSpecs()) {
    rows.Add({std::string(spec.key), NullIfEmpty(std::string(spec.fallback)),
              std::string(spec.description), NullIfEmpty(std::string(spec.aliases))});
  }
  return rows.Finish();
}

}  // namespace parka
