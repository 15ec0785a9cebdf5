"""The study's part of the report."""

from seapam import Exhibit, Results
from seapam_blacksea.anomalies.exhibit import anomaly_exhibits
from seapam_blacksea.levels.exhibits import level_exhibits


def exhibits(results: Results) -> list[Exhibit]:
    return [*level_exhibits(results), *anomaly_exhibits(results)]
