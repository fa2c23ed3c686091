"""The training R² at any (α, γ), from Chebyshev interpolation of the SRs' moments.

An SR is a polynomial in α and γ. Leave-one-out tuning evaluates it at thousands of points, so it is
cheaper to compute it at the nodes of a tile of the unit square, once for all folds and measures.
Only the search uses these values: the model at the selected point is computed exactly.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from gazedash.analysis.successor.components import MIN_RELATIVE_STD, compute_r2_from_moments
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.shared_work import compute_features, get_or_compute
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats, Ints
from gazedash.kernels.successor import interpolate_rows

N_NODES = 16  # per tuned parameter
TILE_EDGES = (np.array([0, 0.1, 0.35, 0.65, 1]), np.array([0, 0.5, 0.8, 1]))  # α, γ
# The largest last Chebyshev coefficient of a cell's variance, relative to that variance's minimum.
# The error in R² is hundreds of times smaller, and smooth, so it leaves comparisons as they are.
MAX_TRUNCATION_ERROR = 1e-5
# With fewer folds, the nodes cost more than the search; with more cells, they take too much memory.
MIN_FOLDS, MAX_CELLS = 50, 36

NODES = chebpts1(N_NODES)
NODE_VALUES_TO_COEFFICIENTS = np.linalg.inv(chebvander(NODES, N_NODES - 1))


@dataclass(frozen=True, eq=False)
class Tile:
    srs: Floats  # (n, n_cells, n_nodes) centered within lists
    scatter: Floats  # (n_nodes, n_cells * (n_cells + 1) / 2) the lower triangle

    @property
    def nbytes(self) -> int:
        return self.srs.nbytes + self.scatter.nbytes


def is_worth_interpolating(sequences: StateSequences, sample: Sample) -> bool:
    return sample.n_folds >= MIN_FOLDS and sequences.n_states**2 <= MAX_CELLS


class InterpolatedObjective:
    """The training R² of one measure, whose `unit_deviations` are from `Sample.split_measure`."""

    def __init__(
        self,
        sequences: StateSequences,
        sample: Sample,
        unit_deviations: Floats,
        parameters: SuccessorParameters,
    ) -> None:
        self.sequences, self.sample, self.parameters = sequences, sample, parameters
        self.unit_deviations = unit_deviations
        self.fixed_values = (parameters.alpha, parameters.gamma)
        self.free_axes = [axis for axis, value in enumerate(self.fixed_values) if value is None]
        self.tiles: dict[tuple[int, int], Tile | None] = {}
        # By tile: each fold's products of SRs and measure at the nodes, NaN until it needs them.
        self.products: dict[tuple[int, int], Floats] = {}
        n_cells = sequences.n_states**2
        self.triangle = np.tril_indices(n_cells)
        self.triangle_index = np.empty((n_cells, n_cells), int)
        self.triangle_index[self.triangle] = np.arange(len(self.triangle[0]))
        self.triangle_index.T[self.triangle] = np.arange(len(self.triangle[0]))

    def evaluate(self, folds: Ints, points: Floats) -> Floats:
        """Return (m,) R² at `points` (m, 2); NaN where the interpolation is not accurate."""
        tile_indices, weights = self._locate_points(points)
        n_held_out, moments, evaluated = self.sample.held_out.shape[1], [], []
        for key in sorted(set(map(tuple, tile_indices.tolist()))):
            if (tile := self._get_tile(key)) is None:
                continue
            rows = np.flatnonzero((tile_indices == key).all(axis=1))
            tile_weights, held_out = weights[rows], self.sample.held_out[folds[rows]].ravel()
            held_out_rows = interpolate_rows(tile.srs, held_out, tile_weights.repeat(n_held_out, 0))
            products = self._get_products(key, tile, folds[rows])
            evaluated.append(rows)
            moments.append(
                (
                    tile_weights @ tile.scatter,
                    held_out_rows.reshape(len(rows), n_held_out, -1),
                    interpolate_rows(products, folds[rows], tile_weights),
                )
            )
        r2 = np.full(len(points), np.nan)
        if evaluated:
            rows = np.concatenate(evaluated)
            triangles, held_out_rows, products = map(np.concatenate, zip(*moments, strict=True))
            deviations = self.sample.center_held_out(held_out_rows, folds[rows])
            scatter = triangles.take(self.triangle_index, axis=1)
            r2[rows] = compute_r2_from_moments(
                scatter, held_out_rows, deviations, products, self.parameters
            )
        return r2

    def _locate_points(self, points: Floats) -> tuple[Ints, Floats]:
        """Return each point's tile (m, 2), and its interpolation weights (m, n_nodes)."""
        tile_indices, weights = np.zeros(points.shape, int), np.ones((len(points), 1))
        for axis in self.free_axes:
            edges = TILE_EDGES[axis]
            index = tile_indices[:, axis] = np.searchsorted(edges[1:-1], points[:, axis], "right")
            position = 2 * (points[:, axis] - edges[index]) / (edges[index + 1] - edges[index]) - 1
            polynomials = np.cos(np.arccos(position.clip(-1, 1))[:, None] * np.arange(N_NODES))
            axis_weights = polynomials @ NODE_VALUES_TO_COEFFICIENTS
            weights = (weights[:, :, None] * axis_weights[:, None]).reshape(len(points), -1)
        return tile_indices, weights

    def _get_tile(self, key: tuple[int, int]) -> Tile | None:
        if key not in self.tiles:
            cache_key = (self.sequences, self.sample.key, self.fixed_values, key)
            self.tiles[key] = get_or_compute(cache_key, lambda: self._build_tile(key))
        return self.tiles[key]

    def _build_tile(self, key: tuple[int, int]) -> Tile | None:
        """Return None if the Chebyshev series has not converged, as with very long sequences."""
        coordinates = [
            np.interp(NODES, [-1, 1], edges[index : index + 2]) if value is None else [value]
            for value, edges, index in zip(self.fixed_values, TILE_EDGES, key, strict=True)
        ]
        nodes = np.stack(np.meshgrid(*coordinates, indexing="ij"), axis=-1)
        features = compute_features(self.sequences, self.sample, nodes.reshape(-1, 2))
        squares = np.diagonal(features.scatter, axis1=1, axis2=2)
        smallest = np.maximum(squares.min(axis=0), MIN_RELATIVE_STD**2 * squares.max(axis=1).min())
        by_node = squares.reshape(*nodes.shape[:2], -1)
        for axis in self.free_axes:
            last_coefficient = np.tensordot(NODE_VALUES_TO_COEFFICIENTS[-1], by_node, (0, axis))
            if (np.abs(last_coefficient) > MAX_TRUNCATION_ERROR * smallest).any():
                return None
        srs = np.ascontiguousarray(features.values.transpose(1, 2, 0))
        return Tile(srs, np.ascontiguousarray(features.scatter[:, *self.triangle]))

    def _get_products(self, key: tuple[int, int], tile: Tile, folds: Ints) -> Floats:
        """Return (n_folds + 1, n_cells, n_nodes), computed at least for `folds`."""
        if key not in self.products:
            self.products[key] = np.empty((len(self.unit_deviations), *tile.srs.shape[1:]))
            self.products[key][:, 0, 0] = np.nan
        products = self.products[key]
        if len(missing := folds[np.isnan(products[folds, 0, 0])]):
            products[missing] = np.tensordot(self.unit_deviations[missing], tile.srs, 1)
        return products
