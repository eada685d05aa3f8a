"""Simulated samples whose diffraction scores follow a known tree."""

import numpy as np

#: Leaf means, from MW < 36.3 kDa and R30 < 0.105 down to large proteins of ordinary yield.
MEANS = (5.5, 3.0, 2.0, 0.3)
#: Here R30 alone explains as much as MW alone, so a greedy search often starts with it.
MASKED_MEANS = (5.5, 1.5, 3.5, 0.5)


def planted(targets: int, batches: int = 2, seed: int = 0, means: tuple = MEANS) -> dict[str, list]:
    """Columns of a sample sheet. Batches of a target share its sequence variables."""
    random, count = np.random.default_rng(seed), targets * batches

    def of_target(low: float, high: float) -> np.ndarray:
        return np.repeat(random.uniform(low, high, targets), batches)

    columns = {
        "MW": of_target(12e3, 62e3).round(),
        "Hyd_av": of_target(-0.7, 0).round(3),
        "Dis_max": of_target(0, 40).round(),
        "Yld_S": random.choice([2, 3, 4, 5, 5], count),
        "R30": random.uniform(0, 0.22, count).round(4),
        "Tm": random.uniform(35, 75, count).round(1),
        "SEC_R1": random.uniform(0.05, 0.7, count).round(3),
        "DLS_MR": random.uniform(0.7, 5, count).round(2),
    }
    small = columns["MW"] < 36300
    leaf = np.where(small, columns["R30"] >= 0.105, 2 + (columns["Yld_S"] < 5))
    scores = (np.array(means)[leaf] + random.normal(0, 0.5, count)).round().clip(0, 6)
    names = [f"T{row // batches}-{row % batches + 1}" for row in range(count)]
    labels = {"name": names, "target": [name.split("-")[0] for name in names]}
    return labels | {name: values.tolist() for name, values in (columns | {"DS": scores}).items()}
