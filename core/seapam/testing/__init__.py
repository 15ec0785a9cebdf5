"""The test kit: checks that a plugin's parts keep their contracts with the host.

Each raises `BrokenContract`, an `AssertionError` that says what is wrong and what to do.
"""

from seapam.testing.assertions import BrokenContract
from seapam.testing.featurisers import check_featuriser
from seapam.testing.models import check_model
from seapam.testing.networks import check_network
from seapam.testing.plugins import check_import, check_plugin, check_reporter, check_study
from seapam.testing.readers import check_reader

__all__ = [
    "BrokenContract",
    "check_featuriser",
    "check_import",
    "check_model",
    "check_network",
    "check_plugin",
    "check_reader",
    "check_reporter",
    "check_study",
]
