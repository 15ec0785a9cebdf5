"""A Gaussian mixture of what is usual, which the unusual moments have no part in fitting."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from seapam import Floats

_BACKGROUND_SHARE = 0.95
_MOST_COMPONENTS = 3  # as in the paper, with full covariances
_MOMENTS_PER_FEATURE = 4  # that each component needs
_FLOOR_DB = 0.5  # a smaller change is not worth a look, however steady the band
_REFITS = 3


@dataclass(frozen=True)
class Background:
    mixture: Any

    @classmethod
    def fit(cls, features: Floats, seed: int) -> "Background":
        """From (moments, features) in dB. The least likely 5% are left out, again and again."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        apart = np.abs(features - np.median(features, axis=0))
        surprise = np.square(apart / (np.median(apart, axis=0) + _FLOOR_DB)).sum(axis=1)
        count = int(_BACKGROUND_SHARE * len(features))
        components = np.clip(
            count // (_MOMENTS_PER_FEATURE * features.shape[1]), 1, _MOST_COMPONENTS
        )
        mixture = GaussianMixture(
            components, reg_covar=_FLOOR_DB**2, random_state=seed, warm_start=True
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a ranking does not need it
            for _ in range(_REFITS):
                mixture.fit(features[np.argsort(surprise, kind="stable")[:count]])
                surprise = -mixture.score_samples(features)
        return cls(mixture)

    def surprise(self, features: Floats) -> Floats:
        """The negative logarithm of each moment's likelihood."""
        return -self.mixture.score_samples(features)
