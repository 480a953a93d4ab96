"""Five convolutions that turn a strip into 8 channels × 8 rings × 128 columns, each scaled by a learnt confidence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeiris.code import CHANNELS
from edgeiris_export.layers import conv

_WRAP = 13  # columns that the convolutions use up on each side; the strip is a ring, so they come from its far end


class EncoderNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(2, 16, 4, stride=2, padding=(1, 0)),
            conv(16, 32, stride=(2, 1), padding=(1, 0)),
            conv(32, 32, padding=(1, 0)),
            conv(32, 32, padding=(1, 0), dilation=(1, 2)),
            nn.Conv2d(32, 2 * CHANNELS, 3, padding=(1, 0), dilation=(1, 2)),
            nn.BatchNorm2d(2 * CHANNELS),
        )

    def forward(self, strips: Tensor) -> Tensor:
        ring = torch.cat([strips[..., -_WRAP:], strips, strips[..., :_WRAP]], 3)
        outputs = self.body(ring).contiguous()
        features, confidence = outputs[:, :CHANNELS], outputs[:, CHANNELS:]
        shown = functional.avg_pool2d(strips[:, 1:], (4, 2))
        # Whatever runs all round a ring, such as a misplaced pupil edge, is common to many eyes: remove it.
        features = features - (features * shown).mean(3, keepdim=True) / (shown.mean(3, keepdim=True) + 0.01)
        result: Tensor = 2 * features * confidence.sigmoid() * shown
        return result
