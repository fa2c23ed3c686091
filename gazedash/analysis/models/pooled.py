"""The pooled model of one target on one training set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.models.decomposition import Candidate, Decomposition, list_candidates
from gazedash.analysis.models.linear_sets import fit_linear_encoder
from gazedash.analysis.models.ridge import (
    VARIANCE_SHARES,
    Basis,
    RidgeGrid,
    average_ridges,
    compute_held_out_residuals,
    compute_posterior,
    decompose_features,
    fit_ridge_grid,
)
from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import has_variance

NO_GAZE = Candidate("", (), (), 1.0)
# No probability is sharper than a held-out Q² of this would justify.
MAX_LINK_Q2 = 0.98


@dataclass(frozen=True, eq=False)
class Link:
    """Maps a linear prediction into the range that the training values allow."""

    low: float  # the least training value
    high: float
    mean: float
    # For a target with two values: the held-out share of variance that the linear model explains.
    q2: float | None = None

    def apply(self, linear: Floats) -> Floats:
        """Return the expected value. With two values, it is `low` plus a probability times the gap.

        The probability is that of linear discriminant analysis on the linear prediction. Any other
        prediction stays within one range of the training values.
        """
        from scipy.special import expit, logit  # slow to import

        span = self.high - self.low
        if self.q2 is None:
            return linear.clip(self.low - span, self.high + span)
        base_rate = (self.mean - self.low) / span
        deviation = (linear - self.mean) / span - self.q2 * (0.5 - base_rate)
        error = (1 - self.q2) * base_rate * (1 - base_rate)
        return self.low + span * expit(logit(base_rate) + deviation / error)


@dataclass(frozen=True, eq=False)
class PooledFit:
    """Weights are in the target's units."""

    linear_predicted: Floats  # (participants,) before the link
    link: Link
    intercept: float
    set_weights: dict[str, Floats]  # of each linear set's components
    duals: dict[str, Floats]  # by block: (references,) coefficients of its unscaled kernel
    family_shares: dict[str, float]  # the posterior of each family alone, and of all together

    @property
    def predicted(self) -> Floats:
        return self.link.apply(self.linear_predicted)


class PooledSolver:
    """Fits one target with any subset of the families, and shares the work between subsets.

    Parameters
    ----------
    values, clusters : (participants,)
        Only the training participants' values are read.
    extra_columns
        Further linear sets, as raw (participants, columns) values by name.
    offset : (participants,) or float
        A part of the prediction that is not fitted.
    uses_baseline
        If False, the decomposition's linear sets are left out.
    """

    def __init__(
        self,
        decomposition: Decomposition,
        values: Floats,
        clusters: Ints,
        extra_columns: Mapping[str, Floats],
        offset: Floats | float = 0.0,
        uses_baseline: bool = True,
    ) -> None:
        self.decomposition, self._offset = decomposition, offset
        training = self._training = decomposition.training
        self._values, self._clusters = values[training], clusters[training]
        residuals = (values - offset)[training]
        self._mean = float(residuals.mean())
        self._std = float(residuals.std()) if has_variance(residuals) else 0.0
        self._y = (residuals - self._mean) / (self._std or np.inf)

        self.linear_encoders = dict(decomposition.linear_encoders)
        sets = dict(decomposition.linear_sets) if uses_baseline else {}
        for name, columns in extra_columns.items():
            self.linear_encoders[name] = fit_linear_encoder(name, columns, training)
            sets[name] = self.linear_encoders[name].transform(columns)
        self._sets = {name: one for name, one in sets.items() if one.size}
        self._set_scales = {name: self._estimate_scale(one) for name, one in self._sets.items()}
        scaled = [one * self._set_scales[name] for name, one in self._sets.items()]
        self._linear = np.column_stack([np.ones(len(values)), *scaled])
        self.bases = {(): Basis(np.empty(0), np.empty((len(values), 0))), **decomposition.bases}
        self._grids: dict[tuple[str, ...], RidgeGrid] = {}

    def fit(self, families: Mapping[str, Sequence[str]] | None = None) -> PooledFit:
        """Average the candidates of `families`; by default, of all."""
        families = self.decomposition.families if families is None else families
        candidates = list_candidates(families) or [NO_GAZE]
        grids = [self._get_grid(candidate) for candidate in candidates]
        posterior = compute_posterior(
            np.array([grid.log_likelihood for grid in grids]), [c.prior for c in candidates], 3
        )
        linear_weights = np.zeros(self._linear.shape[1])
        predicted = np.zeros(len(self._linear))
        duals: dict[str, Floats] = {}
        family_shares: dict[str, float] = {}
        for candidate, grid, shares in zip(candidates, grids, posterior, strict=True):
            basis = self.bases[candidate.blocks]
            linear_weights += self._std * np.tensordot(shares, grid.linear_weights)
            axis_weights = self._std * np.tensordot(shares, grid.axis_weights)
            predicted += basis.scores @ axis_weights
            dual = basis.compute_dual(axis_weights, self._training)
            for block, weight in zip(candidate.blocks, candidate.block_weights, strict=True):
                scale = weight / self.decomposition.block_variances[block]
                duals[block] = duals.get(block, 0.0) + scale * dual
            share = family_shares.get(candidate.family, 0.0) + float(shares[:, 1:].sum())
            family_shares[candidate.family] = share

        linear_weights[0] += self._mean
        edges = np.cumsum([1, *(one.shape[1] for one in self._sets.values())])
        set_weights: dict[str, Floats] = {
            name: scale * linear_weights[start:stop]
            for (name, scale), start, stop in zip(
                self._set_scales.items(), edges[:-1], edges[1:], strict=True
            )
        }
        best, scale_index, ratio_index = np.unravel_index(posterior.argmax(), posterior.shape)
        return PooledFit(
            linear_predicted=self._offset + self._linear @ linear_weights + predicted,
            link=self._fit_link(candidates[best], (int(scale_index), int(ratio_index))),
            intercept=float(linear_weights[0]),
            set_weights=set_weights,
            duals=duals,
            family_shares=family_shares,
        )

    def _estimate_scale(self, components: Floats) -> float:
        """Return the prior SD of a linear set's weights, from its posterior on its own."""
        training = self._training
        basis = decompose_features(components, training, training)
        posterior = average_ridges([basis], [1.0], self._y[:, None], training, training)[1]
        share = float(VARIANCE_SHARES @ posterior[0, :, 0])
        return float(np.sqrt(share / (1 - share)))

    def _get_grid(self, candidate: Candidate) -> RidgeGrid:
        if candidate.blocks not in self._grids:
            self._grids[candidate.blocks] = fit_ridge_grid(
                self.bases[candidate.blocks], self._linear[self._training], self._y, self._training
            )
        return self._grids[candidate.blocks]

    def _fit_link(self, candidate: Candidate, index: tuple[int, int]) -> Link:
        values, q2 = self._values, None
        if len(np.unique(values)) == 2:
            residuals = compute_held_out_residuals(
                self.bases[candidate.blocks],
                self._get_grid(candidate),
                index,
                self._linear[self._training],
                self._y,
                self._training,
                self._clusters,
            )
            error = self._std**2 * np.mean(residuals**2)
            q2 = float(np.clip(1 - error / values.var(), 0, MAX_LINK_Q2))
        return Link(float(values.min()), float(values.max()), float(values.mean()), q2)
