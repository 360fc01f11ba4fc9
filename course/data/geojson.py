"""Find the points in a GeoJSON file (RFC 7946)."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from course.data.headers import choose_names

SIGNATURE = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{])')  # any JSON, so that other kinds are refused by name
DEGREES = re.compile(r"CRS8[34]|\b(4326|4979|4269|4258|4283)\b")  # WGS 84, and the datums within metres of it
MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
SHAPES = ("Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon")


def read(text: str, points_only: bool) -> tuple[list[list[float]], list[str]]:
    """Return the latitude and longitude of each point, and its name."""
    degrees: list[list[float]] = []
    properties, others = [], Counter[str]()
    try:
        for kind, coordinates, about in _shapes(_documents(text), {}):
            if kind not in ("Point", "MultiPoint") or not coordinates:
                others[kind if coordinates else "empty"] += 1
                continue
            for position in coordinates if kind == "MultiPoint" and isinstance(coordinates, list) else [coordinates]:
                if not isinstance(position, list) or [type(v) for v in position[:2]] != [float, float]:
                    raise ValueError(f"point {len(degrees) + 1} is {position!r:.60}, not [longitude, latitude]")
                degrees.append([position[1], position[0]])
                properties.append(about)
    except RecursionError:
        raise ValueError("this JSON is nested too deeply to be GeoJSON") from None
    rest = ", ".join(f"{count} {kind}" for kind, count in others.items())
    if not degrees:
        raise ValueError(f"this GeoJSON holds no points ({rest or 'no features'}): export markers, or centroids")
    if others and not points_only:
        raise ValueError(
            f"some features are not points ({rest}). If they are places, export their centroids. "
            "To leave them out, pass points_only=True"
        )
    keys = list(dict.fromkeys(key for about in properties for key in about))[:100]
    return degrees, choose_names([(key, [_text(about.get(key)) for about in properties]) for key in keys], len(degrees))


def _text(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value if isinstance(value, str) else ""


def _documents(text: str) -> Any:
    lines = text.strip().split("\n")
    try:
        if all(line.startswith("{") and line.rstrip().endswith("}") for line in lines):  # a feature on each line
            return [json.loads(line, parse_int=float) for line in lines]
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise ValueError(f"this JSON is damaged or cut short: {error}") from None


def _shapes(node: Any, about: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each geometry's type and coordinates, and the properties of its feature."""
    kind = str(node.get("type")) if isinstance(node, dict) else ""
    if kind and node.get("crs") and not DEGREES.search(crs := str(node["crs"])):
        raise ValueError(f"the coordinates are in another system, {crs:.120}: export them as EPSG:4326 (WGS 84)")
    if isinstance(node, list):
        for member in node:
            yield from _shapes(member, about)
    elif kind in MEMBERS:
        yield from _shapes(node.get(MEMBERS[kind]) or [], about)
    elif kind == "Feature":
        properties = node["properties"] if isinstance(node.get("properties"), dict) else {}
        yield from _shapes(node.get("geometry") or {"type": "Point"}, {"id": node.get("id")} | properties)
    elif kind in SHAPES:
        yield kind, node.get("coordinates"), about
    else:
        raise ValueError("this is JSON, but not GeoJSON: export it as GeoJSON, or as CSV (in pandas, with to_csv)")
