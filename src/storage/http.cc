#include "storage/http.h"

#include <unistd.h>

#include "common/module.h"
#include "common/text.h"
#include "storage/curl/curl_module.h"

namespace parka {

HttpReply SendHttp(const HttpRequest& request) {
  return PARKA_IMPORT("curl", parka_send_http)(request);
}

std::string EscapeForUrl(std::string_view text) {
  return PARKA_IMPORT("curl", parka_escape_for_url)(text);
}

std::string TrustedCertificatesFile() {
  if (const auto named = EnvironmentVariable("SSL_CERT_FILE")) return *named;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

}  // namespace parka
