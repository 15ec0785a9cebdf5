"""Users' tables as rows of text, in whatever form a spreadsheet saved them."""
