"""Synthetic text-to-speech batches, with the keys and padding that FastSpeech2 trainers use."""

from typing import Dict, Sequence

import numpy as np

PHONES = 40  # the size of the vocabulary, in which 0 is the padding
MELS = 20  # the bands of a spectrogram's frame


def speech_batch(text_lengths: Sequence[int], seed: int = 0) -> Dict[str, np.ndarray]:
    """One random utterance for each length. Its durations add up to the length of its speech, and padding is zero."""
    random = np.random.RandomState(seed)
    phone_counts = np.array(text_lengths, dtype="int64")
    is_phone = _unpadded(phone_counts)
    durations = random.randint(1, 4, is_phone.shape) * is_phone
    frame_counts = durations.sum(axis=1, dtype="int64")
    is_frame = _unpadded(frame_counts)

    text = random.randint(1, PHONES, is_phone.shape) * is_phone
    speech = random.randn(*is_frame.shape, MELS) * is_frame[..., None]
    pitch = random.randn(*is_phone.shape, 1) * is_phone[..., None]
    energy = random.randn(*is_phone.shape, 1) * is_phone[..., None]
    return {
        "text": text.astype("int64"),
        "text_lengths": phone_counts,
        "speech": speech.astype("float32"),
        "speech_lengths": frame_counts,
        "durations": durations.astype("int64"),
        "pitch": pitch.astype("float32"),
        "energy": energy.astype("float32"),
    }


def _unpadded(lengths: np.ndarray) -> np.ndarray:
    """A mask with a row for each length, which is False where the row is padded to the longest."""
    return np.arange(lengths.max()) < lengths[:, None]
