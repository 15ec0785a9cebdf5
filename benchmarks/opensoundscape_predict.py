"""The peer's side of the speed benchmark. Runs in an environment that has OpenSoundscape."""

import argparse

from opensoundscape import CNN

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio")
    parser.add_argument("scores")
    parser.add_argument("--window-s", type=float, default=1.0)
    parser.add_argument("--batch-size", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()

    from opensoundscape.ml.cnn_architectures import resnet18

    # Untrained weights take as long as trained ones, and need no download.
    network = resnet18(num_classes=1, weights=None, num_channels=1)
    model = CNN(network, ["call"], sample_duration=options.window_s, sample_rate=32_000)
    scores = model.predict(
        [options.audio], batch_size=options.batch_size, num_workers=options.workers
    )
    scores.to_csv(options.scores)
