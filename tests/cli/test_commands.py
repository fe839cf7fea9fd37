import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dtcore
from dtcore.cli import main
from dtcore.cli.output import csv_line
from dtcore.cli.train import infer_task

TREES = "id,plot,height,tree\n" + "".join(
    f"{row:03},{'007' if row % 2 else 'B2'},{row % 2 * 10 + 0.5},{'oak' if row % 2 else '=elm'}\n" for row in range(20)
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TREES)

    def run(command, stdin="", status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        found = main(command.split())
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


@pytest.fixture
def trained(run):
    return run("train t.csv --target tree --drop id,height -o m")


def test_train_reports(trained):
    for part in ("classify 'tree' (inferred", "3 nodes, 2 leaves, depth 1", "plot", "training rows: accuracy 1"):
        assert part in trained.out
    assert dtcore.load("m").target_name_ == "tree"


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"dtcore {dtcore.__version__}\n"


def test_switches_set_boolean_options(run):
    run("train t.csv --target tree --drop id --model c45 --no-pruned -o m")
    assert dtcore.load("m").pruned is False and dtcore.load("m").subtree_raising is True
    assert "Out-of-bag score: 1.0" in run("train t.csv --target tree --drop id --model forest --oob-score").out
    assert "does not apply" in run("train t.csv --target tree --no-bootstrap", status=2).err


def test_predict_reads_as_the_model_does(run, trained):
    assert run("predict m -", "plot\n007\n").out == "prediction\noak\n"
    rows = list(csv.reader(io.StringIO(run("predict m t.csv --proba --keep id").out)))
    assert rows[:2] == [["id", "prediction", "p(=elm)", "p(oak)"], ["000", "'=elm", "1.0", "0.0"]]
    assert len(rows) == 21
    assert run("predict m -", "plot\n").out == "prediction\n"


def test_evaluate(run, trained):
    assert json.loads(run("evaluate m t.csv --json").out).items() > {
        ("rows", 20),
        ("accuracy", 1),
        ("cross_entropy", 0),
    }
    printed = run("evaluate m - --json", "plot,tree\n007,oak\n007,yew\nB2,\n")
    assert json.loads(printed.out).items() > {("rows", 2), ("accuracy", 0.5), ("cross_entropy", None)}
    assert "left out 1 row of 3" in printed.err and "'yew'" in printed.err


def test_export_onnx_for_older_runtimes(run, trained):
    pytest.importorskip("onnx")
    run("export m -o new.onnx")
    run("export m -o old.onnx --no-tree-operator")
    assert [b"TreeEnsemble" in Path(f"{name}.onnx").read_bytes() for name in ("new", "old")] == [True, False]


def test_export(run, trained):
    run("export m --format text -o m.txt")
    assert (
        run("export m").out.strip()
        == Path("m.txt").read_text("utf-8").strip()
        == dtcore.load("m").export("text").strip()
    )


def test_regression_leaves_out_rows_without_a_target(run):
    printed = run("train - --target y -o m", "x,y\n1,0.5\n2,\n3,2.5\n4,NA\n")
    assert "regress 'y'" in printed.out and "left out 2 rows of 4" in printed.err
    scores = json.loads(run("evaluate m - --json", "x,y\n1,0.5\n3,4.5\n").out)
    assert [scores[name] for name in ("rows", "r2", "rmse", "mae")] == pytest.approx([2, 0.5, 2**0.5, 1])
    assert scores["baseline"] == {"r2": 0, "rmse": 2, "mae": 2}


@pytest.mark.parametrize("labels", [("0", "1"), ("true", "false"), ("007", "7"), ("0.5", "1.5")])
def test_labels_come_back_as_they_went_in(run, labels):
    data = f"x,y\n1,{labels[0]}\n2,\n3,{labels[1]}\n"
    run("train - --target y --task classify -o m", data)
    assert tuple(run("predict m -", "x\n1\n3\n").out.lower().split()[1:]) == labels
    assert json.loads(run("evaluate m - --json", data).out)["accuracy"] == 1


def test_flags_reach_the_model(run):
    out = run(
        "train t.csv --target tree --criterion gini --max-depth 2 --categorical height --test-fraction .25 -o m"
    ).out
    assert "Data: 15 rows" in out and "5 test rows: accuracy 1" in out
    model = dtcore.load("m")
    assert (model.criterion, model.max_depth, model._schema_.columns[2].kind) == ("gini", 2, "categorical")
    assert (
        "1 test row: accuracy 0" in run("train t.csv --target tree --drop id,height --test -", "plot,tree\nB2,oak").out
    )
    assert "accuracy 0.75" in run("train - --target y --weight w", "x,y,w\n1,a,1\n1,a,1\n1,b,6\n").out


def test_arff_implies_its_target(run):
    assert "classify 'c'" in run("train -", "@relation r\n@attribute x real\n@attribute c {b,a}\n@data\n1,a\n2,b\n").out


@pytest.mark.parametrize(
    ("y", "task"),
    [([0, 1], "classify"), ([1, 2, 3] * 2, "classify"), ([*range(21)] * 9, "regress"), ([0.5], "regress")],
)
def test_infer_task(y, task):
    assert infer_task(np.array(y))[0] == task


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("train t.csv", "--target"),
        ("train t.csv --target tre", "did you mean 'tree'"),
        ("train absent.csv --target y", "absent.csv"),
        ("train t.csv --target tree --max-depth x", "--max-depth"),
        ("train t.csv --target tree --max-depth -1", "max_depth"),
        ("train t.csv --target tree --task regress", "line 2"),
        ("train t.csv --target height --class-weight balanced", "--class-weight"),
        ("train t.csv --target tree --class-weight oak", "a dict such as"),
        ("train t.csv --target tree --class-weight ash=2", "'ash', which is not among the classes"),
        ("train t.csv --target tree --class-weight oak=x", "must be a number"),
        ("train t.csv --target tree --class-weight oak=-1", "not negative"),
        ("train t.csv --target tree --class-weight oak=2,oak=3", "twice"),
        ("train t.csv --target tree --class-weight oak=2 --class-weight balanced", "cannot be combined"),
        ("train t.csv --target tree --cv 1", "2 folds or more"),
        ("train t.csv --target tree --cv 11 --test-fraction 0.5", "has 10"),
        ("predict m t.csv -o t.csv", "overwritten"),
        ("predict m t.csv -o ./m", "overwritten"),
        ("predict m t.csv -o out.xlsx", "plain text"),
        ('train t.csv --target tree --class-weight {"ash":2}', "'ash', which is not among the classes"),
        ("train t.csv --target tree --drop id,plot,height", "no column is left"),
        ("train t.csv --target tree -o t.csv", "overwritten"),
        ("train t.csv --target tree -o absent/m", "no folder"),
        ("predict t.csv t.csv", "t.csv"),
        ("predict m -", "column 'plot'"),
        ("evaluate m t.csv --target kind", "'kind'"),
        ("export m --format nonsense", "nonsense"),
    ],
)
def test_a_mistake_is_one_line(run, trained, command, cause):
    printed = run(command, "a,b\nu,v\n", status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


def test_ctrl_c(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(dtcore.TreeClassifier, "fit", interrupt)
    assert "interrupted" in run("train t.csv --target tree -o m", status=130).err
    assert not Path("m").exists()


def test_line_ends_are_not_translated(trained, monkeypatch):
    printed = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(printed, "cp1252", newline="\r\n"))
    Path("new.csv").write_bytes('plot,note\n007,"a\nż"\n'.encode())
    assert main(["predict", "m", "new.csv", "--keep", "note"]) == 0
    assert printed.getvalue() == 'note,prediction\n"a\nż",oak\n'.encode()


def test_a_closed_pipe_is_silent(trained, tmp_path):
    Path("long.csv").write_text("plot\n" + "007\n" * 100_000)
    command = [sys.executable, "-m", "dtcore", "predict", tmp_path / "m", tmp_path / "long.csv"]
    root = Path(dtcore.__file__).parents[1]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.fixture
def shell(trained, tmp_path):
    """Runs a command in a process of its own, with the streams that a shell gives it."""
    if os.name != "posix":
        pytest.skip("needs sh")

    def shell(command, before="", unbuffered=""):
        env = os.environ | {"PYTHONPATH": str(Path(dtcore.__file__).parents[1]), "PYTHONUNBUFFERED": unbuffered}
        line = f'{before} "$0" -B -m dtcore {command}'
        done = subprocess.run(["sh", "-c", line, sys.executable], env=env, capture_output=True, text=True)
        return done.returncode, done.stderr

    return shell


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train t.csv --target tree -v -o new 2>&-", 0, ""),
        ("train t.csv --target tree -v -o new 2</dev/null", 0, ""),
        ("train t.csv --target tree --drop id -o new >&-", 2, "standard output is closed"),
        ("export m -o new <&- >&- 2>&-", 0, ""),
        ("predict m - <&-", 2, "standard input is closed"),
        ("--version 1</dev/null", 2, "standard output: Bad file descriptor"),
    ],
)
def test_streams_that_are_closed_or_fail(shell, command, status, message):
    assert shell(command) == (status, message and f"dtcore: error: {message}\n")
    assert Path("new").exists() == ("-o new" in command)


@pytest.mark.parametrize(
    ("command", "unbuffered", "place"),
    [
        ("export m --format html > out", "1", "standard output"),
        ("predict m long.csv > out", "1", "standard output"),
        ("predict m long.csv > out", "", "standard output"),
        ("export m --format html -o old", "", "old"),
    ],
)
def test_output_that_is_cut_short_is_an_error(shell, command, unbuffered, place):
    Path("long.csv").write_text("plot\n" + "007\n" * 1000)
    Path("old").write_text("kept")
    assert shell(command, "ulimit -f 1;", unbuffered) == (2, f"dtcore: error: {place}: File too large\n")
    assert Path("old").read_text() == "kept"


@pytest.mark.parametrize(
    ("labels", "given", "expected"),
    [
        ("no yes", '{"no":1,"yes":5}', {"no": 1, "yes": 5}),
        ("0 1", '{"1":5}', {1: 5}),
        ("0 1", "{1:5.0}", {1: 5}),
        ("false true", '{"true":5}', {True: 5}),
    ],
)
def test_a_weight_for_each_class(run, labels, given, expected):
    common, rare = labels.split()
    run(f"train - --target y -o m --class-weight {given}", f"x,y\n1,{common}\n1,{common}\n1,{rare}\n")
    model = dtcore.load("m")
    assert model.class_weight == expected and model.predict([[1]]).tolist() == [*expected][-1:]


def test_text_never_becomes_a_formula():
    cells = ["=1", " +a", "-1+1", "@a", "\tb", "a;=1", 'say "x"', "-1.5", "-", -2, None]
    assert csv_line(cells) == '\'=1,\' +a,\'-1+1,\'@a,"\'\tb","a;=1","say ""x""",-1.5,-,-2,\n'


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--pruning heldout --smoothing em --validation-fraction 0.3", dtcore.TreeClassifier),
        ("--pruning pessimistic --ccp-alpha 0.01", dtcore.TreeClassifier),
        ("--model c45 --confidence 0.1", dtcore.C45Classifier),
        ("--model rules", dtcore.RuleSetClassifier),
    ],
)
def test_pruned_models_train_and_predict(run, flags, kind):
    run(f"train t.csv --target tree --drop id,height -o m {flags}")
    assert type(dtcore.load("m")) is kind
    assert run("predict m -", "plot\n007\n").out == "prediction\noak\n"


def test_row_minimums_may_be_shares(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,b\n")
    flags = ["--target", "y", "--min-samples-leaf", "0.5", "--min-samples-split", "2", "-o", str(tmp_path / "m")]
    assert main(["train", str(tmp_path / "t.csv"), *flags]) == 0
    assert repr(dtcore.load(tmp_path / "m")) == "TreeClassifier(random_state=0, min_samples_leaf=0.5)"


@pytest.mark.parametrize(("leaves", "expected"), [("auto", range(3, 7)), ("none", range(5, 13)), ("2", [2])])
def test_an_optimized_tree_follows_its_flags(tmp_path, leaves, expected):
    rows = "".join(f"{x},{abs(x - 20)}\n" for x in range(60))
    (tmp_path / "t.csv").write_text("x,y\n" + rows)
    flags = ["--model", "optimized", "--task", "regress", "--max-leaf-nodes", leaves, "--monotonic-cst", '{"x": 1}']
    assert main(["train", str(tmp_path / "t.csv"), "--target", "y", "-o", str(tmp_path / "m"), *flags]) == 0
    model = dtcore.load(tmp_path / "m")
    predicted = model.predict({"x": range(60)}).tolist()
    assert predicted == sorted(predicted) and predicted[0] < predicted[-1]
    assert model.get_n_leaves() in expected


@pytest.mark.parametrize(
    ("labels", "flags", "weights"),
    [
        (("no", "yes"), "yes=5", {"yes": 5}),
        (("0", "1"), "0=0.5,1=2", {0: 0.5, 1: 2}),
        (("false", "true"), "true=3 --class-weight false=2", {True: 3, False: 2}),
        (("<=50K", ">50K"), "<=50K=2,>50K=3", {"<=50K": 2, ">50K": 3}),
        (("a", "a=1,b"), "a=1,b=2", {"a=1,b": 2}),
        (("<=50K", ">50K"), 'balanced --class-weight {"<=50K":2}', {"<=50K": 2}),
    ],
)
def test_class_weights_by_name(run, labels, flags, weights):
    run(f"train - --target y -o m --class-weight {flags}", 'x,y\n1,"{}"\n2,"{}"\n'.format(*labels))
    assert dtcore.load("m").class_weight == weights


def test_predict_writes_a_file_whole_or_not_at_all(run, trained, monkeypatch):
    data = "plot,note\n007,ż\n"
    printed = run("predict m - --keep note --proba -o -", data).out
    assert run("predict m - --keep note --proba -o out.csv", data).out == ""
    assert Path("out.csv").read_bytes() == printed.encode() and "ż,oak" in printed

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(dtcore.TreeClassifier, "predict_proba", interrupt)  # It comes after the header.
    run("predict m t.csv --proba -o out.csv", status=130)
    assert Path("out.csv").read_bytes() == printed.encode() and sorted(os.listdir()) == ["m", "out.csv", "t.csv"]


def test_predict_writes_a_file_for_a_model_of_text(run):
    text = "a b\n\nb a\n" * 10
    run("train-lm - --n-trees 0 -o lm", text)
    assert run("predict lm - -o out.txt", text).out == ""
    assert Path("out.txt").read_text() == run("predict lm -", text).out != ""


def test_an_input_that_is_not_named_is_not_overwritten(run, trained, monkeypatch, capsys):
    Path("c.names").write_text("a, b.\nplot: continuous.\n")
    Path("c.data").write_text("1,a\n")
    assert "overwritten" in run("predict m c.data -o c.names", status=2).err
    with open("t.csv") as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert main(["predict", "m", "-", "-o", "t.csv"]) == 2
    assert "overwritten" in capsys.readouterr().err and Path("t.csv").read_text() == TREES


@pytest.fixture
def churn(run):
    """One customer in seven leaves, and none is likelier to than not."""
    rng = np.random.default_rng(0)
    calls, charge = rng.integers(0, 2, 600), rng.random(600)
    left = np.where(rng.random(600) < 0.02 + 0.25 * calls, "yes", "no")
    Path("c.csv").write_text("calls,charge,left\n" + "".join(map("{},{},{}\n".format, calls, charge, left)))
    return lambda flags: run(f"train c.csv --target left {flags}").out


def test_a_training_score_comes_with_a_caution_and_the_baseline(churn):
    out = churn("")
    assert "training rows: accuracy 1; baseline: accuracy 0.8" in out and "(always no)\nThis flatters" in out
    assert "--cv 5" in out
    Path("copy.csv").write_text(Path("c.csv").read_text())
    assert churn("--test copy.csv").count("This flatters") == 2


@pytest.mark.parametrize("flags", ["--cv 3", "--test-fraction 0.4"])
def test_a_tree_that_is_no_better_than_the_baseline_is_called_so(churn, flags):
    out = churn(flags)
    assert "this tree is no better than the baseline" in out and "Try --model optimized" in out
    out = churn(f"{flags} --model optimized")
    assert "--model optimized" not in out and "give --class-weight balanced or --cost" in out
    for remedy, score in (("--class-weight balanced", "balanced_accuracy"), ("--cost yes:no=8", "cost")):
        out = churn(f"{flags} --model optimized {remedy}")
        assert f"By {score}, the model is better than the baseline." in out and "On new rows" not in out


def test_cross_validation_is_seeded_and_leaves_the_model_and_the_test_rows_alone(churn):
    alone = churn("--test-fraction 0.25 -o alone")
    out = churn("--test-fraction 0.25 --cv 3 -o m")
    assert dtcore.load("m").export("json") == dtcore.load("alone").export("json")
    assert "450 cross-validated rows" in out and "sd of folds" in out and alone.split("150 test")[1][:99] in out
    assert churn("--cv 3") == churn("--cv 3") != churn("--cv 3 --random-state 1")


def test_cross_validation_of_text_weights_and_a_class_with_one_row(run):
    rows = "".join(f"a {word} day {row},{word},{row % 3}\n" for row in range(12) for word in ("good", "bad"))
    flags = "--text note --weight w --cv 2 --cost rare:good=3 --class-weight rare=0.1,good=1"
    printed = run(f"train - --target y {flags}", f"note,y,w\n{rows}odd,rare,1\n")
    assert "17 cross-validated rows: accuracy 0.96" in printed.out and "1 class, such as rare" in printed.err


def test_evaluate_gives_each_score_beside_the_baseline(run, churn):
    churn("--max-depth 1 -o m")
    expected = dtcore.load("m").evaluate(*dtcore.read_table("c.csv", "left"))
    figures = json.loads(run("evaluate m c.csv --json").out)
    assert figures.pop("cross_entropy") == pytest.approx(expected.scores["log_loss"] / np.log(2))
    assert figures["baseline"].pop("cross_entropy") == pytest.approx(expected.baseline["log_loss"] / np.log(2))
    assert figures == expected.to_dict()
    lines = [line.split() for line in run("evaluate m c.csv").out.splitlines()]
    assert ["rows", "600"] in lines and ["yes", str(expected.confusion_matrix[1, 0]), "0"] in lines
    assert ["auc", f"{figures['auc']:.4f}", "0.5000", "the", "class", "shares"] in lines
