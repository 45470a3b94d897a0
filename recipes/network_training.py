"""Trains a `StreamNetwork` with PyTorch, on a GPU if there is one."""

import time
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.stream_network import NORM_EPSILON, OUTPUTS_PER_ACTION, StreamNetwork
from recipes.targets import ACTIONS, IGNORED, Batch

DILATIONS = (1, 2, 1, 4, 8, 16)
_MATRIX_RATE = 0.004
_VECTOR_RATE = 0.002
_WEIGHT_DECAY = 0.08
_DROPOUT = 0.05
_WARMUP_FRACTION = 0.02
_DECAY_FRACTION = 0.6
_MAX_ELAPSED_S = 3.0
# Weights of the losses, beside that on every frame's actions.
_EXTREME_WEIGHT = 0.06
_POSTURE_WEIGHT = 0.15
_SIDE_WEIGHT = 0.05
_ELAPSED_WEIGHT = 0.03
_AUXILIARY_WEIGHT = 0.6


class _BatchDataset(torch.utils.data.Dataset):
    def __init__(self, make_batch: Callable[[int], Batch], step_count: int) -> None:
        self._make_batch = make_batch
        self._step_count = step_count

    def __len__(self) -> int:
        return self._step_count

    def __getitem__(self, step: int) -> Batch:
        return Batch(
            *(torch.from_numpy(np.ascontiguousarray(part)) for part in self._make_batch(step))
        )


class _TrainableNetwork(nn.Module):
    """`StreamNetwork.run` from an empty history, with gradients."""

    def __init__(self, feature_count: int, auxiliary_count: int, width: int) -> None:
        super().__init__()
        self.input = nn.Linear(feature_count, width)
        self.mixing = nn.Linear(width, width)
        self.temporal = nn.ModuleList(nn.Linear(3 * width, width) for _ in DILATIONS)
        self.residual = nn.ModuleList(nn.Linear(width, width) for _ in DILATIONS)
        self.output = nn.Linear(width, len(ACTIONS) * OUTPUTS_PER_ACTION + len(Posture))
        self.auxiliary = nn.Linear(width, auxiliary_count)
        with torch.no_grad():
            self.output.bias[: -len(Posture) : OUTPUTS_PER_ACTION] = -4

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.mixing(self.input(features).relu())
        width = hidden.shape[2]
        for dilation, temporal, residual in zip(
            DILATIONS, self.temporal, self.residual, strict=True
        ):
            normalized = functional.rms_norm(hidden, (width,), eps=NORM_EPSILON)
            padded = functional.pad(normalized, (0, 0, 2 * dilation, 0))
            # As an image one row high with its channels last, nothing needs to be copied.
            kernel = temporal.weight.view(width, 1, 3, width).permute(0, 3, 1, 2)
            image = padded[:, None].permute(0, 3, 1, 2)
            update = functional.conv2d(image, kernel, temporal.bias, dilation=(1, dilation))
            update = update.permute(0, 2, 3, 1)[:, 0].relu()
            # One mask for all of a sequence's frames is cheaper, and regularizes more.
            mask = functional.dropout(torch.ones_like(update[:, :1]), _DROPOUT, self.training)
            hidden = hidden + residual(update * mask)
        embedding = functional.rms_norm(hidden, (width,), eps=NORM_EPSILON)
        return self.output(embedding), self.auxiliary(embedding)

    def export(self) -> StreamNetwork:
        def to_matrix(layer: nn.Linear) -> FloatArray:
            return (
                torch.vstack([layer.weight.T, layer.bias]).detach().cpu().numpy().astype(np.float16)
            )

        return StreamNetwork(
            action_names=np.array(ACTIONS),
            dilations=np.array(DILATIONS),
            input_weights=to_matrix(self.input),
            mixing_weights=to_matrix(self.mixing),
            temporal_weights=np.stack([to_matrix(layer) for layer in self.temporal]),
            residual_weights=np.stack([to_matrix(layer) for layer in self.residual]),
            output_weights=to_matrix(self.output),
            thresholds=np.zeros((2, len(ACTIONS)), np.float32),
            calibration=np.tile(np.float32([1, 0]), (2, len(ACTIONS), 1)),
        )


class _Muon(torch.optim.Optimizer):
    """Momentum with orthogonalized updates (Jordan et al. 2024), on stacks of like matrices.

    PyTorch's own works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, stacks: Iterable[Iterable[nn.Linear]]) -> None:
        groups = [{"params": [layer.weight for layer in stack]} for stack in stacks]
        super().__init__(groups, {"lr": _MATRIX_RATE})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            weights = group["params"]
            gradient = torch.stack([weight.grad for weight in weights])
            group["momentum"] = gradient + 0.95 * group.get("momentum", 0)
            update = gradient + 0.95 * group["momentum"]
            update /= update.norm(dim=(1, 2), keepdim=True) + 1e-7
            for _ in range(5):  # Newton-Schulz iterations
                gram = update @ update.mT
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            torch._foreach_mul_(weights, 1 - group["lr"] * _WEIGHT_DECAY)
            torch._foreach_add_(weights, update.unbind(), alpha=-2.5 * group["lr"])


def _compute_loss(outputs: torch.Tensor, auxiliary: torch.Tensor, batch: Batch) -> torch.Tensor:
    by_action = outputs[..., : -len(Posture)].unflatten(2, (len(ACTIONS), OUTPUTS_PER_ACTION))
    logits = by_action[..., 0]
    is_positive = batch.targets == 1
    is_negative = batch.targets == 0
    frame_count = batch.postures.numel()
    loss = (
        functional.softplus(logits) * is_negative + functional.softplus(-logits) * is_positive
    ).sum() / frame_count

    # An event needs only its best frame, and a false one only the worst.
    smoothed = (logits + logits.roll(1, 1) + logits.roll(2, 1)) / 3
    best = torch.where(is_positive, smoothed, -30).amax(dim=1)
    worst = torch.where(is_negative & is_negative.roll(2, 1), smoothed, -30).amax(dim=1)
    extremes = functional.softplus(-best) * is_positive.any(dim=1) + functional.softplus(worst)
    loss += _EXTREME_WEIGHT * extremes.sum() / len(logits)

    positive_count = is_positive.sum() + 1
    side_losses = (
        -by_action[..., 2:].log_softmax(dim=3).gather(3, batch.sides[..., None].long())[..., 0]
    )
    loss += _SIDE_WEIGHT * (side_losses * is_positive).sum() / positive_count
    elapsed_errors = (by_action[..., 1] - batch.elapsed_s.float().clamp(max=_MAX_ELAPSED_S)).abs()
    loss += _ELAPSED_WEIGHT * (elapsed_errors * is_positive).sum() / positive_count
    posture_logits = outputs[..., -len(Posture) :].flatten(0, 1)
    loss += _POSTURE_WEIGHT * functional.cross_entropy(
        posture_logits, batch.postures.flatten().long(), ignore_index=IGNORED
    )
    errors = functional.smooth_l1_loss(
        auxiliary, batch.auxiliary.float().nan_to_num(), reduction="none", beta=0.2
    )
    return loss + _AUXILIARY_WEIGHT * (errors * batch.auxiliary.isfinite()).mean()


def train_network(
    make_batch: Callable[[int], Batch],
    step_count: int,
    width: int,
    worker_count: int = 1,
    seed: int = 0,
) -> StreamNetwork:
    """Return an uncalibrated network. `worker_count` forked processes call `make_batch(step)`."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # The moments of dead units would slow every step.
    device = "cuda" if torch.cuda.is_available() else "cpu"
    example = make_batch(0)
    network = _TrainableNetwork(example.features.shape[2], example.auxiliary.shape[2], width).to(
        device
    )
    muon = _Muon([[network.input], network.temporal, [network.mixing, *network.residual]])
    matrices = {weight for group in muon.param_groups for weight in group["params"]}
    others = [parameter for parameter in network.parameters() if parameter not in matrices]
    optimizers = [
        muon,
        torch.optim.AdamW(others, _VECTOR_RATE, (0.9, 0.99), weight_decay=0.01, fused=True),
    ]

    def get_rate_factor(step: int) -> float:
        progress = (step + 1) / step_count
        return min(progress / _WARMUP_FRACTION, 1, (1 - progress) / _DECAY_FRACTION)

    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimizer, get_rate_factor) for optimizer in optimizers
    ]
    loader = torch.utils.data.DataLoader(
        _BatchDataset(make_batch, step_count),
        None,
        num_workers=worker_count,
        multiprocessing_context="fork",
        pin_memory=device == "cuda",
    )
    start = time.monotonic()
    mean_loss = 0.0
    for step, batch in enumerate(loader, 1):
        batch = Batch(*(part.to(device, non_blocking=True) for part in batch))
        loss = _compute_loss(*network(batch.features.float()), batch)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        mean_loss += max(1 / step, 0.005) * (loss.detach() - mean_loss)
        if step % max(step_count // 10, 1) == 0:
            elapsed_s = time.monotonic() - start
            print(f"step {step}: loss {mean_loss:.4f}, {elapsed_s:.0f} s", flush=True)
    return network.export()
