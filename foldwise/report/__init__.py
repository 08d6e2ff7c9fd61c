"""The plot of errors and the HTML report. Both are functions of a `Result`."""
