// A TCP connection that waits, up to a timeout, and carries framed messages.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/operation_context.h"
#include "storage/tcp.h"

namespace parka {

// Every failure is thrown as Unanswered, after which the socket is of no use. For one thread at a
// time.
class Socket {
 public:
  // `address` is HOST:PORT. The context must outlive it.
  Socket(const OperationContext& ctx, const std::string& address, bool uses_tls = false);

  // How long the server may be silent. Once the operation is cancelled it gets far less.
  void set_timeout_millis(int64_t millis) { timeout_millis_ = millis; }

  void Send(std::string_view bytes);
  // Exactly so many bytes.
  std::string Receive(size_t size);

  // A message after its size, which is four big-endian bytes.
  void SendFrame(std::string_view bytes);
  std::string ReceiveFrame();

 private:
  void Await(int16_t events) const;

  const OperationContext& ctx_;
  std::unique_ptr<TcpConnection> connection_;
  int64_t timeout_millis_;
  std::string received_;
  size_t taken_ = 0;  // Of received_.
};

// No server's message, nor any one value in it, may be larger.
inline constexpr int32_t kMaxMessageBytes = 256 << 20;

// HOST:PORT from that or from a host alone. Throws kInvalidInput for any other text.
std::string HostAndPort(std::string_view address, int default_port);

}  // namespace parka
