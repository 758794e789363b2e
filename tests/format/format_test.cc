#include <absl/strings/escaping.h>
#include <arrow/buffer.h>
#include <gmock/gmock.h>

#include "common/error.h"
#include "core/config/file_names.h"
#include "core/config/table_config.h"
#include "format/avro/avro_schema.h"
#include "format/bloom_filter.h"
#include "format/log/delete_block.h"
#include "format/log/log_file.h"
#include "format/properties.h"
#include "format/utf16.h"

namespace parka {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string FromHex(std::string_view hex) {
  std::string bytes;
  EXPECT_TRUE(absl::HexStringToBytes(hex, &bytes));
  return bytes;
}

TEST(BloomFilter, SetsTheBitsThatJavaSets) {
  // Java's filter for 60,000 keys has 2,587,966 bits, and these are the first three for "abc".
  std::string bytes = FromHex(
      "ffffffff"
      "00000003"
      "01"
      "00277d3e");
  const size_t header = bytes.size();
  bytes.resize(header + (2587966 + 7) / 8);
  for (const int bit : {144227, 2031112, 412226}) bytes[header + bit / 8] |= 1 << (bit % 8);
  const BloomFilter filter = BloomFilter::Parse(absl::Base64Escape(bytes), "SIMPLE");
  EXPECT_TRUE(filter.MayContainAny({{"other", "abc"}}));
  EXPECT_FALSE(filter.MayContainAny({{"other", "abd", ""}}));
}

TEST(BloomFilter, FindsEachKeyWhateverItsNeighboursLengths) {
  std::vector<std::string> keys;
  for (int i = 0; i < 1000; ++i) keys.push_back(absl::StrCat(std::string(i % 23, '\xE9'), i));
  BloomFilter filter(1000, 1e-6);
  filter.Add(std::vector<std::string_view>(keys.begin(), keys.end()));
  const BloomFilter stored = BloomFilter::Parse(filter.Serialize(), BloomFilter::kTypeCode);
  for (const std::string& key : keys) {
    EXPECT_TRUE(stored.MayContainAny({{key}}));
    EXPECT_FALSE(stored.MayContainAny({{key + "x"}}));
  }
}

TEST(Properties, FollowJavasSyntax) {
  const Properties expected = {{"a", "x:y=z"}, {"b c", "é😀"}, {"d", "one two"}, {"e", ""}};
  EXPECT_EQ(
      ParseProperties("#note\r\na=x\\:y\\=z\nb\\ c : \xE9\\uD83D\\uDE00\nd one \\\n   two\ne"),
      expected);
  EXPECT_EQ(ParseProperties(FormatProperties(expected)), expected);
}

TEST(Properties, HaveJavasChecksum) {
  EXPECT_EQ(TableChecksum(
                {{"hoodie.database.name", "default"}, {"hoodie.table.name", "v8_trips_8i3u1d"}}),
            "1197752875");
}

TEST(Utf16, OrdersSurrogatePairsAsJavaDoes) {
  EXPECT_TRUE(JavaLess("😀", "\uFFFD"));
  EXPECT_TRUE(JavaLess("\uD7FF", "😀"));
  EXPECT_TRUE(JavaLess("a", "ab"));
  EXPECT_FALSE(JavaLess("a", "a"));
}

TEST(FileNames, ParseOnlyDataFiles) {
  for (const char* name :
       {"f-0_0-1-2_20240101000000000.parquet", ".f-0_20240101000000000.log.12_0-1-2",
        ".f-0_20240101000000.log.1", ".f_20240101000000.log.1_0-1-2.cdc"}) {
    EXPECT_EQ(ParseDataFileName(name).value_or(DataFileName()).ToString(), name);
  }
  for (const char* name :
       {".f-0_0-1-2_20240101000000000.parquet.crc", "..f-0_20240101000000.log.1_0-1-2.crc",
        "part-0000.parquet", ".hoodie_partition_metadata.parquet", "a_b_c.parquet"}) {
    EXPECT_FALSE(ParseDataFileName(name)) << name;
  }
}

TEST(DeleteBlock, IsEncodedAsJavaEncodesIt) {
  const std::string expected = FromHex(
      "00000003"
      "0000000f"
      "02020e"
      "54584e2d303032"
      "0200"
      "0400"
      "00");
  EXPECT_EQ(EncodeDeleteBlock({{.key = "TXN-002"}}, DeleteBlockForm::kAvro), expected);
}

TEST(AvroSchema, RefusesWhatWouldNeverEnd) {
  const auto parse = [](const std::string& json) { return [json] { ParseAvroSchema(json); }; };
  EXPECT_THAT(parse(R"({"type":"record","name":"a","fields":[{"name":"f","type":["null","a"]}]})"),
              ThrowsMessage<Error>(HasSubstr("contains itself")));
  EXPECT_THAT(parse(std::string(100'000, '[')), ThrowsMessage<Error>(HasSubstr("deeper")));
  std::string doubling = R"({"type":"record","name":"r0","fields":[]})";
  for (int level = 1; level < 40; ++level) {
    doubling =
        absl::StrCat(R"({"type":"record","name":"r)", level, R"(","fields":[{"name":"a","type":)",
                     doubling, R"(},{"name":"b","type":"r)", level - 1, R"("}]})");
  }
  EXPECT_THAT(parse(doubling), ThrowsMessage<Error>(HasSubstr("types")));
}

class LogFraming : public testing::Test, OutputFile {
 protected:
  LogFraming() {
    first_size = WriteLogBlock(BlockType::kAvro, {{BlockKey::kInstant, "1"}}, "first", *this);
    WriteLogBlock(BlockType::kDelete, {{BlockKey::kInstant, "2"}}, "second", *this);
  }

  std::vector<BlockType> Types() const {
    std::vector<BlockType> types;
    for (const LogBlock& block : ScanLogBlocks(*AsInputFile(arrow::Buffer::FromString(bytes))))
      types.push_back(block.type);
    return types;
  }

  std::string bytes;
  int64_t first_size = 0;

 private:
  void Append(std::string_view more) override { bytes += more; }
  void Finish() override {}
};

TEST_F(LogFraming, ReadsWholeBlocks) {
  EXPECT_THAT(Types(), ElementsAre(BlockType::kAvro, BlockType::kDelete));
}

TEST_F(LogFraming, ReportsAnEndThatIsCutOff) {
  while (bytes.pop_back(), std::ssize(bytes) > first_size) {
    ASSERT_THAT(Types(), ElementsAre(BlockType::kAvro, BlockType::kDamaged));
  }
}

TEST_F(LogFraming, FindsTheBlockAfterATornOne) {
  bytes.erase(first_size - 20, 20);
  EXPECT_THAT(Types(), ElementsAre(BlockType::kDamaged, BlockType::kDelete));
}

TEST_F(LogFraming, TrustsNoLength) {
  // The block's, the header's count, a header value's, the content's, and the trailing one.
  for (const int64_t offset : {int64_t{6}, int64_t{22}, int64_t{30}, int64_t{71}, first_size - 8}) {
    bytes[offset] = '\x7F';
    EXPECT_THAT(Types(), ElementsAre(BlockType::kDamaged, BlockType::kDelete)) << offset;
    bytes[offset] = '\0';
  }
}

}  // namespace
}  // namespace parka
