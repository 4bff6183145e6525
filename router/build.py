"""Rebuild the shipped router: python router/build.py [CORPORA]"""

import sys
from pathlib import Path

from corpus import DEFAULT_CORPORA
from training_set import read_labelled, read_written, train

from genremilter.features.regions import FEATURE_VERSION
from genremilter.model.router import Router

ROUTER_FILE = Path(__file__).resolve().parents[1] / "daemon" / "genremilter" / "router.bin"


def read_shipped() -> Router:
    return Router.from_bytes(ROUTER_FILE.read_bytes(), FEATURE_VERSION)


if __name__ == "__main__":
    corpora = Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_CORPORA
    router = train(read_labelled(corpora, "training") + read_written())
    size = ROUTER_FILE.write_bytes(router.to_bytes(FEATURE_VERSION))
    print(f"{ROUTER_FILE.name}: {len(router.slots):,} features, {size:,} bytes")
