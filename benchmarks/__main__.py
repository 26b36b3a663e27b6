"""Measure, and write the tables of docs/benchmarks/: `make bench`, or `make bench ONLY=lsh`."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from peakflow.cli.embedded import activate

PAGES = Path(__file__).parents[1] / "docs/benchmarks"
# Each takes the folder of public data, and returns Markdown.
SECTIONS = {
    "points": "quality_points:measure",
    "tables": "quality_tables:measure",
    "shop": "shops:measure",
    "categories": "wide_categories:measure",
    "titles": "quality_titles:measure",
    "recommendations": "recommendations:quality",
    "next_pairs": "next_pairs:quality",
    "newcomers": "newcomers:quality",
    "odd_pairs": "odd_pairs:quality",
    "exposure": "next_pairs:exposure",
    "cap": "quality_titles:above_the_cap",
    "feeds": "quality_feeds:dirty_titles",
    "nights": "quality_feeds:weeks",
    "embeddings": "quality_embeddings:measure",
    "languages": "quality_topics:languages",
    "sections": "quality_topics:sections",
    "names": "quality_topics:names",
    "story_scores": "stories:labelled",
    "story_days": "stories:by_day",
    "story_events": "stories:events",
    "group_months": "months:groups",
    "topic_months": "months:topics",
    "runs": "whole_runs:beside_mllib",
    "cluster": "cluster_nights:by_command",
    "scheduler": "cluster_nights:scheduled",
    "commands": "whole_runs:without_a_dag",
    "parsing": "parsing:parsing",
    "wide": "peers:wide_beside_kmeans",
    "lsh": "peers:friends_beside_lsh",
    "als": "recommendations:scale",
    "hdbscan": "peers:estimator_beside_hdbscan",
    "export": "costs:export",
    "publish": "costs:publish",
    "storage": "costs:storage",
    "members": "pages:members",
    "growth": "scale:growth",
    "cores": "scale:cores",
    "huge": "scale:ten_million",
}


def measure(name: str, data: Path) -> None:
    module, function = SECTIONS[name].split(":")
    tables = getattr(import_module(f"benchmarks.{module}"), function)(data).strip()
    print(tables, end="\n\n", flush=True)
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    page = next(each for each in PAGES.glob("*.md") if opening in each.read_text())
    before, _, rest = page.read_text().partition(opening)
    page.write_text(f"{before}{opening}\n{tables}\n{closing}{rest.partition(closing)[2]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: {' '.join(SECTIONS)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)}; choose from {' '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory(prefix="peakflow-bench-") as home:
        os.environ["PEAKFLOW_HOME"] = home
        activate()
        for name in args.sections or SECTIONS:
            measure(name, args.data.resolve())


if __name__ == "__main__":
    main()
