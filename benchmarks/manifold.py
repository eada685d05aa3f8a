"""Diffusion maps and exact neighbours beside pynndescent, SciPy, scikit-learn and faiss.

    python benchmarks/manifold.py peers     needs pynndescent
    python benchmarks/manifold.py exact     needs faiss-cpu
    python benchmarks/manifold.py methods   Isomap, GTM and the command line
    python benchmarks/manifold.py scale 240000 2400000

The data are random rotations seen through random cosine features, plus Gaussian noise.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation
from timing import Seconds, command_line, median, timed, warm

from jaxsed import manifold

K, COMPONENTS = 30, 10
#: Points, features, and the noise as a share of the signal's standard deviation.
CASES = [(100_000, 64, 0.3), (20_000, 1024, 0.3), (100_000, 64, 1.0), (50_000, 200, 0.5)]


def rotations(
    count: int, features: int, noise: float, out: NDArray | None = None
) -> tuple[NDArray, NDArray]:
    random = np.random.default_rng(1)
    waves, phases = random.standard_normal((9, features)), random.uniform(0, 2 * np.pi, features)
    truth = Rotation.random(count, random).as_matrix().reshape(-1, 9)
    spread = noise * np.cos(truth[:2000] @ waves + phases).std()
    points = np.empty((count, features), np.float32) if out is None else out
    for at in range(0, count, 10_000):
        clean = np.cos(truth[at : at + 10_000] @ waves + phases)
        points[at : at + 10_000] = clean + spread * random.standard_normal(clean.shape)
    return points, truth


def explained(coordinates: NDArray, truth: NDArray) -> float:
    """The share of the rotations' variance that a linear map of the coordinates gives."""
    step = len(truth) // 100_000 + 1
    design = np.column_stack([coordinates[::step], np.ones(len(truth[::step]))])
    return 1 - np.linalg.lstsq(design, truth[::step])[1].sum() / (truth[::step] ** 2).sum()


def recall(points: NDArray, indices: NDArray) -> float:
    """Against float64 distances, on points other than those that jaxsed samples."""
    wide, rows = points.astype(float), np.arange(0, len(points), len(points) // 500)
    squared = (wide**2).sum(1) - 2 * wide[rows] @ wide.T
    squared[np.arange(len(rows)), rows] = np.inf
    truth = np.argpartition(squared, K)[:, :K]
    return float((indices[rows, :, None] == truth[:, None]).any(2).mean())


def peer_map(points: NDArray) -> tuple[NDArray, NDArray]:
    """The same kernel. ARPACK's tolerance gives eigenvalues as close as jaxsed's."""
    from pynndescent import NNDescent
    from scipy.sparse.linalg import eigsh

    indices, lengths = (a[:, 1:] for a in NNDescent(points, n_neighbors=K + 1).neighbor_graph)
    values = np.exp(-(lengths**2) / (lengths[:, -1:] * lengths[indices, -1])).astype(float)
    weights = sparse.csr_array((values.ravel(), indices.ravel(), np.arange(len(points) + 1) * K))
    weights = weights.maximum(weights.T)
    density = 1 / weights.sum(axis=1)
    root = np.sqrt(density * (weights @ density))
    scale = sparse.diags_array(density / root)
    vectors = eigsh(scale @ weights @ scale, COMPONENTS + 1, which="LA", tol=1e-4)[1]
    return vectors[:, -2::-1] / root[:, None], indices


def ratio(peer: Seconds, own: Seconds) -> str:
    return f"{peer.cpu / own.cpu:.1f}x in CPU time, {peer.wall / own.wall:.1f}x in wall time"


def peers() -> None:
    for case in CASES:
        points, truth = rotations(*case)
        own = partial(manifold.diffusion_map, points, n_components=COMPONENTS, n_neighbors=K)
        (result, first), (theirs, compiling) = timed(own), timed(partial(peer_map, points))
        pairs = [(timed(own)[1], timed(partial(peer_map, points))[1]) for _ in range(3)]
        ours, peer = map(median, zip(*pairs, strict=True))
        print(f"{case}: {ratio(peer, ours)}")
        for name, cold, later, coordinates, indices in [
            ("jaxsed", first, ours, result.coordinates, manifold.nearest_neighbors(points, K)[0]),
            ("peer", compiling, peer, *theirs),
        ]:
            quality = (
                f"recall {recall(points, indices):.4f}, R2 {explained(coordinates, truth):.4f}"
            )
            print(f"  {name:7} {later} (first {cold.cpu:.1f} s); {quality}", flush=True)


def exact() -> None:
    import faiss
    from sklearn.neighbors import NearestNeighbors

    for case in CASES:
        points = rotations(*case)[0]
        own = partial(manifold.nearest_neighbors, points, K, recall=1)
        share, ours = recall(points, own().indices), warm(own, 1)
        print(f"{case}: jaxsed {ours}, recall {share:.5f}")
        search = NearestNeighbors(n_neighbors=K, algorithm="brute").fit(points).kneighbors
        for name, peer in {
            "faiss": partial(faiss.knn, points, points, K + 1),
            "sklearn": search,
        }.items():
            print(f"  {name:8} {(seconds := timed(peer)[1])}: {ratio(seconds, ours)}", flush=True)


def methods() -> None:
    from sklearn.datasets import make_swiss_roll
    from sklearn.manifold import Isomap

    with tempfile.TemporaryDirectory() as scratch:
        for count in (2000, 100_000):
            np.save(path := Path(scratch, "points.npy"), rotations(count, 64, 0.3)[0])
            for method in ("diffusion", "isomap", "gtm"):
                arguments = "manifold", "embed", path, "--method", method
                command_line(f"{method}, {count} x 64", *arguments, runs=2)
    for count in (2000, 10_000):
        roll = make_swiss_roll(count, noise=0.1, random_state=0)[0]
        own = partial(manifold.isomap, roll, n_components=2, n_neighbors=12)
        theirs, peer = timed(partial(Isomap(n_neighbors=12).fit_transform, roll))
        gap, ours = procrustes(theirs, own().coordinates)[2], warm(own, 3)
        print(f"Isomap, {count}: {ours}; scikit-learn {peer}; disparity {gap:.0e}")
        print(f"  {ratio(peer, ours)}")
        manifold.gtm(roll)
        print(f"GTM, {count}: {warm(partial(manifold.gtm, roll), 1)}", flush=True)


def scale(counts: list[int]) -> None:
    """Each size has a process of its own. The second call compiles nothing."""
    for count in counts[:-1]:
        subprocess.run([sys.executable, __file__, "scale", str(count)], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        path, shape = Path(scratch, "points.npy"), (counts[-1], 64)
        truth = rotations(*shape, 0.3, np.lib.format.open_memmap(path, "w+", "f4", shape))[1]

        def run() -> str:
            result = manifold.diffusion_map(path, n_components=COMPONENTS, n_neighbors=K)
            share = explained(result.coordinates, truth)
            return f"recall {result.recall:.3f}, R2 {share:.4f}, on {result.device}"

        for call in ("first", "second"):
            outcome, seconds = timed(run)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{shape}, {call}: {seconds}, {peak:.1f} GB; {outcome}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["peers", "exact", "methods", "scale"])
    parser.add_argument("counts", nargs="*", type=int, default=[240_000, 2_400_000])
    chosen = parser.parse_args()
    parts = {"peers": peers, "exact": exact, "methods": methods}
    parts.get(chosen.part, partial(scale, chosen.counts))()
