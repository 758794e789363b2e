#include "engine/write/validators.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/error.h"
#include "common/text.h"
#include "core/filegroup/file_view.h"
#include "engine/scan/scan.h"
#include "engine/sql_runner.h"

namespace parka {
namespace {

using Kind = ValidatorQuery::Kind;

struct Validator {
  std::string_view class_name;
  Kind kind;
  Option queries;
};

constexpr std::array kValidators = {
    Validator{"org.apache.hudi.client.validator.SqlQueryEqualityPreCommitValidator",
              Kind::kEquality, Option::kEqualityQueries},
    Validator{"org.apache.hudi.client.validator.SqlQueryInequalityPreCommitValidator",
              Kind::kInequality, Option::kInequalityQueries},
    Validator{"org.apache.hudi.client.validator.SqlQuerySingleResultPreCommitValidator",
              Kind::kSingleResult, Option::kSingleValueQueries}};

void CheckIsKnown(const std::string& class_name) {
  if (std::ranges::count(kValidators, class_name, &Validator::class_name) > 0) return;
  std::vector<std::string> known;
  known.reserve(kValidators.size());
  for (const Validator& validator : kValidators) known.emplace_back(validator.class_name);
  Fail(ErrorKind::kUnsupported, OptionKey(Option::kValidators), " names ", class_name,
       ", which Parka can't run. Write the check as a query for ", JoinList(known, " or "));
}

// As in Java, `;` and `#` divide the text wherever they are, even inside quotes.
std::vector<ValidatorQuery> QueriesOf(const Validator& validator, const Options& options) {
  const std::string all = options.Text(validator.queries);
  std::vector<ValidatorQuery> queries;
  for (const std::string_view text : absl::StrSplit(all, ';', absl::SkipWhitespace())) {
    std::vector<std::string> parts = {std::string(text), ""};
    if (validator.kind == Kind::kSingleResult) {
      parts = absl::StrSplit(text, '#');
      if (parts.size() != 2 || parts[1].empty()) {
        Fail(ErrorKind::kInvalidInput, OptionKey(validator.queries), " has ", Quoted(text),
             ". Give each query one # and then the value that is expected");
      }
    }
    queries.push_back(
        {validator.kind, std::string(absl::StripAsciiWhitespace(parts[0])), parts[1]});
  }
  if (queries.empty()) {
    Fail(ErrorKind::kInvalidInput, "the validator ", validator.class_name, " has no query. Set ",
         OptionKey(validator.queries));
  }
  return queries;
}

}  // namespace

std::vector<ValidatorQuery> ValidatorQueriesOf(const Options& options, const Options::Warn& warn) {
  const std::vector<std::string> classes = SplitList(options.Text(Option::kValidators));
  std::ranges::for_each(classes, CheckIsKnown);
  std::vector<ValidatorQuery> queries;
  for (const Validator& validator : kValidators) {
    if (std::ranges::count(classes, validator.class_name) > 0) {
      std::ranges::move(QueriesOf(validator, options), std::back_inserter(queries));
    } else if (!options.Text(validator.queries).empty()) {
      warn(absl::StrCat("the queries of ", OptionKey(validator.queries), " aren't run, since ",
                        OptionKey(Option::kValidators), " doesn't name ", validator.class_name));
    }
  }
  return queries;
}

void RunValidators(const std::vector<ValidatorQuery>& queries, const Snapshot& snapshot,
                   const std::set<std::string>& partitions, const InstantTime& time,
                   const CommitMetadata& commit) {
  const SqlRunner& sql = SqlRunnerFor(OptionKey(Option::kValidators));
  const std::vector<std::string> paths(partitions.begin(), partitions.end());
  Snapshot after = snapshot;
  after.exceptions[time] = true;
  const std::set<FileGroupId> replaced(commit.replaced.begin(), commit.replaced.end());
  const SliceSelection remaining{
      .group = [&](const FileGroupId& group) { return !replaced.contains(group); }};
  sql.RunValidators(queries, std::make_shared<Scan>(snapshot, ListSlicesIn(snapshot, paths)),
                    std::make_shared<Scan>(after, ListSlicesIn(after, paths, remaining)));
}

void CheckValidatedRowsUnchanged(const Snapshot& snapshot, const Timeline& now,
                                 const std::set<std::string>& partitions) {
  if (partitions.empty()) return;
  for (const Instant& instant : now.commits()) {
    if (snapshot.timeline->IsCommitted(instant.time)) continue;
    const CommitMetadata& theirs = now.MetadataOf(instant);
    if (theirs.only_moves_rows()) continue;
    for (const FileGroupId& group : theirs.Groups()) {
      if (!partitions.contains(group.partition)) continue;
      Fail(ErrorKind::kConflict, "another writer got there first: commit ", instant.time,
           " has changed rows that the validators read. Nothing was committed; run this again");
    }
  }
}

}  // namespace parka
