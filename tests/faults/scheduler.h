#pragma once

#include <deque>
#include <functional>
#include <random>
#include <semaphore>
#include <thread>
#include <vector>

namespace parka {

// Runs tasks on threads, but only one at a time, so that the seed alone decides their interleaving.
class Scheduler {
 public:
  explicit Scheduler(std::mt19937_64& random) : random_(random) {}

  void Run(size_t count, const std::function<void(size_t)>& task) {
    for (size_t i = 0; i < count; ++i) {
      turns_.emplace_back(0);
      unfinished_.push_back(i);
    }
    std::vector<std::jthread> threads(count);
    for (size_t i = 0; i < count; ++i) {
      threads[i] = std::jthread([&, i] {
        turns_[i].acquire();
        task(i);
        std::erase(unfinished_, i);
        if (!unfinished_.empty()) PassTurn();
      });
    }
    PassTurn();
  }

  // Lets any task go on, the caller included.
  void Yield() {
    const size_t caller = running_;
    PassTurn();
    turns_[caller].acquire();
  }

  size_t unfinished() const { return unfinished_.size(); }

 private:
  void PassTurn() {
    running_ = unfinished_[random_() % unfinished_.size()];
    turns_[running_].release();
  }

  std::mt19937_64& random_;
  std::deque<std::binary_semaphore> turns_;
  std::vector<size_t> unfinished_;
  size_t running_ = 0;
};

}  // namespace parka
