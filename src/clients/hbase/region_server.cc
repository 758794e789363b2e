#include "clients/hbase/region_server.h"

#include <algorithm>
#include <array>

#include "format/protobuf.h"
#include "storage/hadoop_settings.h"
#include "storage/retry.h"

namespace parka {

using protobuf::BytesOf;
using protobuf::Delimited;
using protobuf::Field;

RegionServer::RegionServer(const OperationContext& ctx, const std::string& address)
    : socket_(ctx, address) {
  using namespace std::string_view_literals;
  socket_.Send("HBas\x00\x50"sv);  // Version 0, and simple authentication.
  // A ConnectionHeader. Without a codec in it, cells travel inside the messages.
  socket_.SendFrame(Field(/*user_info*/ 1, Field(/*effective_user*/ 1, HadoopUserName())) +
                    Field(/*service_name*/ 2, "ClientService"));
}

std::string RegionServer::Call(std::string_view method, std::string_view request) {
  const std::string header = Field(/*call_id*/ 1, ++last_call_) + Field(/*method_name*/ 3, method) +
                             Field(/*request_param*/ 4, 1);
  socket_.SendFrame(Delimited(header) + Delimited(request));
  const std::string frame = socket_.ReceiveFrame();
  ByteReader reader(frame);
  const std::string_view answer = protobuf::TakeDelimited(reader);
  if (const std::string_view failure = BytesOf(answer, /*exception*/ 2); !failure.empty())
    FailInHBase(BytesOf(failure, /*exception_class_name*/ 1), BytesOf(failure, /*stack_trace*/ 2));
  if (protobuf::IntegerOf(answer, /*call_id*/ 1) != static_cast<uint64_t>(last_call_))
    throw Unanswered("it answered out of turn");
  return std::string(protobuf::TakeDelimited(reader));
}

void FailInHBase(std::string_view java_class, std::string_view stack_trace) {
  constexpr std::array<std::string_view, 12> kPassing = {
      "CallDroppedException",         "CallQueueTooBigException",     "MultiActionResultTooLarge",
      "NotServingRegionException",    "RegionMovedException",         "RegionOpeningException",
      "RegionServerAbortedException", "RegionServerStoppedException", "RegionTooBusyException",
      "RpcThrottlingException",       "ServerNotRunningYetException", "WrongRegionException"};
  const std::string_view name = java_class.substr(java_class.rfind('.') + 1);
  if (std::ranges::count(kPassing, name) > 0) throw Unanswered(std::string(name));
  constexpr size_t kMaxDetail = 300;
  const std::string_view detail =
      stack_trace.substr(0, std::min(stack_trace.find('\n'), kMaxDetail));
  Fail(ErrorKind::kIo, "HBase refused a request: ", detail.empty() ? name : detail);
}

}  // namespace parka
