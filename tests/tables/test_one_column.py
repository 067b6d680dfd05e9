"""A file with one column of text has one row for each text, whatever punctuation the texts hold."""

import csv
import io
import random

import pytest

WORDS = ["call", "me", "at", "noon", "ok", "thanks", "the", "gate", "late", "again", "5", "don't"]
BETWEEN = [" "] * 12 + [", ", ", ", "; ", ",", ";", "\t", " | ", '" ', ": "]


def texts(seed, count):
    generator = random.Random(seed)

    def text():
        words = generator.choices(WORDS, k=generator.randint(1, 9))
        return "so " + "".join(word + generator.choice(BETWEEN) for word in words) + "then"

    return [text() for _ in range(count)]


def written(lines, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([line] for line in lines)
    return file.getvalue()


WRITERS = {
    "bare": "\n".join,
    "minimal quotes": written,
    "all quoted": lambda lines: written(lines, quoting=csv.QUOTE_ALL),
    "for semicolons": lambda lines: written(lines, delimiter=";"),
    "for tabs": lambda lines: written(lines, delimiter="\t"),
}


@pytest.fixture(scope="module")
def trained(read, save):
    return read(save.csv({"message": texts(0, 30), "label": ["a", "b"] * 15}))


def test_the_case(read, case):
    messages = read(case("one_column_of_text.csv")).values["message"]
    assert len(messages) == 12
    assert messages[:3] == ["See you at noon", "Fine, thanks", "Call me; it is urgent; please"]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_text_is_one_row(read, trained, write):
    for seed in range(8):
        messages = texts(seed, 12 + 20 * seed)
        for like in (None, trained):
            assert read(write(["message", *messages]), like=like).values == {"message": messages}


@pytest.mark.parametrize("text", ["Total", "# so good", "Source: a friend", '"Hi" she said', '"open', "a;b"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_no_text_is_taken_for_layout(read, text, place):
    messages = ["see you", "fine, thanks", "ok", "good night"]
    messages.insert(place, text)
    assert read("\n".join(["message", *messages])).values == {"message": messages}


def test_a_few_texts_with_numbers_make_no_table(read):
    messages = ["hi", "I paid 1,200", "you paid 3,400", "too much", "ok", "see you", "bye"]
    assert read("\n".join(["message", *messages])).values == {"message": messages}


def test_texts_that_all_split_alike_need_the_option_or_a_model(read, refusal, trained):
    names = ["Lee, Ann", "Ray, Bo", "Fox, Cy"]
    content = "\n".join(["message", *names])
    assert refusal(content).option == "delimiter"
    assert read(content, delimiter="none").values == read(content, like=trained).values == {"message": names}


@pytest.mark.parametrize("frame", ["sep=;\n{}", "```csv\n{}```\n", "Our inbox\n\n{}", "# from May\n{}"])
def test_lines_around_the_texts_are_skipped(read, case, frame):
    content = case("one_column_of_text.csv").decode()
    assert read(frame.format(content)).values == read(content).values


def test_a_quoted_text_may_span_lines(read):
    messages = ["one\ntwo, three", 'a "b"', "c"]
    assert read(written(["message", *messages])).values == {"message": messages}


def test_stray_quotes_swallow_no_rows(read, refusal):
    messages = ["yes, sure", '"so it begins', "ok", 'and ends"', "bye"]
    content = "\n".join(["message", *messages])
    assert "line 3 and closes on line 5" in refusal(content).detail
    assert read(content, quotes=False).values == {"message": messages}
    assert read(content, quotes=True).description.rows == 3


def test_one_column_keeps_the_decimal_comma_of_training(read):
    trained = read("size;price\n1,5;2\n2,25;3\n")
    assert read("size\n1,250\n2,500\n", like=trained).values == {"size": [1.25, 2.5]}


@pytest.mark.parametrize("rows", ["a,b\nx,y\nz,w\nv,u\nt,s\n", "a, b\n1, 2\n3, 4\n5, 6\n7, 8\n"])
def test_a_table_below_titles_is_not_one_column(read, rows):
    result = read(f"Report\nOf the year\n\n{rows}")
    assert (list(result.types), result.description.rows) == (["a", "b"], 4)
