"""From blocks to what a network sees."""
