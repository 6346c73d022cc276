"""All that the study view and the report say, in their order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dermotrace.core.analysis.findings import conduct, overlap
from dermotrace.core.analysis.findings.headlines import headlines
from dermotrace.core.analysis.findings.series import model_names, series_of
from dermotrace.core.analysis.findings.sizes import MEASURES, size_agreements, size_section
from dermotrace.core.analysis.image_stats import ImageStats, Scorer
from dermotrace.core.analysis.label_stats import label_sections
from dermotrace.core.analysis.sections import Headline, Section
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.team.progress import study_counts


@dataclass(frozen=True)
class Findings:
    """A study's results.

    Attributes
    ----------
    caveats
        Which images are not in the figures.
    groups
        The scores by each field that was asked for.
    appendix
        The whole distribution of every score.
    models
        The name of each model's hash.
    """

    headlines: list[Headline]
    caveats: list[str]
    groups: list[Section]
    sections: list[Section]
    appendix: Section
    models: dict[str, str]


def findings_of(
    scorer: Scorer, rows: Sequence[ImageStats], models: Mapping[str, str], by: Fields | None = None
) -> Findings:
    """From the scorer's `rows`. `models` names the models' hashes, and `by` groups the scores."""
    study, reference, names = scorer.study, scorer.reference, model_names(rows, models)
    series, counts = series_of(rows, names), study_counts(study, blind=scorer.session.blind)
    sizes = {measure: size_agreements(series, measure) for measure in MEASURES}
    opening = headlines(series, sizes["area"], counts)
    sections = [
        overlap.agreement_matrix(series),
        overlap.agreement(rows, series),
        overlap.against_reference(rows, series, reference.label)
        if reference
        else overlap.against_proposals(rows, series),
        overlap.paired_differences(series),
        *(size_section(rows, agreements, measure) for measure, agreements in sizes.items()),
        *label_sections(rows),
        conduct.counts_section(counts),
        conduct.progress_section(study),
        conduct.effort_section(rows, names),
        conduct.rules_section(study, conceal_repeats=scorer.session.conceals_repeats),
    ]
    for section in sections:
        section.charts = [c for c in section.charts if all(c is not h.chart for h in opening)]
    return Findings(
        opening,
        conduct.caveats(rows),
        [overlap.by_field(series, by, column) for column in by.columns] if by else [],
        [section for section in sections if section.rows or section.notes],
        overlap.distributions(series),
        names,
    )
