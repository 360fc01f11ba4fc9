"""Find the coordinates in a TSPLIB file (Reinelt 1991)."""

import re

SIGNATURE = re.compile(r"^[ \t]*(EDGE_WEIGHT_TYPE *:|(NODE_COORD|EDGE_WEIGHT|EDGE_DATA|TOUR)_SECTION)", re.I | re.M)
KIND = re.compile(r"^[ \t]*EDGE_WEIGHT_TYPE[ \t:=]*(.*)", re.M)
ON_EARTH = ("GEO", "GEOM")
STRAIGHT = ("", "EUC_2D", "EUC_3D", "CEIL_2D")


def coordinate_cells(text: str, points_only: bool) -> tuple[dict[int, list[str]], str]:
    """Return the unparsed coordinates by row number, in order of node number, and the EDGE_WEIGHT_TYPE."""
    fields: dict[str, str] = {}
    sections: dict[str, dict[int, list[str]]] = {}
    section = None
    for row, line in enumerate(text.upper().split("\n"), 1):
        key, colon, value = (part.strip() for part in line.partition(":"))
        if key.endswith("_SECTION") and not value:
            section = sections.setdefault(key, {})
        elif key == "EOF" or (colon and key.isidentifier()):
            fields[key], section = value, None
        elif key and section is not None:
            section[row] = line.split()
        elif key[:1].isdecimal():
            raise ValueError(f"row {row} holds numbers outside any section: is an EOF line out of place?")

    rows = sections.get("NODE_COORD_SECTION") or sections.get("DISPLAY_DATA_SECTION")
    if not rows:
        raise ValueError("this TSPLIB file has no coordinates: choose one with a NODE_COORD_SECTION")
    kind = found[1].strip() if (found := KIND.search(text.upper())) else ""
    if not points_only and (cause := _own_distances(kind, set(sections))):
        raise ValueError(
            f"{cause}, so straight lines between its points would give wrong lengths, and perhaps a wrong tree. "
            "For the bare coordinates, without the file's distances, pass points_only=True"
        )
    width = 3 if kind.endswith("3D") or fields.get("NODE_COORD_TYPE") == "THREED_COORDS" else 2
    row_of_node: dict[int, int] = {}
    for row, (node, *coordinates) in rows.items():
        if not node.isdecimal() or len(coordinates) != width:
            raise ValueError(f"row {row} should hold a node number and {width} coordinates")
        if row_of_node.setdefault(int(node), row) != row:
            raise ValueError(f"row {row} repeats node {node} of row {row_of_node[int(node)]}")
    if "DIMENSION" in fields and fields["DIMENSION"].lstrip("0") != str(len(rows)):
        raise ValueError(f"DIMENSION is {fields['DIMENSION'] or 'blank'}, but the file lists {len(rows)} points")
    return {row: rows[row][1:] for _, row in sorted(row_of_node.items())}, kind


def _own_distances(kind: str, sections: set[str]) -> str | None:
    """Why the coordinates do not give this file's distances, or None if they do."""
    if kind not in STRAIGHT + ON_EARTH:
        return f"its EDGE_WEIGHT_TYPE is {kind:.40}"
    if listed := sections & {"EDGE_WEIGHT_SECTION", "EDGE_DATA_SECTION"}:
        return f"it lists its own edges in {min(listed)}"
    return None if "NODE_COORD_SECTION" in sections else "its coordinates are only for display"
