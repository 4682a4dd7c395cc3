"""The twelve claims of the opening page. Each chapter has the rest of its own."""

import pandas as pd

from instability.stats.verdicts import Claim
from instability_sections.bert.claims import bert_claims
from instability_sections.kge.claims import graph_claims
from instability_sections.labels.analysis import synthetic_scores, with_printed
from instability_sections.labels.claims import trend_claims
from instability_sections.measures.claims import baseline_claims, measure_claims
from instability_sections.words.claims import sentence_fault, word_claims
from instability_sections.words.data.printed import printed, reanalysed
from instability_sections.words.params import NerParams


def headline_claims(
    table: pd.DataFrame, measured: pd.DataFrame, params: NerParams, proposition: Claim
) -> list[Claim]:
    """`measured` has the word cells of `table`, with their distances."""
    memory, precision, dimension, _, unrounded, taggers = word_claims(table, params)
    older_measures, _, _, _, highest_precision, _ = measure_claims(measured, printed("criteria"))
    _, precision_alone = baseline_claims(measured, reanalysed("criteria"))
    fault = sentence_fault(table)
    return [
        *(memory, precision, dimension, unrounded, taggers, proposition),
        *(claim.unless(fault) for claim in (older_measures, precision_alone, highest_precision)),
        graph_claims(table)[0],
        bert_claims(table)[0],
        trend_claims(with_printed(synthetic_scores(table)))[2],
    ]
