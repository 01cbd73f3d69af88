"""Fingerspelling: from a hand's landmarks to letters, and from letters to a word."""
