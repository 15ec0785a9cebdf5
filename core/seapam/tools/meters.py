"""For a study's `Meter`: the interfaces that its parts implement."""

from seapam.spec.meter import CallTable, MeterWriter, ReadRequest, SampleConsumer

__all__ = ["CallTable", "MeterWriter", "ReadRequest", "SampleConsumer"]
