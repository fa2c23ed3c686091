"""Each analysis's requirements, tables, verdicts and methods text.

This is the only layer where analyses meet settings and the cache.
"""

from gazedash.cache import Store
from gazedash.results.run import Pending, Run

__all__ = ["Pending", "Run", "Store"]
