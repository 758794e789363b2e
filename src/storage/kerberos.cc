#include "storage/kerberos.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/module.h"
#include "storage/gssapi/gssapi_module.h"

namespace parka {

std::unique_ptr<KerberosContext> StartKerberos(const HadoopSettings& settings,
                                               const std::string& service,
                                               KerberosContext::Protocol protocol) {
  if (PARKA_WITH_KERBEROS == 0) {
    Fail(ErrorKind::kUnsupported, service,
         " needs Kerberos, which this build of Parka lacks. Build it with the CMake option "
         "PARKA_WITH_KERBEROS=ON");
  }
  return PARKA_IMPORT("gssapi", parka_start_kerberos)(settings, service, protocol);
}

}  // namespace parka
