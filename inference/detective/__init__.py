"""VideoDetective: reading a long video segment by segment into a question-aware memory bank, and answering from it."""
