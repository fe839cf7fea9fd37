"""What a word is."""

import sys
import unicodedata
from bisect import bisect_right

import pytest

from dtcore.data.words import Role, as_word, folded, folded_words, foldings, role, role_runs, spelled


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's GREAT, great: 10/10 x_y +$", "it s great 10 x y"),
        ("", ""),
        ("a\0b\udc80c\ufffdd\u00a0e\u200bf", "a b c d e f"),
        ("Café CAFE\u0301 cafe", "café cafe"),
        ("STRASSE Straße ﬁn İyi", "strasse fin iyi"),
        ("ΚΑΛΌΣ καλός Плохо", "καλόσ плохо"),
        ("हिन्दी अच्छी है।", "हिन्दी अच्छी है"),
        ("كِتَاب، שלום", "كِتَاب שלום"),
        ("좋은 영화", "좋은 영화"),
        ("hy\u00adphen \ufeffmark", "hyphen mark"),
        ("好人。很OK了", "好 人 好人 很 ok 了"),
        ("ดีมาก", "ด ี ม า ก ดี ีม มา าก"),
        ("ok❤\ufe0f👍", "ok ❤ 👍 ❤👍"),
    ],
)
def test_the_words_of_a_text(text, words):
    assert set(map(spelled, folded_words(text))) == set(words.split())


def test_one_word():
    assert list(map(as_word, ["Great!", "好人", "not good", "好 人", "", 7])) == [
        "great",
        "好人",
        None,
        None,
        None,
        None,
    ]


def test_marks_in_another_order_keep_their_own_spelling():
    one, other = "e\u0323\u0302", "e\u0302\u0323"
    assert unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
    assert [folded(spelled(word)) for word in (one, other)] == [one, other]


def test_an_endless_run_of_marks_is_not_composed():
    word = "e" + "\u0323" * 1000
    assert spelled(word) == word


def test_the_tables_of_the_exports_hold_for_every_character():
    starts, roles = zip(*role_runs(), strict=True)
    forms = foldings()
    for point in [*range(0x20000), *range(0x20000, sys.maxunicode + 1, 97), 0xE0001, 0xE0100, sys.maxunicode]:
        character = chr(point)
        assert roles[bisect_right(starts, point) - 1] == role(character)
        if role(character) == Role.LETTER:
            assert folded(character) == forms.get(character, character)
    # SQLite may fold a letter twice.
    assert all(role(letter) == Role.LETTER and letter not in forms for letter in "".join(forms.values()))
