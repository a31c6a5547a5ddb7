"""Small linear algebra on sets of vectors over trials, each held as (vectors, trials)."""

import numpy as np

from neurovalue._results import Floats
from neurovalue_core import flips


def extend(basis: Floats, vectors: Floats) -> Floats:
    """Make `vectors` orthonormal to an orthonormal `basis`, and in turn to each other.

    A vector that adds nothing to those before it comes back as zeros.
    """
    stacked = np.concatenate([basis, vectors])
    flips.orthonormalise(stacked, len(basis))
    return stacked[len(basis) :]


def span(vectors: Floats) -> Floats:
    """An orthonormal basis of the vectors."""
    return nonzero(extend(vectors[:0], vectors))


def joined(*bases: Floats) -> Floats:
    """One basis from several that are orthogonal to each other."""
    return nonzero(np.concatenate(bases))


def nonzero(vectors: Floats) -> Floats:
    return vectors[vectors.any(axis=1)]


def off(basis: Floats, vectors: Floats) -> Floats:
    """The vectors' residuals from an orthonormal basis."""
    return vectors - (vectors @ basis.T) @ basis


def squares(vectors: Floats) -> Floats:
    """Each vector's squared length."""
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def flat(vectors: Floats) -> Floats:
    """(..., trials) as (vectors, trials)."""
    return vectors.reshape(-1, vectors.shape[-1])
