"""Times every case beside each installed peer, checks that their answers agree, and prints Markdown tables.

    python benchmarks/run.py [WORD ...]

Words select the topics (solving, geometry, ...) or the cases whose names hold them.
"""

import importlib
import sys

from harness import Unavailable, timed

TOPICS = ["solving", "geometry", "families", "paper", "densities", "large", "forms", "tables"]


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def compared(peer, seconds, answer):
    """A table's columns for one peer."""
    try:
        theirs, their_answer = peer.run()
    except Unavailable:
        return f"{peer.name} | not installed | | "
    if not peer.agrees(answer, their_answer):
        raise SystemExit(f"{peer.name} gives another answer.")
    goal = (
        ""
        if peer.ratio is None
        else f"{figure(peer.ratio)}x" + " **missed**" * (theirs / seconds < peer.ratio)
    )
    return f"{peer.name} | {figure(theirs)} | {figure(theirs / seconds)}x | {goal}"


def main(words):
    phrases = [word for word in words if word not in TOPICS]
    against, alone = [], []
    for topic in [topic for topic in TOPICS if topic in words] or TOPICS:
        for case in importlib.import_module(topic).CASES:
            if phrases and not any(phrase in case.name for phrase in phrases):
                continue
            seconds, answer = timed(case.run)
            print(f"{figure(seconds):>8} s  {case.name}", file=sys.stderr)
            start = f"| {case.name} | {figure(seconds)} | "
            against += [start + compared(peer, seconds, answer) + " |" for peer in case.peers]
            if case.seconds or not case.peers:
                goal = (
                    ""
                    if case.seconds is None
                    else figure(case.seconds) + " **missed**" * (seconds > case.seconds)
                )
                alone.append(f"{start}{goal} |")
    print("| Work | Ours, s | Peer | Peer, s | Ratio | Goal |\n|---|--:|---|--:|--:|--:|", *against, sep="\n")
    print("\n| Work | Seconds | Goal |\n|---|--:|--:|", *alone, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
