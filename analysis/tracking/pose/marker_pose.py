"""The head's pose from markers in the scene video."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Floats, Ints, divide, length
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.geometry.poses import PoseTrack, rotate
from gazecast.analysis.tracking.pose.marker_finder import MarkerFinder
from gazecast.analysis.tracking.pose.markers import Layout, seems_turned
from gazecast.analysis.tracking.recording.lens import Lens
from gazecast.analysis.tracking.recording.video import SceneVideo

# A marker further from where the pose puts it has been moved, or the layout is wrong. The share of the
# markers' extent allows for a lens that is known only roughly.
_WORST_FIT_PX, _WORST_FIT_SHARE = 1.5, 0.006
_CHUNK_FRAMES = 300
_THOROUGH_EVERY = 20
_TRIED_FRAMES, _ENOUGH_VOTES = 40, 3
_GLANCES = 8
_NO_POSES = np.full((2, 7), np.inf)


def solve_poses(layout: Layout, corners: Floats, focal_px: float) -> Floats:
    """The two poses that flat corners allow, better first, and infinite where there is none.

    Each row is a rotation vector and a shift from layout to camera, and the sum of squared errors in pixels.
    Markers in one plane have a second, mirrored pose that fits almost as well when they are small or face-on.
    """
    seen = np.flatnonzero(np.isfinite(corners).all(axis=(1, 2)))
    fewest = max(1, len(seen) // 2 + 1)
    while len(seen) >= fewest:
        poses, worst = _solve(layout.corners[seen], corners[seen] * focal_px, focal_px)
        if worst <= 1:
            return poses
        if len(seen) < 3:
            break
        # The worst marker may have pulled the pose its way, so ask which one the others do best without.
        others = [np.delete(seen, row) for row in range(len(seen))]
        seen = min(
            others, key=lambda rows: _solve(layout.corners[rows], corners[rows] * focal_px, focal_px)[0][0, 6]
        )
    return _NO_POSES


def pose_in_picture(grey: Array, layout: Layout, lens: Lens) -> tuple[Floats, Floats] | None:
    """The rotation and shift from layout to camera in one picture, if it shows any of the markers."""
    corners = MarkerFinder(layout, lens).search(grey)
    way = layout.ways()[_way_up(layout, [corners], lens.focal_px)]
    best = solve_poses(way, corners, lens.focal_px)[0]
    return (cv2.Rodrigues(best[:3])[0], best[3:6]) if np.isfinite(best[6]) else None


def as_seen(layout: Layout, video: SceneVideo, lens: Lens, spans: Sequence[tuple[float, float]]) -> Layout:
    """The layout with its markers the way up that the video shows, in these spans of time and throughout."""
    if not layout.either_way:
        return layout
    within = [number for span in spans for number in video.frames_between(*span)]
    tried = [
        numbers[at]
        for numbers in (within, range(len(video.time_s)))
        for at in np.linspace(0, len(numbers) - 1, min(len(numbers), _TRIED_FRAMES), dtype=int)
    ]

    def compute() -> cache.Arrays:
        finder = MarkerFinder(layout, lens)
        pictures = (grey for number in tried for _, grey in video.frames(range(number, number + 1)))
        return {"way": np.array([_way_up(layout, map(finder.search, pictures), lens.focal_px)])}

    key = ("markers' way up", video.digest, np.array(tried), *lens.key, *layout.key)
    return layout.ways()[int(cache.stored(key, compute)["way"][0])]


def is_in_view(layout: Layout, video: SceneVideo, lens: Lens, frames: range) -> bool:
    """Whether a few of these frames, spread over them, show markers that fit the layout."""
    tried = [frames[at] for at in np.linspace(0, len(frames) - 1, min(len(frames), _GLANCES), dtype=int)]

    def compute() -> cache.Arrays:
        finder = MarkerFinder(layout, lens)
        pictures = (grey for number in tried for _, grey in video.frames(range(number, number + 1)))
        corners = (finder.search(grey, thorough=not count % 4) for count, grey in enumerate(pictures))
        poses = (solve_poses(way, own, lens.focal_px)[0] for own in corners for way in layout.ways())
        return {"seen": np.array(any(np.isfinite(pose).all() for pose in poses))}

    return bool(
        cache.stored(("markers in view", video.digest, tried, *lens.key, *layout.key), compute)["seen"]
    )


def follow(frames: Iterable[tuple[int, Array]], layout: Layout, lens: Lens) -> cache.Arrays:
    """The numbers of the frames that show the layout, and its two poses in each.

    Markers are looked for where the last two frames put them. Only when that fails is the frame searched.
    """
    finder = MarkerFinder(layout, lens)
    numbers, poses = [], []
    expected: list[Floats] = []
    count = lost = 0
    for number, grey in frames:
        corners = np.full((len(layout.ids), 4, 2), np.nan)
        for guess in expected:
            if _found(corners := finder.near(grey, guess)) > count / 2:
                break
        if _found(corners) <= count / 2:
            searched = finder.search(grey, thorough=not lost % _THOROUGH_EVERY)
            corners = np.where(np.isnan(corners), searched, corners)
        pair = solve_poses(layout, corners, lens.focal_px)
        if np.isfinite(pair[0, 6]) and not expected and _found(corners) < len(corners):
            corners = np.where(np.isnan(corners), finder.near(grey, _flat(layout.corners, pair[0])), corners)
            pair = solve_poses(layout, corners, lens.focal_px)
        if np.isfinite(pair[0, 6]):
            now = _flat(layout.corners, pair[0])
            expected = [2 * now - expected[-1], now] if expected else [now]
            count, lost = _found(corners), 0
            numbers.append(number)
            poses.append(pair)
        else:
            expected, count, lost = [], 0, lost + 1
    return {"frames": np.array(numbers, int), "poses": np.array(poses).reshape(-1, 2, 7)}


def marker_poses(
    video: SceneVideo, lens: Lens, wanted: Sequence[tuple[Layout, float, float]], progress: Progress = silent
) -> list[PoseTrack]:
    """For each layout with a start and an end time, the head's poses in that layout's frame."""
    lens, digest = video_lens(video, lens), video.digest
    ways = {
        layout: as_seen(layout, video, lens, [(start, end) for own, start, end in wanted if own is layout])
        for layout in {layout for layout, _, _ in wanted}
    }
    chunks = [
        (job, ways[layout], frames[start : start + _CHUNK_FRAMES])
        for job, (layout, start_s, end_s) in enumerate(wanted)
        for frames in [video.frames_between(start_s, end_s)]
        for start in range(0, len(frames), _CHUNK_FRAMES)
    ]

    def work(chunk: tuple[int, Layout, range]) -> cache.Arrays:
        _, layout, frames = chunk
        key = ("marker poses", digest, frames, *lens.key, *layout.key)
        return cache.stored(key, lambda: follow(video.frames(frames), layout, lens))

    parts: list[list[cache.Arrays]] = [[follow([], layout, lens)] for layout, _, _ in wanted]
    for chunk, result in zip(
        chunks, in_threads(work, chunks, progress, "Following the markers"), strict=True
    ):
        parts[chunk[0]].append(result)
    return [
        without_flips(
            video.time_s[np.concatenate([r["frames"] for r in own])],
            np.concatenate([r["poses"] for r in own]),
        )
        for own in parts
    ]


def video_lens(video: SceneVideo, lens: Lens) -> Lens:
    """The lens at the video's resolution."""
    size_px = video.size_px
    try:
        return lens.for_video(size_px)
    except ValueError as error:
        raise FileError(video.parts[0].path, str(error)) from error


def without_flips(time_s: Floats, pairs: Floats) -> PoseTrack:
    """One of each frame's two poses, chosen so that the whole run both fits and turns smoothly."""
    from scipy.spatial.transform import Rotation

    if not len(pairs):
        return PoseTrack(time_s, np.zeros((0, 3, 3)), np.zeros((0, 3)))
    pairs = np.where(np.isfinite(pairs[..., 6:]), pairs, pairs[:, :1])
    turns = Rotation.from_rotvec(pairs[..., :3].reshape(-1, 3)).as_matrix().reshape(-1, 2, 3, 3)
    misfit = pairs[..., 6] / (2 * max(0.02, float(np.median(pairs[:, 0, 6]))))
    cosine = (np.einsum("naij,nbij->nab", turns[:-1], turns[1:]) - 1) / 2
    likely_deg = 1 + 30 * np.abs(np.diff(time_s))
    jerk = (np.degrees(np.arccos(cosine.clip(-1, 1))) / likely_deg[:, None, None]) ** 2 / 2
    rows, chosen = np.arange(len(pairs)), _cheapest_path(misfit, jerk)
    rotations = np.swapaxes(turns[rows, chosen], 1, 2)
    return PoseTrack.cleaned(time_s, rotations, -rotate(rotations, pairs[rows, chosen, 3:6]))


def _way_up(layout: Layout, sightings: Iterable[Floats], focal_px: float) -> int:
    """Which of the layout's `ways` these pictures' corners show.

    Two markers fit only one way. A lone one fits both, and then the head is taken to be upright.
    """
    if not layout.either_way:
        return 0
    votes, heads, normals = np.zeros(2, int), [], []
    for corners in sightings:
        poses = np.array([solve_poses(way, corners, focal_px)[0] for way in layout.ways()])
        fits = np.isfinite(poses[:, 6])
        if _found(corners) == 1 and fits[0]:
            heads.append(cv2.Rodrigues(poses[0, :3])[0].T)
            normals.append(layout.normals[np.isfinite(corners[:, 0, 0])][0])
        elif _found(corners) > 1 and fits.any():
            votes[np.argmin(poses[:, 6])] += 1
        if abs(votes[1] - votes[0]) >= _ENOUGH_VOTES:
            break
    if votes.any():
        return int(np.argmax(votes))
    return int(seems_turned(np.reshape(heads, (-1, 3, 3)), np.reshape(normals, (-1, 3))))


def _cheapest_path(costs: Floats, step_costs: Floats) -> Ints:
    """Viterbi's algorithm."""
    total, came_from = costs[0], []
    for cost, step in zip(costs[1:], step_costs, strict=True):
        ways = total[:, None] + step
        came_from.append(ways.argmin(axis=0))
        total = ways.min(axis=0) + cost
    path = [int(total.argmin())]
    for origin in reversed(came_from):
        path.append(int(origin[path[-1]]))
    return np.array(path[::-1])


def _found(corners: Floats) -> int:
    return int(np.isfinite(corners[:, 0, 0]).sum())


def _flat(points: Floats, pose: Floats) -> Floats:
    placed = points @ cv2.Rodrigues(pose[:3])[0].T + pose[3:6]
    return divide(placed[..., :2], placed[..., 2:].clip(0), np.nan)


def _solve(points: Floats, pixels: Floats, focal_px: float) -> tuple[Floats, float]:
    """Both poses, and the worst marker's error under the better one, as a share of what is allowed."""
    camera, known, seen = np.diag([focal_px, focal_px, 1.0]), points.reshape(-1, 3), pixels.reshape(-1, 2)
    spread = np.linalg.svd(known - known.mean(axis=0), compute_uv=False)
    is_flat = spread[2] < 1e-6 * spread[0]
    methods = [cv2.SOLVEPNP_IPPE, cv2.SOLVEPNP_SQPNP] if is_flat else [cv2.SOLVEPNP_SQPNP]
    poses, errors_px = _NO_POSES.copy(), np.full((2, len(points)), np.inf)
    none, allowed_px = np.zeros(4), _WORST_FIT_PX + _WORST_FIT_SHARE * np.ptp(seen, axis=0).max()
    enough = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-5)
    for method in methods:  # IPPE can fail on an exactly face-on plane.
        try:
            _, turns, shifts, misfits = cv2.solvePnPGeneric(known, seen, camera, none, flags=method)
        except cv2.error:
            continue
        for row, (turn, shift, misfit) in enumerate(zip(turns[:2], shifts, np.ravel(misfits), strict=False)):
            if np.isfinite(misfit) and misfit < (1 + 4 / len(points)) * np.ravel(misfits)[0] + 0.5 / len(
                points
            ):
                pose = np.ravel(cv2.solvePnPRefineLM(known, seen, camera, none, turn, shift, enough))
                errors = np.nan_to_num(length(_flat(points, pose) * focal_px - pixels), nan=1e6)
                poses[row], errors_px[row] = (*pose, (errors**2).sum()), errors.mean(axis=1)
        if errors_px.max(axis=1).min() <= allowed_px:
            break
    order = np.argsort(poses[:, 6])
    return poses[order], float(errors_px[order[0]].max() / allowed_px)
