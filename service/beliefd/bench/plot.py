"""Latency against throughput, as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from beliefd.bench.report import Report


def draw(path: Path, reports: Sequence[Report], title: str, max_p99_ms: float | None = None) -> None:
    """Open-loop runs are joined by solid lines, and closed-loop ones by dashes."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for style, loop, load in (("o-", "open", "rate"), ("s--", "closed", "sessions")):
        runs = [report for report in reports if report.latency_ms and getattr(report, load)]
        runs.sort(key=lambda report: getattr(report, load))
        for colour, name in enumerate(("p50", "p95", "p99") if runs else ()):
            rates, latencies = [run.turns_per_second for run in runs], [getattr(run.latency_ms, name) for run in runs]
            axes.plot(rates, latencies, style, color=f"C{colour}", markersize=4, label=f"{name}, {loop} loop")
    if max_p99_ms:
        axes.axhline(max_p99_ms, color="grey", linewidth=1, label="bound on p99")
    axes.set(xlabel="turns a second", ylabel="latency (ms)", yscale="log", xlim=(0, None))
    axes.set_title(title, parse_math=False)
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)
