import numpy as np
import pytest

from earmark.audio.decoding import decode
from earmark.device.stages.features import FrontEnd
from earmark.trainer.aligned.voice.corruption import Severity
from earmark.trainer.base.scenes import SILENCE, Home, SceneMixer
from tests.support import SPEECH, pcm

AS_IT_IS = Severity(warp=(1, 1), tempo=(1, 1), gain_db=(0, 0), equaliser_db=0, telephone_share=0)
STARTS, FRAMES = np.arange(50, 450, 50), 128


@pytest.fixture(scope="module")
def speech_rows():
    return pcm(np.concatenate([decode(SPEECH)[: 500 * 320], np.zeros(40 * 320, np.float32)])).reshape(-1, 320)


@pytest.fixture(scope="module")
def scenes(speech_rows):
    mixer = SceneMixer(FrontEnd(), speech_rows.reshape(-1), None, rooms=2)
    quiet = {"room_share": 0, "talker_share": 0, "noise_share": 0, "snr_db": (5, 8), "talker_db": (5, 8)}
    return lambda **home: mixer.scenes(np.random.default_rng(0), Home(AS_IT_IS, **quiet | home), STARTS, FRAMES)


@pytest.mark.parametrize("home", [{}, {"late_share": 1}, {"leaving_share": 1}, {"run_on_share": 1}])
def test_a_scene_says_which_frame_is_heard(scenes, speech_rows, home):
    log_mel, spoken, clarity = scenes(**home)
    heard = np.exp(log_mel[:, 1::2]).sum(2) ** 0.25
    said = np.where(spoken == SILENCE, 0, speech_rows.std(1)[spoken - 1]) ** 0.5
    assert np.corrcoef(heard.ravel(), said.ravel())[0, 1] > 0.85
    assert (np.diff(spoken % len(speech_rows)) % len(speech_rows) != 1).any(1).all() == bool(home)
    assert (clarity == 1).all()


@pytest.mark.parametrize("share", ["room_share", "talker_share", "noise_share", "fault_share"])
def test_whatever_spoils_a_scene_makes_it_unclear(scenes, share):
    spoilt = scenes(**{share: 1})
    assert (spoilt.clarity == 0).all()
    assert np.abs(spoilt.log_mel - scenes().log_mel).mean() > 0.3
