// The entry of the module "gssapi", which is built with PARKA_WITH_KERBEROS. See common/module.h.
#pragma once

#include "storage/kerberos.h"

namespace parka {

extern "C" decltype(&StartKerberos) const parka_start_kerberos;

}  // namespace parka
