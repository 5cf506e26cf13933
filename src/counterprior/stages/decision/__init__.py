"""The findings of a decision: its tables and sentences, for every kind of evidence."""
