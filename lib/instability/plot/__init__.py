"""What the sections' figures are made of: panels, controls, tables and style."""
