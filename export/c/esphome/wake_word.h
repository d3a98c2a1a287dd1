#pragma once

#include <atomic>
#include <span>
#include <string>

#include "earmark.h"
#include "esphome/components/microphone/microphone_source.h"
#include "esphome/core/automation.h"
#include "esphome/core/component.h"

namespace esphome::earmark {

// The microphone's task fills a ring, a task of our own listens to it, and the main loop fires the trigger.
class WakeWord final : public Component {
 public:
  WakeWord(microphone::MicrophoneSource *source, float false_alarms_per_hour, bool stop_after_detection)
      : source_(source), false_alarms_per_hour_(false_alarms_per_hour), stop_after_detection_(stop_after_detection) {}

  void setup() override;
  void loop() override;
  void dump_config() override;
  float get_setup_priority() const override { return setup_priority::DATA; }

  void start();
  void stop();
  bool is_running() const { return this->running_; }
  Trigger<std::string> *get_trigger() { return &this->trigger_; }

 protected:
  // About half a second at 16 kHz, which covers a vote. A power of two, so that the counters may wrap.
  static constexpr uint32_t RING_SAMPLES = EARMARK_SAMPLE_RATE > 16000 ? 32768 : 8192;
  static constexpr uint32_t NOTHING = UINT32_MAX;

  bool make_spotter_();
  bool start_task_();
  void keep_(std::span<const uint8_t> data);
  [[noreturn]] void listen_();

  microphone::MicrophoneSource *source_;
  float false_alarms_per_hour_;
  bool stop_after_detection_;
  Trigger<std::string> trigger_;
  earmark_spotter *spotter_{nullptr};
  int16_t *ring_{nullptr};
  uint32_t heard_session_{0};  // Only the listening task uses it.

  std::atomic<bool> running_{false};
  std::atomic<uint32_t> written_{0};
  std::atomic<uint32_t> read_{0};
  std::atomic<uint32_t> dropped_{0};
  // Each stop begins a new session, to which nothing that came before it belongs.
  std::atomic<uint32_t> session_{0};
  std::atomic<uint32_t> session_start_{0};
  std::atomic<uint32_t> detected_{NOTHING};  // The session times the slots, plus the slot.
};

}  // namespace esphome::earmark
