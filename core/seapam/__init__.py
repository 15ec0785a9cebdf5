"""Marine passive acoustic monitoring."""
