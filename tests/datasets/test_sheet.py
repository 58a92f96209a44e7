import unicodedata

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.model_selection import KFold, train_test_split

from bowlab import ImageSet, load_folder
from bowlab.datasets.labels import label_table

CLEAN = "file,label,group\n012.png,NA,p1\ncafé 1.png,007,p1\nc.png,été,p2\n"
LABELS, GROUPS = ["NA", "007", "été"], ["p1", "p1", "p2"]
BODY = CLEAN.partition("\n")[2]
FORMS = {
    "clean": CLEAN,
    "capitals": "File Name,LABEL, Group \n" + BODY,
    "other headings": "image_id,Class,patient\n" + BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Birds, bees, and so on, 2024\n\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": "\n,,\n," + CLEAN.replace("\n", ",\n,,\n\n,"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no header": BODY,
    "title and no header": "Birds\n" + BODY,
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "quotes": CLEAN.replace(",p1", ', "p1"'),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
    "extra columns": "id,note," + CLEAN.replace("\n", '\n7,"a,\nb",', 3),
    "a note below": CLEAN + "\nChecked in May\n",
    "a row twice": CLEAN + "c.png,été,p2\n",
    "numbers and stems": CLEAN.replace("012", "12").replace(".png", ""),
    "paths": CLEAN.replace("c.png", "photos\\deep\\er\\C.PNG"),
}


@pytest.fixture
def photos(tmp_path):
    for name in ["012.png", unicodedata.normalize("NFD", "café 1.png"), "deep/er/c.png"]:
        (file := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9)).save(file)
    return tmp_path / "photos"


def load(photos, text, encoding="utf-8", **options):
    (photos / "labels.csv").write_bytes(text.encode(encoding))
    return load_folder(photos, labels="labels.csv", **options)


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_reads_the_same_however_it_was_saved(form, photos):
    images = load(photos, FORMS[form])
    assert (images.labels.tolist(), images.groups.tolist(), images.skipped) == (LABELS, GROUPS, {})


def test_a_workbook_is_read_from_the_tab_that_has_the_labels(photos):
    table = pd.DataFrame({"File": ["c.png", 12, "café 1"], "Label": ["été", "NA", "007"]})
    with pd.ExcelWriter(photos / "labels.xlsx") as book:
        pd.DataFrame(["About"]).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Old", startrow=2, startcol=1)
    images = load_folder(photos, labels="labels.xlsx")
    assert (images.labels.tolist(), images.groups) == (LABELS, None)
    with pd.ExcelWriter(photos / "labels.xlsx", mode="a") as book:
        table.to_excel(book, sheet_name="New")
    with pytest.raises(ValueError, match=r"Old.*New"):
        load_folder(photos, labels="labels.xlsx")
    (photos / "labels.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match=r"labels\.xlsx cannot be used"):
        load_folder(photos, labels="labels.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("007", ""), "row 3 has no label"),
        (CLEAN.replace("007", "#N/A"), "row 3 has no label"),
        ("Title\n\n" + CLEAN.replace(",p2", ""), "row 6 has no group"),
        (CLEAN.replace("007", "owl, barn"), "row 3 has more cells"),
        (CLEAN + "c.png,owl,p2", "rows 4 and 5 disagree"),
        (CLEAN + "d.png,owl,p2", "Row 5 .*d.png"),
        (CLEAN + ",owl,p2", "Row 5 "),
        (CLEAN.replace("label", "kind"), 'headed "label".*kind'),
        (CLEAN.replace("group", "Label"), "'label', 'Label'"),
        (CLEAN.replace("007", '"007'), r"labels\.csv cannot be used"),
        ("file,label\n", "no readable images"),
        ("", r"labels\.csv cannot be used"),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_fault_is_named_by_its_row_or_column(text, message, photos):
    with pytest.raises(ValueError, match=message):
        load(photos, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(encoding, photos):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        load(photos, CLEAN, encoding)


def test_a_stated_table_is_matched_too_but_a_sets_own_rows_stay_in_order():
    files = ["0.jpg", "2.jpg", "1.jpg"]
    for index in (sorted(files), pd.Index([0, 1, 2], name="id")):
        images = ImageSet(files, label_table(pd.DataFrame({"a": [1, 0, -1]}, index), absent=0))
        assert ImageSet(files, images.labels).labels["a"].tolist() == [1, -1, 0]


def test_a_sheet_chooses_the_images(photos):
    with pytest.warns(UserWarning, match="no row"):
        assert list(load(photos, CLEAN.replace("012.png,NA,p1", "")).skipped) == ["012.png"]
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert list(load(photos, CLEAN + "d.png,NA,p", skip_unreadable=True).skipped) == ["d.png"]
    assert load(photos, CLEAN, classes=["007"]).labels.tolist() == ["007"]
    with pytest.raises(ValueError, match="owl"):
        load(photos, CLEAN, classes=["007", "owl"])


def test_a_name_in_two_folders_needs_its_folder(photos):
    Image.new("L", (9, 9)).save(photos / "deep/c.png")
    with pytest.raises(ValueError, match="could mean"):
        load(photos, CLEAN)
    (photos / "deep/c.png").rename(photos / "c.png")
    assert load(photos, CLEAN + "er/c.png,owl,p").labels.tolist() == ["NA", "été", "007", "owl"]


def test_a_sheet_may_lie_beside_the_notebook(photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    with pytest.raises(FileNotFoundError, match=r"labels\.csv"):
        load_folder("photos", labels="labels.csv")
    (photos.parent / "labels.csv").write_text(CLEAN, "utf-8")
    assert load_folder("photos", labels="labels.csv").labels.tolist() == LABELS
    with pytest.raises(ValueError, match="could mean"):
        load(photos, BODY)


@pytest.mark.parametrize(
    "sheet",
    [
        pd.Series([*"cab"], pd.Index([3, 12, 7], name="id")),
        pd.Series([*"cdab"], [3.0, 0.0, 12.0, 7.0]),
        {7: "b", 12: "a", 3: "c"},
    ],
)
def test_numbers_are_matched_to_files(sheet):
    assert ImageSet(["012.jpg", "7.jpg", "03.png"], sheet).labels.tolist() == [*"abc"]


@pytest.mark.parametrize(
    ("files", "index"),
    [
        ("0 2 1", None),
        ("12 7 3", [3, 12, 8]),
        ("12 7 3", pd.Index([4, 5, 6], name="id")),
        ("img_12 img_7 img_3", pd.Index([3, 7, 12], name="id")),
    ],
)
def test_numbers_that_can_be_read_two_ways_are_refused(files, index):
    with pytest.raises(ValueError, match="to_numpy"):
        ImageSet([f"{file}.jpg" for file in files.split()], pd.Series([*"abc"], index))


@pytest.mark.parametrize("name", ["img_{0}.jpg", "{1}/{2}.jpg", "2024{0}.jpg"])
def test_an_index_that_counts_rows_keeps_their_order(name):
    files = np.array(sorted(name.format(i, *divmod(i, 10)) for i in range(20)))
    labels = pd.Series(files)
    for rows in [
        range(20),
        *train_test_split(range(20), random_state=0),
        *next(KFold().split(files)),
    ]:
        assert ImageSet(files[rows], labels.iloc[rows]).labels.tolist() == files[rows].tolist()
    assert ImageSet(["1.jpg", "2.jpg", "3.jpg"], pd.Series([*"abc"])).labels.tolist() == [*"abc"]
