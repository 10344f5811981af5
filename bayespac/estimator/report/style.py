"""The look that all plots share, and users' text made safe to draw."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter

from bayespac.certificate.claims import Rule
from bayespac.text.escaping import printable

# Paul Tol's and Okabe and Ito's colours, which stay distinct with colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#aa4499", "#e69f00", "#56b4e9", "#882255", "#999933")
RULE_COLOURS: dict[Rule, str] = {"vote": PALETTE[0], "guarded": PALETTE[2], "gibbs": PALETTE[1]}
INK, GREY = "#222222", "#666666"

# DejaVu Sans ships with matplotlib, and "sans-serif" is the user's choice. Then come each system's
# usual fonts for East Asian text, where installed, since matplotlib logs each use of an absent one.
_EAST_ASIAN = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"}
_FONTS = ["DejaVu Sans", "sans-serif", *sorted(_EAST_ASIAN.intersection(get_font_names()))]
_WIDTH, _DPI = 7.6, 100
_CAPTION_LINE, _CAPTION_CHARACTERS = 0.16, 118
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#bbbbbb",
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.family": _FONTS,
    "font.size": 9.5,
    "grid.color": "#ececec",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": "#bbbbbb",
    "xtick.labelcolor": INK,
    "ytick.color": "#bbbbbb",
    "ytick.labelcolor": INK,
}


class Plot(Figure):
    """A figure that pyplot does not hold, so a notebook shows it once and nothing must close it."""

    def draw(self, renderer: RendererBase) -> None:
        with _quiet_boxes():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with _quiet_boxes():
            return super().get_tightbbox(*args, **kwargs)

    def png(self, dpi: float = _DPI) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=dpi, facecolor=self.get_facecolor())
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()


@contextmanager
def _quiet_boxes() -> Iterator[None]:
    """A character that the fonts lack shows as a box, so a warning for each adds nothing."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib .* support .* natively")
        yield


@contextmanager
def new_plot(title: str, caption: str, height: float) -> Iterator[Plot]:
    """Yield a figure to draw on. The style holds only inside the `with` block."""
    with matplotlib.style.context(["default", _STYLE]):
        lines = textwrap.wrap(caption, _CAPTION_CHARACTERS)
        top, bottom = 0.4, 0.14 + _CAPTION_LINE * len(lines)
        total = top + height + bottom
        figure = Plot((_WIDTH, total), _DPI)
        room: Any = (0.01, bottom / total, 0.98, height / total)
        figure.set_layout_engine("constrained", rect=room)
        figure.text(0.015, 1 - 0.12 / total, title, size=11.5, weight="bold", va="top")
        figure.text(0.015, 0.08 / total, "\n".join(lines), size=8.5, color=GREY, va="bottom")
        yield figure


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def percent_ticks() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def drawable(name: object, most: int = 36) -> str:
    """Spell out control characters, and cut the middle from a long name.

    >>> drawable("concentration of serum creatinine", 20)
    'concentrat…reatinine'
    """
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
