import csv
import io
import json
import math
import re
from ast import literal_eval
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from course.data.earth import EARTH_RADIUS_KM, great_circle_km, latitude_longitude, on_earth
from course.data.point_files import MAX_BYTES, MAX_LINES, read_places, read_points

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the third-party TSPLIB and place files are not present")
pytestmark = pytest.mark.filterwarnings("error")  # a file is read or refused, never read with a warning
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

POINTS = [[1250.5, -3.0], [0.25, 8.125]]
PLACES = on_earth([59.913, -18.142], [10.752, 178.442])
TSP = "NAME: pair\nDIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 1250.5 -3\n2 0.25 8.125\nEOF\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("points") / "my points.txt"

    def read(content, columns=None, **options):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(file, columns, **options)

    return read


def test_a_markdown_fence_changes_neither_geojson_nor_the_rows_numbers(read):
    document = json.dumps({"type": "MultiPoint", "coordinates": [[10.752, 59.913], [178.442, -18.142]]}, indent=1)
    assert torch.allclose(read(f"```json\n{document}\n```\n"), PLACES)
    with pytest.raises(ValueError, match="row 4"):
        read("```\nx,y\n1,2\n3,oops\n```")


def tree_edges(distances):
    # SciPy takes a zero for a missing edge. Adding one to every length keeps the same tree.
    return minimum_spanning_tree(np.triu(distances + 1, k=1)).nonzero()


def haversine(lat, lon):
    lat, lon = np.radians(lat)[:, None], np.radians(lon)[:, None]
    h = np.sin((lat - lat.T) / 2) ** 2 + np.cos(lat) * np.cos(lat.T) * np.sin((lon - lon.T) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(h))


SAME_POINTS = {
    "fenced": "\n```csv\nx,y\n1250.5,-3\n0.25,8.125\n```\n\n",
    "fenced, bare": "```\r\n1250.5 -3\r\n0.25 8.125\r\n```",
    "fenced TSPLIB": f"```\n{TSP}```\n",
    "clean": "x,y\n1250.5,-3\n0.25,8.125\n",
    "bom, crlf": "\ufeffx,y\r\n1250.5,-3\r\n0.25,8.125",
    "cr": "x,y\r1250.5,-3\r0.25,8.125\r",
    "semicolons": "name;x;y\nOne, two;1250,5;-3\nThree;0,25;8,125\n",
    "semicolons, decimal point": "x;y\n1250.5;-3\n0.25;8.125\n",
    "tabs, decimal comma": "x\ty\n1250,5\t-3\n0,25\t8,125\n",
    "quoted decimal comma": 'x,y\n"1250,5",-3\n"0,25","8,125"\n',
    "thousands commas": 'x,y\n"1,250.5",-3\n0.25,8.125\n',
    "thousands points": "x;y\n1.250,5;-3\n0,25;8,125\n",
    "thousands spaces": "x;y\n1\u202f250,5;-3\n0,25;8,125\n",
    "typed": " Y , X \n −3, +1.2505e3,\n 8.125 , .25\n",
    "empty rows": "\n,\nx,y\n\n1250.5,-3\n  \n,\n0.25,8.125\n,\n",
    "titles": "sep=;\nWells, with x and y, 2024\n\nid;x;y\n1;1250,5;-3\n2;0,25;8,125\n",
    "index and notes": ',x,y,note\n0,1250.5,-3,"a, b,\nc, ""d"""\n1,0.25,8.125\n',
    "bare": "1250.5,-3\n0.25,8.125\n",
    "bare semicolons": ";1250,5;-3;\n;0,25;8,125;\n",
    "bare spaces": "  1250.5  -3 \n    0.25 8.125\n",
    "pandas": ",0,1\n0,1250.5,-3.0\n1,0.25,8.125\n",
    "pandas, semicolons": ";0;1\n0;1250,5;-3,0\n1;0,25;8,125\n",
    "pandas, bars": "|x|y\n0|1250.5|-3.0\n1|0.25|8.125\n",
    "pandas, spaces": " 0 1\n0 1250.5 -3.0\n1 0.25 8.125\n",
    "pandas, spaces and names": " x y\n0 1250.5 -3.0\n1 0.25 8.125\n",
    "pandas, to_string": "         x      y\n0  1250.50 -3.000\n1     0.25  8.125",
    "pandas, index_label": "id,0,1\n0,1250.5,-3.0\n1,0.25,8.125\n",
    "pandas, saved twice": ",Unnamed: 0,0,1\n0,0,1250.5,-3.0\n1,1,0.25,8.125\n",
    "pandas, named rows": ",0,1\nOslo,1250.5,-3.0\nSuva,0.25,8.125\n",
    "pandas, quoted": '"","0","1"\n"0","1250.5","-3.0"\n"1","0.25","8.125"\n',
    "a column called #": "# x y\n1 1250.5 -3\n2 0.25 8.125\n",
    "names that start with #": "name,x,y\n#1,1250.5,-3\n# 2,0.25,8.125\n# the end\n",
    "units": "Y [m],x (m)\n-3,1250.5\n8.125,0.25\n",
    "tsplib": TSP,
    "tsplib, typed": "\ufeff" + TSP.lower().replace(":", " :").replace(" ", "\t ").replace("\n", " \r\n\r\n"),
    "tsplib, no eof": TSP.removesuffix("\nEOF\n"),
    "tsplib, out of order": "NODE_COORD_SECTION\n2 0.25 8.125\n1 1250.5 -3\n",
    "tsplib, more sections": TSP.replace("EOF", "DEMAND_SECTION\n1 0\n2 7\nDEPOT_SECTION\n1\n-1\nEOF"),
    "tsplib, rounded up": TSP.replace("EUC_2D", "CEIL_2D"),
}


@pytest.mark.parametrize("text", SAME_POINTS.values(), ids=SAME_POINTS)
def test_every_spelling_gives_the_same_points(read, text):
    points = read(text)
    assert points.dtype == torch.float64
    assert points.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("x,y,z (m)\n1,2,3\n", None, [[1, 2, 3]]),
        ("z,y,x\n3,2,1\n", None, [[1, 2, 3]]),
        ("x,y\n1,2\n1,2\n", None, [[1, 2], [1, 2]]),
        ("1,2,3\n4,5,6\n", None, [[1, 2, 3], [4, 5, 6]]),
        ("x;y\n1,234;5\n", None, [[1.234, 5]]),
        ("x,y\n1.234,5\n", None, [[1.234, 5]]),
        ('x,y\n"1,234","5,678.9"\n', None, [[1234, 5678.9]]),
        ("x;y\n1.234;5.678,9\n", None, [[1234, 5678.9]]),
        ("EDGE_WEIGHT_TYPE: EUC_3D\nNODE_COORD_SECTION\n1 4 5 6\n", None, [[4, 5, 6]]),
        ("Survey\nNorth,East\n1,2\n", ("east", "north"), [[2, 1]]),
        ("x,y,z,lat,lon\n1,2,3,4,5\n", ["x", "y"], [[1, 2]]),
        ("lat,lon\n1,2\n", {"x": "lon", "y": "lat"}, [[2, 1]]),
        ("Oslo,1,2\nSuva,3,4\n", (1, 2), [[1, 2], [3, 4]]),
        ("1,5,6\n2,7,8\n", (0, 1, 2), [[1, 5, 6], [2, 7, 8]]),
    ],
)
def test_columns_and_numbers(read, text, columns, expected):
    assert read(text, columns).tolist() == expected


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("lat,lon\n59.913,10.752\n-18.142,178.442\n", None),
        ("LNG\tLatitude\n10,752\t59,913\n178,442\t-18,142\n", None),
        ("lat;long\n59.913°;10.752°\n-18.142°;178.442°\n", None),
        ("x,y,Longitude,lat\n0,0,10.752,59.913\n0,0,178.442,-18.142\n", ("longitude", "lat")),
        ("startLng,start_lat\n10.752,59.913\n178.442,-18.142\n", ("startLng", "start_lat")),
        ("Länge;Breite\n10,752;59,913\n178,442;-18,142\n", {"lat": "Breite", "lon": "Länge"}),
        ("Latitude (deg),Longitude [°]\n59.913,10.752\n-18.142,178.442\n", None),
        ("decimalLatitude,lon_dd\n59.913,10.752\n-18.142,178.442\n", None),
        ("Lat. (°S),Long. (°W)\n59.913N,10.752E\n18.142,178.442E\n", None),
        ("lat;lon\n59,913° N;E 10,752\n18.142s;178.442e\n", None),
        ("lat,lon\n59°54'46.8\"N,10° 45′ 7.2″ E\n-18°8.52',178°26.52'\n", None),
        ("# Breite Länge\n59.913 10.752\n-18.142 178.442\n", {"lat": "Breite", "lon": "Länge"}),
        ("# lon lat\n10.752,59.913\n178.442,-18.142\n", None),
        ('{"type": "MultiPoint", "coordinates": [[10.752, 59.913, 23], [178.442, -18.142]]}', None),
        ('{"type":"Point","coordinates":[10.752,59.913]}\n{"type":"Point","coordinates":[178.442,-18.142]}\n', None),
        ("10.752,59.913\n178.442,-18.142\n", {"longitude": 0, "latitude": 1}),
        ("EDGE_WEIGHT_TYPE: GEOM\nNODE_COORD_SECTION\n1 59.913 10.752\n2 -18.142 178.442\n", None),
    ],
)
def test_places_land_on_the_sphere(read, text, columns):
    torch.testing.assert_close(read(text, columns), PLACES)


@pytest.mark.parametrize("delimiter", [" ", ",", ";", "\t"])
@pytest.mark.parametrize("comments", ["# ", "#", "% "])
@pytest.mark.parametrize("header", ["", "x y", "x,y", "x, y", "x (m) y (m)", "Wells, by x and y\n2024"])
def test_what_savetxt_writes(read, delimiter, comments, header):
    np.savetxt(text := io.StringIO(), POINTS, delimiter=delimiter, header=header, comments=comments, footer=" end")
    assert read(text.getvalue()).tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("0,1\n1250.5,-3.0\n0.25,8.125\n", None, POINTS),
        ("0;1\n1250,5;-3,0\n0,25;8,125\n", (0, 1), POINTS),
        ("0,1\n59.9,10.7\n", {"lat": 0, "lon": 1}, [[59.9, 10.7]]),
        ("0\t1\t2\n0.5\t1e-05\t2.0\n", None, [[0.5, 1e-5, 2]]),
    ],
)
def test_pandas_numbered_header_is_neither_taken_for_a_point_nor_dropped_unasked(read, text, columns, expected):
    with pytest.raises(ValueError, match="row 1 is ambiguous.*pandas' header") as error:
        read(text, columns)
    assert read(text, literal_eval(re.search(r"columns=(\(.*?\))", str(error.value))[1])).tolist() == expected
    assert read("0.0" + text[1:]).tolist()[1:] == expected


def test_a_first_row_of_0_1_can_be_settled(read):
    assert read("0,1\n5,7\n", ("0", "1")).tolist() == [[5, 7]]
    assert read("0,1\n5,7\n", (0, 1)).tolist() == [[0, 1], [5, 7]]
    assert read("0.0,1\n0.5,0.7\n").tolist() == [[0, 1], [0.5, 0.7]]
    assert read("0,1,2\nOslo,5,7\n", (1, 2)).tolist() == [[5, 7]]


def calls(read, text, columns=None):
    """The `columns` that the refusal of this text offers."""
    with pytest.raises(ValueError) as error:
        read(text, columns)
    return [literal_eval(form) for form in re.findall(r"columns=(\{.*?\})", str(error.value))]


@pytest.mark.parametrize(
    "text",
    [
        "Ort;Breite;Länge\nOslo;59,913;10,752\nSuva;-18,142;178,442\n",
        "Orte\nNr;Länge;Breite\n1;10,752;59,913\n2;178,442;-18,142\n",
        "Oslo,59.913N,10.752E\nSuva,18.142S,178.442E\n",
        "Oslo,10.752,59.913\nSuva,178.442,-18.142\n",
        "X,Y\n59.913,10.752\n-18.142,178.442\n",
        "a,b\n10.752,59.913\n178.442,-18.142\n",
    ],
)
def test_following_the_error_leads_to_the_globe(read, text):
    as_degrees, _ = calls(read, text)
    torch.testing.assert_close(read(text, as_degrees), PLACES)


@pytest.mark.parametrize("step", [1, -1], ids=["x first", "y first"])
@pytest.mark.parametrize(
    "header",
    [
        *["X,Y", "POINT_X,POINT_Y", "xcoord,ycoord", "coord_x,coord_y", "centroidX,centroidY", "x (deg),y (deg)"],
        *["Länge,Breite", "longitud,latitud", "start_lng,start_lat", "Easting,Northing"],
    ],
)
def test_the_advice_takes_the_latitude_from_the_names_where_either_column_could_be_it(read, header, step):
    rows = [["height", *header.split(",")[::step]], ["23.5", *["10.752", "59.913"][::step]]]
    text = "\n".join(map(",".join, rows))
    as_degrees, as_flat = calls(read, text)
    torch.testing.assert_close(read(text, as_degrees), PLACES[:1])
    assert read(text, as_flat).tolist() == [[10.752, 59.913]]


@pytest.mark.parametrize(
    ("text", "a", "b"), [("Oslo,10.7,59.9", 1, 2), ("долгота,широта\n10.7,59.9", "долгота", "широта")]
)
def test_the_advice_gives_both_orders_where_nothing_says_which_is_the_latitude(read, text, a, b):
    assert calls(read, text) == [{"lat": b, "lon": a}, {"lat": a, "lon": b}, {"x": a, "y": b}]


def test_the_advice_offers_no_degrees_for_metres(read):
    assert calls(read, "POINT_X,POINT_Y\n597868.4,6642681.5\n") == [{"x": "POINT_X", "y": "POINT_Y"}]


@pytest.mark.parametrize(
    ("text", "columns", "point"),
    [
        ("X,Y,Name\n10.752,59.913,Oslo\n", None, [10.752, 59.913]),
        ("X;Y\n10,752;59,913\n", None, [10.752, 59.913]),
        ("X,Y,Name\n11,60,Oslo\n", None, [11, 60]),
        ("X,Y,Z\n10.752,59.913,23\n", None, [10.752, 59.913, 23]),
        ("name,x,y\nApia,188.2,-14\n", None, [188.2, -14]),
        ("OBJECTID,x,y\n1,10.752,59.913\n", None, [10.752, 59.913]),
        ("x,y\n10.752°,59.913°\n", None, [10.752, 59.913]),
        ("Länge,Breite\n10.752,59.913\n", ("Länge", "Breite"), [10.752, 59.913]),
        ("Suva,178.442,-18.142\n", (1, 2), [178.442, -18.142]),
    ],
)
def test_what_may_be_degrees_is_refused_with_both_calls(read, text, columns, point):
    as_degrees, as_flat = calls(read, text, columns)
    torch.testing.assert_close(read(text, as_degrees), on_earth([point[1]], [point[0]]))
    assert read(text, as_flat).tolist() == [point]


@pytest.mark.parametrize(
    ("text", "point"),
    [
        *[(f"{header}10.752,59.913", [10.752, 59.913]) for header in ("", "x,y\n", "# x y\n", "X (m),Y (m)\n")],
        ("id,x,y,weight\n7,10.752,59.913,2.5", [10.752, 59.913]),
        ("name,x,y\nA,10,59", [10, 59]),
        ("X,Y\n10,59", [10, 59]),
        ("X,Y,Name\n0.25,0.75,A", [0.25, 0.75]),
        ("X,Y,Name\n120.5,130.5,A", [120.5, 130.5]),
    ],
)
def test_plain_coordinates_are_flat(read, text, point):
    assert read(text).tolist() == [point]


QGIS = """{
"type": "FeatureCollection",
"name": "towns",
"crs": { "type": "name", "properties": { "name": "urn:ogc:def:crs:OGC:1.3:CRS84" } },
"features": [
{ "type": "Feature", "properties": { "fid": 1, "note": "cold", "Name": "Oslo" },
  "geometry": { "type": "Point", "coordinates": [ 10.752, 59.913, 0.0 ] } },
{ "type": "Feature", "properties": null, "geometry": { "type": "MultiPoint", "coordinates": [ [ 178.442, -18.142 ] ] } }
]
}"""


def test_geojson_leaves_nothing_out_unasked(read):
    collection = json.loads(QGIS)
    for geometry in None, {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}:
        collection["features"].insert(0, {"type": "Feature", "properties": {}, "geometry": geometry})
    with pytest.raises(ValueError, match="1 LineString, 1 empty.*points_only=True"):
        read(json.dumps(collection, indent=2))
    torch.testing.assert_close(read(json.dumps(collection, indent=2), points_only=True), PLACES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        *[("EUC_2D", kind, kind) for kind in ("ATT", "MAN_2D", "MAX_2D", "XRAY1", "XRAY2", "SPECIAL", "EXPLICIT")],
        (": EUC_2D", " att ", "ATT"),
        ("EUC_2D", "ONE_OF_MY_OWN", "ONE_OF_MY_OWN"),
        ("EDGE_WEIGHT_TYPE: EUC_2D", "EDGE_WEIGHT_SECTION\n0 9\n9 0", "EDGE_WEIGHT_SECTION"),
        ("EOF", "EDGE_DATA_SECTION\n1 2\n-1", "EDGE_DATA_SECTION"),
        ("EUC_2D\nNODE_COORD", "EXPLICIT\nEDGE_WEIGHT_SECTION\n0 9\n9 0\nDISPLAY_DATA", "EXPLICIT"),
        ("NODE_COORD", "DISPLAY_DATA", "only for display"),
    ],
)
def test_tsplib_with_its_own_distance_gives_bare_coordinates_only_when_asked(read, old, new, cause):
    with pytest.raises(ValueError, match=f"{cause}.*points_only=True"):
        read(TSP.replace(old, new))
    assert read(TSP.replace(old, new), points_only=True).tolist() == POINTS


@pytest.mark.parametrize("kind", ["MAN_3D", "MAX_3D"])
def test_tsplib_with_its_own_distance_in_space(read, kind):
    text = f"EDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 4 5 6\n"
    with pytest.raises(ValueError, match=kind):
        read(text)
    assert read(text, points_only=True).tolist() == [[4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "names", "on_globe"),
    [
        (QGIS, ["Oslo", "1"], True),
        ("Land;Ort;lat;lon\nNO;Oslo;59,9;10,7\nNO;Bodø;67,3;14,4\n", ["Oslo", "Bodø"], True),
        ("note,lat,lon,Name\na,1,2,Hut\nb,3,4,Hut\n", ["Hut", "Hut"], True),
        ("id,x,y,z\n17,6371,0,0\n4,0,6371,0\n", ["17", "4"], False),
        ("x,y,depth\n1,2,30\n3,4,50\n", ["0", "1"], False),
        (TSP, ["1", "2"], False),
        (TSP.replace("EUC_2D", "GEO").replace("1250.5", "12.5"), ["1", "2"], True),
    ],
)
def test_the_file_gives_the_names_and_the_geometry(tmp_path, text, names, on_globe):
    (tmp_path / "places").write_text(text, encoding="utf-8")
    places = read_places(tmp_path / "places")
    assert (places.names, places.on_globe) == (names, on_globe)


def test_west_is_negative_and_radians_are_refused(read):
    for text in "lat,lon\n40.4N,3.7W\n", "lat,Longitude (°W)\n40.4,3.7\n", "lat,lon\n40°24',-3°42'\n":
        torch.testing.assert_close(read(text), on_earth([40.4], [-3.7]))
    with pytest.raises(ValueError, match="radians"):
        read("lat (rad),lon (rad)\n1.04,0.18\n", ("lat (rad)", "lon (rad)"))


def test_geo_is_degrees_and_minutes(read):
    points = read("EDGE_WEIGHT_TYPE: GEO\nNODE_COORD_SECTION\n1 38.45 -5.30\n2 -0.15 0\n")
    torch.testing.assert_close(points, on_earth([38.75, -0.25], [-5.5, 0]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no points"),
        ("x,y\n", "no points below"),
        ("x,y\nå,1\n".encode("cp1252"), "CSV UTF-8"),
        ("x\ty\n1\t2\n".encode("utf-16"), "CSV UTF-8"),
        ("Title\n\nx,y\n1,2\n3,\n", "row 5 lacks"),
        ("name,x,y\nA,1,2\nB\n", "row 3 lacks"),
        *[(f"x,y\n1,2\n{cell},4\n", "row 3: .* is not a number") for cell in ["n/a", "nan", "inf", "1_0", "1.2.3"]],
        ("x,y\n1e999,4\n", "row 2: .* too large"),
        ("n/a,2\n3,4\n", "row 1 holds"),
        ("1,2\nn/a,4\n", "row 2: 'n/a'"),
        ("1,2\n3,4,5\n", "row 2 has 3 cells"),
        ("x,y\n1,5,2,5\n", "row 2 has 4 cells"),
        ("id x y size\n1 5 6\n", "row 2 has 3 cells"),
        ("1,2\nx,y\n3,4\n", "row 1 looks like a point"),
        ("name,x,y\nA,1,2\nTotal,1,2\n", "row 3 looks like a total"),
        ('x,y,name\n1,2,"A\n3,4,B\n', "row 2 .* quotation"),
        ('name,x,y\nA,1,2\n",3,4\n",5,6\n', "row 3 .* quotation"),
        ('x,y\n"1,234",5\n', "row 2: '1,234' is ambiguous"),
        ("x\ty\n1,234\t5\n", "row 2: '1,234' is ambiguous"),
        ("x;y\n1.234;5\n", "row 2: '1.234' is ambiguous"),
        ("x;y\n1,234;2.5\n", "row 2: '1,234' is ambiguous"),
        ("x,y,lat,lon\n1,2,3,4\n", "'x', 'y', 'lat', 'lon' .* ambiguous"),
        ("lat,Latitude,lon\n1,2,3\n", "'lat', 'Latitude', 'lon' .* ambiguous"),
        ("x,y,X\n1,2,3\n", "'x', 'y', 'X' .* ambiguous"),
        ("east,north\n1,2\n", "'east', 'north'.*columns="),
        ("1,5,6\n2,7,8\n3,1,1\n", "column 0 may be an id"),
        ("107,5.5,6.1\n32,7.2,8\n", "column 0 may be an id"),
        ("5,6,0\n9,8,1\n", "column 2 may be an id"),
        ("1,5,2,5\n", r"\[0, 1, 2, 3\] are ambiguous"),
        ("lat,lon\n1,2\n-122.2,48\n", "row 3: latitude -122.2 .* swapped"),
        ("lat;lon\n6.912.345.678;10,7\n", "row 2: '6.912.345.678' has thousands separators(?!.*swapped)"),
        ("lat,lon\n6643000,10\n", "row 2: latitude .* metres(?!.*swapped)"),
        ("lat,lon\n95,10\n20,170\n", "row 2: latitude 95(?!.*swapped)"),
        ("lat,lon\n10.7E,59.9N\n", "row 2: '10.7E' should be N or S"),
        ("lat,lon\n-10.7S,59.9\n", "row 2: .* minus sign as well"),
        ("lat,lon\n10°75',59.9\n", "row 2: .* not a number of degrees"),
        ("lat (rad),lon (rad)\n1.04,0.18\n", "no header names"),
        ("x (m),y (km)\n1,2\n", "different units, km and m"),
        ("0,1\n5,7\n9,2\n", "row 1 is ambiguous.*pandas"),
        ("0,1250.5,-3.0\n1,0.25,8.125\n", r"column 0 may be an id.*columns=\(1, 2\)"),
        ("# x y\n1.5 2.5 3.5\n", "row 2 has 3 cells"),
        ("1,2\n#N/A,4\n", "row 2: '#N/A'"),
        ('{"x":{"0":1250.5},"y":{"0":-3.0}}', "JSON, but not GeoJSON"),
        ('{"type": "FeatureCollection", "features": [', "cut short"),
        ('{"type": "LineString", "coordinates": [[0, 0], [1, 1]]}', r"no points \(1 LineString\)"),
        ('{"type": "Point", "coordinates": ["1", 2]}', r"point 1 .* not \[longitude, latitude\]"),
        ('{"type": "Point", "coordinates": [1, NaN]}', "point 1: latitude nan"),
        ('{"type": "Point", "coordinates": [35.7, 139.7]}', "point 1: .* swapped"),
        ('{"type": "Point", "crs": {"properties": {"name": "EPSG:3857"}}, "coordinates": [1, 2]}', "3857.*EPSG:4326"),
        ('<?xml version="1.0"?><kml/>', "KML"),
        ("lat,lon\n1,400\n", "row 2: longitude 400"),
        (TSP.replace("DIMENSION: 2", "DIMENSION: 3"), "DIMENSION is 3, but the file lists 2"),
        (TSP.replace("DIMENSION: 2", "DIMENSION: 1"), "DIMENSION is 1, but the file lists 2"),
        (TSP.replace("2 0.25", "1 0.25"), "row 6 repeats node 1"),
        (TSP.replace(" 8.125", ""), "row 6 should hold"),
        (TSP.replace("8.125", "?"), "row 6: .* not a number"),
        (TSP + "3 1 1\n", "row 8 .* outside any section"),
        (TSP.replace("NODE_COORD", "EDGE_WEIGHT"), "no coordinates"),
    ],
)
def test_a_faulty_file_is_refused_with_the_reason(read, content, message):
    with pytest.raises(ValueError, match=f"^my points.txt: .*{message}"):
        read(content)


@pytest.mark.parametrize("columns", ["xy", 2, {"x", "y"}, (0.0, 1.0), (False, True)])
def test_columns_of_the_wrong_type(read, columns):
    with pytest.raises(TypeError):
        read("x,y\n1,2\n", columns)


@pytest.mark.parametrize("columns", [(), ["x"], ["x", "X"], ["x", 1], [-1, 0], list("wxyz"), ["x", "q"], {"a": "x"}])
def test_columns_that_make_no_point(read, columns):
    with pytest.raises(ValueError, match="columns"):
        read("x,y\n1,2\n", columns)


def test_bad_paths_and_limits(read, tmp_path):
    with pytest.raises(TypeError):
        read_points(None)
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(ValueError, match="there is no file"):
            read_points(path)
    with pytest.raises(ValueError, match="no columns to choose"):
        read(TSP, (1, 2))
    with pytest.raises(ValueError, match="limit of 200,000 lines"):
        read("1,2\n" * (MAX_LINES + 1))
    with pytest.raises(ValueError, match="limit of 20 MB"):
        read(bytes(MAX_BYTES + 1))


@seeded
@given(
    points=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1, max_size=5),
    name=st.text("ab é,;\t\n\"'", max_size=8),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_saved_table_reads_back_exactly(read, points, name, order, separator, quoting):
    decimal = "," if separator == ";" else "."
    table = [["Name", "X (m)", "y (m)"]] + [[name, *(repr(v).replace(".", decimal) for v in point)] for point in points]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([row[i] for i in order] for row in table)
    assert read(text.getvalue()).tolist() == [list(point) for point in points]


@seeded
@given(
    start=st.sampled_from(["", "x,y\n", "lat;lon\n", "NODE_COORD_SECTION\n", "# x y\n", ",0,1\n", "0 1\n"]),
    pieces=st.lists(st.sampled_from(["1", "234", "x", "e", *'-.,;: \t\n\n"\0#N°0']), max_size=20),
)
def test_any_text_gives_points_or_a_value_error(read, start, pieces):
    try:
        points = read(start + "".join(pieces))
    except ValueError:
        return
    assert len(points) > 0 and points.shape[1] in (2, 3) and points.isfinite().all()


def test_chords_give_the_great_circle_tree_across_the_date_line():
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(-90, 90, 60), (rng.uniform(120, 240, 60) + 180) % 360 - 180
    points = on_earth(lat, lon)
    chords, arcs = cdist(points, points), haversine(lat, lon)
    np.testing.assert_allclose(great_circle_km(chords), arcs, atol=1e-6)
    np.testing.assert_array_equal(tree_edges(chords), tree_edges(arcs))
    np.testing.assert_allclose(torch.stack(latitude_longitude(points)), [lat, lon])


def test_antipodes_are_half_a_circumference_apart():
    here, there = on_earth(torch.tensor([33.0, -33.0]), [20, -160]).float()
    assert great_circle_km((here - there).norm()).item() == pytest.approx(math.pi * EARTH_RADIUS_KM, rel=1e-3)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (on_earth, ([91], [0])),
        (on_earth, ([0], [math.nan])),
        (on_earth, ([0, 1], [0])),
        (latitude_longitude, ([[1, 2]],)),
        (great_circle_km, (-1,)),
        (great_circle_km, (20_000,)),
    ],
)
def test_impossible_geography_is_refused(function, arguments):
    with pytest.raises(ValueError):
        function(*arguments)


@needs_data
@pytest.mark.parametrize(
    ("name", "n", "length"),
    [("berlin52", 52, 6081.631), ("eil51", 51, 376.491), ("a280", 280, 2438.567), ("pr1002", 1002, 224214.468)],
)
def test_tsplib_tree_lengths(name, n, length):
    points = read_points(DATA / "tsplib" / f"{name}.tsp")
    distances = cdist(points, points)
    assert points.shape == (n, 2)
    assert distances[tree_edges(distances)].sum() == pytest.approx(length, abs=1e-3)


@needs_data
@pytest.mark.parametrize(
    ("name", "length", "rounded"),
    [
        ("berlin52", 7542, lambda d: d.round()),
        ("att48", 10628, lambda d: (d / math.sqrt(10)).ceil()),
        ("ulysses16", 6859, lambda d: (great_circle_km(d) * 6378.388 / EARTH_RADIUS_KM + 1).floor()),
    ],
)
def test_published_tours_under_tsplib_rounding(name, length, rounded):
    words = (DATA / "tsplib" / f"{name}.opt.tour").read_text().split()
    tour = [int(word) - 1 for word in words[words.index("TOUR_SECTION") + 1 : words.index("-1")]]
    points = read_points(DATA / "tsplib" / f"{name}.tsp", points_only=name == "att48")[tour]
    assert rounded((points - points.roll(1, 0)).norm(dim=1)).sum() == length


@needs_data
def test_other_tsplib_kinds():
    assert read_points(DATA / "tsplib" / "burma14.tsp").shape == (14, 3)
    for name, cause in ("gr17", "no coordinates"), ("att48", "ATT"):
        with pytest.raises(ValueError, match=cause):
            read_points(DATA / "tsplib" / f"{name}.tsp")


@needs_data
@pytest.mark.parametrize(("name", "n"), [("us-state-capitals", 50), ("us-cities-top-1k", 1000)])
def test_real_places(name, n):
    file = DATA / "places" / f"{name}.csv"
    rows = list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
    points = read_points(file)
    assert points.shape == (n, 3)
    expected = [[float(row[axis]) for row in rows] for axis in ("lat", "lon")]
    np.testing.assert_allclose(torch.stack(latitude_longitude(points)), expected)
