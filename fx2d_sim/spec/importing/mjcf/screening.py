"""What MuJoCo's compiler is given: one bounded text, with no plugin, and no attribute whose effect is unknown here."""

from collections import Counter
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from xml.etree.ElementTree import tostring

from fx2d_sim.spec.document import MAX_BYTES
from fx2d_sim.spec.importing.mechanism import MAX_MESH_BYTES, MAX_OF_A_KIND, MAX_TRIANGLES, check_count
from fx2d_sim.spec.importing.xml_files import MAX_DEPTH, OFF, Node, nodes, read_xml

IDLE = {"visual", "statistic", "size", "sensor", "keyframe", "custom", "extension", "lengthrange"}
IDLE |= {"texture", "layer", "skin", "camera", "light"}
"""These change no motion, and some can ask for any amount of memory."""
PLAIN = {"mujoco", "compiler", "default", "asset", "material", "mesh", "hfield", "model", "worldbody", "inertial"}
PLAIN |= {"frame", "replicate", "attach", "freejoint", "contact", "exclude", "actuator", "deformable", "pulley"}
"""The compiler applies all of their attributes."""

_PLACED = "pos quat axisangle euler xyaxes zaxis"
_AXIS = """limited range margin stiffness damping armature frictionloss actuatorfrclimited actuatorfrcrange
    solreflimit solimplimit solreffriction solimpfriction"""
_EQUALITY = "active solref solimp"
_TENDON = f"{_AXIS} {_EQUALITY} springlength width material rgba tendon1 tendon2 polycoef"
_ACTUATOR = """joint jointinparent tendon site refsite body cranksite slidersite cranklength gear ctrllimited ctrlrange
    forcelimited forcerange lengthrange inheritrange armature damping kp kv dampratio timeconst area diameter bias
    actdim actearly actlimited actrange dyntype dynprm gaintype gainprm biastype biasprm nsample interp input"""
_KNOWN = {
    "option": """timestep gravity density viscosity wind magnetic cone impratio actuatorgroupdisable integrator solver
        jacobian iterations tolerance ls_iterations ls_tolerance noslip_iterations noslip_tolerance ccd_iterations
        ccd_tolerance sdf_iterations sdf_initpoints sleep_tolerance o_margin o_solref o_solimp o_friction""",
    "flag": """constraint equality frictionloss limit contact spring damper gravity clampctrl warmstart filterparent
        actuation refsafe sensor midphase eulerdamp autoreset nativeccd island multiccd energy fwdinv invdiscrete sleep
        diagexact speculative primalnoslip""",
    "body": f"{_PLACED} childclass mocap gravcomp sleep simple fuse",
    "joint": f"{_AXIS} {_EQUALITY} type pos axis ref springref springdamper joint coef joint1 joint2 polycoef",
    "geom": f"""{_PLACED} type size fromto mesh hfield fitscale mass density shellinertia material rgba castshadow
        contype conaffinity condim priority friction solmix solref solimp margin gap fluidcoef geom sidesite""",
    "site": f"{_PLACED} type size fromto mesh material rgba site",
    "pair": "geom1 geom2 condim friction solref solreffriction solimp margin gap",
    "equality": _EQUALITY,
    **dict.fromkeys(("connect", "weld"), f"{_EQUALITY} body1 body2 site1 site2 anchor relpose torquescale"),
    **dict.fromkeys(("tendon", "fixed", "spatial"), _TENDON),
    **dict.fromkeys(("general", "motor", "position", "velocity", "cylinder"), _ACTUATOR),
}
KNOWN = {tag: {"name", "class", "group", "user", *names.split()} for tag, names in _KNOWN.items()}
"""Anything else is refused unless it is off or at its default, so a feature of a later MuJoCo is never dropped."""
RETIRED = {
    "flag": ("sensornoise",),
    "option": ("apirate", "collision", "mpr_iterations", "mpr_tolerance"),
    "compiler": ("convexhull",),
}
"""Older files have these, which MuJoCo now refuses. They changed no motion, unless `collision` chose some pairs."""
LARGEST_MESH_PARAMETER = 100
"""Some of a built-in mesh's parameters are numbers of subdivisions."""


@dataclass
class Screened:
    """`text` is the model, `models` are those that it attaches, and `files` are their meshes."""

    text: str = ""
    models: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    xml_bytes: int = 0
    mesh_bytes: int = 0
    reading: list[Path] = field(default_factory=list)


def screen(root: Node) -> Screened:
    screened = Screened(xml_bytes=root.path.stat().st_size, reading=[root.path.resolve()])
    _screen_model(root, screened)
    screened.text = tostring(root, "unicode")
    return screened


def _screen_model(root: Node, screened: Screened) -> Counter[str]:
    """Returns how many of each element the model has once it is written out."""
    _gather(root, root.path.parent, screened, 1)
    for node in nodes(root.iter()):
        _check(node)
    settings = {key: value for compiler in root.iter("compiler") for key, value in compiler.items()}
    for node in nodes(root.iterfind("asset/*")):
        if node.tag in ("mesh", "hfield"):
            _take_asset(node, root.path.parent, settings, screened)
    attached: Counter[str] = Counter()
    for node in nodes(root.iterfind("asset/model")):
        model = _open(node, root.path.parent, screened)
        attached |= _screen_model(model, screened)
        screened.reading.pop()
        node.set("file", name := f"model{len(screened.models)}.xml")
        screened.models[name] = tostring(model)
    counts = _count(root, attached)
    check_count(screened.mesh_bytes * counts["attach"], 8 * MAX_MESH_BYTES, "bytes of meshes, with every attachment")
    # MuJoCo also copies each tendon, actuator, equality and pair that lies within a replica.
    others = sum(len(section) for tag in ("tendon", "actuator", "equality", "contact") for section in root.findall(tag))
    check_count(
        others * max(counts["replicate"], counts["attach"], 1), 10 * MAX_OF_A_KIND, "tendons, actuators and the like"
    )
    return counts


def _open(node: Node, folder: Path, screened: Screened) -> Node:
    path = _find(node, folder / node.get("file", ""), node.path.parent / node.get("file", ""))
    if path.resolve() in screened.reading or len(screened.reading) > 32:
        raise node.error(f"names '{node.get('file')}', which includes itself or lies over 32 files deep")
    screened.xml_bytes += max(path.stat().st_size, 4096)
    check_count(screened.xml_bytes, MAX_BYTES, "bytes, with the files that it includes")
    screened.reading.append(path.resolve())
    return read_xml(path)


def _find(node: Node, *places: Path) -> Path:
    for path in places:
        if path.is_file():
            return path
    raise node.error(f"names the file '{node.get('file', '')}', which is missing")


def _gather(parent: Node, folder: Path, screened: Screened, depth: int) -> None:
    """Write out the includes, and drop what is idle."""
    if depth > MAX_DEPTH:
        raise parent.error(f"is nested deeper than the limit of {MAX_DEPTH} levels")
    kept: list[Node] = []
    for node in nodes(parent):
        if node.tag == "include":
            included = _open(node, folder, screened)
            _gather(included, folder, screened, depth + 1)
            screened.reading.pop()
            kept += nodes(included)
        elif node.tag not in IDLE:
            _gather(node, folder, screened, depth + 1)
            kept.append(node)
        if node.tag == "material":
            node.attrib.pop("texture", None)
    parent[:] = kept


def _check(node: Node) -> None:
    if (plugin := node.find("plugin")) is not None:
        raise node.error(f"uses the plugin '{plugin.get('plugin') or plugin.get('instance')}', and no plugin is run")
    for key in RETIRED.get(node.tag, ()):
        if key != "collision" or node.get(key) == "all":
            node.attrib.pop(key, None)
    if node.tag in PLAIN:
        return
    if node.tag not in KNOWN:
        raise node.error("has no counterpart in a scene; remove it")
    for key, value in node.items():
        if key not in KNOWN[node.tag] and not OFF.fullmatch(value):
            raise node.error(f'sets {key}="{value:.40}", which has no counterpart in a scene; remove it')


def _take_asset(node: Node, folder: Path, settings: dict[str, str], screened: Screened) -> None:
    if node.get("builtin") and max(_numbers(node, "params"), default=0) > LARGEST_MESH_PARAMETER:
        raise node.error(f"has a parameter above the limit of {LARGEST_MESH_PARAMETER}")
    cells = prod(_numbers(node, "nrow") + _numbers(node, "ncol"))
    screened.mesh_bytes += 2**20 if node.get("builtin") else 0
    if file := node.get("file", "").replace("\\", "/"):
        file = Path(file).name if settings.get("strippath") == "true" else file
        inner = settings.get("meshdir", settings.get("assetdir", ""))
        path = _find(node, folder / inner / file, node.path.parent / inner / file, node.path.parent / file)
        if node.tag == "mesh" and path.suffix.lower() not in (".stl", ".obj", ".msh"):
            raise node.error(f"names '{file}'; use an STL, OBJ or MSH file")
        screened.mesh_bytes += path.stat().st_size
    check_count(screened.mesh_bytes, MAX_MESH_BYTES, "bytes of meshes")
    if file:
        content = path.read_bytes()
        if content.startswith(b"\x89PNG"):
            cells = int.from_bytes(content[16:20]) * int.from_bytes(content[20:24])
        node.set("name", node.get("name") or path.stem)
        node.set("file", name := f"asset{len(screened.files)}{path.suffix.lower()}")
        screened.files[name] = content
    screened.mesh_bytes += int(4 * cells)
    check_count(2 * cells, MAX_TRIANGLES, f"triangles, in {node.label}")


def _numbers(node: Node, key: str) -> list[float]:
    try:
        return [abs(float(word)) for word in node.get(key, "").split()]
    except ValueError:
        raise node.error(f'has {key}="{node.get(key, ""):.40}", where it needs numbers') from None


def _count(node: Node, attached: Counter[str]) -> Counter[str]:
    if node.tag == "attach" and "model" not in node.attrib:
        raise node.error("copies a part of its own model; move that part to a file of its own")
    counts = Counter(attached if node.tag == "attach" else ())
    for child in nodes(node):
        counts.update(_count(child, attached))
    counts[node.tag] += 1
    copies = max([1, *_numbers(node, "count")]) if node.tag == "replicate" else 1
    for tag, count in counts.items():
        if not count * copies <= MAX_OF_A_KIND:
            raise node.error(f"makes more than the limit of {MAX_OF_A_KIND:,} <{tag}> elements")
    return Counter({tag: int(count * copies) for tag, count in counts.items()})
