// A connection to one of HBase's region servers, in the protocol of HBase's RPC.proto, with simple
// authentication.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clients/socket.h"

namespace parka {

// For one thread at a time.
class RegionServer {
 public:
  // `address` is HOST:PORT. The context must outlive it. Throws Unanswered.
  RegionServer(const OperationContext& ctx, const std::string& address);

  // Calls a method of Client.proto's service, and returns its response. Throws as FailInHBase does,
  // or Unanswered, after which the connection is of no use.
  std::string Call(std::string_view method, std::string_view request);

 private:
  Socket socket_;
  int32_t last_call_ = 0;
};

// Throws for an exception of this Java class: Unanswered if another attempt may succeed, as when a
// region has moved, and otherwise kIo.
[[noreturn]] void FailInHBase(std::string_view java_class, std::string_view stack_trace);

}  // namespace parka
