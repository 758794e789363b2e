#include "clients/zookeeper/zookeeper_session.h"

#include <algorithm>

#include <absl/strings/strip.h>

#include "common/text.h"
#include "format/bytes.h"
#include "storage/http.h"

namespace parka {
namespace {

constexpr int kZooKeeperPort = 2181;

// These numbers are those of ZooKeeper's ZooDefs, CreateMode and KeeperException.
enum Operation : int32_t {
  kCreate = 1,
  kDelete = 2,
  kGetData = 4,
  kSetData = 5,
  kGetChildren = 8,
  kClose = -11
};
enum CreateFlags : int32_t { kPersistent = 0, kEphemeralSequential = 3 };
enum ErrorCode : int32_t {
  kConnectionLoss = -4,
  kOperationTimeout = -7,
  kNoNode = -101,
  kNoAuth = -102,
  kNodeExists = -110,
  kSessionExpired = -112,
  kSessionMoved = -118,
  kRequiresSasl = -124,
  kThrottled = -127,
};
constexpr int32_t kAllPermissions = 31;
constexpr int32_t kAnyVersion = -1;

template <typename Number>
std::string Encoded(Number number) {
  std::string bytes;
  AppendBigEndian(number, bytes);
  return bytes;
}

std::string EncodedText(std::string_view text) {
  return Encoded(static_cast<int32_t>(text.size())).append(text);
}

std::string_view ReadText(ByteReader& reader) { return reader.Take(reader.BigEndian<int32_t>()); }

[[noreturn]] void FailSessionExpired() {
  Fail(ErrorKind::kConflict,
       "the ZooKeeper session has expired. Run this again, or raise "
       "hoodie.write.lock.zookeeper.session_timeout_ms");
}

}  // namespace

ZooKeeperSession::ZooKeeperSession(const OperationContext& ctx, std::string_view servers,
                                   std::string_view option, int64_t timeout_millis)
    : ctx_(ctx),
      option_(option),
      timeout_millis_(std::clamp<int64_t>(timeout_millis, 1, INT32_MAX)) {
  const size_t slash = std::min(servers.find('/'), servers.size());
  root_ = absl::StripSuffix(servers.substr(slash), "/");
  for (const std::string& server : SplitList(servers.substr(0, slash)))
    addresses_.push_back(HostAndPort(server, kZooKeeperPort));
  if (addresses_.empty())
    Fail(ErrorKind::kInvalidInput, "ZooKeeper's address is malformed. Give it as HOST:PORT");
}

ZooKeeperSession::~ZooKeeperSession() {
  try {
    if (id_ != 0) Request(kClose, "", "");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires by itself.
  }
}

void ZooKeeperSession::Connect() {
  socket_.emplace(ctx_, addresses_[current_]);
  // Another server must be tried before the session expires.
  socket_->set_timeout_millis(std::clamp<int64_t>(timeout_millis_ / 2, 1'000, kStallMillis));
  socket_->SendFrame(absl::StrCat(Encoded(int32_t{0}), Encoded(last_transaction_),
                                  Encoded(static_cast<int32_t>(timeout_millis_)), Encoded(id_),
                                  EncodedText(password_), Encoded(/*read-only=*/int8_t{0})));
  const std::string reply = socket_->ReceiveFrame();
  ByteReader reader(reply);
  reader.BigEndian<int32_t>();  // The protocol's version.
  const auto granted = reader.BigEndian<int32_t>();
  if (granted <= 0) {
    socket_.reset();
    FailSessionExpired();
  }
  timeout_millis_ = granted;
  id_ = reader.BigEndian<int64_t>();
  password_ = ReadText(reader);
  retrier_.NoteAnswer();
}

// Returns the reply from its error code on.
std::string ZooKeeperSession::Exchange(int32_t operation, std::string_view body) {
  if (!socket_) Connect();
  socket_->SendFrame(absl::StrCat(Encoded(++last_request_), Encoded(operation), body));
  const std::string reply = socket_->ReceiveFrame();
  ByteReader reader(reply);
  if (reader.BigEndian<int32_t>() != last_request_) throw Unanswered("it answered out of turn");
  last_transaction_ = std::max(last_transaction_, reader.BigEndian<int64_t>());
  const auto code = ByteReader(reader).BigEndian<int32_t>();
  if (code == kConnectionLoss || code == kOperationTimeout || code == kSessionMoved ||
      code == kThrottled)
    throw Unanswered(absl::StrCat("error ", code));
  return std::string(reader.rest());
}

std::optional<std::string> ZooKeeperSession::Request(int32_t operation, const std::string& path,
                                                     std::string_view rest) {
  const std::string body = path.empty() ? "" : EncodedText(root_ + path).append(rest);
  std::string reply;
  const auto attempt = [&] {
    try {
      reply = Exchange(operation, body);
    } catch (const Unanswered& failure) {
      socket_.reset();
      const std::string& address = addresses_[current_];
      current_ = (current_ + 1) % addresses_.size();
      throw Unanswered(absl::StrCat("ZooKeeper at ", address, " doesn't answer (", failure.what(),
                                    "). Check ", option_));
    }
  };
  retrier_.Run(ctx_, attempt, static_cast<int>(addresses_.size()));
  ByteReader reader(reply);
  const auto code = reader.BigEndian<int32_t>();
  if (code == 0 || code == kNodeExists) return std::string(reader.rest());
  if (code == kNoNode) return std::nullopt;
  if (code == kSessionExpired) FailSessionExpired();
  Fail(ErrorKind::kIo, "ZooKeeper at ", addresses_[current_], " refused a request for ", root_,
       path,
       code == kNoAuth || code == kRequiresSasl
           ? ": it needs a login, which Parka can't give. Open that node to all users"
           : absl::StrCat(" with error ", code, ". Check that path"));
}

void ZooKeeperSession::Create(const std::string& path, int32_t flags) {
  // No data, and one entry of access control: the open one, which Java's client gives too.
  const std::string rest =
      absl::StrCat(EncodedText(""), Encoded(int32_t{1}), Encoded(kAllPermissions),
                   EncodedText("world"), EncodedText("anyone"), Encoded(flags));
  while (!Request(kCreate, path, rest)) {
    if (ParentPath(path).size() <= 1) {
      Fail(ErrorKind::kIo, "ZooKeeper has no node ", root_, ". Create it, or check ", option_);
    }
    Create(std::string(ParentPath(path)), kPersistent);
  }
}

void ZooKeeperSession::CreateEphemeralSequential(const std::string& path) {
  Create(path, kEphemeralSequential);
}

std::vector<std::string> ZooKeeperSession::Children(const std::string& path) {
  const std::optional<std::string> reply =
      Request(kGetChildren, path, Encoded(/*no watch*/ int8_t{0}));
  if (!reply) return {};
  ByteReader reader(*reply);
  std::vector<std::string> names(reader.CheckedCount(reader.BigEndian<int32_t>()));
  for (std::string& name : names) name = ReadText(reader);
  return names;
}

std::optional<std::string> ZooKeeperSession::Data(const std::string& path) {
  const std::optional<std::string> reply = Request(kGetData, path, Encoded(/*no watch*/ int8_t{0}));
  if (!reply) return std::nullopt;
  ByteReader reader(*reply);
  // A node without data has the size -1.
  return std::string(reader.Take(std::max(reader.BigEndian<int32_t>(), 0)));
}

bool ZooKeeperSession::Touch(const std::string& path) {
  return Request(kSetData, path, EncodedText("") + Encoded(kAnyVersion)).has_value();
}

void ZooKeeperSession::Delete(const std::string& path) {
  Request(kDelete, path, Encoded(kAnyVersion));
}

}  // namespace parka
