"""hebbkit fit."""

from typing import Any, Literal

from ..files import models
from ..files.dataset import Dataset
from ..files.output import check_outputs
from .checkpoints import Resumable
from .console import Input, Json, MaybeOutput, Plot, counted, numbers, show, show_json
from .data import MEASURES, data_report, read_dataset, show_data
from .drawing import drawing
from .options import Reading, find_rule, rule_file


def fit(
    table: Input,
    /,
    *,
    target: str | None = None,
    output: MaybeOutput = None,
    task: Literal["classify", "regress", "cluster", "components"] | None = None,
    rule: str | None = None,
    hidden: str | None = None,
    clusters: int | None = None,
    components: int | None = None,
    ignore: list[str] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    batch_rows: int | None = None,
    plot: Plot = None,
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Learn from a table: classify, regress, cluster or find components.

    Example: `hebbkit fit penguins.csv --target species -o penguins.model`

    A long fit keeps MODEL.checkpoint. After a stop, the same command goes on from there.

    Parameters
    ----------
    table
        CSV, TSV, columns aligned with spaces, Parquet or xlsx; - is standard input.
    target
        The column to predict, by name or number. Without one, the rows are clustered.
    output
        The model file to write.
    task
        By default the target decides.
    rule
        A name from `hebbkit rules`, or FILE.py:NAME for a rule of your own.
    hidden
        The sizes of hidden layers, as in 64 or 64,32.
    clusters
        How many clusters to find; by default the clearest number from 2 to 8.
    components
        How many principal components to find.
    ignore
        A column to leave out. May be repeated.
    epochs
        Passes over the data; by default more for fewer rows.
    seed
        For the order of the rows and the starting weights.
    batch_rows
        How many rows are in memory at a time; by default 32 MB of them.
    """
    checkpoint = output and output.with_name(output.name + ".checkpoint")
    check_outputs([output, plot, checkpoint], [table, rule_file(rule)])
    for name, value, implied in (("--clusters", clusters, "cluster"), ("--components", components, "components")):
        if value is not None and task not in (None, implied):
            raise ValueError(f"{name} does not go with the task {task}.")
        task = task if value is None else implied  # type: ignore[assignment]
    settings: dict[str, Any] = {"epochs": epochs, "random_state": seed} | ({"rule": find_rule(rule)} if rule else {})
    if hidden is not None:
        if target is None:
            raise ValueError("--hidden needs a --target.")
        settings["hidden"] = tuple(int(n) if n.is_integer() else n for n in numbers("--hidden", hidden))
    with drawing(plot) as axes, read_dataset(table, reading, target, task, ignore, batch_rows) as data:
        from ..estimators.evaluation import held_out_score

        model = _estimator(data, settings, clusters, components)
        code = settings["rule"].fingerprint if rule else ""
        fitter = Resumable(checkpoint, f"{data.checksum} {len(data)} {model!r} {code}", settings.get("rule"))
        if fitter.score is None:
            fitter.score = list(held_out_score(model, data, fitter)[:3])
        model, (score, baseline, method) = fitter(model, data), fitter.score
        if data.labels is not None:
            model.classes_ = data.labels[model.classes_]
        report = {"task": data.task, "reason": data.reason, "target": data.target and data.target.name}
        report |= {"score": score, "baseline": baseline, "measure": MEASURES[data.task], "method": method}
        facts = report | data_report(data) | {"passes": model.n_iter_}
        model.notes = {"table": data.description(), "report": facts}
        if axes:
            from ..plot import error

            error(model, ax=axes)
    if output and checkpoint:
        models.save(model, output)
        checkpoint.unlink(missing_ok=True)
    if json:
        return show_json(facts)
    found = f" Found {counted(model.n_clusters, 'cluster')}." if data.task == "cluster" else ""
    trivial = "the commonest class" if data.task == "classify" else "the mean"
    show(f"Task: {data.task}, {data.reason}.{found}")
    show_data(data)
    show(f"Score: {MEASURES[data.task]} {score:.3f} by {method}; always guessing {trivial} gives {baseline:.3f}.")
    return show(f"Saved a model of all {data.rows:,} rows in {output}." if output else "Give -o MODEL to keep it.")


def _estimator(data: Dataset, settings: dict[str, Any], clusters: int | None, components: int | None) -> Any:
    from ..estimators import classifier, evaluation, regressor
    from ..estimators.clusters import WinnerTakeAll
    from ..estimators.components import HebbianPCA

    if data.task == "cluster":
        count = (
            evaluation.clearest_cluster_count(data[0][0], settings["random_state"]) if clusters is None else clusters
        )
        return WinnerTakeAll(count, **settings)
    if data.task == "components":
        return HebbianPCA(min(2, data[0][0].shape[1]) if components is None else components, **settings)
    return (classifier.Classifier if data.task == "classify" else regressor.Regressor)(**settings)
