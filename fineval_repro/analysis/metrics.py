"""metrics.json, for `dvc metrics diff`."""

import json

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.records.summary import Summary


def metrics_file(summary: Summary) -> bytes:
    """Each target's totals, then its headline by segment. Equal runs give equal bytes, so no latency."""
    metrics: dict[str, dict[str, object]] = {}
    for target, totals in summary.total.figures.items():
        by_segment = {
            segment.name: figure.value
            for segment in sorted(summary.segments[:-1], key=lambda segment: segment.name)
            if (figure := segment.figures[target].get(summary.headline)) and figure.value is not None
        }
        metrics[target] = {
            name: figure.value
            for name, figure in totals.items()
            if MEASURES[name].unit != "ms" and figure.value is not None
        }
        if by_segment:
            metrics[target][f"{summary.headline}_by_segment"] = by_segment
    return json.dumps(metrics, indent=2).encode() + b"\n"
