"""A table or corpus file either is read, or is refused with a ValueError that names it."""

import gzip
import io
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from pathlib import Path

import dtcore
from dtcore.data.files.delimited import _SAMPLE_LINES
from dtcore.kernels.encode.delimited import read_numerals
from dtcore.nlp import read_arpa, read_senses, read_tagged, read_text
from dtcore.nlp.annotating import scoring
from dtcore.nlp.annotating.treebank import as_document, read_treebank


@contextmanager
def written(name, data):
    path = Path(f"fuzzed.{name}")
    path.write_bytes(data)
    try:
        yield path
    except ValueError as error:
        assert "fuzzed." in str(error), error


@cache
def model():
    X = {"size": [1.5, 2], "tree": ["oak", "007"], "day": [date(2020, 1, 1), None], "ok": [True, False]}
    return dtcore.TreeClassifier().fit(X, [0, 1])


def read_and_use(path):
    X = dtcore.read_table(path)
    assert all(len(X[name]) == len(X) for name in X.columns)
    with suppress(ValueError, TypeError):  # What is read need not be fit to learn from.
        dtcore.TreeClassifier(max_depth=3, n_jobs=1).fit(X, [row % 3 for row in range(len(X))]).predict(X)
    dtcore.read_table(path, target=-1)
    dtcore.read_table(path, schema=model())


def csv(data):
    with written("csv", data) as path:
        read_and_use(path)


def long_csv(data):
    """A kernel splits only the lines after those that show the dialect."""
    with written("csv", b"size,tree,n\n" + b'1.5,"oak",2\n' * _SAMPLE_LINES + data) as path:
        X = dtcore.read_table(path)
        assert all(len(X[name]) == len(X) for name in X.columns)


def numerals(data):
    values, left = read_numerals(data, ord("."))
    for at, (text, value) in enumerate(zip(data.split(b"\0"), values.tolist(), strict=True)):
        assert at in left or value == type(value)(text), text


def arff(data):
    with written("arff", data) as path:
        read_and_use(path)


def c45(data):
    names, _, rows = data.partition(b"\f")
    with written("data", rows), written("names", names) as path:
        read_and_use(path)


def parquet(data):
    with written("parquet", data) as path:
        read_and_use(path)


def tagged(data):
    with written("txt", data) as path:
        for sentence in read_tagged(path):
            assert sentence and all(len(token) >= 2 and set(map(type, token)) == {str} for token in sentence)
        list(read_tagged(path, tag=-1, extras=[1], word=0))


def treebank(data):
    with written("conllu", data) as path:
        document = as_document(read_treebank(path, None))
        assert scoring.score(document, document).all_tags == 1


def senses(data):
    with written("xml", data) as path:
        for pos in (False, True):
            assert all(0 <= position < len(tokens) for (tokens, position), _ in read_senses(path, pos=pos))


def text(data):
    with written("txt", data) as path:
        assert all(sentence and all(sentence) for sentence in read_text(path))


def arpa(data):
    with written("arpa", data) as path:
        lm = read_arpa(path)
        words = [*lm.vocabulary[2:6], "new"]
        expected = lm.word_log10_probs(words)
        state = lm.start()
        for word, score in zip(words, expected, strict=False):
            found, state = lm.advance(state, word)
            assert found == score
        lm.distribution(words)
        lm.save_arpa(path)
        assert len(read_arpa(path).vocabulary) == len(lm.vocabulary)


ARPA = (
    "\\data\\\nngram 1=5\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-99 <s> -.5\n-1 </s>\n-2 <unk>\n-.5 a -1\n-.7 é 0.2\n\n"
)
ARPA += "\\2-grams:\n-.2\t<s> a\t-1e-2\n-.3\ta é\n\n\\3-grams:\n-.1\t<s> a é\n\n\\end\\\n"
CSV = 'size,tree,day,ok\n1.5,oak,2020-01-02,true\n?,"é\nl""m",2021-03-04T05:06:07+01:00,FALSE\n-2e3,007,,\nNA,,,\n'
LAYOUTS = [b'w\tt\n"\tP\ngo\tV\n"\tP\n', b"# by, me\nx,y\n$1,1:30\n$2,2:30\n", b"tags\na;b\nc;d\n", b"a b\n1 2\n"]
ARFF = """% Trees
@relation 'a wood'
@attribute size numeric
@attribute tree {oak, 'el\\'m', "007"}
@attribute day date "yyyy-MM-dd HH:mm"
@attribute note string
@attribute ok {true,false}
@data
1.5,oak,"2020-01-02 03:04",'a,b',true
?,'el\\'m',?,c,false % why
{0 2, 1 007, 4 false}
"""
C45 = "a, b. | y\nsize: continuous.\ntree: oak, el\\,m.\nid: ignore.\nok: discrete 2.\n\f1,oak,7,y,a\n?,?,8,n,b.\n"
CONLLU = "# newdoc\n1-2\tdu" + "\t_" * 8 + "\n1\tde\tde\tADP" + "\t_" * 6 + "\n2\t10 000\t_\tNUM" + "\t_" * 6 + "\n\n"
COLUMNS = "-DOCSTART- -X- O\n\nEU NNP B-ORG\n# # O\n\nhe PRP O\n"
SENSEVAL = """<lexelt item="bank-n"><instance id="1"><answer senseid="money"/>
<context> <wf pos="NNP">AT&T</wf> <head><wf pos="NN">bank</wf></head> <wf pos="CC">&amp;</wf> </context></instance>
<instance id="2"><context> we <head>run</head> &#233; </context></instance></lexelt>
"""


def encodings(text):
    return [text.encode(), text.encode("utf-16"), text.encode("cp1252"), gzip.compress(text.encode(), mtime=0)]


def parquet_file():
    import pyarrow.parquet

    columns = {"size": [1.5, None], "tree": ["oak", "elm"], "day": [date(2020, 1, 2), None], "ok": [True, False]}
    table = pyarrow.table({**columns, "words": [["a"], []], "n": [1, 2]})
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="none", store_schema=False)
    return file.getvalue()


def seeds():
    return {
        csv: [
            *encodings(CSV),
            *LAYOUTS,
            b"Trees\n\na;b;\n1.234,5;x;\n2,5;y;\n",
            b"sep=|\n1|2\n3|4\n",
            b"a\tb\r\n1\t5%\r\n",
        ],
        long_csv: [b'-2e3,"e""l,m",7\n 0.25, oak ,,, \n', b'?,"a\nb",1\r\n\n3,,4'],
        numerals: [b"12\0 -007 \0+999999999999999999", b"0.30000000000000004\0-1.5E-300\0.5\0x\0" + b"1" * 57 + b".25"],
        arff: [ARFF.encode()],
        c45: [C45.encode()],
        parquet: [parquet_file()],
        tagged: [CONLLU.encode(), COLUMNS.encode(), COLUMNS.replace(" ", "\t").encode(), b"1/2/CD //SYM a/DT\n"],
        treebank: [CONLLU.encode(), f"# text = du.\n{CONLLU}".encode() * 2],
        senses: [SENSEVAL.encode(), SENSEVAL.replace("233", "9" * 5000).encode()],
        arpa: encodings(ARPA),
        text: encodings("a b\n\né\tc\r\n"),
    }
