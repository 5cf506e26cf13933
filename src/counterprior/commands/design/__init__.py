"""`counterprior design`: how a planned trial behaves, with and without borrowing."""
