# /// script
# requires-python = "==3.9.*"
# dependencies = ["pillow==8.3.0", "numpy==1.21.0"]
# ///
"""A data loader as it might be attached to an issue. Pillow 8.3.0 cannot give an array of a named type."""

import hashlib
import io
import random
from collections import Counter

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

SHAPES = ["square", "disc", "line"]
MEAN = np.array([0.485, 0.456, 0.406])
SPREAD = np.array([0.229, 0.224, 0.225])


def draw(shape, size=256):
    image = Image.new("RGB", (size, size), "white")
    pen = ImageDraw.Draw(image)
    left, top = random.randint(0, 60), random.randint(0, 60)
    box = [left, top, left + 120, top + 120]
    if shape == "square":
        pen.rectangle(box, fill="red")
    elif shape == "disc":
        pen.ellipse(box, fill="green")
    else:
        pen.line(box, fill="blue", width=5)
    return image


def encode(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


class RandomCrop:
    def __init__(self, size):
        self.size = size

    def __call__(self, image):
        left = random.randint(0, image.width - self.size)
        top = random.randint(0, image.height - self.size)
        return image.crop((left, top, left + self.size, top + self.size))


class Jitter:
    def __init__(self, strength):
        self.strength = strength

    def __call__(self, image):
        for kind in (ImageEnhance.Brightness, ImageEnhance.Contrast):
            image = kind(image).enhance(1 + random.uniform(-self.strength, self.strength))
        if random.random() < 0.3:
            image = image.filter(ImageFilter.GaussianBlur(1))
        if random.random() < 0.5:
            image = ImageOps.mirror(image)
        return image


def normalise(image):
    pixels = np.array(image, dtype=np.float32)
    pixels = (pixels / 255 - MEAN) / SPREAD
    return pixels.transpose(2, 0, 1)


class Dataset:
    def __init__(self, records, transforms):
        self.records = records
        self.transforms = transforms

    def __len__(self):
        return len(self.records)

    def __getitem__(self, index):
        content, label = self.records[index]
        image = Image.open(io.BytesIO(content)).convert("RGB")
        for transform in self.transforms:
            image = transform(image)
        return normalise(image), label


def batches(dataset, size):
    order = list(range(len(dataset)))
    random.shuffle(order)
    for start in range(0, len(order), size):
        items = [dataset[index] for index in order[start : start + size]]
        yield np.stack([pixels for pixels, _ in items]), np.array([label for _, label in items])


def without_duplicates(records):
    seen = {}
    for content, label in records:
        seen.setdefault(hashlib.sha256(content).hexdigest(), (content, label))
    return list(seen.values())


random.seed(0)
labels = [random.randrange(len(SHAPES)) for _ in range(24)]
records = without_duplicates([(encode(draw(SHAPES[label])), label) for label in labels])
print("classes:", Counter(label for _, label in records))
dataset = Dataset(records, [RandomCrop(224), Jitter(0.2)])
for epoch in range(2):
    total = 0.0
    for images, targets in batches(dataset, 8):
        total += images.mean() * len(targets)
    print("epoch", epoch, "mean", total / len(dataset))
