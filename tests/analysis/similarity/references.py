"""Textbook implementations of the similarity measures, and small inputs to compare them on."""

import math

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from gazedash.study import Config, Tables, assemble

SCREEN = (1200, 800)


def compute_reference_alignment(a, b, measure):
    """Return the score of two sequences, a table row at a time."""
    is_local, match_score = measure == "local", 0 if measure == "levenshtein" else 1
    ramp = np.arange(len(b) + 1)
    row, best = 0 * ramp if is_local else -ramp, 0
    for letter in a:
        diagonal = row[:-1] + np.where(np.array(list(b)) == letter, match_score, -1)
        row = np.append(row[0] - 1, np.maximum(row[1:] - 1, diagonal))
        row = np.maximum.accumulate((np.maximum(row, 0) if is_local else row) + ramp) - ramp
        best = max(best, row.max())
    if is_local:
        return best
    return row[-1] + (max(len(a), len(b)) if measure == "levenshtein" else 0)


def compute_reference_scanmatch(first, second):
    """`first` and `second` are (fixations, 3) arrays of x, y and duration."""
    a, b = (
        [
            (min(11, max(0, 12 * x // SCREEN[0])), min(7, max(0, 8 * y // SCREEN[1])))
            for x, y, duration in fixations
            for _ in range(int(duration / 50 + 0.5))
        ]
        for fixations in (first, second)
    )
    table = [[0.0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a)):
        for j in range(len(b)):
            substitution = table[i][j] + 3.5 - math.dist(a[i], b[j])
            table[i + 1][j + 1] = max(substitution, table[i][j + 1], table[i + 1][j])
    return table[-1][-1] / (3.5 * max(len(a), len(b), 1))


def compute_reference_multimatch(first, second):
    """Return the five dimensions, from a shortest path through the graph of saccade pairs."""
    if min(len(first), len(second)) < 3:
        return np.full(5, np.nan)
    u, v = (np.diff(fixations[:, 0] + 1j * fixations[:, 1]) for fixations in (first, second))
    cost = abs(u[:, None] - v)
    edges = [
        (cost[i + di, j + dj], i * len(v) + j, (i + di) * len(v) + j + dj)
        for i, j in np.ndindex(cost.shape)
        for di, dj in ((0, 1), (1, 0), (1, 1))
        if i + di < len(u) and j + dj < len(v)
    ]
    weights, sources, targets = zip(*edges, strict=True)
    graph = coo_array((weights, (sources, targets)), shape=(cost.size, cost.size)).tocsr()
    predecessors = dijkstra(graph, indices=0, return_predecessors=True)[1]
    path = [cost.size - 1]
    while path[-1]:
        path.append(predecessors[path[-1]])
    i, j = np.divmod(path, len(v))
    diagonal = math.hypot(*SCREEN)
    differences = [
        cost[i, j] / (2 * diagonal),
        abs(np.angle(np.exp(1j * (np.angle(u[i]) - np.angle(v[j]))))) / np.pi,
        abs(abs(u[i]) - abs(v[j])) / diagonal,
        np.linalg.norm(first[i, :2] - second[j, :2], axis=1) / diagonal,
        abs(first[i, 2] - second[j, 2]) / np.maximum(first[i, 2], second[j, 2]),
    ]
    return 1 - np.median(differences, axis=1)


def generate_fixations(seed, lengths):
    """Return a (fixations, 3) array per length, with some fixations off the screen."""
    rng = np.random.default_rng(seed)
    return [rng.uniform([-60, -60, 10], [1260, 860, 330], (length, 3)) for length in lengths]


def build_gaze(scanpaths, screen=SCREEN, columns=("x", "y", "duration_ms")):
    """Return the gaze of one item, and `scanpaths` in its trial order."""
    fixations = pd.DataFrame(np.vstack(scanpaths), columns=["x", "y", "duration_ms"])
    participant = np.repeat(np.arange(len(scanpaths)), [len(s) for s in scanpaths]).astype(str)
    fixations = fixations[list(columns)].assign(participant=participant, item="i", aoi="a")
    study = assemble(Tables(fixations, config=Config(screen=screen)))
    return study.gaze, [scanpaths[int(name)] for name in study.participant_ids]
