"""Run exported models. Each runner takes a batch of (model, rows), so that a compiler starts once, and gives for each
a list of (prediction, probabilities). A row is a dict of plain values.
"""

import datetime as dt
import json
import math
import os
import shutil
import sqlite3
import struct
import subprocess
from functools import partial

import numpy as np
import pytest

from dtcore.data.instants import to_seconds


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def call(folder, *command, text=None):
    done = subprocess.run(command, cwd=folder, input=text, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def classes_of(model):
    return model.classes_.tolist() if hasattr(model, "classes_") else []


def columns_of(model):
    return [model._schema_.label(j) for j in range(model.n_features_in_)]


def run_python(batch, folder):
    for model, rows in batch:
        source, scope = model.export("python"), {}
        exec(source.encode("ascii"), scope)
        yield [(scope["predict"](row), scope.get("predict_proba", lambda _: None)(row)) for row in rows]


def token(value, encoding):
    """A cell as words without spaces, for the drivers in C and Java."""
    if value is None:
        return "m 0"
    if isinstance(value, list):
        return " ".join([f"l {len(value)}", *(token(item, encoding) for item in value)])
    if isinstance(value, str):
        return "s -" + value.encode(encoding, "surrogatepass").hex()
    if isinstance(value, dt.datetime):
        return token(to_seconds(value), encoding) if encoding == "utf-8" else f"t {value.isoformat()}"
    if isinstance(value, dt.time):
        return f"c {value}"
    if isinstance(value, dt.timedelta):
        return f"d {value // dt.timedelta(microseconds=1) * 1000}"
    if isinstance(value, bytes):
        return f"x {value.hex()}"
    if isinstance(value, float):
        return f"f {struct.unpack('q', struct.pack('d', value))[0]}"
    return f"{'b' if isinstance(value, bool) else 'i'} {value:d}"


def tokens(batch, encoding):
    lines = []
    for model, rows in batch:
        names = columns_of(model)
        lines += [" ".join(token(name, encoding) for name in names)]
        lines += [" ".join(token(row.get(name), encoding) for name in names) for row in rows]
    return "\n".join(lines) + "\n"


def read_lines(batch, output, label):
    lines = iter(output.splitlines())
    for model, rows in batch:
        cells = [next(lines).split() for _ in rows]
        if classes_of(model):
            yield [(label(model, first), list(map(float, rest))) for first, *rest in cells]
        else:
            yield [(float(each[0]), None) for each in cells]


C_DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static dtcore_cell next(void) {
    static char kind[2], word[4096];
    if (scanf("%1s %4095s", kind, word) != 2) exit(3);
    long long n = atoll(word);
    double number;
    memcpy(&number, &n, 8);
    if (*kind == 's') {
        size_t length = strlen(word) / 2;
        unsigned char *text = calloc(length + 1, 1);
        for (size_t i = 0; i < length; i++) sscanf(word + 1 + 2 * i, "%2hhx", &text[i]);
        return memchr(text, 0, length) ? dtcore_bytes((char *)text, length) : dtcore_text((char *)text);
    }
    if (*kind == 'l') {
        dtcore_cell *items = calloc(n + 1, sizeof *items);
        for (int i = 0; i < n; i++) items[i] = next();
        return dtcore_set(items, n);
    }
    return *kind == 'f' ? dtcore_number(number) : *kind == 'i' ? dtcore_integer(n)
        : *kind == 'b' ? dtcore_boolean(n) : dtcore_missing();
}
static void label(const char *text) { putchar('-'); while (*text) printf("%02x", (unsigned char)*text++); }
int main(void) {
"""


def run_c(batch, folder):
    compiler, main, body = tool("gcc"), "#define DTCORE_HEADER\n", C_DRIVER
    for i, (model, rows) in enumerate(batch):
        (folder / f"m{i}.c").write_text(model.export("c", name=f"m{i}"), "ascii")
        main += f'#include "m{i}.c"\n'
        show = f'printf("%.17g", m{i}_predict(row));'
        if classes_of(model):
            show = f"""double p[m{i}_n_classes]; label(m{i}_classes[m{i}_predict(row, p)]);
                for (int k = 0; k < m{i}_n_classes; k++) printf(" %.17g", p[k]);"""
        body += f"""
            for (int j = 0; j < m{i}_n_columns; j++) {{
                int found = m{i}_column(next().data);
                if (found != j && found != -1) return 4;
            }}
            for (int r = 0; r < {len(rows)}; r++) {{
                dtcore_cell row[m{i}_n_columns];
                for (int j = 0; j < m{i}_n_columns; j++) row[j] = next();
                {show}
                puts("");
            }}"""
    (folder / "main.c").write_text(main + body + "}\n")
    files = ["main.c", *(f"m{i}.c" for i in range(len(batch))), "-o", "main.exe"]  # Windows needs the suffix.
    call(folder, compiler, "-std=c99", "-O1", "-Wall", "-Wextra", "-pedantic", "-Werror", *files, "-lm")

    def label(model, word):
        return {str(each): each for each in classes_of(model)}[bytes.fromhex(word[1:]).decode("utf-8", "surrogatepass")]

    return read_lines(batch, call(folder, folder / "main.exe", text=tokens(batch, "utf-8")), label)


JAVA_DRIVER = """
import java.util.*;
public class Main {
    static StringTokenizer in;
    static StringBuilder out = new StringBuilder();
    static Object next() {
        String kind = in.nextToken(), word = in.nextToken();
        switch (kind) {
            case "f": return Double.longBitsToDouble(Long.parseLong(word));
            case "i": return Long.parseLong(word);
            case "b": return word.equals("1");
            case "t": return java.time.LocalDateTime.parse(word);
            case "c": return java.time.LocalTime.parse(word);
            case "d": return java.time.Duration.ofNanos(Long.parseLong(word));
            case "x":
                byte[] bytes = new byte[word.length() / 2];
                for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) Integer.parseInt(word, 2 * i, 2 * i + 2, 16);
                return bytes;
            case "m": return null;
            case "l":
                List<Object> items = new ArrayList<>();
                while (items.size() < Integer.parseInt(word)) items.add(next());
                return items;
        }
        String text = "";
        for (int i = 1; i < word.length(); i += 4) text += (char) Integer.parseInt(word.substring(i, i + 4), 16);
        return text;
    }
    static void run(int width, int nRows, java.util.function.Consumer<Map<String, Object>> show) {
        String[] names = new String[width];
        for (int j = 0; j < width; j++) names[j] = (String) next();
        for (int r = 0; r < nRows; r++) {
            Map<String, Object> row = new HashMap<>();
            for (String name : names) row.put(name, next());
            show.accept(row);
            out.append("\\n");
        }
    }
    static void show(Object label, double[] probabilities) {
        out.append("-");
        for (char c : label.toString().toCharArray()) out.append(Integer.toHexString(0x10000 + c).substring(1));
        for (double p : probabilities) out.append(" ").append(p);
    }
    public static void main(String[] arguments) throws Exception {
        in = new StringTokenizer(new String(System.in.readAllBytes()));
"""


def run_java(batch, folder):
    compiler, main = tool("javac"), JAVA_DRIVER
    for i, (model, rows) in enumerate(batch):
        (folder / f"M{i}.java").write_text(model.export("java", name=f"M{i}", package="a.b"), "ascii")
        show = f"show(a.b.M{i}.predict(row), a.b.M{i}.predictProba(row))"
        show = show if classes_of(model) else f"out.append(a.b.M{i}.predict(row))"
        main += f"run({model.n_features_in_}, {len(rows)}, row -> {show});\n"
    (folder / "Main.java").write_text(main + "System.out.print(out); } }")
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    sources = [f"M{i}.java" for i in range(len(batch))]
    call(folder, compiler, *("-J" + flag for flag in quick), "-Xlint:all", "-Werror", "-d", ".", "Main.java", *sources)

    def label(model, word):
        names = {str(each).lower() if isinstance(each, bool) else str(each): each for each in classes_of(model)}
        return names[bytes.fromhex(word[1:]).decode("utf-16-be", "surrogatepass")]

    return read_lines(batch, call(folder, tool("java"), *quick, "Main", text=tokens(batch, "utf-16-be")), label)


def javascript(value):
    if isinstance(value, bytes):
        return f"Buffer.from({list(value)})"
    if isinstance(value, dt.datetime):
        return f"new Date('{value.isoformat()}Z')" if value.microsecond % 2000 == 0 else f"'{value.isoformat()}'"
    return f"{value}n" if type(value) is int and abs(value) > 2**53 else json.dumps(value)


def run_javascript(batch, folder):
    node, main = tool("node"), "let m;\n"
    for i, (model, rows) in enumerate(batch):
        (folder / f"m{i}.js").write_text(model.export("javascript"), "ascii")
        objects = [
            "{" + ",".join(f"[{json.dumps(k)}]:{javascript(v)}" for k, v in row.items() if v is not None) + "}"
            for row in rows
        ]
        main += f"m = require('./m{i}.js'); console.log(JSON.stringify([{','.join(objects)}]"
        main += ".map(row => [m.predict(row), m.predictProba?.(row)])));\n"
    (folder / "main.js").write_text(main)
    return map(json.loads, call(folder, node, "main.js").split("\n")[:-1])


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def select(model, rows, dialect, fetch, **options):
    outputs = [None, *classes_of(model)[:1]]
    expressions = [model.export("sql", dialect=dialect, probability=each, **options) for each in outputs]
    found = fetch(f"SELECT {', '.join(expressions)} FROM t ORDER BY position")
    return [(first, rest or None) for first, *rest in found]


def run_sqlite(batch, folder, dialect="sqlite", **options):
    def cell(value):
        return json.dumps(value) if isinstance(value, list) else str(value) if isinstance(value, dt.date) else value

    for model, rows in batch:
        names, base = columns_of(model), sqlite3.connect(":memory:")
        base.execute(f"CREATE TABLE t (position, {', '.join(map(quoted, names))})")
        cells = [[i, *(cell(row.get(name)) for name in names)] for i, row in enumerate(rows)]
        base.executemany(f"INSERT INTO t VALUES (?{', ?' * len(names)})", cells)
        yield select(model, rows, dialect, base.execute, **options)
        base.close()


def run_duckdb(batch, folder, dialect="duckdb"):
    duckdb, arrow = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")
    base = duckdb.connect(config={"threads": 1})
    for model, rows in batch:
        names = columns_of(model)
        columns = {f"c{j}": [row.get(name) for row in rows] for j, name in enumerate(names)}
        base.register("source", arrow.table({"position": range(len(rows)), **columns}))
        renamed = ", ".join(f"c{j} AS {quoted(name)}" for j, name in enumerate(names))
        base.execute(f"CREATE OR REPLACE TABLE t AS SELECT position, {renamed} FROM source")
        yield select(model, rows, dialect, lambda query: base.execute(query).fetchall())


def postgres():
    """A connection to the server that .ci/run or .ci/postgres started, and to no other.

    Its tables are temporary, so tests may run side by side.
    """
    server = os.environ.get("DTCORE_POSTGRES") or pytest.skip("no PostgreSQL server; .ci/postgres starts one")
    import psycopg  # Once there is a server, nothing may skip.

    return psycopg.connect(server, autocommit=True, application_name="dtcore-tests", prepare_threshold=None)


def postgres_type(cells):
    types = {type(cell) for cell in cells if cell is not None}
    if types == {list}:
        return postgres_type([item for cell in cells for item in cell or ()]) + "[]"
    names = {bool: "boolean", int: "bigint", float: "float8", dt.datetime: "timestamp"}
    return "float8" if types == {int, float} else names.get(types.pop(), "text") if len(types) == 1 else "text"


def run_postgres(batch, folder, **options):
    with postgres() as base:
        base.execute("SET standard_conforming_strings = off; SET TimeZone = 'Asia/Kolkata'; SET DateStyle = German")
        for model, rows in batch:
            columns = {name: [row.get(name) for row in rows] for name in columns_of(model)}
            declared = ", ".join(f"{quoted(name)} {postgres_type(cells)}" for name, cells in columns.items())
            base.execute(f"CREATE TEMPORARY TABLE t (position integer, {declared})")
            with base.cursor().copy("COPY t FROM STDIN") as copy:
                for cells in zip(range(len(rows)), *columns.values(), strict=True):
                    copy.write_row(cells)
            yield select(model, rows, "postgres", lambda query: base.execute(query).fetchall(), **options)
            base.execute("DROP TABLE t")


def onnx_feed(session, model, rows):
    def number(value):
        return math.nan if value is None else to_seconds(value) if isinstance(value, dt.date) else float(value)

    feed = {}
    for each in session.get_inputs():
        if len(each.shape) == 2:
            feed[each.name] = np.zeros((len(rows), each.shape[1]))
            if model._schema_.names is None:
                feed[each.name][:] = [[number(row.get(name)) for name in columns_of(model)] for row in rows]
        elif each.type == "tensor(string)":
            cells = [row.get(each.name) for row in rows]
            feed[each.name] = np.array(["(missing)" if cell is None else cell for cell in cells], object)
        else:
            feed[each.name] = np.array([number(row.get(each.name)) for row in rows])
    return feed


def run_onnx(batch, folder):
    """With the tree operator. The graph for older runtimes must give the same classes, and numbers but for rounding."""
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1

    def run(model, rows, tree_operator):
        exported = model.export("onnx", missing_text="(missing)", tree_operator=tree_operator)
        onnx.checker.check_model(onnx.load_from_string(exported), full_check=True)
        session = runtime.InferenceSession(exported, options)
        return session.run(None, onnx_feed(session, model, rows))

    for model, rows in batch:
        first, *rest = run(model, rows, True)
        by_loop = run(model, rows, False)
        np.testing.assert_equal(by_loop[0], first)
        np.testing.assert_allclose(by_loop[1:], rest, rtol=1e-13)
        yield list(zip(first.tolist(), rest[0].tolist() if rest else [None] * len(rows), strict=True))


RUNNERS = {
    "python": run_python,
    "c": run_c,
    "java": run_java,
    "javascript": run_javascript,
    "sqlite": run_sqlite,
    "duckdb": run_duckdb,
    "postgres": run_postgres,
    "sql in sqlite": partial(run_sqlite, dialect=None),
    "sql in duckdb": partial(run_duckdb, dialect=None),
    "onnx": run_onnx,
}


def check(target, cases, folder):
    for (name, (model, rows)), found in zip(cases.items(), RUNNERS[target](list(cases.values()), folder), strict=True):
        predicted, probabilities = zip(*found, strict=True)
        if hasattr(model, "classes_"):
            assert list(predicted) == model.predict(rows).tolist(), name
            expected = model.predict_proba(rows)[:, : len(probabilities[0])]
            np.testing.assert_allclose(np.array(probabilities, float), expected, rtol=1e-13, atol=0, err_msg=name)
        else:
            np.testing.assert_allclose(predicted, model.predict(rows), rtol=1e-13, atol=1e-15, err_msg=name)


def browse(folder, page, *options):
    """The document that headless Chromium makes of a page, with no network."""
    (folder / "page.html").write_text(page, "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile", *options]
    # Chromium makes a socket under TMPDIR, whose path must be short.
    return call(folder, "env", "-u", "TMPDIR", tool("chromium"), *flags, "--dump-dom", (folder / "page.html").as_uri())
