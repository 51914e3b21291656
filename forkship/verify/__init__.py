"""The release gate. Each check is a function from facts and rules to findings."""
