"""The default book is built even where the model hub cannot be reached."""

import sys
from dataclasses import replace
from typing import TypeVar

from instability.errors import InputError
from instability.jobs.runner import missing_jobs
from instability.study.study import Study
from instability_sections.bert.params import SMALL_START
from instability_sections.bert.protocol.pretrained import BertJobs

S = TypeVar("S", bound=Study)


def within_reach(study: S) -> S:
    """`study`, without its BERT pairs if they need the default start and it cannot be had. Any other start must be."""
    if study.params.bert_start != SMALL_START:
        return study
    start = BertJobs(study.params).published
    missing = missing_jobs((each.job for each in study.plan("bert")), study.store)
    try:
        if any(start in job.sources for job in missing):
            start.fetch()
    except InputError as error:
        print(f"{error}\nThe BERT chapter will show only the published run.", file=sys.stderr)
        return replace(study, params=study.params.model_copy(update={"bert_seeds": ()}))
    return study
