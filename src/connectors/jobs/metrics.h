// The figures of a long-running job, served in Prometheus's text format.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace parka {

// A name that ends in _total is a counter's, and any other a gauge's.
struct Metric {
  std::string_view name;
  std::string_view help;
};

// Thread-safe.
class Metrics {
 public:
  // Each sample has `table` as a label. Unless `address` is empty, it is the HOST:PORT at which an
  // HTTP GET of /metrics gives them, for as long as this lives. Port 0 means any that is free.
  Metrics(std::string table, const std::string& address);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  // A sentence with the URL, or "" if they aren't served.
  const std::string& announcement() const { return announcement_; }

  // `label` is like outcome="inserted", or empty.
  void Add(const Metric& counter, int64_t amount, const std::string& label = "");
  void Set(const Metric& gauge, int64_t value, const std::string& label = "");
  // For a figure that is no longer known.
  void Unset(const Metric& gauge);
  std::string ToText() const;

 private:
  struct Samples {
    std::string_view help;
    std::map<std::string, int64_t> by_label;
  };

  void Listen(const std::string& address);
  void Serve(const std::stop_token& stop) const;
  void Answer(int connection) const;

  std::string table_;
  std::string announcement_;
  mutable std::mutex mutex_;
  std::map<std::string_view, Samples> samples_;
  int listener_ = -1;
  std::jthread server_;
};

}  // namespace parka
