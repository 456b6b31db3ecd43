from pathlib import Path

import pytest

from fastclust.cli._labels import UNLABELLED, read_labels

NAMES = ["1.png", "2.png", "é 3.png"]
CLEAN = "file,label\n1.png,cat\n2.png,dog\né 3.png,cat\n"


def labels(text, names=NAMES):
    Path("classes.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labels("classes.csv", names)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.partition("\n")[2],
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",\n\n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(".png", ""),
        "My classes,\n,\n" + CLEAN + "other.png,bird\n",
        "kind,image\ncat,C:\\in\\é 3.png\ndog,in/2.png\ncat,./1.png\n",
        ",image,kind\n0,1.png,cat\n1,2.png,dog\n2,é 3.png,cat\n",
        '"","image","kind"\n"1","2.png","dog"\n"2","1.png","cat"\n"3","é 3.png","cat"\n',
        "age,file,Class\n50,1.png,cat\n61,2.png,dog\n70,é 3.png,cat\n",
        "cat\ndog\ncat\n",
        "label\ncat\ndog\n\ncat",
    ],
)
def test_forms(text):
    assert labels(text) == ["cat", "dog", "cat"]


def test_numbers_in_order_are_labels_not_names():
    assert labels("2\n1\n2\n") == ["2", "1", "2"]


def test_inputs_without_a_label_are_reported():
    with pytest.warns(UserWarning, match=r"no label for 2 inputs, such as 2\.png"):
        assert labels("1.png,cat\n2.png,\n") == ["cat", UNLABELLED, UNLABELLED]


def test_a_name_in_two_folders_needs_its_folder():
    names = ["a/x.png", "b/x.png"]
    assert labels("in/b/x.png,dog\nin/a/x,cat\n", names) == ["cat", "dog"]
    with pytest.raises(ValueError, match=r"line 1: 'x\.png' could be a/x\.png or b/x\.png"):
        labels("x.png,cat\n", names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 labels for 3"),
        ("cat\ndog\ncat\ndog\n", "4 labels for 3"),
        ("a.png,cat\nb.png,dog\nc.png,cat\n", "no column holds the names"),
        ("a.png;cat\nb.png;dog\nc.png;cat\n", "no column holds the names"),
        (CLEAN + "1.png,dog\n", "line 5: 1.png already has the label 'cat'"),
        (CLEAN.replace("dog", "dog, small"), "line 3 has more cells"),
        ("1.png,cat,5\n2.png,dog,6\n", "which column"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_faults(text, cause):
    with pytest.raises(ValueError, match=f"classes.csv: .*{cause}"):
        labels(text)
