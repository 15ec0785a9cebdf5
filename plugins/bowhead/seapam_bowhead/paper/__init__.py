"""The paper's spectrograms, network and training."""
