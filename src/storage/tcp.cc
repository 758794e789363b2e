#include "storage/tcp.h"

#include "common/module.h"
#include "storage/curl/curl_module.h"

namespace parka {

std::unique_ptr<TcpConnection> ConnectTcp(const std::string& address, bool uses_tls) {
  return PARKA_IMPORT("curl", parka_connect_tcp)(address, uses_tls);
}

}  // namespace parka
