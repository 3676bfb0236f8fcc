"""`python -m eukern` is the `eukern` command."""

import sys

from eukern.cli import main

if __name__ == "__main__":
    sys.exit(main())
