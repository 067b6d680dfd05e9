"""Footnotes, metadata, headers of several rows and encodings are dealt with alike in every language."""

import pytest

ROWS = "".join(f"P{number},{300 + 11 * number},{40 + number}\n" for number in range(12))
MONTHS = "".join(f"2023-{month:02},{61000 + month},{52000 + month}\n" for month in range(1, 13))


@pytest.mark.parametrize("name", ["metadata_rows", "footnotes_zh", "two_row_header", "blank_after_comma"])
def test_the_cases_have_twelve_rows(read, case, name):
    assert read(case(f"{name}.csv")).description.rows == 12


@pytest.mark.parametrize(
    "notes",
    [
        ["注：估算值", "统计局"],
        ["※速報値"],
        ["注：甲,乙"],
        ["注1：速報値", "出典：総務省"],
        ["出典：総務省"],
        ["자료: 통계청"],
        ["Источник: Росстат"],
        ["Quelle: Amt, Berlin, 2024"],
        ["Fuente:,INE"],
        ["1) vorläufig", "2) geschätzt"],
        ["المصدر: الوزارة"],
        ["ข้อมูลเบื้องต้นจากสำนักงานสถิติ"],
        ["Provisoire."],
    ],
    ids=lambda notes: notes[0],
)
@pytest.mark.parametrize("padded", [False, True])
def test_footnotes(read, notes, padded):
    lines = [note + "," * (2 - note.count(",")) * padded for note in notes]
    result = read("place,yield,area\n" + ROWS + "\n".join(lines))
    assert result.description.rows == 12
    assert result.codes.count("skipped_comment") == len(notes)


@pytest.mark.parametrize("note", ["({}) From a small sample.,,", "Note {}: one, two, three, and four."])
@pytest.mark.parametrize("notes", [13, 60])
def test_dozens_of_footnotes(read, note, notes):
    lines = "".join(note.format(number) + "\n" for number in range(notes))
    assert read(f"place,yield,area\n{ROWS * 6}{lines}").description.rows == 72


def test_a_remark_takes_no_long_run_of_thin_rows_with_it(read):
    thin = "".join(f"Q{number},,\n" for number in range(20))
    assert read(f"place,yield,area\n{ROWS * 6}Source of the Nile,,\n{thin}").description.rows == 93


def test_texts_beside_an_empty_target_are_no_footnotes(read):
    texts = ["Hello", "See you at five", "Note to self", "Thanks", "* hugs *", "Bye"]
    assert read("text,label\n" + "".join(f"{text},\n" for text in texts)).values["text"] == texts


def test_a_footnote_without_punctuation_or_delimiters(read):
    assert read(f"place,yield,area\n{ROWS}国家统计局\n").description.rows == 12


@pytest.mark.parametrize("last", ["P12,,", "省12,,", "St. Ann,,", "Note: x,431,52", "P12, 431, 52"])
def test_a_last_row_of_data_is_no_footnote(read, last):
    assert read(f"place,yield,area\n{ROWS}{last}\n").description.rows == 13


@pytest.mark.parametrize(
    ("metadata", "rows"),
    [
        ("Series,555001,555002\n", MONTHS),
        ("Series,61003,52003\nUpdated,2025-01-12,2025-01-12\n", MONTHS),
        (
            "Unit,persons,persons\nType,flow,flow\nFrequency,month,month\nStart,1990-01,1990-01\nId,A1,A2\n",
            MONTHS,
        ),
        ("Code,000555001,000555002\nUpdated,12/01/2025,12/01/2025\n", ROWS),
    ],
)
def test_metadata_rows(read, metadata, rows):
    content = f"key,births,deaths\n{metadata}{rows}"
    result = read(content)
    assert result.values == read(f"key,births,deaths\n{rows}").values
    assert result.codes.count("skipped_heading") == metadata.count("\n")
    kept = read(content, keep_headings=True, day_first=True)
    assert kept.description.rows == 12 + metadata.count("\n")


@pytest.mark.parametrize(
    ("first", "rows"),
    [("earlier,61003,52003", MONTHS), ("earlier,900000,52003", MONTHS), ("Huge,900000,70000", ROWS)],
)
def test_an_odd_first_row_is_no_metadata(read, first, rows):
    assert read(f"key,births,deaths\n{first}\n{rows}").description.rows == 13


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Where,Crop,Crop\nplace,yield,area", ["Where place", "Crop yield", "Crop area"]),
        ("place,Crop,Crop\n,yield,area", ["place", "Crop yield", "Crop area"]),
        (",Wheat,Rye\nplace,yield,yield", ["column_1", "Wheat", "Rye"]),
        ("place,2023,2023\n,yield,area", ["place", "2023 yield", "2023 area"]),
        (",Wheat,\nyield,yield,area", ["yield", "Wheat yield", "Wheat area"]),
    ],
)
def test_a_header_of_two_rows(read, header, names):
    result = read(f"{header}\n{ROWS}")
    assert result.description.rows == 12
    assert list(result.types) == names


def test_a_header_of_three_rows(read, case):
    names = ["Date", "Port Temperature", "Port Temperature Quality", "Port Rain", "Port Rain Quality"]
    assert list(read(case("two_row_header.csv")).types) == names


def test_names_that_still_repeat_name_the_option(refusal):
    assert refusal(f"Harvest\nplace,yield,yield\n{ROWS}").option == "header_line"


def test_blanks_after_commas_change_nothing(read, case):
    content = case("blank_after_comma.csv")
    assert read(content).values == read(content.replace(b", ", b",")).values
    assert read(content).columns["sex"].missing == 1
    assert read("n, region\n1, EU\nNA, NA\n3, AS\n").values["region"] == ["EU", "NA", "AS"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "город Москва Новосибирск Екатеринбург Казань Самара"),
        ("shift_jis", "都市の名前 東京です 大阪です さっぽろ なごや 福岡市"),
        ("gbk", "城市名称 北京市 上海市 广州市 深圳市 中国的城市"),
        ("euc_kr", "도시이름 서울특별시 부산광역시 인천광역시 대구광역시"),
        ("cp1253", "πόλη Αθήνα Θεσσαλονίκη Πάτρα Ηράκλειο Λάρισα"),
    ],
)
def test_the_likely_encoding_is_named(read, refusal, encoding, words):
    name, *cells = words.split()
    content = "".join([f"{name},n\n", *(f"{cell},1\n" for cell in cells)]).encode(encoding)
    likely = refusal(content).detail.partition("It is likely ")[2].partition(",")[0]
    assert read(content, encoding=likely).values[name] == cells


def test_a_related_encoding_is_named_in_the_finding(read):
    content = "miasto,n\nŁódź,1\nGdańsk,2\nWrocław,3\nCzęstochowa,4\nBiałystok,5\n".encode("cp1250")
    assert "'Łódź,1'" in read(content).said("encoding")
