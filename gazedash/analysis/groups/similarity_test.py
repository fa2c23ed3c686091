"""The permutation test of whether scanpaths are more similar within levels than between them.

In one block, the mean similarity within two levels less that between them is proportional to the
quadratic form c'Kc, where c is the contrast of the levels and K is the similarity matrix after
U-centering (Székely and Rizzo, 2014). Centering removes whatever makes a scanpath less similar to
all others. The control also centers on the amount of gaze. Each form is divided by its standard
error under its own labels, so that the test stays valid for unequal sizes and variances.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.groups.design import (
    Design,
    compute_orthonormal_basis,
    split_indices,
)
from gazedash.analysis.similarity import Scanpaths, compute_similarity_matrix
from gazedash.arrays import Bools, Floats, Ints
from gazedash.progress import track
from gazedash.stats.permutations import compute_p_value, generate_permutations

# A block fits one term of the amount of gaze for this many trials.
TRIALS_PER_TERM = 8
# Studentized statistics are computed in float32: closer values are ties.
TIE_TOLERANCE = 1e-4
# A variance under this share of its usual size means that the nuisance terms absorb the contrast.
MIN_RELATIVE_VARIANCE = 1e-8


@dataclass(frozen=True, eq=False)
class SimilarityTest:
    """Row 0 is the test over all blocks, and row 1 + b is that of `block[b]`."""

    block: Ints  # (blocks,)
    similarity: Floats  # (rows, levels, levels) mean similarity; NaN where a level is absent
    within: Floats  # (rows,) mean of the diagonal of `similarity`
    between: Floats  # (rows,) mean of its other cells
    z: Floats  # (rows,) the studentized statistic, given the amount of gaze
    p: Floats  # (rows,) of `z`; for a single block, at least `p_uncontrolled`
    p_uncontrolled: Floats  # (rows,) without the control for the amount of gaze
    min_p: Floats  # (rows,) the lowest p that any labeling gives


def run_similarity_test(
    scanpaths: Scanpaths, design: Design, n_permutations: int, seed: int
) -> SimilarityTest:
    """Test each block of `design`, and their sum. `scanpaths` has one entry per trial of Gaze."""
    permute_contrasts = _make_contrast_permuter(design, n_permutations, seed)
    blocks = split_indices(design.block)
    shape = (design.n_levels - 1, 1 + n_permutations, int(design.member.max()) + 1)
    controlled, uncontrolled = _BlockSum(*shape), _BlockSum(*shape)
    similarities, tests = [], []
    for index in track(blocks.values(), "Permuting labels"):
        block_scanpaths = scanpaths.select(design.trial[index])
        matrix = compute_similarity_matrix(block_scanpaths)
        is_dependent = design.cluster[index, None] == design.cluster[index]
        similarities.append(
            _compute_level_means(matrix, ~is_dependent, design.level[index], design.n_levels)
        )
        contrasts, member = permute_contrasts(index), design.member[index]
        amounts = _expand_amounts(design.fixation_count[index], block_scanpaths.lengths)
        covariates = design.covariates[index] - design.covariates[index[0]]
        statistics = []
        for total, n_terms in (controlled, len(index) // TRIALS_PER_TERM), (uncontrolled, 0):
            nuisance = np.column_stack([np.ones(len(index)), covariates, amounts[:, :n_terms]])
            basis = compute_orthonormal_basis(nuisance)
            kernel = center_similarities(matrix, basis, is_dependent)
            statistics.append(total.add_block(kernel, basis, contrasts, member))
        tests.append(_summarize_statistics(*statistics))
    tests.insert(0, _summarize_statistics(controlled.compute_z(), uncontrolled.compute_z()))
    z, p, p_uncontrolled, min_p = np.array(tests, float).T
    # In one block of mostly identical scanpaths, the control alone can give a spuriously small p.
    p[1:] = np.maximum(p, p_uncontrolled)[1:]

    similarity = np.ma.masked_invalid(similarities)
    is_diagonal = np.eye(design.n_levels, dtype=bool)
    within, between = (similarity[:, cells].mean(axis=1) for cells in (is_diagonal, ~is_diagonal))
    return SimilarityTest(
        np.array(list(blocks)),
        _insert_mean_row(similarity),
        _insert_mean_row(within),
        _insert_mean_row(between),
        z,
        p,
        p_uncontrolled,
        min_p,
    )


def center_similarities(matrix: Floats, basis: Floats, is_dependent: Bools) -> Floats:
    """Return the residuals of the least-squares fit `matrix ≈ basis @ U.T + U @ basis.T`.

    The cells `is_dependent`, which include the diagonal, are left out of the fit and are 0 in the
    result. `basis` (n, rank) is orthonormal. With a constant column alone, this is U-centering.
    """
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import

    rows, columns = np.nonzero(is_dependent)
    row_starts = np.searchsorted(rows, np.arange(len(matrix)))

    def fit_coefficients(product: Floats) -> Floats:
        return product - basis @ (basis.T @ product) / 2

    def get_dependent_residuals(cells: Floats, product: Floats) -> Floats:
        coefficients = fit_coefficients(product)
        fitted = basis[rows] * coefficients[columns] + coefficients[rows] * basis[columns]
        return cells - fitted.sum(axis=1)

    def apply_operator(cells: Floats) -> Floats:
        product = np.add.reduceat(cells[:, None] * basis[columns], row_starts)
        return get_dependent_residuals(cells, product)

    # Imputing the left-out cells so that their residuals vanish equals leaving them out.
    operator = LinearOperator((len(rows), len(rows)), apply_operator, dtype=float)
    residuals = get_dependent_residuals(matrix[rows, columns], matrix @ basis)
    imputed = matrix.copy()
    imputed[rows, columns] -= cg(operator, residuals, rtol=1e-10, atol=1e-12)[0]
    fitted = basis @ fit_coefficients(imputed @ basis).T
    centered = imputed - fitted - fitted.T
    return np.where(is_dependent | (np.abs(centered) < 1e-9), 0, centered)


class _BlockSum:
    """The sum of the blocks' quadratic forms, and its variance, for every permutation."""

    def __init__(self, n_contrasts: int, n_labelings: int, n_members: int) -> None:
        self.form, self.variance, self.scale = np.zeros(n_labelings), np.zeros(n_labelings), 0.0
        self.contrast_sum = np.zeros((n_contrasts, n_members, n_labelings), np.float32)
        self.block_count = np.zeros(n_members, np.float32)
        self.kernel_sum = np.zeros((n_members, n_members), np.float32)
        self.square_sum = np.zeros((n_members, n_members), np.float32)

    def add_block(self, kernel: Floats, basis: Floats, contrasts: Floats, member: Ints) -> Floats:
        """Add `contrasts` (levels − 1, trials, labelings), and return the block's statistics."""
        kernel, basis = kernel.astype(np.float32), basis.astype(np.float32)
        contrasts = contrasts - basis @ (basis.T @ contrasts)
        squares = kernel * kernel
        form = np.einsum("cij,cij->j", kernel @ contrasts, contrasts)
        variance = _compute_form_variance(squares, contrasts)
        scale = float(squares.mean())
        self.form += form
        self.variance += variance
        self.scale += scale
        self.contrast_sum[:, member] += contrasts
        self.block_count[member] += 1
        self.kernel_sum[np.ix_(member, member)] += kernel
        self.square_sum[np.ix_(member, member)] += squares
        return _compute_z(form, variance, scale)

    def compute_z(self) -> Floats:
        """Return (labelings,) statistics. Blocks covary because a member keeps its style."""
        mean_contrasts = self.contrast_sum / np.maximum(self.block_count, 1)[:, None]
        covariance = _compute_form_variance(self.kernel_sum**2 - self.square_sum, mean_contrasts)
        return _compute_z(self.form, self.variance + np.maximum(covariance, 0), self.scale)


def _expand_amounts(fixation_count: Ints, length: Ints) -> Floats:
    """Return the control's terms, by priority. A scanpath's `length` varies in some measures."""
    terms = np.column_stack([np.log1p(length), np.log(fixation_count), fixation_count])
    return terms[:, np.ptp(terms, axis=0) > 0]


def _compute_form_variance(squares: Floats, contrasts: Floats) -> Floats:
    weights = np.einsum("cij,cij->ij", contrasts, contrasts)
    return 2 * np.einsum("ij,ij->j", squares @ weights, weights) / len(contrasts)


def _compute_z(form: Floats, variance: Floats, scale: float) -> Floats:
    is_defined = variance > MIN_RELATIVE_VARIANCE * scale
    z = (form / np.sqrt(np.where(is_defined, variance, np.inf))).astype(float)
    return np.where(np.isclose(z, z[0], TIE_TOLERANCE, TIE_TOLERANCE), z[0], z)


def _summarize_statistics(z: Floats, uncontrolled_z: Floats) -> tuple[float | None, ...]:
    min_p = float(np.mean(np.isclose(uncontrolled_z, uncontrolled_z.max(), TIE_TOLERANCE)))
    return z[0], compute_p_value(z), compute_p_value(uncontrolled_z), min_p


def _make_contrast_permuter(
    design: Design, n_permutations: int, seed: int
) -> Callable[[Ints], Floats]:
    """Return a function from a block's indices to its (levels − 1, trials, labelings) contrasts."""
    from scipy.linalg import helmert  # slow to import

    n_levels, n_units = design.n_levels, design.n_units
    # Levels are ordered by their first trial, so that their names do not affect the draws.
    first_trial = np.full(n_levels, len(design.level))
    np.minimum.at(first_trial, design.level, np.arange(len(design.level)))
    level = np.argsort(np.argsort(first_trial, kind="stable"))[design.level]
    coding = helmert(n_levels).astype(np.float32)

    if design.assignment == "within":
        # Each unit's levels are exchanged as wholes. Permuting single trials would break
        # counterbalanced lists and blocks, and count a participant's trials as independent.
        cells = np.arange(n_units * n_levels)
        permutations = generate_permutations(cells, n_permutations, seed, cells // n_levels)
        new_level = (permutations.T % n_levels).astype(np.int8).reshape(n_units, n_levels, -1)
        # Centering within units keeps a participant's style apart from how often they have a level.
        indicators = np.eye(n_levels)[level]
        counts = np.bincount(design.unit * n_levels + level, minlength=len(cells))
        counts = counts.reshape(n_units, n_levels)
        residuals = indicators - (counts / counts.sum(axis=1, keepdims=True))[design.unit]

        def permute_within(index: Ints) -> Floats:
            sizes = indicators[index].sum(axis=0)
            weights = residuals[index] - residuals[index].mean(axis=0)
            weights = (weights / np.sqrt(np.where(sizes, sizes, np.inf))).astype(np.float32)
            contrasts = np.zeros((n_levels - 1, len(index), 1 + n_permutations), np.float32)
            for column, column_weights in enumerate(weights.T):
                labels = new_level[design.unit[index], column]
                contrasts += coding[:, labels] * column_weights[:, None]
            return contrasts

        return permute_within

    first = np.unique(design.unit, return_index=True)[1]
    strata = design.stratum[first]
    permutations = generate_permutations(np.arange(n_units), n_permutations, seed, strata)
    unit_level = np.ascontiguousarray(level[first].astype(np.int8)[permutations].T)

    def permute_between(index: Ints) -> Floats:
        labels = unit_level[design.unit[index]]
        contrasts = np.zeros((n_levels - 1, *labels.shape), np.float32)
        for column in range(n_levels):
            is_level = labels == column
            sizes = np.maximum(is_level.sum(axis=0, dtype=np.float32), 1)
            contrasts += is_level * (coding[:, column, None, None] / np.sqrt(sizes))
        return contrasts

    return permute_between


def _compute_level_means(matrix: Floats, is_pair: Bools, level: Ints, n_levels: int) -> Floats:
    indicators = np.eye(n_levels)[level]
    pair_counts = indicators.T @ is_pair @ indicators
    sums = indicators.T @ (matrix * is_pair) @ indicators
    return sums / np.where(pair_counts, pair_counts, np.nan)


def _insert_mean_row(values: np.ma.MaskedArray) -> Floats:
    return np.ma.concatenate([values.mean(axis=0, keepdims=True), values]).filled(np.nan)
