"""A small U-Net that draws the whole pupil, the whole iris and the visible iris at half resolution."""

from torch import Tensor, nn
from torch.nn import functional

from edgeiris_export.layers import Separable, conv


class LocatorNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.quarter = nn.Sequential(conv(1, 16, 4, 2), conv(16, 24, 3, 2), Separable(24))
        self.eighth = nn.Sequential(conv(24, 48, 3, 2), Separable(48), Separable(48))
        self.sixteenth = nn.Sequential(
            conv(48, 96, 3, 2), Separable(96, 5, 5), Separable(96, 5, 5), Separable(96), conv(96, 48, 1, padding=0)
        )
        self.up_eighth = nn.Sequential(Separable(48), Separable(48), conv(48, 24, 1, padding=0))
        self.up_quarter = nn.Sequential(Separable(24), Separable(24))
        # Four values a cell stand in for a costly layer at half resolution.
        self.maps = nn.Sequential(nn.Conv2d(24, 12, 1), nn.PixelShuffle(2))

    def logits(self, views: Tensor) -> Tensor:
        quarter = self.quarter(views)
        eighth = self.eighth(quarter)
        eighth = self.up_eighth(eighth + functional.interpolate(self.sixteenth(eighth), scale_factor=2.0))
        logits: Tensor = self.maps(self.up_quarter(quarter + functional.interpolate(eighth, scale_factor=2.0)))
        return logits

    def forward(self, views: Tensor) -> Tensor:
        return self.logits(views).sigmoid()
