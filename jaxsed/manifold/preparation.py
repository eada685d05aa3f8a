"""From a source to the points that are embedded, and the same steps for later points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io.result import provenance
from jaxsed.io.snapshots import Snapshots
from jaxsed.manifold.compression import Compression, compress
from jaxsed.manifold.points import Frame, as_source, framed
from jaxsed.settings.manifold import Embedding

_FEWEST_COMPONENTS, _MOST_COMPONENTS = 64, 256


class Prepared(NamedTuple):
    points: NDArray
    frame: Frame
    compression: Compression | None  # without its scores

    def admit(self, new: Any) -> NDArray:
        source = as_source(new)
        return framed(
            as_source(self.compression.project(source)) if self.compression else source, self.frame
        )


def _components(source: Snapshots, settings: Embedding) -> int | None:
    """As many as fit into the memory, if the snapshots themselves do not."""
    fitting = int(settings.memory * 1e9 / (4 * len(source)))
    count = min(max(fitting, _FEWEST_COMPONENTS), _MOST_COMPONENTS, len(source))
    return settings.pca or (count if source.shape[1] > max(fitting, count) else None)


def prepare(source: Snapshots, settings: Embedding, progress: Progress) -> Prepared:
    if len(source) < 3:
        raise InputError(
            f"{source.name} has {len(source)} rows, too few to embed. Each row is one snapshot."
        )
    if count := _components(source, settings):
        compression = compress(source, count, seed=settings.seed, progress=progress)
        source, compression = (
            as_source(compression.scores),
            compression._replace(scores=np.zeros(0)),
        )
    else:
        compression = None
    return Prepared(framed(source, frame := Frame.around(source)), frame, compression)


def common_fields(
    source: Snapshots | None,
    compression: Compression | None,
    settings: Embedding,
    failures: list[str],
    warnings: list[str],
) -> dict[str, Any]:
    """What the results of all methods record of their input."""
    variances = compression.variances if compression else np.zeros(0)
    return provenance(
        label=source.path.name if source is not None and source.path else "",
        settings={"embed": vars(settings)},
        checksums={} if source is None else source.checksums(),
        failures=failures,
        warnings=warnings if source is None else source.warnings + warnings,
    ) | {
        "n_features": None if source is None else source.shape[1],
        "pca_shares": variances / ((compression and compression.total_variance) or 1),
    }
