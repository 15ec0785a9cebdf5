"""Users' tables in whatever form a spreadsheet saved them: rows, headings, dates and numbers."""
