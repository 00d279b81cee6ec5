# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.13.0", "numpy", "tqdm"]
# ///
"""A training script as it might be attached to an issue. Its evaluation views a tensor that is not contiguous."""

import json
import math
import random
import time
from collections import defaultdict

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

CONFIG = {"lr": 3e-4, "epochs": 2, "batch": 4, "width": 16, "classes": 10, "warmup": 3}


def seed_everything(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class Clips(torch.utils.data.Dataset):
    def __init__(self, count):
        self.clips = torch.randn(count, 3, 5, 16, 16)
        self.labels = torch.randint(0, CONFIG["classes"], (count,))

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, index):
        clip = self.clips[index]
        if random.random() < 0.5:
            clip = clip.flip(-1)
        return clip, self.labels[index]


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.GroupNorm(4, width)
        self.conv = nn.Conv3d(width, width, 3, padding=1)

    def forward(self, x):
        return x + self.conv(torch.relu(self.norm(x)))


class Classifier(nn.Module):
    def __init__(self, width, classes):
        super().__init__()
        self.stem = nn.Conv3d(3, width, 3, padding=1)
        self.blocks = nn.Sequential(Block(width), Block(width))
        self.head = nn.Linear(width, classes)

    def forward(self, x):
        x = self.stem(x)
        x = self.blocks(x)
        return self.head(x.mean(dim=(2, 3, 4)))


class Meter:
    def __init__(self):
        self.values = defaultdict(list)

    def add(self, name, value):
        self.values[name].append(float(value))

    def summary(self):
        return {name: sum(values) / len(values) for name, values in self.values.items()}


def learning_rate(step, total):
    if step < CONFIG["warmup"]:
        return (step + 1) / CONFIG["warmup"]
    return 0.5 * (1 + math.cos(math.pi * step / total))


def frames_as_rows(video):
    frames = video.permute(0, 2, 1, 3, 4)
    return frames.view(video.shape[0] * video.shape[2], -1)


seed_everything(0)
started = time.time()
loader = torch.utils.data.DataLoader(Clips(16), batch_size=CONFIG["batch"], shuffle=True)
model = Classifier(CONFIG["width"], CONFIG["classes"])
optimizer = torch.optim.SGD(model.parameters(), lr=CONFIG["lr"], momentum=0.9)
total_steps = CONFIG["epochs"] * len(loader)
schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: learning_rate(step, total_steps))
meter = Meter()
print("parameters:", sum(parameter.numel() for parameter in model.parameters()))

for epoch in range(CONFIG["epochs"]):
    model.train()
    for clips, labels in tqdm(loader, disable=True):
        logits = model(clips)
        loss = nn.functional.cross_entropy(logits, labels)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        meter.add("loss", loss.detach())
        meter.add("accuracy", (logits.argmax(dim=1) == labels).float().mean())
    print(epoch, json.dumps(meter.summary()))

model.eval()
state = {name: value.clone() for name, value in model.state_dict().items()}
model.load_state_dict(state)
video = torch.zeros((1, 3, 121, 120, 208))
with torch.no_grad():
    preview = model(video[:, :, :5, :16, :16])
    print("predicted:", preview.argmax(dim=1).item())
    rows = frames_as_rows(video)
    brightness = rows.mean(dim=1)
    print("brightest frame:", brightness.argmax().item())
report = meter.summary()
report["seconds"] = time.time() - started
print(json.dumps(report, indent=2))
