# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.13.0"]
#
# [tool.reproof]
# issue = "https://github.com/pytorch/pytorch/issues/118628"
# package = "torch"
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'a finite attention bias gave NaN'
# ///
"""A TransformerEncoderLayer with an attention bias trains well, and predicts NaN.

Symptom: no error. With a float mask, such as a penalty for distance, the output is NaN in `eval()` under `no_grad`.
Cause: those two select a fused kernel, which reads the mask as booleans. Each entry that is not zero hides its
position, so a row with no zero attends to nothing.
Workaround: leave gradients on, or turn the fast path off in `torch.backends.mha`.
"""

import pytest
import torch

POSITIONS = torch.arange(5.0)
BIAS = -0.5 * (1 + (POSITIONS[:, None] - POSITIONS).abs())


def encode(mask, training=False, gradients=False):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(8, nhead=2, dim_feedforward=16, dropout=0.0, batch_first=True)
    with torch.set_grad_enabled(gradients):
        return layer.train(training)(torch.randn(2, 5, 8), src_mask=mask)


def test_a_boolean_mask():
    far = BIAS < -1
    torch.testing.assert_close(encode(far), encode(far, training=True))


def test_workaround_gradients_on():
    torch.testing.assert_close(encode(BIAS, gradients=True), encode(BIAS, training=True))


@pytest.mark.bug
def test_a_bias_at_inference():
    output = encode(BIAS)
    assert not output.isnan().any(), "a finite attention bias gave NaN"
    torch.testing.assert_close(output, encode(BIAS, training=True))
