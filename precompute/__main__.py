"""`python -m precompute` is `gazedash precompute`."""

import sys

from gazedash.cli import main

main(["precompute", *sys.argv[1:]], prog_name="gazedash")
