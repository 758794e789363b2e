#include "storage/s3/s3_store.h"

#include "storage/s3/s3_bucket.h"

namespace parka {
namespace {

std::shared_ptr<const ObjectStore> OpenS3Bucket(const OperationContext& ctx,
                                                const std::string& root,
                                                const HadoopSettings& settings) {
  return std::make_shared<S3Bucket>(ctx, root, settings);
}

}  // namespace

OpenBucket* const parka_open_s3_bucket = OpenS3Bucket;

}  // namespace parka
