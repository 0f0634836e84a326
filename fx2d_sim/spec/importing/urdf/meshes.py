"""Finding and reading the meshes that a URDF file names."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from fx2d_sim.spec.importing.mechanism import MAX_MESH_BYTES, MAX_TRIANGLES, check_count
from fx2d_sim.spec.importing.xml_files import read_xml
from fx2d_sim.spec.values import SceneError

FORMATS = (".stl", ".obj", ".dae", ".ply", ".glb")
MAX_INSTANCED_NODES = 20
"""COLLADA nodes that copy other nodes can multiply without bound."""


class Meshes:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes, self.triangles = folder.resolve(), 0, 0
        self.loaded: dict[Path, Any] = {}
        self.packages: dict[str, list[Path]] = {}
        self.missing: dict[bool, dict[str, None]] = {False: {}, True: {}}

    def load(self, name: str, *, solid: bool) -> tuple[Any, Any] | None:
        """Vertices and triangles, or None if the file is missing. `solid` says that it collides."""
        path = self._find(name)
        if path is None:
            self.missing[solid][name] = None
            return None
        if path not in self.loaded:
            self.bytes += path.stat().st_size
            check_count(self.bytes, MAX_MESH_BYTES, "bytes of meshes")
            self.loaded[path] = _read(path)
        self.triangles += len(self.loaded[path][1])
        check_count(self.triangles, MAX_TRIANGLES, "triangles")
        return self.loaded[path]

    def notes(self) -> list[str]:
        effects = {
            False: "visual meshes are missing, and are not drawn",
            True: "collision meshes are missing, so nothing touches them",
        }
        return [f"these {effects[solid]}: {', '.join(names)}" for solid, names in self.missing.items() if names]

    def _find(self, name: str) -> Path | None:
        scheme, _, rest = name.replace("\\", "/").rpartition("://")
        places = [self.folder / rest] if scheme in ("", "file") else []
        if scheme in ("package", "model"):
            package, _, inner = rest.partition("/")
            if package not in self.packages:
                self.packages[package] = self._roots(package)
            places = [root / inner for root in self.packages[package]]
        return next((path for path in places if path.is_file()), None)

    def _roots(self, package: str) -> list[Path]:
        """Where a package may lie, the surest first: by its manifest, by its folder's name, or around the file."""
        above = [self.folder, *self.folder.parents]
        names = {folder: _package_name(folder) for folder in above}
        own = next((folder for folder in above if names[folder]), None)
        beside = sorted(each.parent for each in own.parent.glob("*/package.xml")) if own else []
        declared = [folder for folder in (*above, *beside) if _package_name(folder) == package]
        # A model that is copied out of its package keeps its paths. Another package's file of that name is not it.
        unclaimed = [folder for folder in above if not names[folder]]
        return [*declared, *(folder / package for folder in above), *unclaimed]


def _package_name(folder: Path) -> str | None:
    with suppress(OSError, SceneError):
        if (manifest := folder / "package.xml").is_file():
            return read_xml(manifest).findtext("name", "").strip()
    return None


def _read(path: Path) -> tuple[Any, Any]:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise SceneError(f"is no mesh of a known format; use one of {', '.join(FORMATS)}", place=str(path))
    if suffix == ".dae" and len(list(read_xml(path, MAX_MESH_BYTES).iter("instance_node"))) > MAX_INSTANCED_NODES:
        raise SceneError(f"copies more than the limit of {MAX_INSTANCED_NODES} nodes; save it as STL", place=str(path))
    try:
        with path.open("rb") as file:  # An empty resolver keeps the reader from opening other files.
            scene = trimesh.load_scene(file, suffix[1:], resolver=trimesh.resolvers.ZipResolver({}), process=False)
        parts = [scene.graph[node] for node in scene.graph.nodes_geometry]
    except Exception as error:  # Each format's reader has errors of its own.
        raise SceneError(f"cannot be read as a mesh: {error}", place=str(path)) from None
    meshes = [(matrix, mesh) for matrix, name in parts if isinstance(mesh := scene.geometry[name], trimesh.Trimesh)]
    check_count(sum(max(len(mesh.faces), len(mesh.vertices) / 3) for _, mesh in meshes), MAX_TRIANGLES, "triangles")
    if not any(len(mesh.faces) for _, mesh in meshes):
        raise SceneError("holds no triangles", place=str(path))
    vertices, triangles = trimesh.util.append_faces(
        [trimesh.transform_points(mesh.vertices, matrix) for matrix, mesh in meshes], [mesh.faces for _, mesh in meshes]
    )
    if not np.isfinite(vertices).all() or triangles.max() >= len(vertices):
        raise SceneError("has a vertex that is missing or is no number", place=str(path))
    units = meshes[0][1].units if suffix == ".dae" else None
    return vertices * (trimesh.units.unit_conversion(units, "meters") if units else 1), triangles
