"""A figure as a few numbers. nbval ignores images but compares text, so this is what it checks.

Points are measured in fractions of their panel. Moving one by a five-hundredth of the panel
changes the digest; the rounding errors that differ between machines are far too small to.
"""

import zlib
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike


def digest(figure: Figure) -> str:
    """A checksum of the titles, notes and legends; then each panel's limits and checksums."""
    panels = figure.findobj(Axes)
    parts: list[Figure | Axes | Legend] = [figure, *panels, *figure.findobj(Legend)]
    texts = [text for part in parts for text in part.texts]
    words = [text.get_text() for text in texts]
    words += [axes.get_title("left") + axes.get_title() for axes in panels]
    heading = f"Figure digest: words {zlib.crc32(' '.join(words).encode()):08x}"
    return "\n".join([heading, *map(_panel, panels)])


def _panel(axes: Axes) -> str:
    limits = " ".join(f"{limit:z.5g}" for limit in (*axes.get_xlim(), *axes.get_ylim()))
    values = np.concatenate([[], *(np.ma.filled(part, np.nan).ravel() for part in _drawn(axes))])
    values = np.nan_to_num(values, nan=-1).clip(-10, 10)
    # Weights of size 1 and erratic phase: every value counts, and no smooth change cancels.
    total = np.sum(values * np.exp(1j * np.arange(len(values)) ** 2))
    return f"limits {limits}; {len(values)} values, sums {total.real:z.3f} {total.imag:z.3f}"


def _drawn(axes: Axes) -> Iterator[ArrayLike]:
    panel = axes.transAxes
    for line in axes.lines:
        yield (line.get_transform() - panel).transform(line.get_xydata())
    for patch in axes.patches:
        if not isinstance(patch, FancyArrowPatch):  # whose outline depends on the fonts
            yield (patch.get_transform() - panel).transform(patch.get_path().vertices)
    for group in axes.collections:
        if isinstance(group, PathCollection):  # a scatter plot: its paths are only the markers
            yield (group.get_offset_transform() - panel).transform(group.get_offsets())
        else:
            to_panel = group.get_transform() - panel
            yield from (to_panel.transform(path.vertices) for path in group.get_paths())
    for coloured in [*axes.collections, *axes.images]:
        if (shades := coloured.get_array()) is not None:
            yield coloured.norm(shades.ravel())
