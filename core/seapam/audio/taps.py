"""Reading a file once for all who want a part of it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from seapam.audio.blocks import Block, Resampler, read_pieces
from seapam.audio.reader import AudioFile


class Tap(Protocol):
    """Takes one channel as it was recorded, in order and in whole seconds up to the file's end."""

    def add(self, piece: Block) -> None: ...

    def finish(self) -> Any: ...


class Order(Protocol):
    """Something to make of a part of a file. It is hashable, and equal orders are filled once."""

    @property
    def start_s(self) -> int: ...

    @property
    def stop_s(self) -> int: ...

    def tap(self, rate_hz: int, channel: int) -> Tap: ...


@dataclass(frozen=True)
class Resampled:
    """An order for blocks."""

    start_s: int
    stop_s: int
    rate_hz: int

    def tap(self, rate_hz: int, channel: int) -> Tap:
        return Resampler(rate_hz, self.rate_hz, self.stop_s - self.start_s)


def fill(
    audio: AudioFile, channels: Sequence[int], orders: Collection[Order]
) -> Iterator[tuple[Order, list[Any]]]:
    """Each order with what its taps made of each channel, as soon as its audio has been read."""
    rate_hz = audio.header.rate_hz
    taps = {order: [order.tap(rate_hz, channel) for channel in channels] for order in orders}
    span_s = min(order.start_s for order in orders), max(order.stop_s for order in orders)
    for start_s, pieces in read_pieces(audio, channels, *span_s):
        end_s = start_s + pieces[0].duration_s
        for order in [order for order in taps if order.start_s < end_s]:
            part_s = max(0, order.start_s - start_s), order.stop_s - start_s
            for tap, piece in zip(taps[order], pieces, strict=True):
                tap.add(piece.part(*part_s))
            if order.stop_s <= end_s:
                yield order, [tap.finish() for tap in taps.pop(order)]
    while taps:  # the file has ended
        order = next(iter(taps))
        yield order, [tap.finish() for tap in taps.pop(order)]
