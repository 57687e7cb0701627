import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.io.files import read_cloud

XYZ, RGB = [[1.5, -2, 3], [0.25, 4000000.125, -6]], [[200, 100, 50], [0, 10, 255]]
PLAIN = "1.5 -2 3 200 100 50\n.25 4000000.125 -6e0 0 10 255\n"
COMMAS = PLAIN.replace(" ", ",")
GOOD = {
    "plain.xyz": PLAIN,
    "aligned.TXT": "# by a scanner, 1 2 3\n\n" + PLAIN.replace(" ", " \t ").replace("\n", " \r\n"),
    "cloudcompare.asc": "//X,Y,Z,R,G,B\n2\n" + COMMAS,
    "two scans.pts": "1\n1.5 -2 3 7 200 100 50\n1\n.25 4000000.125 -6 9 0 10 255\n",
    "normals.xyz": PLAIN.replace("\n", " 0 -0.6 0.8\n"),
    "excel.csv": "\ufeffBüro;;\nX;Y;Z;Red;Green;Blue;\n"
    + PLAIN.replace(" ", ";").replace(".", ",").replace("\n", ";\n;;;\n"),
    "quoted.csv": '"x","y","z","r","g","b"\n'
    + "".join('"' + line.replace(" ", '","') + '"\n' for line in PLAIN.splitlines()),
    "pandas.csv": ",b,g,r,name,z,y,x\n0,50,100,200,a b,3,-2,1.5\n1,255,10,0,c,-6,4000000.125,.25\n",
}
BAD = {
    "word.xyz": (PLAIN + "1 2 three 4 5 6\n", "line 3 .*three"),
    "first.xyz": ("1 2\n" + PLAIN, "line 1 has two numbers"),
    "cut.csv": ("x,y,z\n1,2,3\n\n4,5", "line 4 "),
    "cut.pts": ("3\n" + PLAIN, "2 of 3 points"),
    "decimal commas.csv": ("x,y,z\n1,5,2,5,3,5\n", "6 values under 3 headings"),
    "decimal commas later.csv": ("x,y,z\n1,2,3\n1,5,2,5,3,5\n", "line 3 "),
    "thousands.tsv": ("1.5\t2\t3\n1,234\t2\t3\n", "line 2 "),
    "error cell.csv": ("x,y,z\n1,2,3\n#N/A,2,3\n", "line 3 "),
    "bad first.csv": ("n/a,2,3\n1,2,3\n", "line 1 "),
    "shifted.csv": ("n/a,2,3,4,5,6\n1,2,3,4,5,6\n", "line 1 "),
    "prose.txt": ("Dear reader\n", "not a list of points"),
}


@pytest.mark.parametrize("name", GOOD)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lists_as_people_save_them_give_the_same_cloud(tmp_path, name, encoding):
    text = GOOD[name] if encoding == "utf-8" else GOOD[name].lstrip("\ufeff")
    (tmp_path / name).write_bytes(text.encode(encoding))
    cloud = read_cloud(tmp_path / name)
    assert (cloud.xyz.tolist(), cloud.rgb.tolist(), cloud.notes) == (XYZ, RGB, ())


@pytest.mark.parametrize("name", BAD)
def test_a_bad_list_is_refused_with_its_line(tmp_path, name):
    text, cause = BAD[name]
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_cloud(tmp_path / name)


def test_headings_may_give_the_unit(tmp_path):
    (tmp_path / "map.csv").write_text("X (mm),Y [mm],z_mm\n1,2,3\n")
    assert read_cloud(tmp_path / "map.csv").metres_per_unit == 0.001


def test_unnamed_columns_are_not_guessed_in_silence(tmp_path):
    rng = np.random.default_rng(0)
    xyz = rng.normal(size=(20, 3))
    np.savetxt(tmp_path / "map.xyz", np.c_[np.arange(20), xyz, rng.integers(256, size=(20, 4))])
    cloud = read_cloud(tmp_path / "map.xyz")
    assert (cloud.xyz == xyz).all() and cloud.rgb is None
    assert "counts the rows" in cloud.notes[0] and "no colour" in cloud.notes[1]
