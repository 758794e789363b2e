#include "storage/s3/s3_store.h"

#include "storage/s3/s3_bucket.h"

namespace parka {

OpenBucket* const parka_open_s3_bucket =
    [](const OperationContext& ctx, const std::string& root,
       const HadoopSettings& settings) -> std::shared_ptr<const ObjectStore> {
  return std::make_shared<S3Bucket>(ctx, root, settings);
};

}  // namespace parka
