#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "timeline/table_context.h"

namespace parka {

// Tells other writers that an instant's owner is alive, so that they don't roll it back.
class Heartbeat {
 public:
  Heartbeat(const TableContext& table, const std::string& instant);
  // Stops and removes the heartbeat.
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

 private:
  std::shared_ptr<Storage> storage_;
  std::string path_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace parka
