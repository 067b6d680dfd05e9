"""The normal form of a spelling, which decides whether two cells are the same word.

`Café`, ` CAFÉ ` and `Cafe` followed by a combining accent are all `café`. Getting there takes Unicode's
compatibility normalisation (NFKC), then trimming and case folding.

Python's `unicodedata.normalize` cannot be given a long cell whole. It puts the accents on each letter in
order by insertion sort, so its time grows with the square of their number. It also holds the GIL until it is
done, which stops every other request. So a long text is cut into pieces, at places where the cut does not
change the result, and each piece is normalised alone.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import accumulate

# Short enough that sorting a piece made only of accents costs about as much as the loop around it.
_PIECE_LENGTH = 128
# A text of this many characters takes up to about a tenth of a second to normalise.
_HUGE_LENGTH = 2**17
# Unicode's Stream-Safe Text Format (UAX #15) allows 30 accents in a row, well above any language's need.
_MOST_ACCENTS = 30
# Hangul's vowels and final consonants are letters, yet they combine with the letter before them.
_HANGUL_ENDINGS = range(0x1160, 0x1200)

# A zero-width space and a byte-order mark. They are dropped, since nobody can see them.
_INVISIBLE = "\u200b\ufeff"
# A word processor's curly apostrophes become plain ones.
_LOOK_ALIKES = {"‘": "'", "’": "'"} | dict.fromkeys(_INVISIBLE, "")
_BLANK = re.compile(rf"[\s{_INVISIBLE}]*+")


def normalize(spelling: str, keep_case: bool = False) -> str:
    """Return the form that all spellings of one word share.

    >>> normalize(" Straße ")
    'strasse'
    """
    if spelling.isascii():
        return _fold_case(spelling.strip(), keep_case)
    return "".join([_normalize_piece(piece, keep_case) for piece in _pieces(spelling)]).strip()


def find_among(spelling: str, words: Collection[str], keep_case: bool = False) -> str | None:
    """Return the spelling's normal form if that is one of `words`, and otherwise `None`.

    One character can become 18 in the normal form. So a huge spelling is given up as soon as its pieces are
    together longer than any of the words, before that form is built.
    """
    if len(spelling) > _HUGE_LENGTH:
        longest = max(map(len, words), default=0)
        lengths = accumulate(len(normalize(piece, keep_case)) for piece in _pieces(spelling))
        if any(length > longest for length in lengths):
            return None
    word = normalize(spelling, keep_case)
    return word if word in words else None


def normalizes_to_nothing(text: str) -> bool:
    """Tell whether the text's normal form is empty, without computing that form."""
    return _BLANK.fullmatch(text) is not None


def decompose(text: str) -> str:
    """Return the text's NFKD form, in which each accent is a character apart from its letter."""
    return "".join([unicodedata.normalize("NFKD", piece) for piece in _pieces(text)])


def _normalize_piece(piece: str, keep_case: bool) -> str:
    piece = unicodedata.normalize("NFKC", piece)
    # Outside ASCII, this is many times faster than `str.translate`.
    for character, replacement in _LOOK_ALIKES.items():
        piece = piece.replace(character, replacement)
    return _fold_case(piece, keep_case)


def _fold_case(text: str, keep_case: bool) -> str:
    return text if keep_case else text.casefold()


def _pieces(text: str) -> Iterator[str]:
    """Cut the text into short pieces, keeping each letter together with its accents.

    Only a letter with more than `_MOST_ACCENTS` may be parted from some of them.
    """
    start = 0
    while len(text) - start > _PIECE_LENGTH:
        latest = start + _PIECE_LENGTH
        cuts = range(latest, latest - _MOST_ACCENTS - 1, -1)
        end = next((cut for cut in cuts if not _joins_previous(text[cut])), latest)
        yield text[start:end]
        start = end
    yield text[start:]


def _joins_previous(character: str) -> bool:
    """Tell whether normalisation may merge this character with the one before it, or swap the two."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first).startswith("M") or ord(first) in _HANGUL_ENDINGS
