// The options of the functions that read and write JSON and CSV, and what the two formats share.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "sql/functions/call_site.h"
#include "sql/types/time_pattern.h"

namespace parka::sql {

class TextOptions {
 public:
  // From a constant map in that argument, if the call has one. It fails on a key that is neither
  // about times nor among the `others`, which are in lower case with spaces between.
  TextOptions(const CallSite& call, size_t index, std::string_view others);

  std::string Get(const std::string& key, std::string_view otherwise) const;
  bool Flag(const std::string& key, bool otherwise) const;
  bool fails_fast() const { return fails_fast_; }

  // `type` is a date or a timestamp.
  std::string FormatTime(const Value& value, const Type& type) const;
  // Null if it is malformed.
  Value ParseTime(std::string_view text, const Type& type) const;

 private:
  std::map<std::string, std::string> given_;
  SessionSettings settings_;
  bool fails_fast_ = false;
  std::map<TypeId, TimePattern> patterns_;  // The given ones, or for writing the default ones.
};

// The type that a constant argument names.
Type SchemaArgument(const CallSite& call, size_t index);

// As schema_of_json and schema_of_csv spell it.
std::string SchemaText(const Type& type);

}  // namespace parka::sql
