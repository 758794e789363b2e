// A TCP connection that never blocks, with or without TLS.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace parka {

// Every failure is thrown as Unanswered, the end of the connection too. For one thread at a time.
class TcpConnection {
 public:
  virtual ~TcpConnection() = default;

  // For poll().
  virtual int descriptor() const = 0;
  // Each returns how many bytes it has moved, which is 0 if it would have to wait.
  virtual size_t Send(std::string_view bytes) = 0;
  virtual size_t Receive(std::span<char> room) = 0;
};

// `address` is HOST:PORT.
std::unique_ptr<TcpConnection> ConnectTcp(const std::string& address, bool uses_tls);

}  // namespace parka
