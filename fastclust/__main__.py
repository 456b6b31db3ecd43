"""``python -m fastclust``."""

import sys

from fastclust.cli import main

if __name__ == "__main__":
    sys.exit(main())
