"""`python -m viewfill`."""

import sys

from viewfill.cli import main

if __name__ == "__main__":
    sys.exit(main())
