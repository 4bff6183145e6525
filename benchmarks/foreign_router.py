"""Write a router that has seen none of the SpamAssassin corpus: foreign_router.py FILE"""

import sys
from pathlib import Path

from accuracy import foreign_router

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_bytes(foreign_router())
