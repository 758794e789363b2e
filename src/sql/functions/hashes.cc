// Digests, and Spark's two hashes of whole values.
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <zlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "sql/functions/operands.h"
#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

Value Digest(std::string_view bytes, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned int size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr) != 1)
    Fail(ErrorKind::kUnsupported, "this system's OpenSSL lacks ", EVP_MD_get0_name(algorithm));
  return Value::Text(absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size}));
}

// Murmur3 of 32 bits. Spark's differs from the usual one: each byte after the last whole word
// counts as a word.
int64_t SparkMurmur(std::string_view bytes, int64_t seed) {
  auto hash = static_cast<uint32_t>(seed);
  for (size_t at = 0; at < bytes.size();) {
    auto word = static_cast<uint32_t>(int32_t{static_cast<int8_t>(bytes[at])});
    const bool is_whole = at + 4 <= bytes.size() / 4 * 4;
    if (is_whole) std::memcpy(&word, &bytes[at], 4);
    at += is_whole ? 4 : 1;
    hash = std::rotl(hash ^ std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  return static_cast<int32_t>(hash ^ hash >> 16);
}

int64_t XxHashOfBytes(std::string_view bytes, int64_t seed) {
  return static_cast<int64_t>(XXH64(bytes.data(), bytes.size(), seed));
}

// Each plain value's hash is the seed for the next, and a null leaves it as it is.
int64_t HashValue(int64_t (*hash)(std::string_view, int64_t), const Value& value, const Type& type,
                  int64_t seed) {
  if (value.is_null()) return seed;
  if (type.is_nested()) {
    for (int64_t i = 0; i < value.size(); ++i) seed = HashValue(hash, value[i], type.item(i), seed);
    return seed;
  }
  if (type.is_bytes()) return hash(value.text(), seed);
  if (type.is(kDecimal) && type.precision() > 18)
    return hash(BigIntegerBytes(value.unscaled()), seed);
  int64_t bits = value.integer();
  if (type.is_floating()) {
    const double real = std::isnan(value.real()) ? std::abs(NAN) : value.real() + 0.0;
    bits = type.is(kFloat) ? std::bit_cast<int32_t>(static_cast<float>(real))
                           : std::bit_cast<int64_t>(real);
  }
  const bool is_short = type.is(kBoolean) || type.is(kFloat) || type.bits() <= 32;
  return hash({reinterpret_cast<const char*>(&bits), is_short ? size_t{4} : size_t{8}}, seed);
}

ExprPtr BindHash(CallSite& call) {
  for (const ExprPtr& argument : call.arguments) {
    if (!argument->type.is_orderable()) call.FailOnTypes();
  }
  const bool is_long = call.name == "xxhash64";
  return call.Returns(
      is_long ? kLong : kInt,
      [is_long](const Arguments& a) {
        int64_t hash = 42;
        for (size_t i = 0; i < a.size(); ++i)
          hash = HashValue(is_long ? XxHashOfBytes : SparkMurmur, a[i], a.type(i), hash);
        return Value::Integer(hash);
      },
      Passing::kAll);
}

}  // namespace

int64_t XxHash(const Value& value, const Type& type, int64_t seed) {
  return HashValue(XxHashOfBytes, value, type, seed);
}

void AddHashFunctions(Registry& registry) {
  registry.Add("md5", "binary -> string",
               [](const Arguments& a) { return Digest(a.text(0), EVP_md5()); });
  registry.Add("sha,sha1", "binary -> string",
               [](const Arguments& a) { return Digest(a.text(0), EVP_sha1()); });
  registry.Add("sha2", "binary, int -> string", [](const Arguments& a) {
    const int64_t bits = a.integer(1) == 0 ? 256 : a.integer(1);
    const EVP_MD* algorithm = bits == 224   ? EVP_sha224()
                              : bits == 256 ? EVP_sha256()
                              : bits == 384 ? EVP_sha384()
                                            : EVP_sha512();
    return int64_t{EVP_MD_get_size(algorithm)} * 8 == bits ? Digest(a.text(0), algorithm) : Value();
  });
  registry.Add("crc32", "binary -> bigint", [](const Arguments& a) {
    return Value::Unscaled(
        crc32_z(0, reinterpret_cast<const Bytef*>(a.text(0).data()), a.text(0).size()));
  });
  registry.Add("hash,xxhash64", "any, any...", BindHash);
}

}  // namespace parka::sql
