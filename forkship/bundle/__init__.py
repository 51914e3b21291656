"""Assembles, describes and packs a bundle, and moves it to artifacts/ once it has passed."""
