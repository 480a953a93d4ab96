"""Runs in open-iris's environment: its default pipeline from normalisation onwards, on our segmentation.

Two of its nodes loop over pixels in Python. `quick_template` does their sums on whole arrays; `template` does not.
"""

import iris
import numpy as np
from iris.nodes.iris_response_refinement.fragile_bits_refinement import FragileBitRefinement
from iris.nodes.normalization.utils import generate_iris_mask

from tests.peers.peer import cpu_ms, serve

NODES = {node["name"]: node for node in iris.IRISPipeline.load_config(None)["pipeline"]}
normalise, encode = iris.LinearNormalization(), iris.IrisEncoder()
refine = FragileBitRefinement(**NODES["iris_response_refinement"]["algorithm"]["params"])
_bank = NODES["filter_bank"]["algorithm"]["params"]
bank = iris.ConvFilterBank(
    maskisduplicated=_bank["maskisduplicated"],
    filters=[iris.GaborFilter(**each["params"]) for each in _bank["filters"]],
    probe_schemas=[iris.RegularProbeSchema(**each["params"]) for each in _bank["probe_schemas"]],
)
ROWS = normalise.params.res_in_r
COLUMNS = round(360 / NODES["geometry_estimation"]["algorithm"]["params"]["ellipse_fit"]["params"]["dphi"])


def settings():
    matcher = iris.HammingDistanceMatcher().params
    return {
        "version": iris.__version__,
        "columns": COLUMNS,
        "fewest_bits": NODES["encoder"]["callbacks"][0]["params"]["min_maskcodes_size"],
        "mean": matcher.norm_mean,
        "gradient": matcher.norm_gradient,
    }


def template(*eye):
    return _packed(bank(_strip(*eye)))


def stage_ms(*eye):
    """The filter bank and the encoder alone."""
    return cpu_ms(lambda strip: encode(bank(strip)), _strip(*eye))


def distance(probe, other, options):
    return float(iris.HammingDistanceMatcher(**options).run(_unpacked(probe), _unpacked(other)))


def quick_template(image, pupil, limbus, shown):
    outlines, noise, (xs, ys), inside = _segmentation(image, pupil, limbus, shown)
    usable = generate_iris_mask(outlines, noise) & (image < normalise.params.oversat_threshold)
    tones, mask = (np.fft.rfft(plane[ys, xs] * inside) for plane in (image, usable))
    responses, masks = zip(*(each.respond(tones, mask) for each in _FILTERS), strict=True)
    version = bank.params.iris_code_version
    return _packed(iris.IrisFilterResponse(iris_responses=responses, mask_responses=masks, iris_code_version=version))


class _Filter:
    """One of the bank's filters, as a product of spectra along each row of the strip."""

    def __init__(self, gabor, schema):
        height, width = gabor.kernel_values.shape
        self._norm, self._step = gabor.kernel_norm, COLUMNS // schema.params.n_cols
        self._rows = np.zeros((schema.params.n_rows, height), int)
        kernels = np.zeros((2, *self._rows.shape, COLUMNS))
        for ring, rho in enumerate(schema.rhos[:: schema.params.n_cols]):
            centre = min(round(rho * ROWS), ROWS - 1)
            rows = np.arange(max(0, centre - height // 2), min(centre + height // 2 + 1, ROWS))
            part = gabor.kernel_values[height // 2 - len(rows) // 2 :][: len(rows)].astype(complex) / len(rows) / width
            self._rows[ring, : len(rows)] = rows
            kernels[:, ring, : len(rows), :width] = part.real, part.imag
        kernels = np.roll(kernels, -(width // 2), 3)
        shares = np.abs(kernels) / np.abs(kernels).sum((2, 3), keepdims=True)
        self._kernels, self._shares = np.fft.rfft(kernels).conj(), np.fft.rfft(shares).conj()

    def respond(self, tones, mask):
        response, covered = self._apply(self._kernels, tones), self._apply(self._shares, mask)
        response.real /= self._norm.real
        response.imag /= self._norm.imag
        return response, covered

    def _apply(self, kernels, spectrum):
        real, imaginary = np.fft.irfft(np.einsum("prkf,rkf->prf", kernels, spectrum[self._rows]))[..., :: self._step]
        return (real + 1j * imaginary).astype(np.complex64)


_FILTERS = [_Filter(*pair) for pair in zip(bank.params.filters, bank.params.probe_schemas, strict=True)]


def _segmentation(image, pupil, limbus, shown):
    """`shown` is our mask of the strip. It is painted on just those pixels that open-iris will sample."""
    height, width = image.shape
    frame = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    outlines = iris.GeometryPolygons(pupil_array=pupil, iris_array=limbus, eyeball_array=frame)
    xs, ys = normalise._generate_correspondences(outlines.pupil_array, outlines.iris_array).transpose(2, 0, 1)
    inside = (xs >= 0) & (ys >= 0) & (xs < width) & (ys < height)
    hidden = inside & ~shown.repeat(ROWS // shown.shape[0], 0).repeat(COLUMNS // shown.shape[1], 1)
    noise = np.zeros(image.shape, bool)
    noise[ys[hidden], xs[hidden]] = True
    return outlines, noise, (xs * inside, ys * inside), inside


def _strip(image, *eye):
    outlines, noise, *_ = _segmentation(image, *eye)
    picture = iris.IRImage(img_data=image, image_id=None, eye_side="left")
    return normalise(picture, iris.NoiseMask(mask=noise), outlines, iris.EyeOrientation(angle=0.0))


def _packed(response):
    """2×256×8 bytes: the usable ones and the mask, by column."""
    made = encode(refine(response))
    ones, mask = np.array(made.iris_codes), np.array(made.mask_codes)
    return np.packbits(np.stack([ones & mask, mask]).transpose(0, 3, 1, 2, 4).reshape(2, ones.shape[2], -1), 2)


def _unpacked(packed):
    bits = np.unpackbits(packed, 2).astype(bool).reshape(*packed.shape[:2], len(_FILTERS), -1, 2)
    ones, mask = map(list, bits.transpose(0, 2, 3, 1, 4))
    return iris.IrisTemplate(iris_codes=ones, mask_codes=mask, iris_code_version=bank.params.iris_code_version)


serve(settings, template, quick_template, distance, stage_ms)
