"""Writes book/guide/parameters.md from the parameters' own descriptions and the three profiles."""

from instability.book.parameter_page import reference_page
from instability.machine.files import write_text
from instability.machine.layout import project_root
from instability_sections.contents import CONTENTS

if __name__ == "__main__":
    write_text(project_root() / "book" / "guide" / "parameters.md", reference_page(CONTENTS))
