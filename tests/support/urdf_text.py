"""The parts of a URDF file."""


def link(name, mass=1.0, inertia=0.01, center="0 0 -0.3", inner=""):
    moments = f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin xyz="{center}"/><mass value="{mass}"/>{moments}</inertial>'
    return f'<link name="{name}">{inertial}{inner}</link>'


def joint(name, parent, child, kind="continuous", axis="0 1 0", origin='xyz="0 0 -0.5"', inner='<limit effort="2"/>'):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin {origin}/><axis xyz="{axis}"/>{inner}</joint>'


def shape(geometry, tag="collision", origin=""):
    return f"<{tag}><origin {origin}/><geometry>{geometry}</geometry></{tag}>"


def robot(*parts):
    return '<robot name="robot">\n' + "\n".join(parts) + "\n</robot>"


PENDULUM = link("base"), link("arm"), joint("hinge", "base", "arm")
