#include "connectors/kafka/kafka_source.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arrow/type.h>

#include "common/text.h"
#include "connectors/ingest/debezium_columns.h"
#include "connectors/kafka/avro_messages.h"
#include "connectors/kafka/debezium.h"
#include "connectors/kafka/debezium_table.h"
#include "connectors/kafka/kafka_checkpoint.h"
#include "connectors/kafka/kafka_consumer.h"
#include "connectors/kafka/message_file.h"
#include "connectors/kafka/offset_columns.h"
#include "connectors/kafka/tombstones.h"

namespace parka {
namespace {

// A micro-batch is cut into parts of this size, which are decoded in parallel.
constexpr int64_t kPartBytes = 2 << 20;
constexpr int64_t kPartitionCheckMillis = 3'000;
// Without --follow, the job fails if the brokers send nothing for this long.
constexpr int64_t kIdleTimeoutMillis = 120'000;

MessageDecoder DecoderFor(const OperationContext& ctx, const IngestSettings& settings,
                          const Options& options) {
  const bool has_schema = !settings.schema_file.empty() || !settings.schema_registry.empty();
  const std::string& named = settings.files.format;
  if (named == "csv" || named == "parquet" || !settings.files.encoding.empty())
    Fail(ErrorKind::kUsage,
         "Kafka's messages are Avro, or JSON in UTF-8. Leave --input-format and --encoding out");
  if (named == "avro" && !has_schema)
    Fail(ErrorKind::kUsage, "Avro needs --schema or --schema-registry");
  const bool is_avro = has_schema && (named.empty() || named == "avro");
  if (!settings.schema_registry.empty()) {
    if (!is_avro)
      Fail(ErrorKind::kUsage, "--schema-registry is for Avro. Leave --input-format out");
    return AvroDecoderFromRegistry(ctx, settings.schema_registry, options);
  }
  if (!has_schema) return JsonMessageDecoder({});
  RecordSchema schema = ReadAvroSchemaFile(ctx, settings.schema_file);
  return is_avro ? AvroDecoderFor(std::move(schema))
                 : JsonMessageDecoder(ToArrowSchema(*schema.record)->fields());
}

// Without tombstones to apply, only the key columns are needed, for checking the sampled keys.
DeleteTarget DeleteTargetOf(const std::optional<Table>& table, const IngestSettings& settings,
                            const Options& options, bool has_deletes) {
  DeleteTarget target;
  target.has_table = table.has_value();
  std::vector<std::string> fields =
      table ? table->config().key_fields : SplitList(options.Text(Option::kRecordKey));
  const size_t key_fields = fields.size();
  if (fields.empty() || options.Text(Option::kOperation) != "upsert") {
    target.refusal = "only an upsert by key can do that. To pass such messages, give --bad-records";
  } else if (settings.has_transform() && settings.debezium.empty()) {
    target.refusal = "--transform can't be run on a key. To pass such messages, give --bad-records";
  }
  if (!target.refusal.empty() || settings.has_transform()) return target;
  if (table) {
    Options deleting = options;
    deleting.Set(Option::kOperation, "delete");
    if (has_deletes) fields = table->IdentifyingFields(deleting);
  } else if (const std::string index = options.Text(Option::kIndexType);
             !index.starts_with("GLOBAL_") && index != "RECORD_INDEX" && index != "HBASE") {
    std::ranges::copy(SplitList(options.Text(Option::kPartitionFields)),
                      std::back_inserter(fields));
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string column = fields[i].substr(0, fields[i].find_first_of(".:"));
    if (std::ranges::count(target.columns, column) == 0) target.columns.push_back(column);
    if (i < key_fields) target.key_columns = target.columns.size();
  }
  return target;
}

class KafkaSource : public Source {
 public:
  KafkaSource(const OperationContext& ctx, const IngestSettings& settings, const Options& options)
      : ctx_(ctx),
        settings_(settings),
        decoder_(DecoderFor(ctx, settings, options)),
        tombstones_(!settings.debezium.empty(),
                    settings.schema_registry.empty() ? MessageDecoder() : decoder_) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(absl::StripPrefix(settings.from, "kafka://"), absl::MaxSplits('/', 1));
    topic_ = parts.second;
    if (parts.first.empty() || topic_.empty() ||
        settings.from.find_first_of("@?") != std::string::npos ||
        topic_.find_first_of("/,^") != std::string::npos)
      Fail(ErrorKind::kUsage,
           "name one topic, as kafka://HOST:PORT/TOPIC. Give credentials as -o kafka.KEY=VALUE");
    ClientSettings client;
    for (const auto& [key, value] : options.client_settings()) {
      if (key == "kafka.auto.offset.reset" &&
          (value == "earliest" || value == "latest" || value == "group")) {
        starts_at_end_ = value == "latest";
        starts_at_group_ = value == "group";
      } else if (key.starts_with("kafka.") && key != kRegistryCredentialsKey &&
                 key != "kafka.group.id") {
        client[key.substr(key.find('.') + 1)] = value;
      }
    }
    consumer_ = std::make_unique<KafkaConsumer>(ctx, parts.first, topic_, client);
    constexpr int kFirstAnswerMillis = 8'000;
    const int32_t count = consumer_->CountPartitions(kFirstAnswerMillis);
    topic_id_ = consumer_->TopicId();
    for (int32_t partition = 0; partition < count; ++partition) {
      const KafkaConsumer::Range range = consumer_->RangeOf(partition);
      partitions_.push_back(
          {.start = starts_at_end_ ? range.end : range.first, .initial_end = range.end});
    }
  }

  Options NewTableOptions(Options options) const override {
    return settings_.debezium.empty() ? options : DebeziumTableOptions(settings_.debezium, options);
  }

  void CheckFits(const Table& table, const Options& options) override {
    if (settings_.debezium.empty()) return;
    CheckTakesChanges(table, options, "Debezium");
    CheckFitsDebezium(settings_.debezium, table, options);
  }

  void Prepare(const std::optional<Table>& table, const Options& options) override {
    delete_target_ = DeleteTargetOf(table, settings_, options, !tombstones_.empty());
  }

  std::string delete_column() const override {
    return settings_.debezium.empty() ? "" : kDebeziumOperationColumn;
  }

  arrow::FieldVector added_columns() const override {
    return settings_.streamer.appends_offsets ? OffsetColumns::Fields() : arrow::FieldVector();
  }

  bool IsOwn(const ExtraMetadata& metadata) const override {
    return KafkaCheckpoint::IsIn(metadata, topic_);
  }

  void Resume(const History& history) override {
    const ExtraMetadata* metadata = history();
    KafkaCheckpoint stored =
        metadata == nullptr ? KafkaCheckpoint() : KafkaCheckpoint::Parse(*metadata);
    const std::string& given = settings_.streamer.checkpoint;
    const bool is_reset = !given.empty() && given != stored.streamer.reset;
    const bool has_offsets = is_reset || metadata != nullptr;
    if (!has_offsets) CheckCanStart();
    must_commit_start_ = is_reset || (starts_at_end_ && !has_offsets);
    streamer_ = stored.streamer;
    if (is_reset) {
      streamer_.reset = given;
      stored = {.partitions = OffsetsOfFlag()};
    }
    truncates_.Resume(metadata);
    progress_.Resume(metadata);
    tombstones_.Resume(metadata);
    if (!topic_id_.empty() && !stored.topic_id.empty() && stored.topic_id != topic_id_) {
      const std::string reason =
          absl::StrCat(settings_.from, " has been made anew since the table's checkpoint");
      if (!settings_.skips_expired)
        Fail(ErrorKind::kNotFound, reason, ". To take it from its start, give --skip-expired");
      ctx_.warn(reason + ". Taking it from its start");
      for (int32_t partition = 0; partition < std::ssize(partitions_); ++partition)
        Start(partition, 0);
      return;
    }
    std::map<int32_t, PartitionPosition>& offsets = stored.partitions;
    if (!offsets.empty() && offsets.rbegin()->first >= std::ssize(partitions_)) AddPartitions();
    if (!offsets.empty() && offsets.rbegin()->first >= std::ssize(partitions_)) {
      Fail(ErrorKind::kInvalidInput, "the table's checkpoint has partition ",
           offsets.rbegin()->first, " of ", topic_,
           ", which the topic lacks. If it was made anew, ingest it into a new table");
    }
    for (int32_t partition = 0; partition < std::ssize(partitions_); ++partition)
      Start(partition, has_offsets ? offsets[partition].next : partitions_[partition].start,
            offsets[partition].last);
  }

  std::optional<MicroBatch> Take(int64_t deadline_millis) override {
    constexpr int kEventsPerClockCheck = 256;
    constexpr int64_t kMaxWaitMillis = 50;
    const auto take = std::function<void(const KafkaConsumer::Event&)>(
        std::bind_front(&KafkaSource::OnEvent, this));
    parts_.clear();
    tombstones_.Clear();
    offset_columns_.Clear();
    bytes_ = messages_ = empty_messages_ = 0;
    const KafkaCheckpoint before = Checkpoint();
    int64_t last_event_at = ctx_.clock().NowMillis();
    for (int64_t now = last_event_at; !must_commit_start_ && !settings_.should_stop() &&
                                      !is_full() && (settings_.follows || !is_caught_up());) {
      if (settings_.follows && now >= partitions_due_) AddPartitions();
      int events = 0;
      const auto wait =
          static_cast<int>(std::clamp<int64_t>(deadline_millis - now, 0, kMaxWaitMillis));
      while (events < kEventsPerClockCheck && !is_full() &&
             consumer_->Poll(events == 0 ? wait : 0, take))
        ++events;
      ctx_.CheckCancelled();
      now = ctx_.clock().NowMillis();
      if (events > 0) last_event_at = now;
      if (now >= deadline_millis && (settings_.follows || bytes_ > 0)) break;
      if (!settings_.follows && now - last_event_at > kIdleTimeoutMillis)
        Fail(ErrorKind::kIo, settings_.from, " has given nothing for ", kIdleTimeoutMillis / 1000,
             " seconds. Check its brokers, and run this again");
    }
    if (!std::exchange(must_commit_start_, false) && bytes_ + empty_messages_ == 0)
      return std::nullopt;
    if (empty_messages_ > 0 && settings_.debezium.empty()) {
      ctx_.warn(absl::StrCat("left out ", Counted(empty_messages_, "message"),
                             skips_tombstones() ? " with no value" : " with no value and no key"));
    }
    MicroBatch micro_batch;
    micro_batch.open = [this](const Destination& destination) {
      return std::vector{Open(destination)};
    };
    micro_batch.checkpoint = [this](const TableFeatures& features) {
      return ExtraMetadataOf(Checkpoint(), features);
    };
    micro_batch.lag = Lag();
    micro_batch.lag_unit = "message";
    micro_batch.marks_deletes = !tombstones_.empty() && settings_.debezium.empty();
    micro_batch.truncation = [this, before]() -> std::optional<Truncation> {
      if (!truncates_.is_due()) return std::nullopt;
      Truncation truncation;
      truncation.survivors = [this](const BatchPtr& rows) { return truncates_.Survivors(rows); };
      truncation.checkpoint = [this, before](const TableFeatures& features) {
        return ExtraMetadataOf(before, features);
      };
      return truncation;
    };
    return micro_batch;
  }

  bool is_caught_up() const override {
    return !must_commit_start_ && std::ranges::all_of(partitions_, [](const Partition& partition) {
      // A checkpoint past the partition's end doesn't count: the broker will report it as out of
      // range.
      return partition.has_ended || partition.next == partition.initial_end ||
             (partition.has_moved && partition.next > partition.initial_end);
    });
  }

 private:
  struct Partition {
    int64_t start = 0;        // For a table with no checkpoint.
    int64_t initial_end = 0;  // Its end offset when the job began.
    int64_t next = 0;
    bool has_moved = false;
    bool has_ended = false;
    std::optional<MessageIdentity> last;
  };

  bool is_full() const {
    return bytes_ >= settings_.commit_bytes || messages_ >= settings_.streamer.commit_messages;
  }

  bool skips_tombstones() const {
    return settings_.streamer.has_source() && settings_.debezium.empty();
  }

  // For a table with no checkpoint.
  void CheckCanStart() const {
    if (starts_at_end_ && !settings_.follows) {
      Fail(ErrorKind::kUsage,
           "auto.offset.reset=latest, which is Hudi Streamer's default, needs --follow until the "
           "table has a checkpoint, or there would never be anything to take. To take the whole "
           "topic, give -o kafka.auto.offset.reset=earliest");
    }
    if (starts_at_group_) {
      Fail(ErrorKind::kUnsupported,
           "auto.offset.reset=group needs a consumer group, and Parka joins none. Give the group's "
           "offsets as --checkpoint ",
           topic_, ",0:OFFSET,1:OFFSET");
    }
  }

  // What --checkpoint says. As in Streamer, a partition that it leaves out is taken from its start.
  std::map<int32_t, PartitionPosition> OffsetsOfFlag() {
    using enum StreamerSettings::CheckpointType;
    const std::string& given = settings_.streamer.checkpoint;
    const StreamerSettings::CheckpointType type = settings_.streamer.checkpoint_type;
    std::map<int32_t, PartitionPosition> offsets;
    int64_t number = 0;
    const bool is_number = IsDigits(given) && absl::SimpleAtoi(given, &number);
    if (is_number && type == kTimestamp) {
      for (int32_t partition = 0; partition < std::ssize(partitions_); ++partition)
        offsets[partition].next = consumer_->OffsetAt(partition, number);
    } else if (is_number && type == kSingleOffset && partitions_.size() == 1) {
      offsets[0].next = number;
    } else if (given.starts_with(topic_ + ",")) {
      try {
        offsets = KafkaCheckpoint::ParseOffsets(given);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): refused below.
      }
    }
    if (offsets.empty() || offsets.rbegin()->first >= std::ssize(partitions_)) {
      Fail(ErrorKind::kUsage, "--checkpoint ", Quoted(given), " is not a place in ", topic_,
           ", which has ", Counted(partitions_.size(), "partition"), ". Give ", topic_,
           ",0:OFFSET and so on, or a number with hoodie.streamer.source.kafka.checkpoint.type");
    }
    for (int32_t partition = 0; partition < std::ssize(partitions_); ++partition) {
      if (!offsets.contains(partition))
        offsets[partition].next = consumer_->RangeOf(partition).first;
    }
    return offsets;
  }

  // The `last` message is read again, to see that the log is still the one that it was taken from.
  void Start(int32_t number, int64_t next, std::optional<MessageIdentity> last = std::nullopt) {
    Partition& partition = partitions_[number];
    partition = {
        .start = partition.start, .initial_end = partition.initial_end, .next = next, .last = last};
    consumer_->Start(number, last ? last->offset : next);
  }

  NamedFile Open(const Destination& destination) {
    const bool is_debezium = !settings_.debezium.empty();
    const RejectMessage reject = RejectTo(destination, settings_.from);
    std::vector<Messages> received = std::exchange(parts_, {});
    std::vector<DecodedMessages> parts(received.size());
    ctx_.ForEach(parts.size(), [&](size_t i) {
      parts[i] = decoder_(std::move(received[i]), reject);
      if (is_debezium) {
        parts[i] = FlattenDebeziumEvents(parts[i], settings_.debezium, destination.columns,
                                         truncates_, progress_, reject);
      }
      if (settings_.streamer.appends_offsets) offset_columns_.AppendTo(parts[i]);
    });
    progress_.Advance();
    tombstones_.AddDeletes(parts, delete_target_, reject);
    if (is_debezium) truncates_.Apply(parts, reject);
    return OpenMessages(settings_.from, std::move(parts), settings_.files.date_order, destination,
                        ctx_);
  }

  void AddPartitions() {
    constexpr int kAnswerMillis = 500;
    int32_t count = 0;
    try {
      count = consumer_->CountPartitions(kAnswerMillis);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the consumer warns of an outage.
    }
    while (std::ssize(partitions_) < count) {
      partitions_.emplace_back();
      Start(static_cast<int32_t>(partitions_.size()) - 1, 0);
    }
    partitions_due_ = ctx_.clock().NowMillis() + kPartitionCheckMillis;
  }

  void OnEvent(const KafkaConsumer::Event& event) {
    using enum KafkaConsumer::Event::Kind;
    if (event.kind == kOutOfRange) return HandleGap(event.partition);
    Partition& partition = partitions_.at(event.partition);
    if (event.kind == kEnd) {
      if (partition.last && event.offset < partition.next) return HandleGap(event.partition);
      // Skips transaction markers, which take up offsets but are not delivered.
      partition.next = std::max(partition.next, event.offset);
      partition.has_moved = partition.has_ended = true;
      return;
    }
    const MessageIdentity identity{event.offset, event.leader_epoch, event.timestamp};
    if (event.offset < partition.next) {
      if (partition.last && event.offset >= partition.last->offset && identity != *partition.last)
        HandleRewrite(event.partition);
      return;
    }
    const bool follows_gap = event.offset > partition.next;
    partition.has_moved = true;
    partition.next = event.offset + 1;
    partition.last = identity;
    Keep(event, follows_gap);
  }

  void Keep(const KafkaConsumer::Event& event, bool follows_gap) {
    const bool is_tombstone = event.kind == KafkaConsumer::Event::Kind::kTombstone;
    if (is_tombstone && (event.key.data() == nullptr || skips_tombstones())) {
      ++empty_messages_;
      return;
    }
    if (parts_.empty() || parts_.back().bytes() >= kPartBytes) parts_.emplace_back();
    const MessageOrigin origin{event.partition, event.offset, sequence_++};
    ++messages_;
    if (is_tombstone) {
      constexpr int64_t kBytesPerTombstone = 256;
      tombstones_.Add(parts_.size() - 1, origin, event.key, follows_gap);
      bytes_ += 2 * std::ssize(event.key) + kBytesPerTombstone;
      return;
    }
    tombstones_.AddSample(origin, event.key);
    if (settings_.streamer.appends_offsets) {
      constexpr int64_t kBytesOfOffsetColumns = 256;
      offset_columns_.Add(origin, event.timestamp, event.key);
      bytes_ += 2 * std::ssize(event.key) + kBytesOfOffsetColumns;
    }
    bytes_ -= parts_.back().bytes();
    parts_.back().Add(origin, event.value);
    bytes_ += parts_.back().bytes();
  }

  void HandleGap(int32_t number) {
    const KafkaConsumer::Range range = consumer_->RangeOf(number);
    Partition& partition = partitions_.at(number);
    const int64_t next = partition.next;
    if (partition.last && partition.last->offset < range.first) partition.last.reset();
    if (next >= range.first && next <= range.end) return Start(number, next, partition.last);
    const std::string where = absl::StrCat("partition ", number, " of ", settings_.from);
    StartOver(
        number, range.first,
        next < range.first
            ? absl::StrCat("offsets ", next, " to ", range.first - 1, " of ", where,
                           " are lost: they expired before they were ingested")
            : absl::StrCat(where, " ends at offset ", range.end, ", before the table's checkpoint ",
                           next, ": it has been cut short or made anew"));
  }

  void HandleRewrite(int32_t number) {
    StartOver(number, consumer_->RangeOf(number).first,
              absl::StrCat("partition ", number, " of ", settings_.from,
                           " has other messages before offset ", partitions_.at(number).next,
                           " than those that were ingested: it has been cut short and written "
                           "again, as after an unclean leader election"));
  }

  void StartOver(int32_t number, int64_t first, const std::string& reason) {
    if (!settings_.skips_expired)
      Fail(ErrorKind::kNotFound, reason, ". To go on from offset ", first, ", give --skip-expired");
    ctx_.warn(absl::StrCat(reason, ". Going on from offset ", first));
    Start(number, first);
  }

  KafkaCheckpoint Checkpoint() const {
    KafkaCheckpoint checkpoint;
    checkpoint.topic_id = topic_id_;
    checkpoint.streamer = streamer_;
    for (int32_t i = 0; i < std::ssize(partitions_); ++i)
      checkpoint.partitions[i] = PartitionPosition{partitions_[i].next, partitions_[i].last};
    return checkpoint;
  }

  ExtraMetadata ExtraMetadataOf(const KafkaCheckpoint& checkpoint,
                                const TableFeatures& features) const {
    ExtraMetadata metadata = checkpoint.ToExtraMetadata(topic_, features);
    truncates_.AddExtraMetadata(metadata);
    progress_.AddExtraMetadata(metadata);
    tombstones_.AddExtraMetadata(metadata);
    return metadata;
  }

  int64_t Lag() const {
    int64_t lag = 0;
    for (int32_t i = 0; i < std::ssize(partitions_); ++i)
      lag += std::max<int64_t>(
          std::max(consumer_->KnownEndOf(i), partitions_[i].initial_end) - partitions_[i].next, 0);
    return lag;
  }

  const OperationContext& ctx_;
  const IngestSettings& settings_;
  MessageDecoder decoder_;
  Tombstones tombstones_;
  DeleteTarget delete_target_;
  Truncates truncates_;
  LogProgress progress_;
  OffsetColumns offset_columns_;
  StreamerCheckpoint streamer_;
  std::string topic_;
  std::string topic_id_;
  bool starts_at_end_ = false;
  bool starts_at_group_ = false;
  // The starting offsets must be committed even with no messages, or a restart would begin
  // somewhere else.
  bool must_commit_start_ = false;
  std::unique_ptr<KafkaConsumer> consumer_;
  std::vector<Partition> partitions_;
  int64_t partitions_due_ = 0;

  std::vector<Messages> parts_;
  int64_t bytes_ = 0;
  int64_t messages_ = 0;
  int64_t empty_messages_ = 0;
  int64_t sequence_ = 0;
};

std::unique_ptr<Source> OpenTopic(const OperationContext& ctx, const IngestSettings& settings,
                                  const Options& options) {
  return std::make_unique<KafkaSource>(ctx, settings, options);
}

}  // namespace

MakeKafkaSource* const parka_make_kafka_source = OpenTopic;

}  // namespace parka
