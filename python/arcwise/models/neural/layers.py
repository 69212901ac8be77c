"""Layers that are faster on a CPU than PyTorch's own way to do the same."""

import torch
from torch import Tensor, nn


class SharedDropout(nn.Module):
    """Drops the same features at every position of [B, N, D] (Gal and Ghahramani, 2016)."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        draws = torch.rand(values.shape[0], 1, values.shape[2], device=values.device)
        return values * draws.ge_(self.rate).div_(1 - self.rate).to(values.dtype)


class BiLSTM(nn.Module):
    """One layer that padding cannot affect. Packed sequences would take twice as long."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = nn.LSTM(inputs, hidden), nn.LSTM(inputs, hidden)
        for lstm in self.ahead, self.back:
            nn.init.ones_(lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden])  # Forget gates.

    def forward(self, values: Tensor, lengths: Tensor) -> Tensor:
        """[B, N, inputs] to [B, N, 2 * hidden]."""
        size, width, _ = values.shape
        places = torch.arange(width, device=values.device)[:, None]
        mirrored = torch.where(places < lengths, lengths - 1 - places, places)
        rows = (mirrored * size + torch.arange(size, device=values.device)).flatten()

        def reverse(steps: Tensor) -> Tensor:
            return steps.flatten(0, 1).index_select(0, rows).view(width, size, -1)

        steps = values.float().transpose(0, 1).contiguous()
        # Most CPUs have no LSTM in half precision, and cuDNN's takes float16 even for bfloat16.
        with torch.autocast(values.device.type, enabled=False):
            ahead, back = self.ahead(steps)[0], self.back(reverse(steps))[0]
        return torch.cat([ahead, reverse(back)], 2).transpose(0, 1)


def feed_forward(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU(0.1), SharedDropout(dropout))
