"""Eigendecomposition of many small symmetric matrices, with one matrix per SIMD lane.

LAPACK takes one matrix at a time, and at this size most of its time is the latency of the scalar
recurrence. The method is LAPACK's: Householder tridiagonalization, then QL with Wilkinson shifts.
"""

import numpy as np

from gazedash.arrays import Floats
from gazedash.kernels import kernel
from gazedash.kernels.simd import (
    VECTOR_BYTES,
    allocate_vectors,
    broadcast,
    copy_sign,
    load,
    multiply_add,
    square_root,
    store,
)

MATRIX_BATCH_SIZE = VECTOR_BYTES // 8
MAX_KERNEL_SIZE = 100  # larger batches leave the processor's cache, and LAPACK is faster
MAX_SWEEPS = 40  # per eigenvalue; about three are needed
EPSILON = float(np.finfo(float).eps)
# Added to a pivot so that a zero column needs no branch. Its square must not underflow.
PERTURBATION = 1e-100


def diagonalize(matrices: Floats, vectors: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the eigenvalues, unsorted, and `vectors @ eigenvectors`.

    Parameters
    ----------
    matrices : (n_matrices, size, size)
        Symmetric, with norms near 1 (such as correlation matrices), or zero.
    vectors : (n_matrices, n_vectors, size), optional
        Row vectors to express in the eigenbasis. The default, the identity, gives the eigenvectors
        as columns.
    """
    size = matrices.shape[-1]
    if size > MAX_KERNEL_SIZE:
        eigenvalues, eigenvectors = np.linalg.eigh(matrices)
        return eigenvalues, eigenvectors if vectors is None else vectors @ eigenvectors
    result = np.tile(np.eye(size), (len(matrices), 1, 1)) if vectors is None else vectors.copy()
    eigenvalues = np.empty(matrices.shape[:2])
    workspace = [allocate_vectors(n_rows * size, np.float64) for n_rows in (size, result.shape[1])]
    _diagonalize_batches(np.ascontiguousarray(matrices), result, eigenvalues, *workspace)
    return eigenvalues, result


@kernel
def _diagonalize_batches(
    matrices: Floats, vectors: Floats, eigenvalues: Floats, matrix: Floats, basis: Floats
) -> None:
    """Overwrite `vectors` and `eigenvalues`. `basis` holds a batch of `vectors`, transposed."""
    n_matrices, n_vectors, size = vectors.shape
    diagonal, off_diagonal = (
        np.empty((size, MATRIX_BATCH_SIZE)),
        np.empty((size, MATRIX_BATCH_SIZE)),
    )
    for start in range(0, n_matrices, MATRIX_BATCH_SIZE):
        for lane in range(MATRIX_BATCH_SIZE):
            source = min(start + lane, n_matrices - 1)  # spare lanes repeat the last matrix
            for row in range(size):
                for column in range(size):
                    matrix[np.uintp(row * size + column), lane] = matrices[source, row, column]
                for vector in range(n_vectors):
                    basis[np.uintp(row * n_vectors + vector), lane] = vectors[source, vector, row]
        _tridiagonalize(matrix, basis, diagonal, off_diagonal)
        _iterate_ql(diagonal, off_diagonal, basis)
        for lane in range(min(MATRIX_BATCH_SIZE, n_matrices - start)):
            for row in range(size):
                eigenvalues[start + lane, row] = diagonal[row, lane]
                for vector in range(n_vectors):
                    value = basis[np.uintp(row * n_vectors + vector), lane]
                    vectors[start + lane, vector, row] = value


@kernel
def _tridiagonalize(matrix: Floats, basis: Floats, diagonal: Floats, off_diagonal: Floats) -> None:
    """Reflect `matrix` to tridiagonal form, and apply the same reflections to `basis`."""
    size = len(diagonal)
    n_vectors = len(basis) // size
    zero, half, one = broadcast(matrix, 0.0), broadcast(matrix, 0.5), broadcast(matrix, 1.0)
    reflector, update = np.empty_like(diagonal), np.empty_like(diagonal)
    for k in range(size - 1):
        pivot = load(matrix, k * size + k + 1)
        pivot = pivot + copy_sign(broadcast(matrix, PERTURBATION), pivot)
        squares = pivot * pivot
        for i in range(k + 2, size):
            value = load(matrix, k * size + i)
            store(reflector, i, value)
            squares = multiply_add(value, value, squares)
        norm = copy_sign(square_root(squares), pivot)
        store(reflector, k + 1, pivot + norm)
        store(diagonal, k, load(matrix, k * size + k))
        store(off_diagonal, k, zero - norm)
        factor = zero - one / multiply_add(pivot, norm, squares)  # H = I + factor v vᵀ

        inner = zero
        for i in range(k + 1, size):
            total = zero
            for j in range(k + 1, size):
                total = multiply_add(load(matrix, i * size + j), load(reflector, j), total)
            store(update, i, factor * total)
            inner = multiply_add(factor * total, load(reflector, i), inner)
        inner = half * factor * inner
        for i in range(k + 1, size):
            store(update, i, multiply_add(inner, load(reflector, i), load(update, i)))
        for i in range(k + 1, size):
            v, w = load(reflector, i), load(update, i)
            for j in range(k + 1, size):
                value = multiply_add(v, load(update, j), load(matrix, i * size + j))
                store(matrix, i * size + j, multiply_add(w, load(reflector, j), value))

        for vector in range(n_vectors):
            total = zero
            for i in range(k + 1, size):
                total = multiply_add(load(basis, i * n_vectors + vector), load(reflector, i), total)
            total = factor * total
            for i in range(k + 1, size):
                row = i * n_vectors + vector
                store(basis, row, multiply_add(total, load(reflector, i), load(basis, row)))
    store(diagonal, size - 1, load(matrix, size * size - 1))
    store(off_diagonal, size - 1, zero)


@kernel
def _iterate_ql(diagonal: Floats, off_diagonal: Floats, basis: Floats) -> None:
    """Leave the eigenvalues in `diagonal`, and apply the rotations to `basis`.

    Shifts are explicit, so a sweep passes through a zero off-diagonal element, and all lanes can
    sweep the same rows.
    """
    size = len(diagonal)
    n_vectors = len(basis) // size
    zero, half, one = broadcast(basis, 0.0), broadcast(basis, 0.5), broadcast(basis, 1.0)
    perturbation = broadcast(basis, PERTURBATION)
    tolerance = np.zeros(MATRIX_BATCH_SIZE)
    for i in range(size):
        for lane in range(MATRIX_BATCH_SIZE):
            norm = abs(diagonal[i, lane]) + abs(off_diagonal[i, lane])
            tolerance[lane] = max(tolerance[lane], EPSILON * norm + 2 * PERTURBATION)

    for first in range(size - 1):
        for _ in range(MAX_SWEEPS):
            is_converged = True
            for lane in range(MATRIX_BATCH_SIZE):
                is_converged &= abs(off_diagonal[first, lane]) <= tolerance[lane]
            if is_converged:
                break
            corner, coupling = load(diagonal, first), load(off_diagonal, first)
            gap = half * (load(diagonal, first + 1) - corner)
            radius = square_root(multiply_add(gap, gap, coupling * coupling)) + perturbation
            shift = corner - coupling * coupling / (gap + copy_sign(radius, gap))

            pivot, cosine, sine = load(diagonal, size - 1) - shift, one, zero
            for i in range(size - 2, first - 1, -1):
                pivot = pivot + copy_sign(perturbation, pivot)
                shifted, coupling = load(diagonal, i) - shift, load(off_diagonal, i)
                rotated_coupling, rotated_pivot = cosine * coupling, cosine * pivot
                radius = square_root(multiply_add(pivot, pivot, coupling * coupling))
                store(off_diagonal, i + 1, sine * radius)
                inverse = one / radius
                cosine, sine = pivot * inverse, coupling * inverse
                pivot = cosine * shifted - sine * rotated_coupling
                mixed = multiply_add(cosine, rotated_coupling, sine * shifted)
                store(diagonal, i + 1, multiply_add(sine, mixed, rotated_pivot) + shift)
                negative_sine = zero - sine
                for row in range(i * n_vectors, (i + 1) * n_vectors):
                    upper, lower = load(basis, row), load(basis, row + n_vectors)
                    store(basis, row + n_vectors, multiply_add(sine, upper, cosine * lower))
                    store(basis, row, multiply_add(negative_sine, lower, cosine * upper))
            store(off_diagonal, first, sine * pivot)
            store(diagonal, first, multiply_add(cosine, pivot, shift))
