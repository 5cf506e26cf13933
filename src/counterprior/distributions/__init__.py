"""Families, mixtures, gridded densities and weighted draws behind one interface."""

from counterprior.distributions.base import Distribution
from counterprior.distributions.families import (
    Beta,
    Exponential,
    Gamma,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
    restrict,
)
from counterprior.distributions.family import Flat, Jeffreys
from counterprior.distributions.gridded import Gridded
from counterprior.distributions.halves import HalfCauchy, HalfNormal
from counterprior.distributions.mixture import Mixture
from counterprior.distributions.stack import Stack
from counterprior.distributions.transformed import Transformed, affine, exponentiated
from counterprior.distributions.weighted import WeightedDraws

__all__ = [
    "Beta",
    "Distribution",
    "Exponential",
    "Flat",
    "Gamma",
    "Gridded",
    "HalfCauchy",
    "HalfNormal",
    "Jeffreys",
    "LogNormal",
    "Mixture",
    "Normal",
    "Stack",
    "StudentT",
    "Transformed",
    "Uniform",
    "WeightedDraws",
    "affine",
    "exponentiated",
    "restrict",
]
