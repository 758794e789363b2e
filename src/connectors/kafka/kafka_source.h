// A Kafka topic as the source of an ingest job. This is the only header of the folder that others
// include, since the folder is the module "kafka": see common/module.h.
#pragma once

#include <memory>

#include "connectors/ingest/source.h"

namespace parka {

// The context and the settings must outlive the source.
using MakeKafkaSource = std::unique_ptr<Source>(const OperationContext& ctx,
                                                const IngestSettings& settings,
                                                const Options& options);
extern "C" MakeKafkaSource* const parka_make_kafka_source;

}  // namespace parka
