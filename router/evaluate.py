"""Measure the router: python router/evaluate.py MEASURE [CORPORA]

Choose settings by `folds` and `languages`, which never touch the frozen test set.
"""

import argparse
from pathlib import Path

import inspection
import measures
from corpus import DEFAULT_CORPORA

MEASURES = {
    "test": measures.frozen_test,
    "folds": measures.cross_validation,
    "languages": measures.languages_left_out,
    "sources": measures.sources_left_out,
    "curve": measures.learning_curve,
    "adapting": measures.adapting,
    "features": inspection.strongest_features,
    "headers": inspection.header_sensitivity,
    "speed": inspection.speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:10} {measure.__doc__}" for name, measure in MEASURES.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("corpora", nargs="?", type=Path, default=DEFAULT_CORPORA)
    arguments = parser.parse_args()
    MEASURES[arguments.measure](arguments.corpora)
