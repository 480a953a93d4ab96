"""Run in the peers' environment: for each line on stdin, time open-iris's default filter bank and encoder once."""

import sys
import time

import iris
import numpy as np
from iris.nodes.iris_response.conv_filter_bank import ConvFilterBank

# The filters' cost does not depend on what the strip shows.
pixels = np.random.default_rng(0).integers(256, size=(128, 512), dtype=np.uint8)
strip = iris.NormalizedIris(normalized_image=pixels, normalized_mask=np.ones(pixels.shape, bool))
bank, encoder = ConvFilterBank(maskisduplicated=False), iris.IrisEncoder()
for _ in sys.stdin:
    start = time.perf_counter()
    encoder(bank(strip))
    print(1000 * (time.perf_counter() - start), flush=True)
