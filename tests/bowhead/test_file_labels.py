import numpy as np
import pandas as pd

import seapam


def test_yes_or_no_for_long_files_teaches_which_call_it_is_and_where(moans, save, tmp_path):
    """Every file has low moans, which the recipe starts by taking for calls. Only high ones are."""

    def sea(seed, start_s=None):
        rng = np.random.default_rng(seed)
        low = moans(130, rng.uniform(1, 128, 3), 2000, seed=seed)
        return low + moans(130, [start_s] if start_s else [], 2000, seed=seed + 99, low_hz=450)

    for seed, start_s in enumerate([20, 125, 60, 100, 45, 7]):
        save(f"audio/bowhead/{seed}.wav", sea(seed, start_s), 2000)
        save(f"audio/noise/{seed}.wav", sea(seed + 10), 2000)
    briefly = seapam.TrainOptions(epochs=3, augment=False)
    model = seapam.train("bowhead", tmp_path / "audio", tmp_path / "model", training=briefly)
    assert "caveat" not in model.card

    new = save("20230104_100000.wav", sea(30, 81), 2000)
    found = seapam.run("bowhead", new, tmp_path / "out", model=model.folder).detections("bowhead")
    assert found.label.tolist() == ["bowhead"]
    np.testing.assert_allclose(found[["start_s", "end_s"]], [[81, 82.2]], atol=0.6)
    assert set(pd.read_csv(tmp_path / "out" / "bowhead" / "presence.csv").label) == {"bowhead"}
