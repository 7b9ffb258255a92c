"""The example that is not completion."""

import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "stereo.py"


def test_priority_bp_nearly_matches_plain_bp_and_beats_no_smoothing():
    rows = {row.name: row for row in runpy.run_path(str(EXAMPLE))["compare"](reduction=10, labels=32)}
    assert rows["Priority-BP"].energy < 1.05 * rows["plain BP"].energy < rows["each pixel alone"].energy
    assert rows["Priority-BP"].wrong < rows["each pixel alone"].wrong
