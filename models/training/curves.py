"""A run's loss and validation score, plotted."""

from pathlib import Path

from dermotrace.core.analysis.charts import HEIGHT, WIDTH, Chart


def write_curves(history: list[dict[str, float]], path: Path) -> None:
    charts = (
        Chart(title, "steps", label, [(row["steps"], row[key]) for row in history], joined=True)
        for title, label, key in (
            ("Training", "loss", "loss"),
            ("Validation", "Jaccard", "jaccard"),
        )
    )
    placed = "".join(
        f'<svg x="{n * WIDTH}" width="{WIDTH}" height="{HEIGHT}">{chart.svg()}</svg>'
        for n, chart in enumerate(charts)
    )
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {HEIGHT}">'
        f'<rect width="100%" height="100%" fill="white"/>{placed}</svg>',
        "utf-8",
    )
