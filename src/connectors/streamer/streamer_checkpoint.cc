#include "connectors/streamer/streamer_checkpoint.h"

namespace parka {
namespace {

constexpr const char* kPositionKeyV1 = "deltastreamer.checkpoint.key";
constexpr const char* kResetKey = "deltastreamer.checkpoint.reset_key";
constexpr const char* kIgnoreKey = "deltastreamer.checkpoint.ignore_key";
constexpr const char* kPositionKeyV2 = "streamer.checkpoint.key.v2";
constexpr const char* kResetKeyV2 = "streamer.checkpoint.reset.key.v2";
// The --checkpoint that has been applied. Streamer's own reset key can't hold it, since Streamer
// fails on a commit that has that key and no position.
constexpr const char* kAppliedResetKey = "parka.ingest.checkpoint.reset";

std::string ValueOf(const ExtraMetadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? "" : found->second;
}

}  // namespace

StreamerCheckpoint StreamerCheckpoint::Parse(const ExtraMetadata& metadata) {
  StreamerCheckpoint checkpoint;
  checkpoint.is_v2 = !ValueOf(metadata, kPositionKeyV2).empty();
  checkpoint.position = ValueOf(metadata, checkpoint.is_v2 ? kPositionKeyV2 : kPositionKeyV1);
  checkpoint.reset = ValueOf(metadata, metadata.contains(kResetKeyV2) ? kResetKeyV2 : kResetKey);
  checkpoint.ignore = ValueOf(metadata, kIgnoreKey);
  return checkpoint;
}

void StreamerCheckpoint::AddTo(ExtraMetadata& metadata, const TableFeatures& features) const {
  metadata[features.has_streamer_checkpoint_v2 ? kPositionKeyV2 : kPositionKeyV1] = position;
  if (!reset.empty())
    metadata[features.has_streamer_checkpoint_v2 ? kResetKeyV2 : kResetKey] = reset;
  if (!ignore.empty()) metadata[kIgnoreKey] = ignore;
}

std::optional<std::string> StreamerStart::Resume(const ExtraMetadata* newest) {
  StreamerCheckpoint stored;
  if (newest != nullptr) stored = StreamerCheckpoint::Parse(*newest);
  applied_ = newest == nullptr || !stored.position.empty() ? stored.reset
                                                           : ValueOf(*newest, kAppliedResetKey);
  if (!given_.empty() && given_ != applied_) return applied_ = given_;
  if (stored.position.empty()) return std::nullopt;
  return stored.position;
}

void StreamerStart::AddExtraMetadata(ExtraMetadata& metadata) const {
  if (!applied_.empty()) metadata[kAppliedResetKey] = applied_;
}

}  // namespace parka
