"""Print the benchmark tables: all topics, or those named, as in `python benchmarks/run.py trial`."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

TOPICS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row):
    if row.faster is not None:
        ratio, target = f"{row.peer / row.ours:,.1f}× as fast", f"≥ {row.faster:g}×" if row.faster else ""
    else:
        ratio = f"{row.ours / row.peer:.{2 if row.ours > row.peer / 100 else 3}f} of it"
        target = f"≤ {row.within:g}" if row.within else ""
    verdict = "" if not target else "met" if row.met else "**missed**"
    ours, peer = f"{figure(row.ours)} {row.unit}", f"{row.peer_name}: {figure(row.peer)}"
    if row.cpu:
        ours, peer = (f"{text} ({figure(cpu)} CPU)" for text, cpu in zip((ours, peer), row.cpu, strict=True))
    if row.stated:
        peer += " (stated)"
    return f"| {row.task} | {ours} | {peer} | {ratio} | {target} | {verdict} |"


def main(topics):
    if len(topics) > 1:
        # A process each, so that one topic's imports and memory do not count against the next.
        for topic in topics:
            subprocess.run([sys.executable, __file__, topic], check=True)
        return
    print(f"\n### {topics[0].capitalize()}\n")
    module = import_module(f"bench_{topics[0]}")
    if hasattr(module, "print_table"):
        module.print_table()
        return
    print("| Task | counterprior | Beside | Ratio | Target | |\n|---|---|---|---|---|---|")
    for row in module.measure():
        print(line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TOPICS)
