"""Simulated sources and backgrounds. Each maker takes a generator, a length and a sample rate."""
