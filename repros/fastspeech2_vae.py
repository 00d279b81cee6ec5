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
# where = ':vae_is_on: return mu != None'
#
# [[tool.reproof.signature]]  # 2.0 and 2.1 | 2.4 to 3.2
# match = 'Cannot get attribute \(value\)|(full|__ne__)\(\): argument .* but got NoneType'
# where = ':vae_is_on: return mu != None'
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
from reproof.guest.fuzzing import Campaign, Operation


class Updater:
    def __init__(self, model):
        self.model = model
        self.optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())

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


def assert_trains(updater_class, use_vae):
    paddle.set_device("cpu")
    paddle.seed(0)
    model = FastSpeech2(use_vae)
    batch = {key: paddle.to_tensor(value) for key, value in speech_batch([5, 8, 3, 6] * 8).items()}
    watched = [model.to_mel.weight, *([model.posterior.weight] if use_vae else [])]
    before = [weight.numpy().copy() for weight in watched]

    losses = updater_class(model).update_core(batch)

    assert math.isfinite(losses["total"])
    assert ("kl" in losses) == use_vae  # a comparison that quietly says False would drop this term
    assert all((weight.numpy() != old).any() for weight, old in zip(watched, before))


def test_without_vae():
    assert_trains(Updater, use_vae=False)


def test_fix_is_not_none():
    assert_trains(FixedUpdater, use_vae=True)


@pytest.mark.bug
def test_with_vae():
    assert_trains(Updater, use_vae=True)


def updater():
    paddle.set_device("cpu")
    paddle.seed(0)
    return Updater(FastSpeech2(use_vae=True))


def step(updater, batch, use_vae):
    paddle.seed(0)  # the VAE draws noise
    updater.model.use_vae = use_vae
    return updater.update_core({key: paddle.to_tensor(value) for key, value in batch.items()})


def campaign():
    from hypothesis import strategies as st

    from fixtures.strategies import speech_batches

    inputs = {"batch": speech_batches(), "use_vae": st.booleans()}
    return Campaign(updater, [Operation(step, inputs, changes=True, must_return=True)], about="returns", steps=3)
