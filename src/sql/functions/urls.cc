// URLs, by the rules of java.net.URI, URLEncoder and URLDecoder.
#include <unicode/uchar.h>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/types/java_regex.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

using UrlPart = std::optional<std::string_view>;

bool IsMadeOf(std::string_view text, std::string_view symbols) {
  return std::ranges::all_of(text, [&](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains(symbols, letter);
  });
}

// Besides `symbols`, every part of a URI may have marks, escapes and visible letters beyond ASCII.
bool IsUriPart(std::string_view text, std::string_view symbols) {
  const std::u32string codes = CodePoints(text);
  const auto is_hex = [&](size_t at) {
    return at < codes.size() && codes[at] < 128 && absl::ascii_isxdigit(codes[at]);
  };
  for (size_t i = 0; i < codes.size(); ++i) {
    const auto code = static_cast<UChar32>(codes[i]);
    const bool is_allowed = code == '%' ? is_hex(i + 1) && is_hex(i + 2)
                            : code < 128
                                ? IsMadeOf(std::string(1, static_cast<char>(code)),
                                           absl::StrCat("-_.!~*'();:@&=+$,", symbols))
                                : u_isJavaSpaceChar(code) == 0 && u_isISOControl(code) == 0;
    if (!is_allowed) return false;
  }
  return true;
}

bool IsHost(std::string_view host) {
  if (host.starts_with('['))
    return host.ends_with(']') && absl::StrContains(host, ':') &&
           IsMadeOf(host.substr(1, host.size() - 2), ":.%");
  const std::vector<std::string_view> labels = absl::StrSplit(absl::StripSuffix(host, "."), '.');
  const auto is_byte = [](std::string_view label) {
    return IsDigits(label) && (label.size() < 3 || (label.size() == 3 && label <= "255"));
  };
  const auto is_label = [](std::string_view label) {
    return !label.empty() && IsMadeOf(label, "-") && label.front() != '-' && label.back() != '-';
  };
  if (labels.size() == 4 && std::ranges::all_of(labels, is_byte)) return true;
  return std::ranges::all_of(labels, is_label) &&
         (labels.size() == 1 || absl::ascii_isalpha(labels.back()[0]));
}

struct Uri {
  UrlPart scheme;
  UrlPart authority;
  UrlPart user;
  UrlPart host;
  UrlPart path;
  UrlPart query;
  UrlPart fragment;

  // Returns false if it is malformed.
  bool Parse(std::string_view text) {
    const auto cut_at = [&](char mark) -> UrlPart {
      const size_t at = text.find(mark);
      return at == std::string_view::npos ? UrlPart()
                                          : std::exchange(text, text.substr(0, at)).substr(at + 1);
    };
    fragment = cut_at('#');
    if (!IsUriPart(fragment.value_or(""), "/?[]")) return false;
    if (const size_t colon = text.find_first_of(":/?"); colon < text.size() && text[colon] == ':') {
      scheme = text.substr(0, colon);
      if (!absl::ascii_isalpha(text[0]) || !IsMadeOf(*scheme, "+-.")) return false;
      text.remove_prefix(colon + 1);
      if (!text.starts_with('/')) return !text.empty() && IsUriPart(text, "/?[]");
    }
    query = cut_at('?');
    if (absl::ConsumePrefix(&text, "//")) {
      if (text.empty() && !query && !fragment) return false;
      const std::string_view server = text.substr(0, text.find('/'));
      text.remove_prefix(server.size());
      if (!server.empty() && !ParseAuthority(server)) return false;
    }
    path = text;
    return IsUriPart(text, "/") && IsUriPart(query.value_or(""), "/?[]");
  }

  // One that isn't a server's is valid, but has no host or user.
  bool ParseAuthority(std::string_view text) {
    authority = text;
    const size_t at = text.find('@');
    const std::string_view server = text.substr(at + 1);
    const size_t colon =
        std::min(server.find(':', server.starts_with('[') ? server.find(']') : 0), server.size());
    if (IsHost(server.substr(0, colon)) &&
        (colon + 1 >= server.size() || IsDigits(server.substr(colon + 1)))) {
      host = server.substr(0, colon);
      if (at != std::string_view::npos) user = text.substr(0, at);
    }
    return IsUriPart(host ? user.value_or("") : text, "");
  }
};

Value ParseUrl(const Arguments& a) {
  const std::string_view name = a.text(1);
  if (a.size() == 3 && name != "QUERY") return {};
  Uri uri;
  if (!uri.Parse(a.text(0))) return a.Invalid(Quoted(a.text(0)), " is not a URL");
  if (name == "FILE" && uri.path)
    return Value::Text(absl::StrCat(*uri.path, uri.query ? "?" : "", uri.query.value_or("")));
  UrlPart part;
  for (const auto& [known, found] : {std::pair("PROTOCOL", uri.scheme),
                                     {"AUTHORITY", uri.authority},
                                     {"USERINFO", uri.user},
                                     {"HOST", uri.host},
                                     {"PATH", uri.path},
                                     {"QUERY", uri.query},
                                     {"REF", uri.fragment}}) {
    if (name == known) part = found;
  }
  if (part && a.size() == 3) {
    // In Spark the key is a regular expression.
    auto& regex = a.Cached<JavaRegex>(absl::StrCat("(&|^)", a.text(2), "=([^&]*)"));
    regex.Reset(*part);
    part = regex.Find() ? regex.Group(2) : std::nullopt;
  }
  return part ? a[0].Part(*part) : Value();
}

}  // namespace

void AddUrlFunctions(Registry& registry) {
  registry.Add("parse_url", "!string, !string, !string? -> string", ParseUrl);
  registry.Add("url_encode", "string -> string", [](const Arguments& a) {
    std::string text;
    for (const char byte : WithValidUtf8(a.text(0))) {
      text += byte == ' ' ? "+"
              : IsMadeOf({&byte, 1}, "-_.*")
                  ? std::string(1, byte)
                  : absl::StrFormat("%%%02X", static_cast<unsigned char>(byte));
    }
    return Value::Text(std::move(text));
  });
  registry.Add("url_decode", "string -> string", [](const Arguments& a) {
    std::string bytes;
    for (std::string_view rest = a.text(0); !rest.empty();
         rest.remove_prefix(rest[0] == '%' ? 3 : 1)) {
      std::string byte(1, rest[0] == '+' ? ' ' : rest[0]);
      if (rest[0] == '%' && (rest.size() < 3 || !absl::HexStringToBytes(rest.substr(1, 2), &byte)))
        FailOnValue(Quoted(a.text(0)), " has a % without two hexadecimal digits");
      bytes += byte;
    }
    return Value::Text(WithValidUtf8(bytes));
  });
}

}  // namespace parka::sql
