"""Sparse selection against brute force, a plain beam search and the authors' stored output."""

from itertools import combinations

import jax
import numpy as np
import pytest
from scipy import optimize

import jaxsed
from jaxsed import InputError, ensemble
from jaxsed.ensemble import Observations
from jaxsed.solvers import pursuit


def planted(seed=0, noise=0.1, rows=30, count=400, rank=10, weights=(0.5, 0.3, 0.2)):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(rows, rank)) @ rng.normal(0.3, 1, (rank, count))
    errors = rng.uniform(0.5, 2, rows) * (noise or 1)
    columns = rng.choice(count, len(weights), replace=False)
    data = matrix[:, columns] @ weights + rng.normal(0, errors) * bool(noise)
    return (matrix, data, errors), columns.tolist()


def refit(matrix, data, errors, columns):
    scaled = matrix[:, list(columns)] / errors[:, None]
    x = np.linalg.lstsq(scaled, data / errors)[0]
    residual = data / errors - scaled @ x
    return (residual @ residual if x.min() > 0 else np.inf), residual


def plain_beam(matrix, data, errors, width, sizes):
    units = matrix / errors[:, None] / np.linalg.norm(matrix / errors[:, None], axis=0)
    beam, best = {(): data / errors}, []
    for _ in range(sizes):
        parents, residuals = list(beam), np.array(list(beam.values()))
        scores = (residuals**2).sum(1)[:, None] - np.maximum(residuals @ units, 0) ** 2
        pairs = zip(*np.unravel_index(np.argsort(scores, None)[:width], scores.shape), strict=True)
        grown = {tuple(sorted({*parents[p], c})) for p, c in pairs if c not in parents[p]}
        fits = {own: refit(matrix, data, errors, own) for own in grown}
        beam = {own: residual for own, (chi2, residual) in fits.items() if chi2 < np.inf}
        best.append(min(chi2 for chi2, _ in fits.values()))
    return best


@pytest.mark.parametrize(("width", "count"), [(1, 400), (40, 400), (700, 2500)])
def test_the_beam_is_multi_omp_and_swaps_only_improve_on_it(width, count):
    problem, _ = planted(1, 0.3, count=count, weights=(0.3, 0.3, 0.2, 0.1, 0.1))
    plain, full = (
        [row["chi2"] for row in ensemble.select(*problem, max_size=4, beam=width, plain=p).best]
        for p in (True, False)
    )
    np.testing.assert_allclose(plain, plain_beam(*problem, width, 4), rtol=1e-9)
    assert np.all(np.array(full) <= np.array(plain) * (1 + 1e-12))
    assert width > 40 or full[-1] < plain[-1]


@pytest.mark.parametrize("rank", [4, 30])
def test_sizes_one_and_two_are_the_best_of_all(rank):
    problem, _ = planted(2, 2.0, count=60, rank=rank)
    result = ensemble.select(*problem, max_size=2, beam=1, size=2, margin=0.3)
    for row in result.best:
        every = [refit(*problem, own)[0] for own in combinations(range(60), row["size"])]
        assert row["chi2"] == pytest.approx(min(every), rel=1e-10)
        assert row["proven_optimal"]
    assert result.n_alternatives == sum(chi2 <= 1.3 * min(every) for chi2 in every)


def test_floors_match_scipy():
    (matrix, data, errors), _ = planted(3, 1.0)
    matrix = np.abs(matrix[:, :12]) @ np.abs(planted(4, rows=12)[0][0])
    result = ensemble.select(matrix, np.abs(data) + 20, errors, max_size=2, beam=10)
    scaled, target = matrix / errors[:, None], (np.abs(data) + 20) / errors
    assert result.chi2_floor == pytest.approx(optimize.nnls(scaled, target)[1] ** 2)
    free = np.linalg.lstsq(scaled, target, rcond=1e-8)[0]
    assert result.chi2_svd_floor == pytest.approx(np.sum((scaled @ free - target) ** 2))


@pytest.mark.parametrize("precondition", [False, True])
def test_clean_data_give_their_members_at_any_scale(precondition):
    (matrix, data, errors), columns = planted(noise=0)
    result = ensemble.select(matrix * 1e-7, data, errors, beam=2000, precondition=precondition)
    assert (result.chosen_size, len(result.best), result.chosen["columns"]) == (3, 3, columns)
    np.testing.assert_allclose(result.chosen["weights"], [5e6, 3e6, 2e6])


def test_a_pool_of_many_slabs_is_searched_to_its_end():
    (matrix, _, errors), _ = planted(count=40_000)
    result = ensemble.select(matrix, matrix[:, [39_990, 35_000]] @ [0.8, 0.2], errors, beam=200)
    assert result.chosen["columns"] == [39_990, 35_000]
    with pytest.raises(InputError, match="Raise --memory"):
        ensemble.select(*planted(count=40_000, rank=30)[0], memory=0.01)


def test_hashing_finds_a_triple_that_the_beam_misses():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(7, 2000))
    data = matrix[:, [5, 700, 1500]].sum(axis=1)
    plain, full = (ensemble.select(matrix, data, 1, max_size=3, beam=3000, plain=p) for p in (1, 0))
    assert plain.best[2]["relative_error"] > 0.01
    assert sorted(full.best[2]["columns"]) == [5, 700, 1500]


def test_the_corner_finds_the_size_and_the_errors_are_calibrated():
    sizes, pulls = [], []
    for seed in range(12):
        truth = [(1,), (0.6, 0.4), (0.5, 0.3, 0.2)][seed % 3]
        problem, _ = planted(seed, weights=truth)
        result = ensemble.select(*problem, max_size=4, beam=500)
        sizes.append(result.chosen_size == len(truth))
        row = result.best[len(truth) - 1]
        pulls += list((np.array(row["weights"]) - truth) / row["weight_errors"])
    assert sum(sizes) >= 11
    assert 0.6 < np.std(pulls) < 1.4


def test_relative_scales_are_fitted_and_then_nothing_is_proven():
    (matrix, data, errors), columns = planted(5, 0.02, rows=60, rank=30)
    parts = [[whole[:30], whole[30:]] for whole in (matrix, data, errors)]
    parts[0][1] = parts[0][1] / 250
    fitted, fixed = (
        ensemble.select(*parts, max_size=3, beam=500, scales=s) for s in ((), (1, 250))
    )
    assert fitted.chosen["columns"] == fixed.chosen["columns"] == columns
    assert fitted.datasets[1]["scale"] == pytest.approx(250, rel=0.01)
    assert sum(row["chi2"] for row in fitted.datasets) == pytest.approx(fitted.chosen["chi2"])
    assert [result.best[0]["proven_optimal"] for result in (fitted, fixed)] == [False, True]
    tested = ensemble.select(*parts, max_size=3, beam=500, test=1).datasets[1]
    assert (tested["n_points"], tested["n_held_out"]) == (0, 30)
    assert tested["chi2_held_out"] < 90


def test_held_out_points_do_not_enter_the_fit():
    (matrix, data, errors), _ = planted(6)
    first = ensemble.select(matrix, data, errors, max_size=3, beam=100, hold_out=0.2)
    spoiled = data + 100 * ~first.point_fitted
    second = ensemble.select(matrix, spoiled, errors, max_size=3, beam=100, hold_out=0.2)
    assert (first.n_points, second.best) == (24, first.best)
    assert second.datasets[0]["chi2_held_out"] > 1000 * first.datasets[0]["chi2_held_out"]


def test_a_background_is_fitted():
    (matrix, data, errors), columns = planted(noise=0)
    curve = Observations(
        name="c", matrix=matrix, values=data + 7, errors=errors, labels=[], background=True
    )
    result = ensemble.select(curve, beam=2000)
    assert result.chosen["columns"] == columns
    assert result.datasets[0]["background"] == pytest.approx(7)


def test_a_basis_selects_groups():
    (matrix, _, errors), _ = planted(noise=0)
    basis = np.kron(np.eye(40), np.full((10, 1), 0.1))
    result = ensemble.select(matrix, matrix @ basis[:, [3, 17]] @ [0.7, 0.3], errors, basis=basis)
    assert result.chosen["columns"] == [3, 17]
    np.testing.assert_allclose(result.populations, basis[:, [3, 17]] @ [0.7, 0.3], atol=1e-12)


def test_data_of_the_wrong_sign_fail_and_are_still_saved(tmp_path):
    (matrix, _, errors), _ = planted()
    result = ensemble.select(np.abs(matrix), -np.abs(matrix[:, 0]), errors)
    assert (result.converged, result.best) == (False, [])
    assert "same sign" in jaxsed.load(jaxsed.save(result, tmp_path / "out")).failures[0]


def test_rank_counts_the_directions_of_each_set_and_of_both():
    first, second = (planted(seed, rank=rank)[0][0] for seed, rank in ((0, 3), (1, 5)))
    result = ensemble.rank([first, 1e6 * second])
    assert [row["effective_rank"] for row in result.datasets] == [3, 5]
    assert result.effective_rank == 8
    values = np.linalg.svd(first, compute_uv=False)
    np.testing.assert_allclose(result.datasets[0]["singular_values"], values / values[0], atol=1e-7)


@pytest.mark.parametrize("analysis", [ensemble.select, ensemble.reweight])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, y, e: (a.T, y, e), "shapes do not match"),
        (lambda a, y, e: (a, y, e[1:]), "shapes do not match"),
        (lambda a, y, e: (a, y, e * (np.arange(30) != 4)), "zero, negative or missing.*row 4"),
        (lambda a, y, e: (a, y, -e), "zero, negative"),
        (lambda a, y, e: (a[:, :1], y, e), "single conformer"),
        (lambda a, y, e: (a * np.where(np.arange(400) == 9, np.nan, 1), y, e), "conformer 9"),
        (lambda a, y, e: ([a, a[:, 1:]], [y, y], [e, e]), "differ in their conformers"),
        (lambda a, y, e: (a, y), "needs its data and their errors"),
    ],
)
def test_bad_input_is_named(analysis, change, message):
    with pytest.raises(InputError, match=message):
        analysis(*change(*planted()[0]))


def test_the_steps_lower_for_cuda():
    rows, members, slab = np.ones((128, 12)), np.ones((16, 2, 12)), np.ones((4, 64, 12))
    for step, arguments in (
        (pursuit.block_peaks, (rows, slab)),
        (pursuit.block_products, (rows, slab, np.zeros(128, int))),
        (pursuit.fit_supports, (members, rows[0])),
        (pursuit.extended_chi2, (members, rows[0], slab)),
        (pursuit.best_pair_gains, (rows, rows, rows[0])),
    ):
        lowered = jax.jit(step).trace(*arguments).lower(lowering_platforms=("cuda",))
        assert "lapack" not in lowered.as_text()


def test_the_authors_example(reference):
    files = (reference(f"data/ensemble/ses-k48/{n}") for n in ("K48_small_A.txt", "K48_y.txt"))
    result = ensemble.select(*files, max_size=3)
    one, two, three = result.best
    assert (one["columns"], two["columns"], result.chosen_size) == ([43], [1583, 875], 2)
    assert [one["chi2"], two["chi2"]] == pytest.approx([164.27337, 81.510474], rel=1e-7)
    assert two["weights"] == pytest.approx([0.85467388, 0.22523572], rel=1e-6)
    assert three["chi2"] <= 81.16585
    assert result.chi2_floor == pytest.approx(80.84301, abs=1e-5)
    assert result.effective_rank == 4
