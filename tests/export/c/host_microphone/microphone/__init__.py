"""In the place of ESPHome's `microphone`, which needs an ESP32. It plays the raw file `audio.raw`."""

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome.const import CONF_ID

MicrophoneSource = cg.esphome_ns.namespace("microphone").class_("MicrophoneSource")
CONFIG_SCHEMA = cv.Schema({})


def microphone_source_schema():
    return cv.Schema({cv.GenerateID(): cv.declare_id(MicrophoneSource)})


def final_validate_microphone_source_schema(name, sample_rate):
    return lambda config: config


async def microphone_source_to_code(config):
    return cg.new_Pvariable(config[CONF_ID])
