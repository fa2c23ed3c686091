"""Result in, Plotly figure out. Figures are plain dicts, which repaint fastest."""
