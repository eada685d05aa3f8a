"""Sampling a pool: grow the trees, score their nodes, and keep the best of each cluster."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble import clusters
from jaxsed.ensemble.sampling import angles, contacts, trees
from jaxsed.ensemble.sampling.groups import Groups, divide
from jaxsed.ensemble.sampling.links import with_links
from jaxsed.ensemble.sampling.molecule import Molecule
from jaxsed.ensemble.sampling.ranges import Ranges
from jaxsed.ensemble.sampling.result import SampleResult
from jaxsed.ensemble.sampling.shapes import gyration_radii, shapes
from jaxsed.io.result import provenance
from jaxsed.io.structures import read_structure, sampled
from jaxsed.io.structures.connections import stated_bonds
from jaxsed.kernels.torsions import clash_depth, contact_score
from jaxsed.settings.pools import MAX_CANDIDATES, PoolSample

#: Atom records in the multi-model file, by default.
_WRITTEN_ATOMS = 250_000
#: Candidates times torsions, which sets the memory.
MAX_ANGLES = 10**8
#: In angstroms: covers single precision, and the three decimals of a structure file.
_ROUNDING = 0.003
#: The first and the smallest radius of clusters, in angstroms, unless one is given.
_RADIUS, _FINEST = 2.0, 0.1


def _candidates(
    molecule: Molecule, groups: Groups, settings: PoolSample, progress: Progress
) -> tuple[trees.Tree, NDArray, list[str]]:
    """Clash-free conformations, their two scores, and warnings."""
    wanted = settings.candidates or min(5 * settings.conformers, MAX_CANDIDATES)
    if settings.candidates is None and settings.rmsd == 0:
        wanted = settings.conformers
    if wanted * len(groups.bonds) > MAX_ANGLES:
        raise InputError(
            f"{wanted:,} candidates of {len(groups.bonds)} torsions are over the limit of "
            f"{MAX_ANGLES:,} angles. Lower --conformers or --candidates."
        )
    linkage, pairs, clashes = contacts.prepare(molecule, groups, settings.overlap)
    ranges = Ranges(molecule, groups, contacts.radii(molecule), settings.overlap)
    depth = contacts.batched(clash_depth, linkage, pairs, np.float32(settings.overlap - _ROUNDING))
    tree = trees.grow(
        lambda places: depth(ranges.turns(places)),
        len(groups.bonds),
        wanted - (not clashes),
        np.radians(settings.step),
        np.random.default_rng(settings.seed),
        progress,
    )
    tree = tree._replace(turns=ranges.turns(tree.turns))
    worst = ""
    if clashes:
        length, (one, two) = clashes[0]
        worst = (
            f"{molecule.label} itself has clashes between parts that move: {len(clashes)}, the "
            f"closest {length:.2f} A from {molecule.name(one)} to {molecule.name(two)}. "
        )
    if not len(tree.turns):
        raise InputError(
            f"None of {tree.trials:,} conformations was free of clashes. {worst}"
            "Free more torsions, or raise --overlap."
        )
    warnings = [f"{worst}It is not in the pool."] if clashes else []
    if not clashes:
        tree = tree._replace(turns=np.vstack([np.zeros_like(tree.turns[0]), tree.turns]))
    if len(tree.turns) < wanted:
        warnings.append(
            f"Only {len(tree.turns):,} of {tree.trials:,} conformations were free of clashes, so "
            "the search ended early. Lower --step, raise --overlap, or free more torsions."
        )
    progress(f"Scoring {len(tree.turns):,} conformations")
    return tree, contacts.batched(contact_score, linkage, pairs)(tree.turns), warnings


def _best_of_clusters(
    points: NDArray, settings: PoolSample, progress: Progress
) -> tuple[NDArray, NDArray, list[dict[str, Any]]]:
    """The leaders, their clusters' sizes, and the rounds. Candidates come in order of score.

    A smaller radius splits the clusters and keeps their leaders, so the pool covers what the
    larger radius covered.
    """
    radius = _RADIUS if settings.rmsd is None else settings.rmsd
    order, rounds = np.arange(len(points)), []
    while True:
        leader = order[: settings.conformers]
        if radius:
            progress(f"Clustering at {radius:.3g} A")
            leader = clusters.follow_leaders(points[order], radius, settings.conformers)
        kept, sizes = np.unique(order[leader[leader >= 0]], return_counts=True)
        rounds.append({"rmsd": radius, "clusters": len(kept)})
        wanted = min(settings.conformers, len(points) // 2)
        if settings.rmsd is not None or len(kept) >= wanted or radius <= _FINEST:
            return kept, sizes, rounds
        # Two rigid domains have six degrees of freedom, but their clusters are far from full.
        shrink = np.clip((len(kept) / wanted) ** (1 / 3), 0.5, 0.9)
        radius = max(round(float(radius * shrink), 2), _FINEST)
        order = np.r_[kept, np.setdiff1d(order, kept)]


def sample(
    structure: str | os.PathLike, *, progress: Progress = silent, **options: Any
) -> SampleResult:
    """Make a pool of clash-free conformers by turning some torsions of a PDB or mmCIF structure.

    The options are those of `jaxsed.settings.pools.PoolSample`, such as ``linker="A:73:76"``,
    ``chi="B:48"`` and ``conformers=20000``. The result's ``pool()`` has the coordinates.
    """
    settings = PoolSample(**options)
    atoms, xyz, warnings, checksums = read_structure(structure, settings.model)
    molecule = Molecule(atoms, xyz, Path(structure).name, stated_bonds(structure, atoms))
    molecule, links, made = with_links(molecule, settings.link)
    atoms, xyz = molecule.atoms, molecule.xyz
    torsions = angles.choose(molecule, links, settings)
    groups = divide(molecule, torsions)
    warnings += made
    if groups.carried:
        warnings.append(
            f"Chains with no bond to the rest move rigidly: {'; '.join(groups.carried)}."
        )

    progress(f"Searching over {len(torsions)} torsions")
    with serial_blas():
        tree, scores, found = _candidates(molecule, groups, settings, progress)
        warnings += found
        ranked = np.argsort(scores.sum(1), kind="stable")
        turns, scores = tree.turns[ranked], scores[ranked]
        traced = clusters.backbone(atoms)
        if len(set(groups.of_atom[traced])) == 1:  # only side chains move
            traced = np.flatnonzero((groups.of_atom > 0) | np.isin(np.arange(len(atoms)), traced))
        (start,) = shapes(xyz, groups, traced, np.zeros_like(turns[:1]))
        points = np.concatenate(list(shapes(xyz, groups, traced, turns)))
        kept, sizes, rounds = _best_of_clusters(points, settings, progress)
        heavy = np.flatnonzero(atoms.element != "H")
        rg = gyration_radii(xyz, groups, heavy, np.vstack([turns, np.zeros_like(turns[0])]))
    radius = rounds[-1]["rmsd"]
    if len(kept) < 2:
        raise InputError(
            f"All {len(turns):,} conformations lie within {radius:g} A RMSD of one, so they make "
            "no pool. Lower --rmsd (0 keeps all), or free torsions that move more atoms."
        )
    if len(kept) < settings.conformers:
        warnings.append(
            f"The {len(turns):,} candidates form only {len(kept):,} clusters at {radius:g} A, not "
            f"{settings.conformers:,}. For more, lower --rmsd or raise --candidates."
        )
    written = settings.write_models
    if not isinstance(written, int):
        written = len(kept) if written == "all" else max(_WRITTEN_ATOMS // len(atoms), 2)
    start_angles = angles.dihedrals(xyz, torsions)
    return SampleResult(
        **provenance(
            label=molecule.label,
            settings={"sample": vars(settings)},
            checksums=checksums,
            warnings=warnings,
        ),
        n_conformers=len(kept),
        n_atoms=len(atoms),
        method=tree.method,
        n_trials=tree.trials,
        n_candidates=len(turns),
        rounds=rounds,
        rmsd=radius,
        n_written=min(written, len(kept)),
        rg_mean=float(rg[kept].mean()),
        rg_std=float(rg[kept].std()),
        rg_start=float(rg[-1]),
        torsions=[torsion.name for torsion in torsions],
        angles_deg=np.degrees(trees.wrapped(turns[kept] + start_angles)),
        start_angles_deg=np.degrees(start_angles),
        score=scores[kept].sum(1),
        score_electrostatic=scores[kept, 1],
        cluster_size=sizes,
        rg=rg[kept],
        rmsd_to_start=clusters.paired_rmsd(points, kept, start, np.zeros_like(kept)),
        candidate_rg=rg[:-1].astype(np.float32),
        atom_columns=sampled.atom_columns(atoms),
        start_xyz=xyz,
        groups=groups.of_atom,
        parents=groups.parents,
        bonds=groups.bonds,
    )
