"""From a spreadsheet as it was saved to typed Parquet: sheets, grid, layout, columns, checks."""
