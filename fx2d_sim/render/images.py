"""Image files in and out."""

import io
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from fx2d_sim.render.camera import Size
from fx2d_sim.render.marks import TEXTURE_SIDE, Colour, Picture

PAPER = (250, 251, 253, 255)


def _open(path: Path) -> Image.Image | None:
    try:
        with Image.open(path) as image:
            return image.convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        warnings.warn(f"A plain colour stands in for an image that cannot be read: {error}", stacklevel=1)
        return None


def read_texture(path: Path) -> Picture | None:
    if (image := _open(path)) is None:
        return None
    texture, side, image = np.zeros((2 * TEXTURE_SIDE, TEXTURE_SIDE, 4), np.uint8), TEXTURE_SIDE, image.convert("RGBa")
    while side:
        image = image.resize((side, side), Image.Resampling.BILINEAR)
        texture[side : 2 * side, :side] = np.frombuffer(image.tobytes(), np.uint8).reshape(side, side, 4)
        side //= 2
    return texture


@lru_cache(4)
def backdrop(background: Colour | Path | None, size: Size) -> Picture:
    canvas = Image.new("RGBA", size, PAPER)
    cover = _open(background) if isinstance(background, Path) else background and Image.new("RGBA", size, background)
    if cover:
        canvas.alpha_composite(cover.resize(size))
    return np.array(canvas.convert("RGB"))


def to_png(picture: Picture) -> bytes:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "PNG", compress_level=3)
    return content.getvalue()
