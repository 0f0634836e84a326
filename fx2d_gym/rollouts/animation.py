"""Moving pictures, drawn only when they are shown or saved."""

import base64
import io
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fx2d_gym.api.rendering.frames import tiled
from fx2d_gym.extras import require
from fx2d_sim.pickling import Form, picklable
from fx2d_sim.render.joints import INK
from fx2d_sim.render.marks import Picture
from fx2d_sim.spec.atomic import write_atomically

GIF_RATE, MP4_RATE = 25, 50
"""Frames a second, or the nearest rate at which every frame is a whole number of steps."""
PALETTE_SAMPLES = 6
LONGEST_SHOWN = 30.0
"""Seconds of an animation that a notebook or a report holds."""


@picklable("fx2d_gym.Animation")
@dataclass(frozen=True)
class Animation:
    """Moving pictures, drawn only when they are needed. A notebook shows it, and `save` writes it."""

    picture: Callable[[int], Picture]
    """`picture(i)` draws the world after step i, as uint8 [height, width, 3]."""
    steps: int
    """The number of pictures."""
    dt: float
    """The time between pictures, in s."""

    def _to_form(self) -> Form:
        """The pictures themselves, since what draws them is internal."""
        pictures = [zlib.compress(self.picture(step).tobytes(), 3) for step in range(self.steps)]
        return {"pictures": pictures, "shape": self.picture(0).shape, "dt": self.dt}

    @classmethod
    def _from_form(cls, form: Form) -> "Animation":
        def picture(step: int) -> Picture:
            return np.frombuffer(zlib.decompress(form["pictures"][step]), np.uint8).reshape(form["shape"]).copy()

        return cls(picture, len(form["pictures"]), form["dt"])

    def __deepcopy__(self, memo: Any = None) -> "Animation":
        return self

    __copy__ = __deepcopy__

    @property
    def seconds(self) -> float:
        """The whole length, in s."""
        return self.steps * self.dt

    def at(self, time: float) -> Picture:
        """The picture nearest to a time in s. Past the end, it is the last one."""
        return self.picture(min(max(round(time / self.dt), 0), self.steps - 1))

    def first(self, seconds: float) -> "Animation":
        """The same animation, cut off after this many seconds."""
        return Animation(self.picture, min(max(round(seconds / self.dt), 1), self.steps), self.dt)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .gif, or with the `view` extra an .mp4, in real time. An old file is replaced whole or not at all."""
        path = video_path(path)
        if path.suffix.lower() == ".gif":
            return write_atomically(path, self.gif())
        partial = path.with_name(f".{path.stem}.{os.getpid()}.mp4")
        try:
            self._write_mp4(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def gif(self, rate: float = GIF_RATE, colors: int = 255) -> bytes:
        """The bytes of a looping GIF, at about `rate` frames a second, with up to `colors` colours."""
        # One palette for all frames keeps colours steady, and lets each frame store only what changed.
        samples = [self.picture(step) for step in range(0, self.steps, -(-self.steps // PALETTE_SAMPLES))]
        palette = _palette(Image.fromarray(np.concatenate(samples)), colors)
        stride, content = self._stride(rate), io.BytesIO()
        first, *rest = (_indexed(picture, palette) for picture in self._pictures(stride))
        hundredths = np.diff(np.round(100 * stride * self.dt * np.arange(len(rest) + 2)))
        first.save(content, "GIF", save_all=True, append_images=rest, duration=(10 * hundredths).tolist(), loop=0)
        return content.getvalue()

    def data_uri(self) -> str:
        """A GIF of the first 30 s, as the `src` of an HTML image."""
        return f"data:image/gif;base64,{base64.b64encode(self.first(LONGEST_SHOWN).gif()).decode()}"

    def _repr_html_(self) -> str:
        return f'<img alt="{self.seconds:g} s of simulation" src="{self.data_uri()}">'

    def __repr__(self) -> str:
        return f"<Animation of {self.seconds:g} s>"

    def _stride(self, rate: float) -> int:
        return max(round(1 / (rate * self.dt)), 1)

    def _pictures(self, stride: int) -> Iterator[Picture]:
        return map(self.picture, range(0, self.steps, stride))

    def _write_mp4(self, path: Path) -> None:
        from imageio_ffmpeg import write_frames

        stride, size = self._stride(MP4_RATE), self.picture(0).shape[1::-1]
        encoder = write_frames(
            str(path), size, fps=1 / (stride * self.dt), quality=7, macro_block_size=2, ffmpeg_log_level="error"
        )
        with closing(encoder):
            encoder.send(None)
            for picture in self._pictures(stride):
                encoder.send(picture)


def _palette(sample: Image.Image, size: int) -> list[int]:
    """The commonest colours exactly, and the rest spread over all that occur, so that a small goal keeps its hue."""
    counted: list[Any] = sample.getcolors(sample.width * sample.height) or []
    commonest = [channel for _, colour in nlargest(size // 4, counted) for channel in colour]
    distinct = Image.fromarray(np.array([[colour for _, colour in counted]], np.uint8))
    return commonest + (distinct.quantize(size - size // 4, Image.Quantize.MAXCOVERAGE).getpalette() or [])


def _indexed(picture: Picture, palette: list[int]) -> Image.Image:
    # Pillow drops a pixel's two lowest bits before it looks for the nearest colour, so the palette must lose them too.
    coarse = Image.new("P", (1, 1))
    coarse.putpalette([channel & ~3 for channel in palette])
    image = Image.fromarray(picture).quantize(palette=coarse, dither=Image.Dither.NONE)
    image.putpalette(palette)
    return image


def video_path(given: str | os.PathLike[str]) -> Path:
    """Refuse a file that could not be written, before any work is done."""
    path = Path(given)
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise ValueError(f"A video's name must end in .mp4 or .gif, not {path.name!r}")
    if path.suffix.lower() == ".mp4":
        require("view", "Writing an MP4 (a GIF needs nothing)", "imageio_ffmpeg")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to write {path.name} in")
    return path


def side_by_side(animations: Mapping[str, Animation], columns: int | None = None) -> Animation:
    """Tile animations of one size on one clock, each labelled with its name. One that ends early fades.

    By default there are up to three `columns`.
    """
    if len({each.picture(0).shape for each in animations.values()}) != 1:
        raise ValueError("side_by_side needs one or more animations whose pictures are all of one size")
    dt, seconds = min(each.dt for each in animations.values()), max(each.seconds for each in animations.values())

    across = columns or min(len(animations), 3)

    def panel(name: str, animation: Animation, time: float) -> Picture:
        picture = animation.at(time)
        return labelled(picture // 2 + 125 if time > animation.seconds else picture, name, across)

    def picture(step: int) -> Picture:
        return tiled([panel(*item, step * dt) for item in animations.items()], across)

    return Animation(picture, round(seconds / dt), dt)


def labelled(picture: Picture, text: str, across: int = 1) -> Picture:
    """The letters stay legible when a row of this many pictures is shrunk to a phone's width."""
    image, size = Image.fromarray(picture), max(round(min(across, 3) * picture.shape[1] / 30), 11)
    image.paste(INK[:3], (size // 2, size // 3), _lettering(text, size))
    return np.asarray(image)


@lru_cache(64)
def _lettering(text: str, size: int) -> Image.Image:
    mask = Image.new("L", (size * (len(text[:80]) + 1), 2 * size))
    ImageDraw.Draw(mask).text((0, 0), text[:80], 255, ImageFont.load_default(size))
    return mask
