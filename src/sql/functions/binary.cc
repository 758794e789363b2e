// Between bytes and text: hexadecimal, Base64 and character sets. Also AES and bitmaps.
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "common/text.h"
#include "sql/functions/registry.h"
#include "sql/types/unicode.h"

namespace parka::sql {
namespace {

Value Unhex(std::string_view text) {
  std::string bytes;
  return absl::HexStringToBytes(absl::StrCat(text.size() % 2 == 0 ? "" : "0", text), &bytes)
             ? Value::Text(bytes)
             : Value();
}

// As Java's MIME decoder, which skips whatever isn't of the alphabet.
Value Unbase64(std::string_view given) {
  std::string text(given);
  std::erase_if(text, [](char letter) {
    return !absl::ascii_isalnum(letter) && !absl::StrContains("+/=", letter);
  });
  const size_t size = std::min(text.find('='), text.size());
  const bool is_padded_well =
      size == text.size() || (size % 4 >= 2 && text.size() - size >= 4 - size % 4 &&
                              text.find_first_not_of('=', size) == std::string::npos);
  std::string bytes;
  if (!is_padded_well || !absl::Base64Unescape(text.substr(0, size), &bytes))
    FailOnValue(Quoted(given), " is not Base64");
  return Value::Text(bytes);
}

// One of the six that every JVM has. UTF-16 is big-endian, after a mark.
std::string CharsetNamed(std::string_view given) {
  std::string name = absl::AsciiStrToUpper(given);
  if (name == "UTF8" || name == "ASCII") return name == "UTF8" ? "UTF-8" : "US-ASCII";
  for (const char* known : {"US-ASCII", "ISO-8859-1", "UTF-8", "UTF-16BE", "UTF-16LE", "UTF-16"}) {
    if (name == known) return name;
  }
  Fail(ErrorKind::kUnsupported, "the character set ", Quoted(given),
       " isn't supported. Use US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE or UTF-16LE");
}

Value Encode(const Arguments& a) {
  const std::string charset = CharsetNamed(a.text(1));
  if (charset == "UTF-8") return Value::Text(WithValidUtf8(a.text(0)));
  std::string bytes = charset == "UTF-16" && !a.text(0).empty() ? "\xFE\xFF" : "";
  if (!charset.starts_with("UTF")) {
    for (const char32_t code : CodePoints(a.text(0)))
      bytes += code < (charset == "US-ASCII" ? 128 : 256) ? static_cast<char>(code) : '?';
    return Value::Text(bytes);
  }
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(a.text(0));
  for (int32_t i = 0; i < units.length(); ++i) {
    for (const int shift : {8, 0})
      bytes += static_cast<char>(units[i] >> (charset == "UTF-16LE" ? 8 - shift : shift));
  }
  return Value::Text(bytes);
}

Value Decode(const Arguments& a) {
  std::string charset = CharsetNamed(a.text(1));
  std::string_view bytes = a.text(0);
  if (charset == "UTF-16") {
    charset += bytes.starts_with("\xFF\xFE") ? "LE" : "BE";
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes.remove_prefix(2);
  }
  std::string text;
  icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), charset.c_str())
      .toUTF8String(text);
  return Value::Text(text);
}

ExprPtr BindToBinary(CallSite& call) {
  const Value given = call.size() == 2 ? call.Constant(1) : Value::Text("hex");
  const std::string format = absl::AsciiStrToLower(given.text());
  if (given.is_null()) return MakeNull(kBinary);
  if (format == "utf-8" || format == "utf8") return call.CastTo(call[0], kBinary);
  if (format != "hex" && format != "base64") {
    if (call.name == "try_to_binary") return MakeNull(kBinary);
    call.Fail("takes the formats hex, utf-8 and base64, not ", Quoted(format));
  }
  return call.Returns(kBinary, [format](const Arguments& a) {
    std::string bytes;
    std::string text(a.text(0));
    std::erase_if(text, absl::ascii_isspace);
    const Value result = format == "hex" ? Unhex(a.text(0))
                         : !absl::StrContains(text, '.') && absl::Base64Unescape(text, &bytes)
                             ? Value::Text(bytes)
                             : Value();
    if (result.is_null() && a.name() == "to_binary")
      FailOnValue(Quoted(a.text(0)), " is not ", format, ". try_to_binary gives null for it");
    return result;
  });
}

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// The arguments are the input, key, mode and padding; for encrypting, the initialization vector;
// and the authenticated data. The ciphertext follows its vector, and in GCM has the tag after it.
Value Aes(const Arguments& a, bool encrypts) {
  constexpr int kTagBytes = 16;
  const std::string mode = absl::AsciiStrToUpper(a.text(2));
  const std::string padding = absl::AsciiStrToUpper(a.text(3));
  const bool is_gcm = mode == "GCM";
  if ((!is_gcm && mode != "CBC" && mode != "ECB") ||
      (padding != "DEFAULT" && padding != (is_gcm ? "NONE" : "PKCS")))
    FailOnValue("AES has the modes ECB and CBC with PKCS padding, and GCM with none");
  const EVP_CIPHER* cipher =
      EVP_get_cipherbyname(absl::StrCat("AES-", a[1].size() * 8, "-", mode).c_str());
  if (cipher == nullptr) FailOnValue("an AES key has 16, 24 or 32 bytes, not ", a[1].size());
  const size_t vector_size = EVP_CIPHER_get_iv_length(cipher);
  const std::string_view extra = a.text(a.size() - 1);
  std::string_view input = a.text(0);
  std::string vector(encrypts ? a.text(4) : input.substr(0, vector_size));
  if (encrypts && vector.empty()) {
    vector.resize(vector_size);
    if (RAND_bytes(reinterpret_cast<unsigned char*>(vector.data()),
                   static_cast<int>(vector_size)) != 1)
      Fail(ErrorKind::kIo, "the system gave no random bytes");
  }
  if (vector.size() != vector_size || (!extra.empty() && !is_gcm) ||
      (!encrypts && is_gcm && input.size() < vector_size + kTagBytes))
    FailOnValue("the initialization vector or the authenticated data doesn't suit the mode ", mode);
  std::string tag(is_gcm ? kTagBytes : 0, '\0');
  if (!encrypts) {
    tag = input.substr(input.size() - tag.size());
    input = input.substr(vector_size, input.size() - vector_size - tag.size());
    if (input.empty() && !is_gcm) return Value::Text("");
  }
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> state(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  std::string output(input.size() + 2 * size_t{kTagBytes}, '\0');
  auto* out = reinterpret_cast<unsigned char*>(output.data());
  int size = 0;
  int last_size = 0;
  const bool succeeds =
      EVP_CipherInit(state.get(), cipher, BytesOf(a.text(1)), BytesOf(vector), int{encrypts}) ==
          1 &&
      (extra.empty() || EVP_CipherUpdate(state.get(), nullptr, &size, BytesOf(extra),
                                         static_cast<int>(extra.size())) == 1) &&
      EVP_CipherUpdate(state.get(), out, &size, BytesOf(input), static_cast<int>(input.size())) ==
          1 &&
      (!is_gcm || encrypts ||
       EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) == 1) &&
      EVP_CipherFinal(state.get(), out + size, &last_size) == 1 &&
      (!is_gcm || !encrypts ||
       EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()) == 1);
  if (!succeeds) FailOnValue("the bytes can't be decrypted with that key and mode");
  output.resize(size + last_size);
  return Value::Text(encrypts ? vector + output + tag : output);
}

constexpr int64_t kBitmapBits = 32'768;

class Bitmap : public Accumulator {
 public:
  explicit Bitmap(bool takes_positions) : takes_positions_(takes_positions) {}

  void Add(std::span<const Value> row) override {
    if (row[0].is_null()) return;
    if (!takes_positions_) return Unite(row[0].text());
    const int64_t position = row[0].integer();
    if (position < 0 || position >= kBitmapBits) FailOnValue("a bitmap has no position ", position);
    bytes_[position / 8] = static_cast<char>(bytes_[position / 8] | 1 << position % 8);
  }
  void Merge(const Accumulator& other) override { Unite(static_cast<const Bitmap&>(other).bytes_); }
  Value Finish() const override { return Value::Text(bytes_); }

 private:
  void Unite(std::string_view other) {
    for (size_t i = 0; i < std::min(other.size(), bytes_.size()); ++i)
      bytes_[i] = static_cast<char>(bytes_[i] | other[i]);
  }

  bool takes_positions_;
  std::string bytes_ = std::string(kBitmapBits / 8, '\0');
};

ExprPtr BindBitmapAggregate(CallSite& call) {
  return call.Accumulate(call.arguments, kBinary, [takes_positions = call.type(0).is(kLong)] {
    return std::make_unique<Bitmap>(takes_positions);
  });
}

}  // namespace

void AddBinaryFunctions(Registry& registry) {
  registry.Add("hex", "bigint|binary|string -> string", [](const Arguments& a) {
    return Value::Text(absl::AsciiStrToUpper(a.type(0).is(kLong)
                                                 ? absl::StrCat(absl::Hex(a.integer(0)))
                                                 : absl::BytesToHexString(a.text(0))));
  });
  registry.Add("unhex", "string -> binary", [](const Arguments& a) { return Unhex(a.text(0)); });
  registry.Add("base64", "binary -> string", [](const Arguments& a) {
    const std::string text = absl::Base64Escape(a.text(0));
    return Value::Text(absl::StrJoin(absl::StrSplit(text, absl::ByLength(76)), "\r\n"));
  });
  registry.Add("unbase64", "string -> binary",
               [](const Arguments& a) { return Unbase64(a.text(0)); });
  registry.Add("encode", "string, string -> binary", Encode);
  registry.Add("decode bytes", "binary, string -> string", Decode);
  registry.Add("to_binary,try_to_binary", "string, string?", BindToBinary);

  registry.Add(
      "aes_encrypt", "binary, binary, string='GCM', string='DEFAULT', binary='', binary=''",
      [](CallSite& call) {
        // The random vector is drawn for each row.
        call.arguments.insert(call.arguments.end() - 1, call.Volatile(kInt, [](const Arguments&) {
          return Value::Integer(0);
        }));
        return call.Returns(kBinary, [](const Arguments& a) { return Aes(a, /*encrypts=*/true); });
      });
  registry.Add("aes_decrypt", "binary, binary, string='GCM', string='DEFAULT', binary='' -> binary",
               [](const Arguments& a) { return Aes(a, /*encrypts=*/false); });
  registry.Add("try_aes_decrypt", "binary, binary, string='GCM', string='DEFAULT', binary=''",
               [](CallSite& call) { return call.Try("aes_decrypt"); });

  registry.Add("bitmap_bucket_number", "bigint -> bigint", [](const Arguments& a) {
    return Value::Integer(a.integer(0) > 0 ? 1 + (a.integer(0) - 1) / kBitmapBits
                                           : a.integer(0) / kBitmapBits);
  });
  registry.Add("bitmap_bit_position", "bigint -> bigint", [](const Arguments& a) {
    return Value::Integer(a.integer(0) > 0 ? (a.integer(0) - 1) % kBitmapBits
                                           : -(a.integer(0) % kBitmapBits));
  });
  registry.Add("bitmap_count", "!binary -> bigint", [](const Arguments& a) {
    int64_t count = 0;
    for (const char byte : a.text(0)) count += std::popcount(static_cast<unsigned char>(byte));
    return Value::Integer(count);
  });
  registry.Add("bitmap_construct_agg", "bigint", BindBitmapAggregate, Function::Kind::kAggregate);
  registry.Add("bitmap_or_agg", "!binary", BindBitmapAggregate, Function::Kind::kAggregate);
}

}  // namespace parka::sql
