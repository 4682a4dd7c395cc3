"""How the book tells the parts of an output apart. Sphinx imports this, and so no drawing library."""

import re

# JupyterLab draws this type itself. The book draws the HTML, with a copy of plotly.js.
PLOTLY_TYPE = "application/vnd.plotly.v1+json"
STYLE_BLOCK = re.compile(r'<style class="ins-style">.*?</style>', re.DOTALL)
