#include "format/bloom_filter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <absl/strings/escaping.h>

#include "format/bytes.h"
#include "format/vectorized.h"

namespace parka {
namespace {

constexpr int32_t kBloomVersion = -1;
constexpr uint8_t kMurmurHash = 1;
constexpr int32_t kMaxHashCount = 255;
constexpr int32_t kHashCountAtCap = 8;
constexpr uint32_t kMultiplier = 0x5BD1E995;

// Each hash of a key is seeded with the one before, so the work is done for many keys at once.
constexpr size_t kLanes = 32;
using Lanes = std::array<uint32_t, kLanes>;

// Hudi's variant of MurmurHash2, for up to kLanes keys.
class KeyHasher {
 public:
  void Start(std::span<const std::string_view> keys) {
    hashes_ = {};
    size_t longest = 0;
    for (const std::string_view key : keys) longest = std::max(longest, key.size());
    words_.resize(longest / 4);
    for (size_t lane = 0; lane < keys.size(); ++lane) {
      const std::string_view key = keys[lane];
      lengths_[lane] = static_cast<uint32_t>(key.size());
      for (size_t word = 0; word < key.size() / 4; ++word) {
        std::memcpy(&words_[word][lane], key.data() + 4 * word, 4);
      }
      // Unlike stock Murmur2, the last bytes are sign-extended and the very last is lowest.
      tails_[lane] = 0;
      for (size_t back = 0; back < key.size() % 4; ++back) {
        const int32_t byte{static_cast<int8_t>(key[key.size() - 1 - back])};
        tails_[lane] ^= static_cast<uint32_t>(byte) << (8 * back);
      }
    }
    MixWords(words_);
  }

  const Lanes& Next() {
    hashes_ = Rehash(hashes_, words_, lengths_, tails_);
    return hashes_;
  }

 private:
  PARKA_VECTORIZED static void MixWords(std::span<Lanes> words) {
    for (Lanes& lanes : words) {
      for (uint32_t& word : lanes) {
        word *= kMultiplier;
        word = (word ^ word >> 24) * kMultiplier;
      }
    }
  }

  PARKA_VECTORIZED static Lanes Rehash(const Lanes& seeds, std::span<const Lanes> words,
                                       const Lanes& lengths, const Lanes& tails) {
    Lanes hashes;
    for (size_t lane = 0; lane < kLanes; ++lane) hashes[lane] = seeds[lane] ^ lengths[lane];
    for (uint32_t word = 0; word < words.size(); ++word) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t mixed = hashes[lane] * kMultiplier ^ words[word][lane];
        const uint32_t in_key = 0 - static_cast<uint32_t>(word < lengths[lane] / 4);
        hashes[lane] = (mixed & in_key) | (hashes[lane] & ~in_key);
      }
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
      uint32_t hash = (hashes[lane] ^ tails[lane]) * (lengths[lane] % 4 != 0 ? kMultiplier : 1);
      hash = (hash ^ hash >> 13) * kMultiplier;
      hashes[lane] = hash ^ hash >> 15;
    }
    return hashes;
  }

  std::vector<Lanes> words_;
  Lanes lengths_{};
  Lanes tails_{};
  Lanes hashes_{};
};

// Java's abs(hash % bits) for a signed hash, by multiplication (Lemire's fast remainder).
class BitPicker {
 public:
  explicit BitPicker(uint32_t bits) : bits_(bits), inverse_(UINT64_MAX / bits + 1) {}

  uint32_t operator()(uint32_t hash) const {
    const uint32_t magnitude = static_cast<int32_t>(hash) < 0 ? 0 - hash : hash;
    return static_cast<uint32_t>(static_cast<__uint128_t>(inverse_ * magnitude) * bits_ >> 64);
  }

 private:
  uint32_t bits_;
  uint64_t inverse_;
};

void AppendHeader(int32_t hash_count, int32_t bit_count, std::string& out) {
  AppendBigEndian(kBloomVersion, out);
  AppendBigEndian(hash_count, out);
  AppendBigEndian(kMurmurHash, out);
  AppendBigEndian(bit_count, out);
}

std::pair<int32_t, int32_t> ReadBloomHeader(ByteReader& reader) {
  const auto version = reader.BigEndian<int32_t>();
  const auto hash_count = reader.BigEndian<int32_t>();
  const uint8_t hash = reader.Byte();
  const auto bit_count = reader.BigEndian<int32_t>();
  if (version != kBloomVersion || hash != kMurmurHash || hash_count < 1 ||
      hash_count > kMaxHashCount || bit_count < 1) {
    Fail(ErrorKind::kCorrupt, "its bloom filter has an unknown header");
  }
  return {hash_count, bit_count};
}

}  // namespace

BloomFilter::BloomFilter(int64_t expected_keys, double false_positive_rate)
    : expected_keys_(expected_keys) {
  using std::numbers::ln2;
  const auto keys = static_cast<double>(std::max<int64_t>(expected_keys, 1));
  const double wanted = std::ceil(-keys * std::log(false_positive_rate) / (ln2 * ln2));
  const double bits = std::min(wanted, 8.0 * kMaxBytes);
  // An odd size, so that every bit of the hash counts; and not tiny, where probes would coincide.
  bit_count_ = (std::max(static_cast<int32_t>(bits), 512) - 1) | 1;
  hash_count_ = std::clamp(static_cast<int32_t>(std::lround(bits / keys * ln2)), 1, kMaxHashCount);
  // Past the cap, further hashes cost the most time of a write and rule out few more keys.
  if (bits < wanted) hash_count_ = std::min(hash_count_, kHashCountAtCap);
  rows_.emplace_back((bit_count_ + 7) / 8, '\0');
}

BloomFilter BloomFilter::Parse(std::string_view base64, std::string_view type_code) {
  std::string bytes;
  if (!absl::Base64Unescape(base64, &bytes)) {
    Fail(ErrorKind::kCorrupt, "its bloom filter is not Base64");
  }
  ByteReader reader(bytes);
  BloomFilter filter;
  int64_t rows = 1;
  if (type_code == kTypeCode) {
    ReadBloomHeader(reader);
    reader.Take(4);  // The keys that a row takes.
    filter.keys_ = reader.BigEndian<int32_t>();
    rows = reader.CheckedCount(reader.BigEndian<int32_t>());
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto shape = ReadBloomHeader(reader);
    if (row > 0 && shape != std::pair(filter.hash_count_, filter.bit_count_)) {
      Fail(ErrorKind::kCorrupt, "its bloom filter has rows of different sizes");
    }
    std::tie(filter.hash_count_, filter.bit_count_) = shape;
    filter.rows_.emplace_back(reader.Take((int64_t{filter.bit_count_} + 7) / 8));
  }
  if (rows == 0) Fail(ErrorKind::kCorrupt, "its bloom filter has no rows");
  return filter;
}

bool BloomFilter::TakeOver(std::string_view base64) {
  BloomFilter stored;
  try {
    stored = Parse(base64, kTypeCode);
  } catch (const Error&) {
    return false;  // The caller builds a new filter, so a rewrite repairs a damaged one.
  }
  const auto is_near = [](int64_t a, int64_t b) { return std::abs(a - b) <= b / 16; };
  if (stored.rows_.size() > 1 || !is_near(stored.keys_, expected_keys_) ||
      !is_near(stored.bit_count_, bit_count_) || std::abs(stored.hash_count_ - hash_count_) > 1)
    return false;
  *this = std::move(stored);
  return true;
}

void BloomFilter::Add(std::span<const std::string_view> keys) {
  auto* const bits = reinterpret_cast<uint8_t*>(rows_.back().data());
  const BitPicker pick(bit_count_);
  KeyHasher hasher;
  // The filter is larger than the nearest caches, so its bytes are fetched before they are changed.
  std::vector<uint32_t> picked(kLanes * hash_count_);
  for (size_t first = 0; first < keys.size(); first += kLanes) {
    const size_t lanes = std::min(kLanes, keys.size() - first);
    hasher.Start(keys.subspan(first, lanes));
    uint32_t* next = picked.data();
    for (int32_t round = 0; round < hash_count_; ++round) {
      const Lanes& hashes = hasher.Next();
      for (size_t lane = 0; lane < lanes; ++lane, ++next) {
        *next = pick(hashes[lane]);
        __builtin_prefetch(bits + *next / 8, /*for a write*/ 1);
      }
    }
    for (const uint32_t bit : std::span(picked.data(), next)) bits[bit / 8] |= 1U << (bit % 8);
  }
  keys_ += std::ssize(keys);
}

bool BloomFilter::MayContainAny(std::span<const std::string_view> keys) const {
  const BitPicker pick(bit_count_);
  KeyHasher hasher;
  for (size_t first = 0; first < keys.size(); first += kLanes) {
    const size_t lanes = std::min(kLanes, keys.size() - first);
    hasher.Start(keys.subspan(first, lanes));
    // For each row, a bit for each key that may still be in it.
    std::vector<uint64_t> possible(rows_.size(), (uint64_t{1} << lanes) - 1);
    const auto any_possible = [&] { return std::ranges::any_of(possible, std::identity()); };
    for (int32_t round = 0; round < hash_count_ && any_possible(); ++round) {
      const Lanes& hashes = hasher.Next();
      for (size_t lane = 0; lane < lanes; ++lane) {
        const uint32_t bit = pick(hashes[lane]);
        for (size_t row = 0; row < rows_.size(); ++row) {
          const uint64_t is_set = static_cast<uint8_t>(rows_[row][bit / 8]) >> (bit % 8) & 1U;
          possible[row] &= ~((is_set ^ 1) << lane);
        }
      }
    }
    if (any_possible()) return true;
  }
  return false;
}

std::string BloomFilter::Serialize() const {
  const auto keys = static_cast<int32_t>(std::clamp<int64_t>(keys_, 1, INT32_MAX));
  std::string bytes;
  AppendHeader(hash_count_, bit_count_, bytes);
  AppendBigEndian(keys, bytes);  // The keys that a row takes.
  AppendBigEndian(keys, bytes);  // The keys in the last row.
  AppendBigEndian(static_cast<int32_t>(rows_.size()), bytes);
  for (const std::string& row : rows_) {
    AppendHeader(hash_count_, bit_count_, bytes);
    bytes += row;
  }
  return absl::Base64Escape(bytes);
}

}  // namespace parka
