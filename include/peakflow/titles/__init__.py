"""The title topics pipeline: topics of Chinese and English headlines."""
