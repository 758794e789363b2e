// AwsService on the AWS SDK. It is in the module "aws": see common/module.h.
#pragma once

#include "clients/aws/aws_service.h"

namespace parka {

extern "C" decltype(&ConnectToAws) const parka_connect_to_aws;

}  // namespace parka
