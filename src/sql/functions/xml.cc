// XPath 1.0 on XML text.
#include <pugixml.hpp>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/types/java_numbers.h"

namespace parka::sql {
namespace {

struct XPath {
  explicit XPath(std::string_view text) : query(std::string(text).c_str()) {}
  pugi::xpath_query query;
};

Value EvaluateXPath(const Arguments& a) {
  if (a.text(0).empty() || a.text(1).empty()) return {};
  pugi::xml_document document;
  const auto flags = pugi::parse_full | pugi::parse_ws_pcdata | pugi::parse_fragment;
  const bool is_parsed = document.load_buffer(
      a.text(0).data(), a.text(0).size(), flags & ~pugi::parse_declaration, pugi::encoding_utf8);
  // A DOCTYPE could define entities, which Java expands and pugixml doesn't.
  const auto is_stray = [&](const pugi::xml_node& node) {
    return node.type() == pugi::node_doctype ||
           (node.type() == pugi::node_pcdata && !JavaTrim(node.value()).empty()) ||
           (node.type() == pugi::node_element && node != document.document_element());
  };
  if (!is_parsed || document.document_element().empty() || !document.find_child(is_stray).empty())
    FailOnValue(Quoted(a.text(0)), " is not an XML document, or has a DOCTYPE");
  try {
    const pugi::xpath_query& query = a.Cached<XPath>(a.text(1)).query;
    const Type& type = a.result_type();
    if (type.is(kBoolean)) return Value::Boolean(query.evaluate_boolean(document));
    if (type.is(kString)) return Value::Text(query.evaluate_string(document));
    if (type.is_numeric())
      return Cast(Value::Real(query.evaluate_number(document)), kDouble, type, CastMode::kLegacy,
                  {});
    pugi::xpath_node_set nodes = query.evaluate_node_set(document);
    nodes.sort();
    Values values;
    for (const pugi::xpath_node& found : nodes) {
      const bool has_value = !found.attribute().empty() || found.node().type() > pugi::node_element;
      values.push_back(!has_value
                           ? Value()
                           : Value::Text(found.attribute().empty() ? found.node().value()
                                                                   : found.attribute().value()));
    }
    return Value::Items(std::move(values));
  } catch (const pugi::xpath_exception& error) {
    FailOnValue("the XPath ", Quoted(a.text(1)), " can't be used: ", error.what());
  }
}

}  // namespace

void AddXmlFunctions(Registry& registry) {
  registry.Add("xpath", "!string, !string -> array<string>", EvaluateXPath);
  registry.Add("xpath_string", "!string, !string -> string", EvaluateXPath);
  registry.Add("xpath_boolean", "!string, !string -> boolean", EvaluateXPath);
  registry.Add("xpath_short", "!string, !string -> smallint", EvaluateXPath);
  registry.Add("xpath_int", "!string, !string -> int", EvaluateXPath);
  registry.Add("xpath_long", "!string, !string -> bigint", EvaluateXPath);
  registry.Add("xpath_float", "!string, !string -> float", EvaluateXPath);
  registry.Add("xpath_double,xpath_number", "!string, !string -> double", EvaluateXPath);
}

}  // namespace parka::sql
