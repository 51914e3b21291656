"""Turns the plan into steps, and runs, prints or cleans them under SCons."""
