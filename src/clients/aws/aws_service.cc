#include "clients/aws/aws_service.h"

#include <nlohmann/json.hpp>

#include "clients/aws_sdk/json_service.h"
#include "common/build_options.h"
#include "common/module.h"

namespace parka {

nlohmann::json AwsService::CallUnless(std::string_view exception, std::string_view action,
                                      const nlohmann::json& request) const {
  try {
    return Call(action, request);
  } catch (const AwsRefusal& refusal) {
    if (refusal.name() != exception) throw;
    return nullptr;
  }
}

std::shared_ptr<const AwsService> ConnectToAws(AwsService::Kind kind, const std::string& region,
                                               const std::string& endpoint,
                                               const HadoopSettings& settings) {
  if (PARKA_WITH_S3 == 0) {
    Fail(ErrorKind::kUnsupported,
         "this build of Parka can't reach Glue or DynamoDB. Build it with the CMake option "
         "PARKA_WITH_S3=ON");
  }
  return PARKA_IMPORT("aws", parka_connect_to_aws)(kind, region, endpoint, settings);
}

}  // namespace parka
