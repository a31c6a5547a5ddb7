"""The code for value in neurons and populations.

A population is an array (bins, trials, neurons), and rates are (bins, neurons). Functions that
resample take `n_resamples`, `rng` (a seed or a NumPy generator) and `workers` (threads; by default
the cores that the process may use). A seed gives the same result on any number of workers.
"""

from neurovalue.neural._curvature import CalibratedTest, CurvatureResult, curvature_test
from neurovalue.neural._decoder import Decoder, fit_decoder
from neurovalue.neural._decoy import DecoyDecoding, decoy_decoding, ideal_decoy_decoding
from neurovalue.neural._information import InformationResult, mutual_information_test
from neurovalue.neural._linearized import LinearizedNull, linearized_null
from neurovalue.neural._poisson import poisson_resample
from neurovalue.neural._shape import MandelResult, mandel_test

__all__ = [
    "CalibratedTest",
    "CurvatureResult",
    "Decoder",
    "DecoyDecoding",
    "InformationResult",
    "LinearizedNull",
    "MandelResult",
    "curvature_test",
    "decoy_decoding",
    "fit_decoder",
    "ideal_decoy_decoding",
    "linearized_null",
    "mandel_test",
    "mutual_information_test",
    "poisson_resample",
]
