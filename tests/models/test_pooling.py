import numpy as np
import pytest

from seapam.tools.networks import max_pooled


@pytest.mark.parametrize("training", [True, False])
def test_each_square_gives_its_largest_value_and_odd_edges_are_dropped(training):
    maps = np.arange(15, dtype=np.float32).reshape(1, 3, 5, 1) * np.float32([1, -1])
    assert max_pooled(maps, training).tolist() == [[[[6, 0], [8, -2]]]]
