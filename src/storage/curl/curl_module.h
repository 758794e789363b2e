// The entries of the module "curl", which alone calls libcurl. See common/module.h.
#pragma once

#include "storage/http.h"
#include "storage/tcp.h"

namespace parka {

extern "C" decltype(&SendHttp) const parka_send_http;
extern "C" decltype(&EscapeForUrl) const parka_escape_for_url;
extern "C" decltype(&ConnectTcp) const parka_connect_tcp;

}  // namespace parka
