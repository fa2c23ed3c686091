"""Results by content key, as plain bytes on disk."""

from gazedash.cache.keys import make_content_key
from gazedash.cache.store import Store, get_default_store

__all__ = ["Store", "get_default_store", "make_content_key"]
