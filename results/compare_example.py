"""Writes the files of the guide's worked report: python results/compare_example.py FOLDER

They are the book's sample pair, and its model-written, model-labelled sentences.
"""

import shutil
import sys
from pathlib import Path

import instability as ins
from instability_sections.words.data.sample import load_sample, sample_folder


def main(folder):
    sample, folder = load_sample(), Path(folder)
    ins.save(ins.Embedding(sample.words, sample.old), folder / "old.vec")
    ins.save(ins.Embedding(sample.words, sample.new), folder / "new.vec")
    shutil.copyfile(sample_folder() / "sentences.csv", folder / "reviews.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
