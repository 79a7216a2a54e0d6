"""Work on several objects at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gazecast.analysis.core import cache
from gazecast.analysis.core.allocator import curb_growth
from gazecast.analysis.core.parallel import side_by_side, single_threaded_blas
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.study.study import Study

Result = TypeVar("Result")

_MOST_AT_ONCE = 4  # More would wait for Python's lock. Further cores go to the work within each object.
_CACHED_PER_FILE_BYTE = 22  # What is derived from a mesh, against the size of its PLY file.


def each_object(
    study: Study,
    names: Sequence[str],
    work: Callable[[str, Progress], Result],
    progress: Progress,
    message: str = "",
) -> list[Result]:
    """`work` for each of these objects, on several at a time. `{}` in the message is its name."""
    # SciPy's parts import each other in circles, which two threads must not enter at once. This loads them all.
    import scipy.spatial  # noqa: F401

    def announced(name: str, share: Progress) -> Result:
        share = portion(share, 0, 1, message.format(name))
        share(0.0, "")
        curb_growth()
        return work(name, share)

    with single_threaded_blas():
        return side_by_side(announced, names, progress, objects_at_once(study, names))


def objects_at_once(study: Study, names: Sequence[str]) -> int:
    """As many of these as the cache can hold."""
    files = [study.files.meshes[study.object_named(name)] for name in names]
    largest_bytes = max((file.stat().st_size for file in files if file.exists()), default=0)
    return max(1, min(cache.MEMORY_BYTES // (_CACHED_PER_FILE_BYTE * largest_bytes + 1), _MOST_AT_ONCE))
