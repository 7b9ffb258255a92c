import csv
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill import InputError
from viewfill.batch import Job, read_jobs

each = pytest.mark.parametrize


@pytest.fixture
def read(put):
    def read(text, name="jobs.csv", output="out", **defaults):
        file = put(f"list/{name}", text if isinstance(text, bytes) else text.encode())
        return list(read_jobs(file, Path(output), **defaults))

    return read


@each(
    ("name", "text"),
    [
        ("a.csv", "photo,references,options\np/é.jpg,b.jpg;c.jpg,grow=4 max_synthesised=7.5\n"),
        ("a.CSV", '\ufeffPhoto;References;Grow;Max synthesised\r\n;;;\r\n\r\np\\é.jpg;"b.jpg; c.jpg";4;7,5\r\n;;;\r\n'),
        ("a.csv", 'sep=,\nMy list\n\nphoto , references, grow, max-synthesised,\n p/é.jpg , "b.jpg\nc.jpg", 4.0, 7.5,'),
        ("a.tsv", "id\tphoto\treference 1\treference 2\tgrow\tmax_synthesised\n1\tp/é.jpg\tb.jpg\tc.jpg\t4\t7.5\n"),
        (
            "a.csv",
            'photo,references,options\rPhoto,References,Options\rp/é.jpg,b.jpg|c.jpg,"{""grow"": 4, '
            '""max_synthesised"": 7.5, ""effort"": ""best""}"\r',
        ),
        (
            "a.jsonl",
            '\ufeff\n{"photo": "p/é.jpg", "mask": null, "references": ["b.jpg", "c.jpg"], "grow": 4, '
            '"options": {"max_synthesised": 7.5}}\r\n\n',
        ),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read, name, text):
    options = {"grow": 4, "max_synthesised": 7.5}
    assert read(text, name) == [Job("list/p/é.jpg", "p/é.jpg", None, ["list/b.jpg", "list/c.jpg"], "fill", options)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    stems=st.lists(st.text("ab é,;\t'\"#={[%写", max_size=8), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_name_survives_either_format(stems, delimiter, quoting, encoding):
    rows = [{"mask": f"m{stem}.png", "photo": f"p{stem}.jpg"} for stem in stems]
    with tempfile.TemporaryDirectory() as folder:
        table, lines = Path(folder, "jobs.csv"), Path(folder, "jobs.jsonl")
        with table.open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=delimiter, quoting=quoting)
            writer.writeheader()
            writer.writerows(rows)
        lines.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding)
        for file in table, lines:
            assert [{"mask": job.mask.name, "photo": job.photo.name} for job in read_jobs(file, Path("out"))] == rows


@each(
    ("row", "cause"),
    [
        (",m.png", "names no photo"),
        ("a.jpg,,,,,,extra", "more cells"),
        ('"a.jpg,m.png\nb.jpg,m.png', "quotation marks"),
        ('a.jpg,,,,,"a note\nb.jpg', "quotation marks"),
        ("Total", "not a picture's name"),
        ("a.jpg,,a.gif", "cannot write this kind"),
        ("a.jpg,,,erase", "command must be one of"),
        ("a.jpg,m.png,,extend", "takes no mask"),
        ("a.jpg,,,extend,mask_color=#f00", "takes no hole"),
        ("a.jpg,,,align", "one reference"),
        ("a.jpg,,,texture", "size must be"),
        ("a.jpg,,,texture,size=9x9 tile=maybe", "tile must be"),
        ("a.jpg,,,,left=3", "an option of extend"),
        ("a.jpg,,,,grwo=3", "Did you mean 'grow'"),
        ("a.jpg,,,,grow=-3", "grow must be"),
        ("a.jpg,,,,grow=1.000", "grow must be"),
        ("a.jpg,,,,grow=1 grow=2", "given twice"),
        ("a.jpg,,,,fast", "options must be like"),
        ('a.jpg,,,,"{""grow"": }"', "not JSON"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, cause):
    with pytest.raises(InputError, match=rf"jobs\.csv, line 5: .*{cause}"):
        read(f'photo,mask,output,command,options,notes\n\ngood.jpg,,,,,"two\nlines"\n{row}\n')


@each(
    ("name", "text", "cause"),
    [
        ("a.csv", "image,mask\na.jpg,m.png", "no column is headed 'photo'"),
        ("a.csv", "photo,refrences\na.jpg,b.jpg", "line 2: .*'references'"),
        ("a.csv", "photo,mask,mask\na.jpg,m.png,n.png", "two columns"),
        ("a.csv", "photo\n", "no jobs"),
        ("a.csv", "photo\ncafé.jpg".encode("cp1252"), "not UTF-8"),
        ("a.csv", "photo\na.jpg".encode("utf-16"), "not UTF-8, but perhaps UTF-16"),
        ("a.jsonl", '{"photo": "a.jpg"}\n[]\n{"photo": 3}\n{', "(?s)line 2: .*line 3: .*line 4: "),
        ("a.xlsx", "", r"\.csv or \.jsonl"),
    ],
)
def test_a_bad_list_is_refused(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name)


@each(
    ("column", "cell", "value"),
    [
        ("click", "120,80", ((120, 80),)),  # not a number with a decimal comma
        ("click", "1,2; 3,4", ((1, 2), (3, 4))),
        ("click", "[1, 2]", ((1, 2),)),
        ("kind", "person|vehicle", ("person", "vehicle")),
        ("kind", "Person", ("person",)),
        ("grow", "1.2E+01", 12),
        ("keep", "12,8", (12, 8)),
        ("keep", "[[1, 2], [3, 4]]", ((1, 2), (3, 4))),
    ],
)
def test_points_and_kinds(read, column, cell, value):
    (job,) = read(f'photo,{column}\na.jpg,"{cell}"', command="clean")
    assert (job.command, job.options) == ("clean", {column: value})


def test_the_list_and_the_folder_may_be_strings(put):
    put("jobs.csv", b"photo\na.jpg")
    assert list(read_jobs("jobs.csv", "out")) == [Job("a.jpg", "a.jpg")]


def test_the_report_never_replaces_the_list(read):
    with pytest.raises(InputError, match="would replace this list"):
        read('{"photo": "a.jpg"}', "report.jsonl", output="list")


def test_a_rows_files_are_found_from_the_list_and_the_commands_from_here(read, put):
    put("list/views/b.jpg"), put("list/views/notes.txt", b"")
    rows = [
        {"photo": "a.jpg", "references": "views", "seed": 0},
        {"photo": "a.jpg", "command": "clean", "keep": "k.png", "avoid": {"1": "v.png"}},
    ]
    first, second = read("\n".join(map(json.dumps, rows)), "a.jsonl", avoid="sky.png", seed=3)
    assert first.inputs == [Path(name).absolute() for name in ("list/a.jpg", "list/views/b.jpg", "sky.png")]
    assert second.inputs == [Path(name).absolute() for name in ("list/a.jpg", "list/v.png", "list/k.png")]
    assert ("seed" in first.options, second.options["seed"]) == (False, 3)


@each(("output", "names"), [("out", "x/a.jpg b.tif c.png"), ("list", "x/a-filled.jpg b-filled.tif c-filled.png")])
def test_default_outputs(read, output, names):
    jobs = read("photo,command,references\nx/a.jpg\n../elsewhere/b.tif\nc.jpg,align,d.jpg", output=output)
    assert [job.output.as_posix() for job in jobs] == names.split()
