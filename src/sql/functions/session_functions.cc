// What depends on the session or on chance, and the functions that are named after types.
#include <atomic>
#include <bit>
#include <cmath>
#include <mutex>
#include <random>

#include <absl/strings/str_format.h>

#include "sql/functions/registry.h"

namespace parka::sql {
namespace {

// Spark's XORShiftRandom, so that a seed gives what it does in Spark's first partition.
// Thread-safe.
class XorShift {
 public:
  explicit XorShift(int64_t seed) {
    const auto murmur = [seed](uint32_t hash) {
      for (const int64_t half : {seed >> 32, seed}) {
        const uint32_t word = __builtin_bswap32(static_cast<uint32_t>(half));
        hash = std::rotl(hash ^ std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64;
      }
      hash ^= 8;
      hash = (hash ^ hash >> 16) * 0x85EBCA6B;
      hash = (hash ^ hash >> 13) * 0xC2B2AE35;
      return hash ^ hash >> 16;
    };
    const uint32_t low = murmur(0x3C074A61);  // Scala's seed for arrays.
    state_ = uint64_t{murmur(low)} << 32 | low;
  }

  double Uniform() {
    const std::scoped_lock lock(mutex_);
    return NextUniform();
  }

  // By the polar method, which gives two at a time.
  double Gaussian() {
    const std::scoped_lock lock(mutex_);
    if (spare_) return std::exchange(spare_, std::nullopt).value_or(0);
    while (true) {
      const double x = 2 * NextUniform() - 1;
      const double y = 2 * NextUniform() - 1;
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare_ = y * factor;
      return x * factor;
    }
  }

 private:
  uint64_t Next(int bits) {
    state_ ^= state_ << 21;
    state_ ^= state_ >> 35;
    state_ ^= state_ << 4;
    return state_ & ((uint64_t{1} << bits) - 1);
  }

  double NextUniform() {
    const uint64_t high = Next(26);
    return static_cast<double>(high << 27 | Next(27)) * 0x1p-53;
  }

  std::mutex mutex_;
  uint64_t state_;
  std::optional<double> spare_;
};

std::mt19937_64& RandomBits() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return generator;
}

ExprPtr BindRandom(CallSite& call) {
  const auto seed =
      call.size() == 0 ? static_cast<int64_t>(RandomBits()()) : call.Constant(0).integer();
  return call.Volatile(kDouble, [numbers = std::make_shared<XorShift>(seed)](const Arguments& a) {
    return Value::Real(a.name() == "randn" ? numbers->Gaussian() : numbers->Uniform());
  });
}

Value NewUuid(const Arguments& /*a*/) {
  const uint64_t high = (RandomBits()() & ~uint64_t{0xF000}) | 0x4000;
  const uint64_t low = RandomBits()() >> 2 | uint64_t{1} << 63;
  return Value::Text(absl::StrFormat("%08x-%04x-%04x-%04x-%012x", high >> 32, high >> 16 & 0xFFFF,
                                     high & 0xFFFF, low >> 48, low & 0xFFFFFFFFFFFF));
}

ExprPtr NowAs(const CallSite& call, const Type& type) {
  return call.CastTo(MakeLiteral(kTimestamp, Value::Integer(call.settings->now_micros)), type);
}

}  // namespace

void AddSessionFunctions(Registry& registry) {
  registry.Add("current_timestamp,now", "", [](CallSite& call) { return NowAs(call, kTimestamp); });
  registry.Add("localtimestamp", "", [](CallSite& call) { return NowAs(call, kTimestampNtz); });
  registry.Add("current_date,curdate", "", [](CallSite& call) { return NowAs(call, kDate); });
  registry.Add("current_timezone", "",
               [](CallSite& call) { return MakeText(call.settings->session_zone_name); });
  registry.Add("current_database,current_schema", "",
               [](CallSite& call) { return MakeText(call.settings->session_database); });
  registry.Add("current_catalog", "", [](CallSite&) { return MakeText("spark_catalog"); });

  registry.Add("rand,random,randn", "!int|bigint?", BindRandom);
  registry.Add("uuid", "", [](CallSite& call) { return call.Volatile(kString, NewUuid); });
  registry.Add("shuffle", "!array", [](CallSite& call) {
    call.arguments.push_back(call.Invoke("rand", {}));
    return call.Returns(call.type(0), [](const Arguments& a) {
      Values items = a[0].CopyItems();
      std::ranges::shuffle(items, RandomBits());
      return Value::Items(std::move(items));
    });
  });
  registry.Add("monotonically_increasing_id", "", [](CallSite& call) {
    return call.Volatile(kLong, [next = std::make_shared<std::atomic<int64_t>>(0)](
                                    const Arguments&) { return Value::Integer((*next)++); });
  });

  registry.Add("typeof", "any", [](CallSite& call) { return MakeText(call.type(0).ToString()); });
  registry.Add(
      "boolean,tinyint,smallint,int,bigint,float,double,decimal,string,binary,date,timestamp",
      "any", [](CallSite& call) {
        return call.CastTo(call[0],
                           call.name == "decimal" ? Type::Decimal(10, 0) : TypeNamed(call.name));
      });
}

}  // namespace parka::sql
