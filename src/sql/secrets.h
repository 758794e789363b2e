// Keeps the credentials that a script sets out of what is shown and remembered.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/options/secrets.h"
#include "sql/parser/statement.h"

namespace parka {

// Throws kInvalidInput if a secret variable of Spark's dialect would go into the catalog or a
// table's metadata. See Settings::Substitution.
void CheckStoresNoSecret(const Statement& statement, const std::string& masked,
                         const std::map<std::string, std::string>& secret_of_placeholder);

// Where a script may have secrets. Options that can't be parsed count as secret. The script must
// outlive this object.
class ScriptSecrets {
 public:
  // `max_tokens` is as for ScriptReader.
  ScriptSecrets(std::string_view script, Dialect dialect, size_t max_tokens = SIZE_MAX);

  bool empty() const { return ranges_.empty(); }
  // Whether any is a URL's or an option's, and not just a word after one such as "password".
  bool has_credentials() const { return has_credentials_; }
  // Whether the line that holds this offset has any.
  bool AreOnLineOf(size_t offset) const;
  // A message about the script, without their values.
  std::string Redact(std::string message) const;
  // The same, for a message that may quote the token at `offset`.
  std::string Redact(std::string message, size_t offset) const;

 private:
  struct Range {
    size_t start;
    size_t end;
  };

  void FindInStatement(Tokens tokens);
  void FindInOptions(Tokens list);
  void FindByNames();
  // `text` is the part of the script that holds `value`.
  void Add(std::string_view text, std::string_view value = "");

  std::string_view script_;
  std::vector<Range> ranges_;
  std::vector<std::string> values_;
  bool has_credentials_ = false;
};

}  // namespace parka
