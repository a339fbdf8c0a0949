"""Samplers that remove rows from the larger classes, or clean their borders."""

from fastsmote.under_sampling._centroids import ClusterCentroids
from fastsmote.under_sampling._condensed import CondensedNearestNeighbour, OneSidedSelection
from fastsmote.under_sampling._edited import AllKNN, EditedNearestNeighbours, RepeatedEditedNearestNeighbours
from fastsmote.under_sampling._hardness import InstanceHardnessThreshold
from fastsmote.under_sampling._nearmiss import NearMiss
from fastsmote.under_sampling._neighbourhood import NeighbourhoodCleaningRule
from fastsmote.under_sampling._random import RandomUnderSampler
from fastsmote.under_sampling._tomek import TomekLinks

__all__ = [
    "AllKNN",
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "EditedNearestNeighbours",
    "InstanceHardnessThreshold",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "TomekLinks",
]
