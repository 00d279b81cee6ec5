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

from fixtures.fastspeech2 import FastSpeech2
from fixtures.speech import speech_batch
from fixtures.vtubertalk import TreeUpdater
from reproof.guest import requested_checkout
from reproof.guest.fuzzing import Campaign, Operation


class Updater:
    def __init__(self, use_vae):
        self.model = FastSpeech2(use_vae)
        self.optimizer = paddle.optimizer.Adam(1e-3, parameters=self.model.parameters())

    def watched(self):
        return [self.model.to_mel.weight, *([self.model.posterior.weight] if self.model.use_vae else [])]

    def vae_is_on(self, mu):
        return mu != None  # noqa: E711

    def update_core(self, batch):
        loss, mu, logvar = self.model(batch)
        losses = {}
        if self.vae_is_on(mu):
            kl = 0.5 * paddle.mean(mu * mu + paddle.exp(logvar) - logvar - 1)
            loss, losses["kl"] = loss + kl, float(kl)
        self.optimizer.clear_grad()
        loss.backward()
        self.optimizer.step()
        return dict(losses, total=float(loss))


class FixedUpdater(Updater):
    def vae_is_on(self, mu):
        return mu is not None


def updater(use_vae=True, stand_in=Updater):
    paddle.set_device("cpu")
    paddle.seed(0)
    return TreeUpdater(requested_checkout(), use_vae) if requested_checkout() else stand_in(use_vae)


def step(updater, batch, use_vae):
    paddle.seed(0)  # the VAE draws noise
    updater.model.use_vae = use_vae
    return updater.update_core({key: paddle.to_tensor(value) for key, value in batch.items()})


def assert_trains(updater):
    use_vae, before = updater.model.use_vae, [weight.numpy().copy() for weight in updater.watched()]
    losses = step(updater, speech_batch([5, 8, 3, 6] * 8), use_vae)
    assert math.isfinite(losses["total"])
    assert ("kl" in losses) == use_vae  # a comparison that quietly says False would drop this term
    assert all((weight.numpy() != old).any() for weight, old in zip(updater.watched(), before))


def test_without_vae():
    assert_trains(updater(use_vae=False))


def test_fix_is_not_none(checkout):
    if checkout:
        pytest.skip("it edits the stand-in, not your tree")
    assert_trains(updater(stand_in=FixedUpdater))


@pytest.mark.bug
def test_with_vae():
    assert_trains(updater())


def campaign():
    from hypothesis import strategies as st

    from fixtures.strategies import speech_batches

    inputs = {"batch": speech_batches(), "use_vae": st.booleans()}
    return Campaign(updater, [Operation(step, inputs, changes=True, must_return=True)], about="returns", steps=3)
