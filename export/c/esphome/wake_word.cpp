#include "wake_word.h"

#include <algorithm>
#include <cstring>

#include "esphome/core/hal.h"
#include "esphome/core/helpers.h"
#include "esphome/core/log.h"

#ifdef USE_ESP32
#include <freertos/FreeRTOS.h>
#include <freertos/task.h>
#else
#include <thread>
#endif

namespace esphome::earmark {

static const char *const TAG = "earmark";
static constexpr uint32_t IDLE_MS = 10;

bool WakeWord::make_spotter_() {
  const size_t room = earmark_size();
  void *memory = RAMAllocator<uint8_t>(RAMAllocator<uint8_t>::PREFER_INTERNAL).allocate(room);
  this->ring_ = RAMAllocator<int16_t>().allocate(RING_SAMPLES);
  if (memory == nullptr || this->ring_ == nullptr) {
    ESP_LOGE(TAG, "There are not %u bytes free; enable PSRAM, or export with --max-keywords 1", unsigned(room));
    return false;
  }
  this->spotter_ = earmark_init(memory, room);
  if (const earmark_status status = earmark_load_keywords(this->spotter_); status != EARMARK_OK) {
    ESP_LOGE(TAG, "A keyword %s", earmark_explain(status));
    return false;
  }
  for (int slot = 0; slot < EARMARK_SLOTS; slot++) {
    earmark_set_rate(this->spotter_, slot, this->false_alarms_per_hour_);
  }
  return true;
}

bool WakeWord::start_task_() {
#ifdef USE_ESP32
  // The priority is that of micro_wake_word's task.
  constexpr uint32_t stack_bytes = 4096;
  constexpr UBaseType_t priority = 3;
  const TaskFunction_t run = [](void *self) { static_cast<WakeWord *>(self)->listen_(); };
  return xTaskCreate(run, TAG, stack_bytes, this, priority, nullptr) == pdPASS;
#else
  std::thread(&WakeWord::listen_, this).detach();
  return true;
#endif
}

void WakeWord::setup() {
  if (!this->make_spotter_() || !this->start_task_()) {
    this->stop();
    this->mark_failed();
    return;
  }
  this->source_->add_data_callback([this](const microphone::AudioCapture &capture) { this->keep_(capture.data); });
}

void WakeWord::dump_config() {
  ESP_LOGCONFIG(TAG, "Earmark, on base %s, at %g false alarms an hour:", EARMARK_BASE, this->false_alarms_per_hour_);
  for (const earmark_keyword *keyword = earmark_keywords; keyword->name != nullptr; keyword++) {
    ESP_LOGCONFIG(TAG, "  %s", keyword->name);
  }
}

void WakeWord::start() {
  if (!this->is_failed() && !this->running_.exchange(true)) {
    this->source_->start();
  }
}

void WakeWord::stop() {
  if (this->running_.exchange(false)) {
    this->source_->stop();
    this->session_start_ = this->written_.load();
    this->session_++;
  }
}

void WakeWord::keep_(std::span<const uint8_t> data) {
  if (!this->running_) {
    return;
  }
  const uint32_t written = this->written_;
  const uint32_t given = data.size() / sizeof(int16_t);
  const uint32_t kept = std::min<uint32_t>(given, RING_SAMPLES - (written - this->read_));
  for (uint32_t at = 0; at < kept; at++) {
    std::memcpy(&this->ring_[(written + at) % RING_SAMPLES], &data[at * sizeof(int16_t)], sizeof(int16_t));
  }
  this->written_ = written + kept;
  this->dropped_ += given - kept;
}

void WakeWord::listen_() {
  const earmark_handler report = [](const earmark_detection *detection, void *context) {
    auto *self = static_cast<WakeWord *>(context);
    self->detected_ = self->heard_session_ * EARMARK_SLOTS + detection->slot;
  };
  while (true) {
    if (const uint32_t session = this->session_; session != this->heard_session_) {
      this->heard_session_ = session;
      this->read_ = this->session_start_.load();
      earmark_reset(this->spotter_);
    }
    const uint32_t first = this->read_ % RING_SAMPLES;
    const uint32_t count = std::min<uint32_t>(this->written_ - this->read_, RING_SAMPLES - first);
    earmark_process(this->spotter_, this->ring_ + first, count, report, this);
    this->read_ += count;
    // Even when it is behind, lower tasks get a turn.
    delay(count > 0 ? 1 : IDLE_MS);
  }
}

void WakeWord::loop() {
  if (const uint32_t dropped = this->dropped_.exchange(0); dropped > 0) {
    ESP_LOGW(TAG, "Listening fell behind, and lost %u samples; run the CPU at its top speed", unsigned(dropped));
  }
  const uint32_t detected = this->detected_.exchange(NOTHING);
  if (detected == NOTHING || detected / EARMARK_SLOTS != this->session_) {
    return;
  }
  const char *name = earmark_keywords[detected % EARMARK_SLOTS].name;
  ESP_LOGD(TAG, "Detected '%s'", name);
  // First, so that the automation may start it again.
  if (this->stop_after_detection_) {
    this->stop();
  }
  this->trigger_.trigger(name);
}

}  // namespace esphome::earmark
