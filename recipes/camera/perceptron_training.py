"""Trains the camera model's perceptron, with PyTorch."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.classifiers.landmarks import (
    CENTRE_COUNT,
    compute_principal_axes,
    fit_landmarks,
    round_to_float16,
)
from actrec_ros.models.classifiers.perceptron import Perceptron

_AXIS_COUNT = 800
_HIDDEN_WIDTHS = (192, 96)
_NEGATIVE_WEIGHT = 1.2
_BATCH_SIZE = 512
_LEARNING_RATE = 0.002
_WARMUP_STEP_COUNT = 200
_WEIGHT_DECAY = 0.05
_DROPOUT_RATE = 0.12
_INPUT_NOISE_STD = 0.4
_MAX_MIXUP_FRACTION = 0.5  # by which a window and its target move towards another
_CROSSTALK_STD = 0.2  # the weight of another window that is added with no change of target
_BLENDED_FRACTION = 0.05  # of the windows, which are a blend of three and so no action


class PerceptronTrainer:
    """Collects windows, stored only by their principal axes so that all of them fit in memory.

    The normalisation and the axes are fitted to the `(windows, size)` descriptors `sample`.
    """

    def __init__(self, sample: FloatArray, random: np.random.Generator) -> None:
        self._random = random
        self._inputs: list[FloatArray] = []
        self._targets: list[FloatArray] = []
        sample = sample[random.permutation(len(sample))]
        self._landmarks = fit_landmarks(sample[:CENTRE_COUNT])
        directions = self._landmarks.normalize(sample)
        axes = compute_principal_axes(directions, _AXIS_COUNT)
        stds = (directions @ axes).std(axis=0)
        # Whitened only partly: the minor axes are informative, but hold noise too.
        self._axes = axes * stds**-0.3 * 0.7 / np.sqrt(np.mean(stds**1.4))

    def add_windows(self, descriptors: FloatArray, targets: FloatArray) -> None:
        """Store `(windows, size)` descriptors and their `(windows, classes)` targets."""
        self._inputs.append(
            (self._landmarks.normalize(descriptors) @ self._axes).astype(np.float16)
        )
        self._targets.append(targets)

    def train(self, step_count: int) -> Perceptron:
        """Return a new perceptron that is trained on all the windows so far."""
        inputs = np.concatenate(self._inputs)
        targets = np.concatenate(self._targets)
        self._inputs = [inputs]
        self._targets = [targets]
        # Rare actions get more weight, with a limit so that one outlier does not dominate.
        degrees = targets.max(axis=1)
        totals = targets.sum(axis=0)
        class_weights = np.sqrt(totals.mean() / (totals + 1)).clip(max=2)[targets.argmax(axis=1)]
        importance = (degrees * class_weights + (1 - degrees) * _NEGATIVE_WEIGHT).astype(float)
        first, *other_layers = _train_layers(inputs, targets, importance, step_count, self._random)
        first = np.vstack([self._axes @ first[:-1], first[-1]])
        return Perceptron(self._landmarks, *map(round_to_float16, (first, *other_layers)))


class _RandomPool:
    """Random numbers that are drawn in advance: new ones would take longer than the layers."""

    def __init__(self, values: torch.Tensor) -> None:
        self._values = values

    def sample_like(self, batch: torch.Tensor) -> torch.Tensor:
        start = int(torch.randint(len(self._values) - len(batch), ()))
        return self._values[start : start + len(batch), : batch.shape[1]]


def _train_layers(
    inputs: FloatArray,
    targets: FloatArray,
    importance: FloatArray,
    step_count: int,
    random: np.random.Generator,
) -> list[FloatArray]:
    """Return the layers for inputs of about unit variance; each one's last row is its bias."""
    torch.manual_seed(int(random.integers(2**31)))
    torch.set_flush_denormal(True)  # The moments of dead units would slow every step.
    shapes = pairwise((inputs.shape[1], *_HIDDEN_WIDTHS, targets.shape[1]))
    layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes)
    nn.init.constant_(layers[-1].bias, -3)  # Most windows show no action.
    ones = torch.ones(64 * _BATCH_SIZE, max(_HIDDEN_WIDTHS))
    dropout_masks = _RandomPool(nn.functional.dropout(ones, _DROPOUT_RATE))
    noise = _RandomPool(_INPUT_NOISE_STD * torch.randn(32 * _BATCH_SIZE, inputs.shape[1]))
    optimizer = torch.optim.AdamW(
        layers.parameters(), _LEARNING_RATE, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True
    )
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARMUP_STEP_COUNT, 1) * (1 - step / step_count)
    )
    probabilities = importance / importance.sum()
    for indices in random.choice(len(inputs), (step_count, _BATCH_SIZE), p=probabilities):
        activations, batch_targets = _augment_batch(
            torch.from_numpy(inputs[indices]).float(), torch.from_numpy(targets[indices]), noise
        )
        for layer in layers[:-1]:
            activations = layer(activations).relu_()
            activations = activations * dropout_masks.sample_like(activations)
        logits = layers[-1](activations)
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, batch_targets, reduction="sum"
        )
        optimizer.zero_grad()
        (loss / _BATCH_SIZE).backward()
        optimizer.step()
        scheduler.step()
    torch.set_flush_denormal(False)
    return [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in layers]


def _augment_batch(
    inputs: torch.Tensor, targets: torch.Tensor, noise: _RandomPool
) -> tuple[torch.Tensor, torch.Tensor]:
    """Mix and perturb the windows, so that unfamiliar input does not get a high score."""
    fractions = _MAX_MIXUP_FRACTION * torch.rand(len(inputs), 1) ** 2
    inputs = inputs.lerp(inputs.roll(2, 0), fractions)
    targets = targets.lerp(targets.roll(2, 0), fractions)
    inputs.addcmul_(_CROSSTALK_STD * torch.randn(len(inputs), 1), inputs.roll(1, 0))
    inputs += noise.sample_like(inputs)
    blended_count = round(_BLENDED_FRACTION * len(inputs))
    inputs[:blended_count] = 0.45 * inputs[-3 * blended_count :].reshape(3, blended_count, -1).sum(
        0
    )
    targets[:blended_count] = 0
    return inputs, targets
