import numpy as np
import pytest

from gazedash.kernels.eigen import MAX_KERNEL_SIZE, diagonalize


@pytest.mark.parametrize("size", [1, 2, 3, 16, 25, MAX_KERNEL_SIZE, MAX_KERNEL_SIZE + 1])
def test_diagonalize_equals_lapack(size):
    rng = np.random.default_rng(size)
    factors = rng.normal(size=(11, size, size)) / np.sqrt(size)
    factors[0] = 0
    factors[1] = np.eye(size)  # repeated eigenvalues
    factors[2] = 1 / size  # rank one
    factors[3, :, size // 2 :] = 0  # rank deficient
    factors[4, ::2] = 0  # zero rows and columns
    factors[5] *= np.logspace(0, -12, size)  # graded
    factors[6] = np.diag(rng.random(size))
    factors[7] = np.eye(size) - np.eye(size, k=1)  # tridiagonal
    matrices = factors @ factors.mT

    eigenvalues, eigenvectors = diagonalize(matrices)
    np.testing.assert_allclose(np.sort(eigenvalues), np.linalg.eigvalsh(matrices), atol=1e-12)
    restored = eigenvectors * eigenvalues[:, None] @ eigenvectors.mT
    np.testing.assert_allclose(restored, matrices, atol=1e-12)
    np.testing.assert_allclose(eigenvectors.mT @ eigenvectors - np.eye(size), 0, atol=1e-12)
    vectors = rng.normal(size=(11, 2, size))
    np.testing.assert_allclose(
        diagonalize(matrices, vectors)[1], vectors @ eigenvectors, atol=1e-12
    )
