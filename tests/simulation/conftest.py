import pytest


@pytest.fixture
def arr(tmp_path):
    """Writes one receiver's (amplitude, phase, delay[, imaginary delay]) rows as BELLHOP does."""

    def write(*rows, name="sea.arr"):
        lines = [" '2D'", "1000.0", "1 50.0", "1 40.0", "1 1000.0", len(rows), len(rows)]
        lines += [" ".join(map(str, (*row, 0)[:4])) + " 0.0 0.0 0 0" for row in rows]
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write
