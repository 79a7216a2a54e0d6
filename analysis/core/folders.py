"""Where Gazecast keeps things outside a study."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("GAZECAST_CACHE") or platformdirs.user_cache_dir("gazecast"))


def user_folder() -> Path:
    """For what is the user's and so does not belong in the cache: their demo and the window's layout."""
    return Path(os.environ.get("GAZECAST_HOME") or platformdirs.user_data_dir("gazecast"))
