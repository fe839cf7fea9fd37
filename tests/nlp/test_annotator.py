import gzip
import itertools
import re
import unicodedata
from dataclasses import asdict

import pytest
from helpers.treebanks import fit_annotator, text_of, trained_annotator, treebank
from hypothesis import given, settings
from hypothesis import strategies as st

from dtcore.nlp import Annotator
from dtcore.nlp.annotating import batches, rewriter, sentences, tokens

TEXT = "La zuzuzuto kajvuvuvutoj del bato, Dr. Zazazat gugugutismin del 7 000 batoj. La bato batas!"
PIECES = [*" \t\n\r\x0b\x1c\x85\xa0\u2028\u2029\u200d\ufeff#_|\\=.,'(1a\u0130\xdf\u4e2d\u05d0\u0301\ud800\0", "\n\n"]
PIECES += ["\U0001f600", "\U0001f1eb", "La ", "del ", "kajbato ", "batismin", "5 000", "Dr. ", "DON\u2019T"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.fixture
def annotator():
    return trained_annotator()


def forms(document):
    return [[word.form for word in sentence] for sentence in document.sentences]


def without(column, conllu):
    return re.sub(rf"(?m)^((?:[^\t\n]*\t){{{column}}})[^\t\n]*", r"\1_", conllu)


def test_new_words_are_cut_tagged_and_lemmatised(annotator):
    first, second = annotator.annotate(TEXT).sentences
    assert [word[:3] for word in first] == [
        *[("La", "la", "DET"), ("zuzuzuto", "zuzuzuto", "NOUN"), ("kaj", "kaj", "CCONJ")],
        *[("vuvuvutoj", "vuvuvuto", "NOUN"), ("de", "de", "ADP"), ("la", "la", "DET"), ("bato", "bato", "NOUN")],
        *[(",", ",", "PUNCT"), ("Dr.", "dr.", "NOUN"), ("Zazazat", "Zazazat", "PROPN")],
        *[("gugugutis", "guguguti", "VERB"), ("min", "min", "PRON"), ("del", "del", "ADV"), ("7 000", "7 000", "NUM")],
        *[("batoj", "bato", "NOUN"), (".", ".", "PUNCT")],
    ]
    assert first[10][3:] == ("V", "Tense=Past", TEXT.index("gugu"), TEXT.index(" del 7")) and len(second) == 4


@pytest.mark.parametrize(("spaces", "least"), [(True, 0.98), (False, 0.9)])
def test_scores_from_raw_text(write, spaces, least):
    model = fit_annotator(treebank(300, spaces=spaces), treebank(100, 1, spaces))
    assert min(asdict(model.evaluate(write(treebank(60, 2, spaces)))).values()) > least


def test_a_space_after_a_sentence_may_come_or_go_where_words_have_none():
    model = fit_annotator(treebank(100, spaces=False))
    assert forms(model.annotate("Labatobatas. Labatobatis.Labatobatas!")) == [
        ["La", "bato", verb, end] for verb, end in (("batas", "."), ("batis", "."), ("batas", "!"))
    ]


@settings(max_examples=150)
@given(TEXTS)
def test_no_character_is_lost(text):
    document = trained_annotator().annotate(text)
    words = [word for sentence in document.sentences for word in sentence]
    spans = [(span, list(group)) for span, group in itertools.groupby(words, lambda word: (word.start, word.end))]
    assert "".join("".join(text[start:end].split()) for (start, end), _ in spans) == "".join(text.split())
    assert all(len(group) > 1 or group[0].form == text[start:end] for (start, end), group in spans)
    assert text_of(document.to_conllu()) == (text if words else "")


@settings(max_examples=25)
@given(st.lists(TEXTS | st.just(TEXT) | st.just([["La", "bato"], [], ["del"]]) | st.just([]), max_size=6))
def test_a_text_owes_nothing_to_its_batch(texts):
    assert list(trained_annotator().annotate_many(texts)) == list(map(trained_annotator().annotate, texts))


def test_a_long_text_is_judged_in_parts(annotator, monkeypatch):
    expected = annotator.annotate(TEXT * 5)
    for stage in (tokens, sentences, rewriter):
        monkeypatch.setattr(stage, "CASES_PER_CALL", 4)
    assert annotator.annotate(TEXT * 5) == expected


def test_an_endless_stream_is_read_a_batch_ahead(annotator, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1000)
    numbers = itertools.count()
    assert next(annotator.annotate_many("" for _ in numbers)).sentences == [] and next(numbers) < 100


@pytest.mark.parametrize(
    "grapheme",
    ["\U0001f44d\U0001f3fd", "\U0001f468\u200d\U0001f469\u200d\U0001f467", "\U0001f1eb\U0001f1f7", "\u2764\ufe0f"],
)
def test_an_emoji_is_one_token(annotator, grapheme):
    words = [word for sentence in annotator.annotate(f"bato{grapheme * 2}bato").sentences for word in sentence]
    assert [word.form for word in words] == ["bato", grapheme, grapheme, "bato"] and words[1].upos == "PUNCT"


def test_other_spellings_are_read_as_the_treebank_has_them_and_stay_as_written():
    model = fit_annotator(treebank(60).replace("La", "L\xe1").replace("\tla\t", "\tl\xe1\t"))
    text = unicodedata.normalize("NFD", "L\xe1 ba\xadbato batas 5\xa0000 batoj don\u2019t.")
    (words,) = model.annotate(text).sentences
    assert [word.form for word in words] == [
        "La\u0301",
        "ba\xadbato",
        "batas",
        "5\xa0000",
        "batoj",
        "do",
        "n\u2019t",
        ".",
    ]
    assert [word.lemma for word in words] == ["l\xe1", "babato", "bati", "5 000", "bato", "do", "n't", "."]


@pytest.mark.parametrize(("gap", "n_sentences"), [("\n", 1), ("\r\n", 1), ("\n \n", 2), ("\r\n\r\n", 2), ("\u2029", 2)])
def test_only_a_blank_line_forces_a_new_sentence(annotator, gap, n_sentences):
    document = annotator.annotate(f"La bato{gap}batas.")
    assert len(document.sentences) == document.to_conllu().count("# newpar") == n_sentences


def test_given_words_stay_as_they_are(annotator):
    given = [["La", "bato", "del", "5 000", "batas."], [], ["kajbato"]]
    document = annotator.annotate(iter(map(tuple, given)))
    assert forms(document) == given and document.sentences[0][1][1:5] == ("bato", "NOUN", "N", "Number=Sing")
    assert [[document.text[word.start : word.end] for word in words] for words in document.sentences] == given
    assert text_of(document.to_conllu()) == document.text == "La bato del 5 000 batas.\nkajbato\n"
    assert annotator.annotate(given[0]).sentences == document.sentences[:1]
    with pytest.warns(UserWarning, match="'La bato batas.' is taken as one word"):
        annotator.annotate(["La bato batas."])


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        (b"La bato", TypeError, "not a bytes"),
        (None, TypeError, "not a NoneType"),
        ([["La"], "bato"], TypeError, "sentence 2: a sentence is a list"),
        ([["La", 3]], TypeError, "must be a string, not 3"),
        (["La", ""], ValueError, "'' cannot be a word"),
        (["a\tb"], ValueError, "cannot be a word"),
    ],
)
def test_what_is_no_text(annotator, text, error, cause):
    with pytest.raises(error, match=cause):
        annotator.annotate(text)


def test_misuse(annotator):
    with pytest.raises(TypeError, match="for one, use annotate"):
        annotator.annotate_many("La bato")
    with pytest.raises(ValueError, match="not fitted"):
        Annotator().annotate_many([])
    with pytest.raises(TypeError, match="the path of a CoNLL-U file"):
        Annotator().fit([[("La", "DET")]])


@pytest.mark.parametrize("columns", [[2], [4], [5], [2, 3, 4, 5]])
def test_a_column_that_the_treebank_lacks_stays_empty(columns):
    conllu = treebank(30)
    for column in columns:
        conllu = without(column, conllu)
    word = fit_annotator(conllu).annotate("La babatoj babatas.").sentences[0][1]
    expected = dict(enumerate(["babatoj", "babato", "NOUN", "N", "Number=Plur"], 1)) | dict.fromkeys(columns, "_")
    assert list(word[:5]) == list(expected.values())


def test_words_without_annotation_teach_nothing():
    bare = treebank(60, 1)
    for column in range(2, 6):
        bare = without(column, bare)
    words = [word for each in fit_annotator(treebank(30) + bare).annotate(TEXT).sentences for word in each]
    assert "_" not in {value for word in words for value in (word.lemma, word.upos)}


def test_an_xpos_with_bars_is_kept_whole():
    model = fit_annotator(treebank(30).replace("\tN\t", "\tNN|UTR|xpos=a\t"))
    assert model.annotate("La babatoj babatas.").sentences[0][1][2:5] == ("NOUN", "NN|UTR|xpos=a", "Number=Plur")


@pytest.mark.parametrize("n_sentences", [1, 2, 11])
def test_a_tiny_treebank(n_sentences):
    found = forms(fit_annotator(treebank(n_sentences)).annotate("La Bato (12) batas."))
    assert list(itertools.chain(*found)) == ["La", "Bato", "(", "12", ")", "batas", "."]


def test_spaces_come_from_the_text_or_are_guessed_with_a_warning():
    rows = "".join(f"{k}\t{form}\t{form}\tX" + "\t_" * 6 + "\n" for k, form in enumerate(["ab", "cd", "."], 1)) + "\n"
    assert forms(fit_annotator(f"# text = abcd.\n{rows}" * 30).annotate("abcd.")) == [["ab", "cd", "."]]
    with pytest.warns(UserWarning, match="a space follows every token"):
        model = fit_annotator(without(9, treebank(60)))
    assert forms(model.annotate("La bato batas. La bato batas!")) == [["La", "bato", "batas", end] for end in ".!"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.rstrip().encode("utf-16")),
        lambda text: text.replace("\n2\t", "\n1.1\tx" + "\t_" * 8 + "\n2\t").encode(),
    ],
)
def test_a_file_saved_otherwise_scores_the_same(annotator, write, save):
    assert annotator.evaluate(write(treebank(9, 5), save)) == annotator.evaluate(write(treebank(9, 5)))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "holds no sentences"),
        (["1 a", "3-4 b", "2 c"], "line 2: the range '3-4' does not fit"),
        (["1-2 a", "1 a", "2-3 b", "2 c", "3 d"], "line 3: the range '2-3' does not fit"),
        (["1 a", "", "1-2 ab", "1 a"], "line 3: this range runs past"),
        (["1 a", "3 b"], "line 2: expected the ID 2"),
        (["1 \xa0"], "line 1: a column is empty"),
        (["1 _", "2 _"], "without its text"),
    ],
)
def test_a_damaged_treebank(write, rows, cause):
    with pytest.raises(ValueError, match=cause):
        Annotator().fit(write("".join(row.replace(" ", "\t") + "\t_" * 8 * bool(row) + "\n" for row in rows)))


def test_threads_change_nothing(tmp_path):
    for n_jobs in (1, 2):
        fit_annotator(treebank(60), n_jobs=n_jobs).set_params(n_jobs=1).save(tmp_path / str(n_jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_french_on_real_text(shared):
    path = str(shared / "data/pos/fr_sequoia/fr_sequoia-ud-{}.conllu.gz")
    scores = Annotator().fit(path.format("train")).evaluate(path.format("dev"))
    assert scores.words > 0.993 and scores.sentences > 0.87 and scores.all_tags > 0.955 and scores.lemmas > 0.979


@pytest.mark.parametrize("columns", [[3], [4], [5], [3, 5]])
def test_sentences_with_unfinished_tags_teach_no_underscore(write, columns):
    blocks = treebank(300).split("\n\n")
    for column in columns:
        blocks[::2] = [without(column, block) for block in blocks[::2]]
    with pytest.warns(UserWarning, match="only some of UPOS, XPOS and features"):
        model = fit_annotator("\n\n".join(blocks))
    assert model.evaluate(write(treebank(60, 2))).all_tags > 0.96


def test_sentences_that_all_end_without_a_space_are_still_parted(write):
    def joined(conllu):
        return conllu.replace("_\n\n", "SpaceAfter=No\n\n")

    model = fit_annotator(joined(treebank(100)))
    assert len(model.annotate("La bato batas. La bato batis.").sentences) == 2
    assert model.evaluate(write(joined(treebank(30, 2)))) == model.evaluate(write(treebank(30, 2)))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("letters", ["\u1ec7\u1edb\u1eab", "\ud55c\uad6d\uc5b4"])
def test_decomposed_text_is_cut_as_composed_text_is(letters, form):
    def respelled(text):
        return text.translate(str.maketrans("zvg", letters))

    model = fit_annotator(unicodedata.normalize(form, respelled(treebank(100, spaces=False))))
    text = respelled("Lazuzutokajvevatojgugutismin. Lazavetovugetas!")
    composed, decomposed = (model.annotate(unicodedata.normalize(each, text)) for each in ("NFC", "NFD"))
    assert text_of(decomposed.to_conllu()) == decomposed.text and len(composed.sentences) == 2
    for ours, theirs in zip(*(itertools.chain(*each.sentences) for each in (decomposed, composed)), strict=True):
        assert unicodedata.normalize("NFC", decomposed.text[ours.start : ours.end]) == text[theirs.start : theirs.end]
        assert ours[1:5] == theirs[1:5]


@pytest.mark.parametrize("marks", ["\xab\xbb", "\xbb\xab", "\u201c\u201d", "\u201e\u201c"])
@pytest.mark.parametrize("space", ["", " "])
def test_quotation_marks_stay_with_their_sentence(annotator, marks, space):
    quoted = f"{marks[0]}{space}La bato batas.{space}{marks[1]}"
    for sentence in forms(annotator.annotate(f"{quoted} La bato batis. {quoted} La bato batas.")):
        assert [each for each in sentence if each in marks] in ([], list(marks))


def test_tables_and_lists_of_raw_texts_are_pointed_out(annotator):
    for call in annotator.annotate, annotator.annotate_many:
        with pytest.raises(TypeError, match="not a dict"):
            call({"text": "La bato batas."})
    with pytest.warns(UserWarning, match="annotate_many"):
        annotator.annotate(["Bato batas."])
