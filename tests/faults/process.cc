#include "process.h"

#include <absl/strings/match.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "common/row_builder.h"
#include "core/schema/columns.h"

namespace parka {
namespace {

BatchPtr BatchOf(const Rows& rows) {
  RowBuilder batch({"part"}, {"id", "value"});
  for (const auto& [id, value] : rows) batch.Add({absl::StrCat("p", id % 2)}, {id, value});
  return batch.Finish();
}

}  // namespace

Process::Process(MemoryDisk& disk, uint64_t seed)
    : random_(seed), storage_(Mount(disk, clock, [this](const Step& step) { on_step(step); })) {
  runtime->clock = clock;
  runtime->random = std::ref(random_);
  ctx.warn = [this](const std::string& text) { warnings.push_back(text); };
}

void Process::Create(const std::string& type, Options options) const {
  options.Set(Option::kRecordKey, "id");
  options.Set(Option::kOrderingFields, "value");
  options.Set(Option::kPartitionFields, "part");
  options.Set(Option::kTableType, type);
  Table::Define(ctx, {storage_, kTablePath}, *BatchOf({})->schema(), options).Create();
}

WriteInput Process::InputOf(const Rows& rows) {
  return {1, [batch = BatchOf(rows)](size_t) { return StreamOf({batch}); }, nullptr};
}

WriteSummary Process::Write(const Rows& rows, const std::string& operation, Options options) const {
  options.Set(Option::kOperation, operation);
  return Open().Write(InputOf(rows), options);
}

Rows Process::RowsOf(const Table& table, const Query& query) const {
  Rows rows;
  ReadInOrder(
      table.Read(query).Plan({kMetaColumnCount + 1, kMetaColumnCount + 2}), ctx,
      [&](const BatchPtr& batch) {
        const auto& ids = As<arrow::Int64Array>(*batch->column(0));
        for (int64_t row = 0; row < batch->num_rows(); ++row) {
          if (!rows.emplace(ids.Value(row), As<arrow::Int64Array>(*batch->column(1)).Value(row))
                   .second) {
            throw std::logic_error(absl::StrCat("the key ", ids.Value(row), " is there twice"));
          }
        }
      });
  return rows;
}

Options OptionsOf(const std::map<Option, std::string>& values) {
  Options options;
  for (const auto& [option, value] : values) options.Set(option, value);
  return options;
}

std::string NameOf(Form form) {
  return std::array{"Plain",    "Version6", "Indexed",        "IndexedVersion6",
                    "Version2", "Version5", "IndexedVersion5"}
      .at(static_cast<int>(form));
}

Options OptionsOf(Form form) {
  Options options;
  const std::string name = NameOf(form);
  options.Set(Option::kTableVersion,
              absl::StrContains(name, "Version") ? name.substr(name.size() - 1) : "9");
  if (form == Form::kIndexedVersion5) {
    options.Set(Option::kColumnStats, "true");
    options.Set(Option::kMetadataDeltaCommits, "3");
  }
  if (form == Form::kIndexed || form == Form::kIndexedVersion6) {
    options.Set(Option::kIndexType, "RECORD_INDEX");
    options.Set(Option::kMetadataDeltaCommits, "3");
  }
  return options;
}

std::optional<Error> FailureOf(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace parka
