"""Images as vectors whose distances follow their rotations, with turned and mirrored copies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxsed.cryoem.geometry import soft_sphere
from jaxsed.cryoem.polar import Rings, product
from jaxsed.cryoem.spectra import Block
from jaxsed.cryoem.survey import image_power

#: The farthest that a particle is sought from the centre, as a fraction of the box.
_REACH, _PLACES = 0.2, 41
#: Principal components with less signal than this, over their noise, are left out.
_FAINTEST, _MOST = 0.1, 80


class Features(NamedTuple):
    rings: Rings
    transfer: NDArray  # by pixel, the typical size of the CTF
    whitening: NDArray
    mean: NDArray
    basis: NDArray  # [coefficient, feature], real; no feature mixes orders
    order: NDArray
    noise_share: float = 0.0  # of a feature vector's squared length

    def coefficients(self, blocks: list[Block]) -> NDArray:
        """With each image's CTF exchanged for the typical one."""
        parts = []
        for rows, images, ctf in blocks:
            gain = self.whitening * ctf * self.transfer / (np.square(ctf) + 0.1 * self.transfer**2)
            parts.append(
                self.rings.coefficients(self.rings.pixels(images * gain[:, None]))[: len(rows)]
            )
        return np.concatenate(parts)

    def of(self, blocks: list[Block]) -> NDArray:
        """Of unit length, so that contrast does not count."""
        found = (self.coefficients(blocks) - self.mean) @ self.basis
        return found / (np.linalg.norm(found, axis=1, keepdims=True) + 1e-30)

    def copies(self, features: NDArray, angles: NDArray) -> NDArray:
        """[image, mirror, turn, value], for [image, mirror, turn] angles."""
        both = np.stack([features, features.conj()], axis=1)[:, :, None]
        turned = both * np.exp(-1j * angles[..., None].astype("f4") * self.order.astype("f4"))
        return self.flat(turned)

    def flat(self, features: NDArray) -> NDArray:
        return np.concatenate(
            [np.real(features), np.imag(features)[..., self.order > 0]], -1, dtype="f4"
        )


def _noise(blocks: list[Block], rings: Rings) -> NDArray:
    """By shell, from the solvent around the particles."""
    band = rings.band
    outside = 1 - soft_sphere(band.size, min(rings.radius, 0.44), 2).ravel()
    pictures = np.concatenate([rings.pixels(b.images)[: len(b.rows)] for b in blocks[:16]])
    pictures = (pictures - (pictures @ outside / outside.sum())[:, None]) * outside
    spectra = np.fft.fft2(pictures.reshape(-1, band.size, band.size))
    x, y = band.pixels.astype(int).T
    return band.means(np.mean(np.abs(spectra[:, y, x]) ** 2, 0)) / 2 / np.mean(outside**2)


def centering(blocks: list[Block], rings: Rings) -> Callable[[Block], NDArray]:
    """A function for the shifts, as fractions of the box, that centre each particle's power.

    The CTF removes the low frequencies that a centre of mass would need. The centre of power
    changes smoothly with the view, which is all that the diffusion map asks.
    """
    band, power = rings.band, image_power(blocks, rings.band)[0]
    noise = np.maximum(_noise(blocks, rings), 0.01 * power.max())
    gain = np.sqrt(np.maximum(1 / noise - 1 / power, 0)).astype("f4")[band.shells]
    line = np.linspace(-_REACH, _REACH, _PLACES)
    places = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
    x, y = (
        (at[:, None] + own + 0.5) % 1 - 0.5
        for at, own in zip((rings.x, rings.y), places.T, strict=True)
    )
    windows = np.float32(np.maximum(1 - (x * x + y * y) / (1.1 * rings.radius) ** 2, 0))

    def shifts(block: Block) -> NDArray:
        pictures = rings.pixels(block.images * (np.sign(block.ctf) * gain)[:, None])
        scores = np.asarray(product(pictures**2, windows))[: len(block.rows)]
        weights = special.softmax(
            scores / (0.02 * np.ptp(scores, axis=1, keepdims=True) + 1e-30), 1
        )
        return weights @ places

    return shifts


def learn_features(blocks: list[Block], rings: Rings) -> Features:
    """Steerable principal components, each Wiener-filtered and then half whitened.

    Left alone, the few strongest components would make some rotations seem far shorter than
    others, and the eigenfunctions would not be those of SO(3). Fully whitened, the weak ones bring
    in too much noise.
    """
    band, (power, transfer) = rings.band, image_power(blocks, rings.band)
    noise = np.maximum(np.minimum(_noise(blocks, rings), power), 0.01 * power.max())
    typical = np.sqrt(transfer)[band.shells].astype("f4")
    empty = np.zeros(0)
    plain = Features(rings, typical, (noise**-0.5).astype("f4")[band.shells], empty, empty, empty)
    found = plain.coefficients(blocks)
    mean = np.where(rings.order == 0, found.mean(0), 0)
    found -= mean
    ctf = np.concatenate([np.asarray(b.ctf)[: len(b.rows)] for b in blocks[:8]])
    gains = band.means(np.mean((ctf * typical / (ctf**2 + 0.1 * typical**2)) ** 2, 0))
    unit = rings.unit_noise() * np.sqrt(np.tile(gains[band.shells], 2))[:, None]
    columns = []
    for order, at in rings.orders():
        variances, axes = np.linalg.eigh(np.real(unit[:, at].conj().T @ unit[:, at]))
        kept = variances > 0.05 * np.sum(np.abs(unit) ** 2, axis=0).max()
        white = axes[:, kept] / np.sqrt(variances[kept])
        seen = found[:, at] @ white
        values, vectors = np.linalg.eigh((seen.conj().T @ seen).real / len(seen))
        for ratio, vector in zip(values - 1, vectors.T, strict=True):
            column = np.zeros(len(mean))
            column[at] = white @ vector * max(ratio, 1e-9) ** 0.75 / (1 + max(ratio, 0))
            columns.append((ratio, order, column * (2**0.5 if order else 1)))
    columns.sort(key=lambda each: -each[0])
    count = int(np.clip(sum(each[0] > _FAINTEST for each in columns), 8, _MOST))
    ratios, order, basis = map(np.array, zip(*columns[:count], strict=True))
    ratios = np.maximum(ratios, 1e-9)
    powers = ratios**1.5 / (1 + ratios) * np.where(order, 2, 1)
    share = float(np.average(1 / (1 + ratios), weights=powers))
    return plain._replace(mean=mean, basis=basis.T.astype("c8"), order=order, noise_share=share)
