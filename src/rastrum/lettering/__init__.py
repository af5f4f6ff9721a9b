"""Reading the letters of headings, staff names, words and chord symbols."""
