"""Earmark as an ESPHome component, in the place of `micro_wake_word`. An export has this file as `__init__.py`."""

import re
from pathlib import Path

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome import automation
from esphome.components import microphone
from esphome.const import CONF_ID, CONF_MICROPHONE
from esphome.types import ConfigType

DEPENDENCIES = ["microphone"]
CONF_FALSE_ALARMS_PER_HOUR = "false_alarms_per_hour"
CONF_STOP_AFTER_DETECTION = "stop_after_detection"
CONF_ON_WAKE_WORD_DETECTED = "on_wake_word_detected"

WakeWord = cg.esphome_ns.namespace("earmark").class_("WakeWord", cg.Component)


def _exported(name: str) -> int:
    header = Path(__file__).with_name("earmark_build.h").read_text(encoding="utf-8")
    return int(re.findall(rf"#define EARMARK_{name} (\d+)", header)[0])


def _has_keywords(config: ConfigType) -> ConfigType:
    if not _exported("KEYWORD_COUNT"):
        raise cv.Invalid(f"{Path(__file__).parent} has no keywords; give your .kws files to `earmark export`")
    return config


CONFIG_SCHEMA = cv.All(
    cv.Schema(
        {
            cv.GenerateID(): cv.declare_id(WakeWord),
            cv.Optional(CONF_MICROPHONE, default={}): microphone.microphone_source_schema(),
            cv.Optional(CONF_FALSE_ALARMS_PER_HOUR, default=0.5): cv.float_range(min=1e-30, max=1e30),
            cv.Optional(CONF_STOP_AFTER_DETECTION, default=True): cv.boolean,
            cv.Optional(CONF_ON_WAKE_WORD_DETECTED): automation.validate_automation(single=True),
        }
    ).extend(cv.COMPONENT_SCHEMA),
    _has_keywords,
)
_FITTING_MICROPHONE = microphone.final_validate_microphone_source_schema("earmark", _exported("SAMPLE_RATE"))
FINAL_VALIDATE_SCHEMA = cv.Schema({cv.Required(CONF_MICROPHONE): _FITTING_MICROPHONE}, extra=cv.ALLOW_EXTRA)

_TARGET = cv.Schema({cv.GenerateID(): cv.use_id(WakeWord)})
automation.register_apply_action("earmark.start", _TARGET, automation.ApplyCall("start()"))
automation.register_apply_action("earmark.stop", _TARGET, automation.ApplyCall("stop()"))
automation.register_apply_condition("earmark.is_running", _TARGET, "is_running()")


async def to_code(config: ConfigType) -> None:
    source = await microphone.microphone_source_to_code(config[CONF_MICROPHONE])
    settings = config[CONF_FALSE_ALARMS_PER_HOUR], config[CONF_STOP_AFTER_DETECTION]
    wake_word = cg.new_Pvariable(config[CONF_ID], source, *settings)
    await cg.register_component(wake_word, config)
    if on_detected := config.get(CONF_ON_WAKE_WORD_DETECTED):
        await automation.build_automation(wake_word.get_trigger(), [(cg.std_string, "wake_word")], on_detected)
