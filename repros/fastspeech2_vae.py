# /// script
# requires-python = "==3.8.*"
# dependencies = ["paddlepaddle-gpu==2.2.1", "numpy<1.24", "protobuf<3.21", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/jerryuhoo/VTuberTalk/issues/8"
# package = "paddlepaddle-gpu"  # the only 2.2.1 left on the index; it runs on a CPU
# preload = ["../fixtures/dl_sym.c"]
#
# [[tool.reproof.signature]]  # as reported: 2.2 and 2.3
# raises = "ValueError"
# match = 'fill_constant\(\): argument \(position 6\) must be float, but got NoneType'
# where = 'mu != None'
#
# [[tool.reproof.signature]]  # 2.0 and 2.1 | 2.4 to 3.2
# match = 'Cannot get attribute \(value\)|(full|__ne__)\(\): argument .* but got NoneType'
# where = 'mu != None'
#
# [tool.reproof.checkout]
# name = "VTuberTalk"
# files = ["train/models/fastspeech2/fastspeech2_updater.py", "train/models/fastspeech2/fastspeech2.py"]
# dependencies = ["paddlespeech==0.2.0", "typeguard<3", "timer"]
# no-deps = ["paddlespeech"]
#
# [tool.reproof.envs.recent]
# requires-python = "==3.11.*"
# dependencies = ["paddlepaddle==2.6.2", "numpy<2", "setuptools"]
# package = "paddlepaddle"
# preload = []
# ///
"""FastSpeech2 trains with use_vae=False, and crashes on the first step with use_vae=True.

Symptom: `fill_constant(): argument (position 6) must be float, but got NoneType`.
Cause: the updater asks `mu != None`. With the VAE on, `mu` is a tensor, so that is Paddle's elementwise `!=`,
which tries to make a tensor of None.
Fix: `mu is not None`. From Paddle 3.3.0 on, `tensor != None` is simply True.
"""

import pytest

from fixtures.campaigns import training_steps
from fixtures.marks import stand_in_only
from fixtures.speech_training import StandIn, assert_trains, checkout_or, step


class Updater(StandIn):
    def vae_is_on(self, mu):
        return mu != None  # noqa: E711


class FixedUpdater(StandIn):
    def vae_is_on(self, mu):
        return mu is not None


def updater(use_vae=True, stand_in=Updater):
    return checkout_or(stand_in, use_vae)


def test_without_vae():
    assert_trains(updater(use_vae=False))


@stand_in_only
def test_fix_is_not_none():
    assert_trains(updater(stand_in=FixedUpdater))


@pytest.mark.bug
def test_with_vae():
    assert_trains(updater())


def campaign():
    return training_steps(updater, step)
