#include "clients/socket.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "common/text.h"
#include "format/bytes.h"
#include "storage/http.h"
#include "storage/retry.h"

namespace parka {

Socket::Socket(const OperationContext& ctx, const std::string& address, bool uses_tls)
    : ctx_(ctx), connection_(ConnectTcp(address, uses_tls)), timeout_millis_(kStallMillis) {}

void Socket::Await(int16_t events) const {
  constexpr int kPollMillis = 100;
  constexpr int64_t kCancelledMillis = 1'000;  // Enough to release a lock.
  pollfd watched{.fd = connection_->descriptor(), .events = events};
  for (int64_t waited = kPollMillis; poll(&watched, 1, kPollMillis) <= 0; waited += kPollMillis) {
    if (waited >= (ctx_.cancelled() ? kCancelledMillis : timeout_millis_))
      throw Unanswered(absl::StrCat("it was silent for ", waited, " ms"));
  }
}

void Socket::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t sent = connection_->Send(bytes);
    bytes.remove_prefix(sent);
    if (sent == 0) Await(POLLOUT);
  }
}

std::string Socket::Receive(size_t size) {
  std::array<char, 16 << 10> room;
  while (received_.size() - taken_ < size) {
    received_.erase(0, std::exchange(taken_, 0));
    const size_t count = connection_->Receive(room);
    received_.append(room.data(), count);
    if (count == 0) Await(POLLIN);
  }
  return received_.substr(std::exchange(taken_, taken_ + size), size);
}

void Socket::SendFrame(std::string_view bytes) {
  std::string frame;
  AppendBigEndian(static_cast<int32_t>(bytes.size()), frame);
  Send(frame.append(bytes));
}

std::string Socket::ReceiveFrame() {
  const auto size = ByteReader(Receive(4)).BigEndian<int32_t>();
  if (size < 0 || size > kMaxMessageBytes) throw Unanswered("it speaks another protocol");
  return Receive(size);
}

std::string HostAndPort(std::string_view address, int default_port) {
  const size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const auto is_plain = [&](char letter) {
    const std::string_view marks = host.starts_with('[') ? "[]:." : "-_.";
    return absl::ascii_isalnum(letter) || marks.find(letter) != std::string_view::npos;
  };
  int port = default_port;
  if (host.empty() || !std::ranges::all_of(host, is_plain) ||
      (host != address && !absl::SimpleAtoi(address.substr(colon + 1), &port)) || port < 1 ||
      port > UINT16_MAX) {
    // It isn't shown, since it may hold a password.
    Fail(ErrorKind::kInvalidInput, "a server's address is malformed. Give it as HOST:PORT");
  }
  return absl::StrCat(host, ":", port);
}

}  // namespace parka
