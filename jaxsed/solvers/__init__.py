"""Inverse solvers for any kernel: pure array code for ``jit``, ``vmap`` and ``grad``."""

from jaxsed.solvers.active import sparse_nnls
from jaxsed.solvers.eigen import Eigenpairs, eigenpairs
from jaxsed.solvers.nonnegative import Solution, nnls, penalized
from jaxsed.solvers.normal import NormalEquations, normal_equations
from jaxsed.solvers.penalties import Entropy, Penalty, Tikhonov, curvature
from jaxsed.solvers.projection import Step, gauss_newton_step, support
from jaxsed.solvers.regularization import Regularized, f_ratio, regularize
from jaxsed.solvers.reweighting import Reweighted, maximum_entropy
from jaxsed.solvers.sparse import SparseRows

__all__ = [
    "Eigenpairs",
    "Entropy",
    "NormalEquations",
    "Penalty",
    "Regularized",
    "Reweighted",
    "Solution",
    "SparseRows",
    "Step",
    "Tikhonov",
    "curvature",
    "eigenpairs",
    "f_ratio",
    "gauss_newton_step",
    "maximum_entropy",
    "nnls",
    "normal_equations",
    "penalized",
    "regularize",
    "sparse_nnls",
    "support",
]
