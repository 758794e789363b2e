#include "connectors/streamer/streamer_transformers.h"

#include <map>

#include "common/error.h"
#include "common/text.h"
#include "engine/sql_runner.h"

namespace parka {
namespace {

constexpr const char* kPackage = "org.apache.hudi.utilities.transform.";
constexpr const char* kSqlKey = "hoodie.streamer.transformer.sql";
constexpr const char* kSqlFileKey = "hoodie.streamer.transformer.sql.file";
// HoodieMultiTableStreamer's form of --transformer-class.
constexpr const char* kClassKey = "hoodie.streamer.transformer.class";

// Hands each transformer its value of a key. Several may share one.
class TransformerKeys {
 public:
  explicit TransformerKeys(StreamerProps& props) : props_(props) {}

  // With an identifier, the key that ends in it comes before the plain one.
  std::string ValueOf(const std::string& key, const std::string& identifier) {
    const std::string own_key = identifier.empty() ? key : absl::StrCat(key, ".", identifier);
    for (const std::string& name : {own_key, key}) {
      if (!taken_.contains(name)) taken_[name] = props_.Take(name);
      if (!taken_[name].empty()) return taken_[name];
    }
    Fail(ErrorKind::kUsage, "--transformer-class needs its SQL. Set ", own_key);
  }

 private:
  StreamerProps& props_;
  std::map<std::string, std::string> taken_;
};

// `entry` is a class, or "identifier:class".
Transformer TransformerOf(const std::string& entry, const StreamerProps& props,
                          TransformerKeys& keys) {
  const size_t colon = entry.find(':');
  const std::string identifier = colon == std::string::npos ? "" : entry.substr(0, colon);
  const std::string name = colon == std::string::npos ? entry : entry.substr(colon + 1);
  const auto is = [&](const char* known) { return name == absl::StrCat(kPackage, known); };
  if (is("FlatteningTransformer")) return {Transformer::Kind::kFlattening, ""};
  if (is("AWSDmsTransformer")) return {Transformer::Kind::kDms, ""};
  if (is("SqlQueryBasedTransformer"))
    return {Transformer::Kind::kQuery, keys.ValueOf(kSqlKey, identifier)};
  if (!is("SqlFileBasedTransformer")) {
    Fail(ErrorKind::kUnsupported, "Parka has no transformer ", Quoted(name),
         ". It has Hudi's SqlQueryBasedTransformer, SqlFileBasedTransformer, "
         "FlatteningTransformer and AWSDmsTransformer. Write it as SQL for the first");
  }
  const std::string path = keys.ValueOf(kSqlFileKey, identifier);
  const SqlRunner& sql = SqlRunnerFor("SqlFileBasedTransformer");
  const std::string script = props.ReadFile(path, kSqlFileKey);
  try {
    return {Transformer::Kind::kQuery, sql.TransformOfScript(script)};
  } catch (const Error& error) {
    Fail(error.kind(), path, " can't be run as a transformer: ", error.what());
  }
}

// Without --transformer-class, a query's key is enough, unless the job is a whole command line, on
// which Streamer wouldn't run it.
std::vector<std::string> TransformerClasses(const StreamerFlags& flags, StreamerProps& props) {
  const std::vector<std::string> given = SplitList(JoinList(flags.transformer_classes));
  std::vector<std::string> classes = SplitList(props.Take(kClassKey));
  if (!classes.empty() && !given.empty() && classes != given)
    Fail(ErrorKind::kUsage, kClassKey, " contradicts --transformer-class. Leave one out");
  if (classes.empty()) classes = given;
  if (!classes.empty() || !flags.source_class.empty()) return classes;
  if (props.Has(kSqlKey)) return {absl::StrCat(kPackage, "SqlQueryBasedTransformer")};
  if (props.Has(kSqlFileKey)) return {absl::StrCat(kPackage, "SqlFileBasedTransformer")};
  return {};
}

}  // namespace

void ApplyTransformers(const StreamerFlags& flags, StreamerProps& props, IngestSettings& settings) {
  TransformerKeys keys(props);
  for (const std::string& entry : TransformerClasses(flags, props))
    settings.streamer.transformers.push_back(TransformerOf(entry, props, keys));
  if (!settings.transform.empty() && !settings.streamer.transformers.empty())
    Fail(ErrorKind::kUsage, "the job has a transformer of its own. Leave --transform out");
  const auto holds_sql = [](const std::string& key, const std::string& /*value*/) {
    return key.starts_with(kSqlKey);
  };
  for (const auto& [key, value] : props.TakeAll(holds_sql)) {
    if (value.empty()) continue;
    Fail(ErrorKind::kUsage, "no transformer runs the SQL of ", key,
         ". Name one with --transformer-class, or to do without it, give -o ", key, "=");
  }
}

}  // namespace parka
