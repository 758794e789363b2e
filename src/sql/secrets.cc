#include "sql/secrets.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <arrow/type.h>

#include "common/error.h"
#include "common/text.h"
#include "sql/parser/clauses.h"

namespace parka {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// For text that can't be split into tokens.
bool MayGiveOptions(std::string_view text) {
  const auto has = [&](const char* words) { return absl::StrContainsIgnoreCase(text, words); };
  return std::ranges::any_of(
      std::array{"SET ", "SET(", "OPTIONS", "PROPERTIES", "WITH (", "WITH(", "WITH\n"}, has);
}

// What of the statement goes into the catalog or a table's metadata.
std::vector<std::string> StoredTextsOf(const Statement& statement) {
  std::vector<std::string> texts;
  const auto add_properties = [&](const KeyValues& properties) {
    for (const auto& [key, value] : properties) {
      texts.push_back(key);
      if (!IsSecret(key, value)) texts.push_back(value);
    }
  };
  if (const auto* table = std::get_if<CreateTable>(&statement)) {
    texts = {table->comment};
    add_properties(table->options);
    for (const FieldPtr& column : table->columns) texts.push_back(column->ToString(true));
  } else if (const auto* database = std::get_if<CreateDatabase>(&statement)) {
    texts = {database->comment};
  } else if (const auto* properties = std::get_if<AlterProperties>(&statement)) {
    add_properties(properties->set);
  } else if (const auto* columns = std::get_if<AlterColumns>(&statement)) {
    for (const ColumnChange& change : columns->changes) texts.push_back(change.text);
  } else if (const auto* view = std::get_if<CreateView>(&statement)) {
    if (view->is_stored || view->must_exist)
      texts = {view->comment, std::string(TextOf(view->query))};
  } else if (const auto* index = std::get_if<CreateIndex>(&statement)) {
    for (const auto& [key, value] : index->options) texts.push_back(value);
  } else if (const auto* call = std::get_if<Call>(&statement)) {
    for (const auto& [name, value] : call->arguments) {
      if (call->procedure == "create_savepoint") texts.push_back(value.value_or(""));
    }
  }
  return texts;
}

}  // namespace

void CheckStoresNoSecret(const Statement& statement, const std::string& masked,
                         const std::map<std::string, std::string>& secret_of_placeholder) {
  if (StoredTextsOf(statement).empty()) return;
  std::string stored = masked;  // If it doesn't parse, nothing shows where the secrets go.
  try {
    const std::vector<Token> tokens = ScriptReader(masked, Dialect::kSpark).NextStatement();
    stored = JoinList(StoredTextsOf(ParseStatement(tokens, Dialect::kSpark)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  for (const auto& [placeholder, name] : secret_of_placeholder) {
    if (absl::StrContains(stored, placeholder))
      Fail(ErrorKind::kInvalidInput, "the variable ", Quoted(name),
           " may be a secret, which Parka doesn't store. Keep it out of comments, stored views "
           "and plain properties");
  }
}

ScriptSecrets::ScriptSecrets(std::string_view script, Dialect dialect, size_t max_tokens)
    : script_(script) {
  size_t parsed = 0;
  try {
    ScriptReader reader(script, dialect, max_tokens);
    for (auto tokens = reader.NextStatement(); !tokens.empty(); tokens = reader.NextStatement()) {
      FindInStatement(tokens);
      parsed = tokens.back().offset + tokens.back().raw.size();
    }
  } catch (const Error&) {
    if (MayGiveOptions(script.substr(parsed))) Add(script.substr(parsed));
  }
  has_credentials_ = !ranges_.empty() || WithoutUrlSecrets(script) != script;
  FindByNames();
}

void ScriptSecrets::FindInStatement(Tokens tokens) {
  TokenCursor setting(tokens);
  if (setting.Accept("SET")) {
    const Tokens key_tokens = setting.Until({"="});
    const std::string key = ParseSettingText(key_tokens);
    setting.Accept("=");
    const std::string value = ParseSettingText(setting.rest());
    // DuckDB's own settings and variables have no dot in their names.
    if (absl::StrContains(key, '.') && (IsSecret(key, value) || absl::StrContains(key, ' ')))
      Add(TextOf(tokens), value);
  }
  // The fourth argument of hive_sync is a password.
  if (tokens[0].Is("CALL") && std::ranges::count(tokens, ",", &Token::raw) >= 3 &&
      std::ranges::any_of(tokens, [](const Token& token) { return token.Is("hive_sync"); }))
    Add(TextOf(tokens));
  // An expression index's options are a function and its arguments, which the table stores.
  if (TokenCursor(tokens).Sees("CREATE INDEX") &&
      std::ranges::any_of(tokens, [](const Token& token) {
        return token.IsAnyOf({"column_stats", "bloom_filters"});
      }))
    return;
  bool follows_options = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const bool begins_list = token.IsAnyOf({"TBLPROPERTIES", "DBPROPERTIES", "PROPERTIES",
                                            "OPTIONS", "WITH", "SET", kOptionsHint}) &&
                             i + 1 < tokens.size() && tokens[i + 1].Is("(") &&
                             (i == 0 || !tokens[i - 1].Is("UNSET"));
    if (begins_list) FindInOptions(TokenCursor(tokens.subspan(i + 1)).Bracketed());
    // A procedure or a table function takes them as text: options => 'a=1,b=2'.
    follows_options = follows_options || token.Is("OPTIONS") || token.Is("CALL");
    if (!follows_options || token.kind != Token::Kind::kString) continue;
    for (const std::string_view item : absl::StrSplit(token.value, ',')) {
      const size_t equals = item.find('=');
      if (equals != kNowhere && absl::StrContains(item.substr(0, equals), '.') &&
          IsSecret(item.substr(0, equals), item.substr(equals + 1)))
        Add(token.raw, item.substr(equals + 1));
    }
  }
}

void ScriptSecrets::FindInOptions(Tokens list) {
  try {
    for (const auto& [key, value] : ParseOptions(list)) {
      if (IsSecret(key, value)) Add(TextOf(list), value);
    }
  } catch (const Error&) {
    Add(TextOf(list));
  }
}

// It goes by words and not tokens, so that it also sees into comments and broken statements.
void ScriptSecrets::FindByNames() {
  std::string_view previous;
  for (const std::string_view word :
       absl::StrSplit(script_, absl::ByAnyChar(" \t\r\n'\"`=,;()"), absl::SkipEmpty())) {
    const std::string_view key = std::exchange(previous, word);
    if (absl::StrContains(word, "://") && WithoutUrlSecrets(word) != word) Add(word);
    if (key.empty()) continue;
    // A column may be called `token`, and what follows it in a query is no secret.
    const std::string_view between(key.end(), word.begin());
    const bool is_assigned = between.find_first_of("='\"") != kNowhere;
    if (is_assigned && NamesSecret(key) && IsSecret(key, word)) Add(word, word);
  }
}

void ScriptSecrets::Add(std::string_view text, std::string_view value) {
  const auto start = static_cast<size_t>(text.data() - script_.data());
  ranges_.push_back({start, start + text.size()});
  // A shorter one would be found inside the words of any message.
  constexpr size_t kMinValueSize = 4;
  if (value.size() >= kMinValueSize) values_.emplace_back(value);
}

bool ScriptSecrets::AreOnLineOf(size_t offset) const {
  const size_t start = script_.substr(0, offset).rfind('\n') + 1;
  const size_t end = script_.find('\n', offset);
  return std::ranges::any_of(
      ranges_, [&](const Range& range) { return range.start <= end && start <= range.end; });
}

std::string ScriptSecrets::Redact(std::string message) const {
  constexpr size_t kLongestShown = 24;  // Messages may cut a long value.
  for (const std::string_view value : values_) {
    absl::StrReplaceAll({{value, kRedacted}, {value.substr(0, kLongestShown), kRedacted}},
                        &message);
  }
  return WithoutUrlSecrets(message);
}

std::string ScriptSecrets::Redact(std::string message, size_t offset) const {
  const bool is_inside = std::ranges::any_of(
      ranges_, [&](const Range& range) { return range.start <= offset && offset <= range.end; });
  // What comes before "but found" is ours.
  const size_t found = message.find("but found");
  const size_t from = found == kNowhere ? 0 : found;
  const size_t first = std::min(message.find(" '", from), message.find(" \"", from));
  if (is_inside && first != kNowhere)
    message.replace(first + 1, message.find_last_of("'\"") - first, kRedacted);
  return Redact(std::move(message));
}

}  // namespace parka
