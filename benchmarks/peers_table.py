"""The table against the peers: python benchmarks/peers_table.py FOLDER [PEER...]

FOLDER keeps the peers' result files, since they are slow to make. Ours are made afresh, and every
file is also scored by tools/score_results.py as a check. Also draws docs/roc.svg.
"""

import subprocess
import sys
from math import isclose
from pathlib import Path

from corpora import ARRIVAL, CHECKOUT, LABELS, print_table, tool
from score_results import measure as score_independently

from accuracy import foreign_router
from genremilter.replay.measures import AUC, COST, LAM, Measured
from genremilter.replay.report.charts import roc
from genremilter.replay.report.page import render_plot
from genremilter.replay.results import read_results
from genremilter.replay.tables import text
from streams import NOISE_HEADINGS, NOISES, POLICY

# Each has a title, and its options.
PEERS = {
    "bogofilter": ("bogofilter",),
    "crm114": ("CRM114",),
    "spamassassin-bayes": ("SpamAssassin, Bayes",),
    "rspamd-bayes": ("rspamd, Bayes",),
    "rspamd": ("rspamd, with rules", "--learn-all"),
}
# The router that has seen none of this corpus is the fair one, so the tests are against it.
OURS, FLATTERED = "genremilter", "genremilter, shipped router"


def label_options(noise):
    return () if noise == "clean" else ("--train-labels", LABELS / noise)


def ours(folder, noise, router):
    file = folder / f"genremilter-{Path(router).stem}-{noise}"
    words = ["replay", ARRIVAL, "--router", router, "--results", file, *label_options(noise)]
    command = [sys.executable, "-m", "genremilter", *words]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return file


def theirs(folder, noise, peer):
    if not (file := folder / f"{peer}-{noise}").exists():
        unfinished = file.with_suffix(".part")
        tool(
            "peers.py", peer, ARRIVAL, "--out", unfinished, *PEERS[peer][1:], *label_options(noise)
        )
        unfinished.rename(file)
    return file


def checked(file):
    measured = Measured(read_results(file), POLICY.cost_ratio)
    found, expected = measured.measures(), score_independently(file)
    assert isclose(found.one_minus_auc_percent, expected.auc_loss), file
    assert isclose(found.cost_per_1000, expected.cost), file
    return measured


def row(title, measured, first):
    tests = (measured.difference(first, name) for name in (AUC, COST))
    p_values = ("" if measured is first else f"{test['p']:.3f}" for test in tests)
    estimates = (text(measured.estimate(name)) for name in (AUC, LAM, COST))
    return [title, *estimates, measured.measures().ham_lost, *p_values]


def main(folder, peers):
    folder.mkdir(parents=True, exist_ok=True)
    (router := folder / "foreign.bin").write_bytes(foreign_router())
    for noise, heading in zip(NOISES, NOISE_HEADINGS, strict=True):
        files = {OURS: ours(folder, noise, router), FLATTERED: ours(folder, noise, "shipped")}
        files |= {PEERS[peer][0]: theirs(folder, noise, peer) for peer in peers}
        runs = {title: checked(file) for title, file in files.items()}
        columns = ["(1-AUC)%", "LAM%", "Cost per 1,000", "Ham lost", "p, AUC", "p, cost"]
        print_table([heading, *columns], (row(*run, runs[OURS]) for run in runs.items()))
        if noise == "uniform" and set(peers) == set(PEERS):
            curves = {title: run.results for title, run in runs.items() if title != FLATTERED}
            (CHECKOUT / "docs/roc.svg").write_text(render_plot(roc(curves)) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PEERS):
        sys.exit(f"{__doc__}The peers are {', '.join(PEERS)}.")
    main(Path(sys.argv[1]), sys.argv[2:] or PEERS)
