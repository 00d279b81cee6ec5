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

import math

import paddle
import pytest

from fixtures.fastspeech2_vae.checkout import VTuberTalkUpdater
from fixtures.fastspeech2_vae.model import StandInUpdater
from fixtures.marks import stand_in_only
from reproof.guest import requested_checkout
from reproof.guest.fuzzing import Campaign, Operation
from reproof.kit.speech import speech_batch

# 32 random utterances of 3 to 8 phones, padded with zeros. Each phone lasts 1 to 3 frames.
#   text, durations                (32, 8)           int64
#   pitch, energy                  (32, 8, 1)        float32
#   speech                         (32, frames, 20)  float32
#   text_lengths, speech_lengths   (32,)             int64
BATCH = speech_batch(text_lengths=[5, 8, 3, 6] * 8)


class Updater(StandInUpdater):
    def vae_is_on(self, mu):
        return mu != None  # noqa: E711

    def update_core(self, batch):
        loss, mu, logvar = self.model(batch)  # mu has the shape (32, 128), or is None without the VAE
        losses = {"total": loss}
        if self.vae_is_on(mu):
            losses["kl"] = 0.5 * paddle.mean(mu * mu + paddle.exp(logvar) - logvar - 1)
            losses["total"] = loss + losses["kl"]
        self.minimise(losses["total"])
        return {name: float(value) for name, value in losses.items()}


class FixedUpdater(Updater):
    def vae_is_on(self, mu):
        return mu is not None


def updater(use_vae=True, stand_in=Updater):
    """VTuberTalk's own updater with --checkout, and otherwise our stand-in."""
    paddle.set_device("cpu")
    paddle.seed(0)
    if requested_checkout():
        return VTuberTalkUpdater(requested_checkout(), use_vae)
    return stand_in(use_vae)


def step(trainer, batch, use_vae):
    paddle.seed(0)  # the VAE draws noise
    trainer.model.use_vae = use_vae
    return trainer.update_core({key: paddle.to_tensor(array) for key, array in batch.items()})


def assert_one_step_trains(trainer):
    use_vae = trainer.model.use_vae
    weights_before = [weight.numpy().copy() for weight in trainer.watched_weights()]
    losses = step(trainer, BATCH, use_vae)
    assert math.isfinite(losses["total"]), f"the loss is {losses['total']}"
    # A comparison that quietly says False would drop the KL term.
    assert ("kl" in losses) == use_vae, f"with use_vae={use_vae}, the losses are {sorted(losses)}"
    for weight, before in zip(trainer.watched_weights(), weights_before):
        assert (weight.numpy() != before).any(), "the step left a weight as it was"


def test_without_vae():
    assert_one_step_trains(updater(use_vae=False))


@stand_in_only
def test_fix_is_not_none():
    assert_one_step_trains(updater(use_vae=True, stand_in=FixedUpdater))


@pytest.mark.bug
def test_with_vae():
    assert_one_step_trains(updater(use_vae=True))


def campaign():
    from hypothesis import strategies as st

    from reproof.kit.strategies import speech_batches

    inputs = {"batch": speech_batches(), "use_vae": st.booleans()}
    return Campaign(updater, [Operation(step, inputs, changes=True, must_return=True)], about="returns", steps=3)
