"""One setting changed at a time, and the sources of flips crossed."""
