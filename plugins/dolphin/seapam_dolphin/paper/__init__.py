"""The paper's detection pipeline and networks."""
