#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <span>
#include <thread>
#include <unistd.h>

namespace esphome::microphone {

struct AudioCapture {
  std::span<const uint8_t> data;
};

// As on an ESP32, the callback runs on a thread of the microphone's own. The program ends when the file does.
class MicrophoneSource {
 public:
  template<typename F> void add_data_callback(F callback) {
    std::thread([this, callback] {
      FILE *file = fopen("audio.raw", "rb");
      uint8_t chunk[500];
      while (fread(chunk, sizeof chunk, 1, file)) {
        std::this_thread::sleep_for(std::chrono::microseconds(1000000 * sizeof chunk / 2 / 16000));
        if (this->enabled_) {
          callback(AudioCapture{chunk});
        }
      }
      fflush(stdout);
      _exit(0);
    }).detach();
  }

  void start() { this->enabled_ = true; }
  void stop() { this->enabled_ = false; }

 protected:
  std::atomic<bool> enabled_{false};
};

}  // namespace esphome::microphone
